"""The file of `--accept`. What an approval covers is decided in `impact.gate`."""

import re
from dataclasses import dataclass

from kubectl_rollsafe.fields import Field
from kubectl_rollsafe.files import stored
from kubectl_rollsafe.kube import paths, resources
from kubectl_rollsafe.kube.objects import Key

KIND = "Acceptance"

_OBJECT = re.compile(r"(?P<kind>[A-Za-z0-9]+)(?:\.(?P<group>[a-z0-9.-]+))?/(?P<name>[^/\s]+)")
_KEYS = ("object", "namespace", "paths", "outcomes", "findings", "reason", "context")
# The report cannot show that these are harmless, so the approval must say why they are.
_NEED_A_REASON = ("delete", "unknown")
_OUTCOMES = ("restart", "deferred", "loop", "rejected", *_NEED_A_REASON)


@dataclass(frozen=True)
class Approval:
    """One entry of the file: which objects it is for, and what it approves of them."""

    kind: str
    group: str | None
    namespace: str
    # A `*` stands for any run of characters, since some operators generate their pods' names.
    name: str
    # With none, it approves only an item that has no cause.
    paths: tuple[paths.Path, ...]
    outcomes: tuple[str, ...]
    findings: tuple[str, ...]
    reason: str
    # A pattern too. With none, it holds in every cluster.
    context: str | None = None

    @classmethod
    def whole(cls, key: Key, approved: tuple[str, ...], reason: str) -> "Approval":
        """For every path of one object. `approved` has outcomes and findings alike."""
        place = key.kind.lower(), key.group, key.namespace, key.name
        return cls(*place, ((),), approved, approved, reason)

    def is_for(self, key: Key, context: str | None = None) -> bool:
        return (
            (self.kind, self.namespace) == (key.kind.lower(), key.namespace)
            and self.group in (None, key.group)
            and _fits(self.name, key.name)
            and (self.context is None or (context is not None and _fits(self.context, context)))
        )

    def __str__(self) -> str:
        where = f"in {self.namespace}" if self.namespace else "with no namespace"
        where += f" of context {self.context}" if self.context else ""
        return f"{'.'.join(filter(None, (self.kind, self.group)))}/{self.name} {where}"


def _fits(pattern: str, name: str) -> bool:
    return re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), name) is not None


def read(name: str) -> tuple[Approval, ...]:
    """The approvals in a file. Raises `InputError`, with the place, for a bad one."""
    return parse(stored.read(name, "a file of approvals", [KIND]))


def parse(document: Field) -> tuple[Approval, ...]:
    if "items" not in document.members(("apiVersion", "kind", "items")):
        raise document["items"].error("is missing; write `items: []` to approve nothing")
    return document["items"].each(_approval)


def _approval(entry: Field) -> Approval:
    entry.members(_KEYS)
    named = _OBJECT.fullmatch(entry["object"].otherwise("").text())
    if not named:
        raise entry["object"].error("must be KIND/NAME, such as deployment/web")
    kind, group = _spelled_out(named["kind"].lower(), named["group"])
    approval = Approval(
        kind=kind,
        group=group,
        namespace=entry["namespace"].otherwise("").text(),
        name=named["name"],
        paths=entry["paths"].otherwise([]).each(Field.field_path),
        outcomes=entry["outcomes"].otherwise([]).each(lambda one: one.choice(_OUTCOMES)),
        findings=entry["findings"].otherwise([]).texts(),
        reason=entry["reason"].otherwise("").text().strip(),
        context=entry["context"].optional(Field.word),
    )
    if not (approval.paths or approval.outcomes or approval.findings):
        raise entry.error("approves nothing; give it paths, outcomes or findings")
    for outcome in approval.outcomes:
        if outcome in _NEED_A_REASON and not approval.reason:
            raise entry["reason"].error(f"is needed to approve the outcome {outcome}")
    return approval


def _spelled_out(word: str, group: str | None) -> tuple[str, str | None]:
    """A built-in kind may go by its plural or short name, as it does for kubectl."""
    found = resources.resolve(word, resources.builtin())
    if found and found.kind.lower() != word and group in (None, found.group):
        return found.kind.lower(), found.group
    return word, group
