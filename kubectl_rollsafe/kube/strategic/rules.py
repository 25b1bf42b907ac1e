"""The directives of a patch, and how the Go type says that each field merges."""

from collections.abc import Hashable
from functools import cache
from typing import Any, NamedTuple

from kubectl_rollsafe.kube import paths
from kubectl_rollsafe.kube.gotypes import GoType

DIRECTIVE = "$patch"
RETAIN_KEYS = "$retainKeys"
ORDER_OF = "$setElementOrder/"
DELETE_FROM = "$deleteFromPrimitiveList/"


class PatchError(paths.FieldError):
    """A patch that Kubernetes could not make, or would refuse to apply."""


class Rule(NamedTuple):
    """How one field merges.

    `inner` is the type of a map, or of a list's entries; None where the table does not know.
    """

    inner: GoType | None = None
    merges: bool = False
    replaces: bool = False
    retains_keys: bool = False
    merge_key: str = ""

    def key(self, entry: Any) -> Hashable:
        """What identifies an entry of a merged list: its merge key, or else the entry itself."""
        if self.merge_key:
            if not isinstance(entry, dict) or self.merge_key not in entry:
                raise PatchError(f"an entry lacks the merge key {self.merge_key}")
            entry = entry[self.merge_key]
        if isinstance(entry, dict | list):
            raise PatchError("a map or a list cannot identify an entry")
        key: Hashable = entry
        return key

    def keys(self, entries: list[Any]) -> list[Hashable]:
        return [self.key(entry) for entry in entries]

    def step(self, entry: Any) -> paths.Match:
        return paths.Match(self.merge_key, str(self.key(entry)))


PLAIN = Rule()


def of(parent: GoType | None, name: str) -> Rule:
    return by_field(parent).get(name, PLAIN) if parent else PLAIN


@cache
def by_field(parent: GoType) -> dict[str, Rule]:
    return {
        name: Rule(
            inner=field.type.elem if field.type.kind == "slice" else field.type,
            merges="merge" in field.strategies,
            replaces="replace" in field.strategies,
            retains_keys="retainKeys" in field.strategies,
            merge_key=field.merge_key,
        )
        for name, field in parent.target.fields.items()
    }


def directive(entry: Any) -> Any:
    return entry.get(DIRECTIVE) if isinstance(entry, dict) else None


def require_uniform(*lists: list[Any]) -> None:
    types = {type(entry) for entries in lists for entry in entries}
    if not types:
        raise PatchError("an empty list cannot be ordered")
    if len(types) > 1 or types & {list, type(None)}:
        raise PatchError("a merged list needs entries of one type, and no lists or nulls")
