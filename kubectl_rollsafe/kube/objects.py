"""Kubernetes objects as plain dicts, and the few ways in which everything reads them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")
Object = dict[str, Any]


class GroupKind(NamedTuple):
    """A kind in any version. The core group is the empty string."""

    group: str
    kind: str

    def __str__(self) -> str:
        return f"{self.kind}.{self.group}" if self.group else self.kind


class Key(NamedTuple):
    """An object's identity. The API version is not part of it."""

    group: str
    kind: str
    namespace: str
    name: str

    @property
    def group_kind(self) -> GroupKind:
        return GroupKind(self.group, self.kind)

    def __str__(self) -> str:
        return f"{self.kind.lower()}/{self.name}"


def group_kind(obj: Object) -> GroupKind:
    """The group and kind of an object, or of an owner reference."""
    return _group_kind(obj.get("apiVersion", ""), obj.get("kind", ""))


@lru_cache(maxsize=1024)
def _group_kind(api_version: str, kind: str) -> GroupKind:
    return GroupKind(api_version.rpartition("/")[0], kind)


def version(obj: Object) -> str:
    """Its `apiVersion` without the group."""
    return str(obj["apiVersion"]).rpartition("/")[2]


def key(obj: Object) -> Key:
    return Key(*group_kind(obj), namespace(obj), name(obj))


def dig(value: Any, *keys: str) -> Any:
    """The value under nested keys, or None where the way is missing or is not a map."""
    for step in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(step)
    return value


def name(obj: Object) -> str:
    return dig(obj, "metadata", "name") or ""


def namespace(obj: Object) -> str:
    return dig(obj, "metadata", "namespace") or ""


def uid(obj: Object) -> str:
    return dig(obj, "metadata", "uid") or ""


def labels(obj: Object) -> dict[str, str]:
    """Its labels, or none where they are no map, as in a template that is not yet checked."""
    found = dig(obj, "metadata", "labels")
    return found if isinstance(found, dict) else {}


def annotations(obj: Object) -> dict[str, str]:
    return dig(obj, "metadata", "annotations") or {}


def owner_reference(obj: Object) -> Object | None:
    """The controlling owner, or else the first: not every operator sets `controller`."""
    references: list[Object] = dig(obj, "metadata", "ownerReferences") or []
    return next((r for r in references if r.get("controller")), next(iter(references), None))


def owner_uids(obj: Object) -> set[str]:
    return {each.get("uid", "") for each in dig(obj, "metadata", "ownerReferences") or ()}


def clone(value: T) -> T:
    """A deep copy of JSON data, several times quicker than `copy.deepcopy`."""
    if isinstance(value, dict):
        return {k: clone(v) for k, v in value.items()}  # type: ignore[return-value]
    if isinstance(value, list):
        return [clone(v) for v in value]  # type: ignore[return-value]
    return value


def with_value(obj: Object, keys: Sequence[str], value: Any) -> Object:
    """A copy with `value` under nested keys. Only the maps along the way are copied."""
    first, *rest = keys
    inner = obj[first] if isinstance(obj.get(first), dict) else {}
    return {**obj, first: with_value(inner, rest, value) if rest else value}


def without(obj: Object, *keys: str) -> Object:
    """A copy without the value under nested keys. Only the maps along the way are copied."""
    first, *rest = keys
    if not rest:
        return {k: v for k, v in obj.items() if k != first}
    if not isinstance(obj.get(first), dict):
        return obj
    return {**obj, first: without(obj[first], *rest)}


def same(left: Any, right: Any) -> bool:
    """Equality of JSON values. Python's own takes `0` for `false` and `1` for `true`."""
    return left == right and _same_booleans(left, right)


def _same_booleans(left: Any, right: Any) -> bool:
    if left is right:
        return True
    if isinstance(left, dict):
        return all(_same_booleans(v, right[k]) for k, v in left.items())
    if isinstance(left, list):
        return all(map(_same_booleans, left, right))
    return isinstance(left, bool) == isinstance(right, bool)


def without_empty_maps(value: Any) -> Any:
    if isinstance(value, list):
        return [without_empty_maps(entry) for entry in value]
    if not isinstance(value, dict):
        return value
    members = ((k, without_empty_maps(v)) for k, v in value.items())
    return {k: v for k, v in members if v != {}}
