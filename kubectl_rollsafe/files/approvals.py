"""The file of `--accept`. What an approval covers is decided in `impact.gate`."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from kubectl_rollsafe.fields import Field
from kubectl_rollsafe.files import manifests, stored
from kubectl_rollsafe.kube import paths, resources
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.paths import Path

KIND = "Acceptance"

_OBJECT = re.compile(r"(?P<kind>[A-Za-z0-9-]+)(?:\.(?P<group>[a-z0-9.-]+))?/(?P<name>[^/]+)")
_KEYS = ("object", "namespace", "paths", "outcomes", "findings", "reason", "context", "until")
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
    paths: tuple[Path, ...]
    outcomes: tuple[str, ...]
    findings: tuple[str, ...]
    reason: str
    # A pattern too. With none, it holds in every cluster.
    context: str | None = None
    # The last day on which it holds, in UTC.
    until: date | None = None

    @classmethod
    def of(
        cls,
        key: Key,
        context: str | None,
        changed: Iterable[Path],
        outcomes: Iterable[str],
        findings: Iterable[str] = (),
    ) -> "Approval":
        """An approval for one object, with no reason yet."""
        place = key.kind.lower(), key.group, key.namespace, key.name
        own = tuple(dict.fromkeys(changed))
        return cls(*place, own, _words(outcomes), _words(findings), "", context)

    @property
    def lacks_reason(self) -> bool:
        return not self.reason and any(outcome in _NEED_A_REASON for outcome in self.outcomes)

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


def _words(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(str, names)))


def _fits(pattern: str, name: str) -> bool:
    if "*" not in pattern:
        return pattern == name
    return re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), name) is not None


def dump(approvals: Sequence[Approval]) -> str:
    """The text of a file with these approvals. A reason that is needed and missing is `""`."""
    items = list(map(_entry, approvals))
    document = {"apiVersion": stored.VERSION, "kind": KIND, "items": items}
    return manifests.dump([document], ascii_only=True)


def _entry(approval: Approval) -> Object:
    builtin = resources.resolve(approval.kind, resources.builtin())
    is_plain = builtin and (builtin.kind.lower(), builtin.group) == (approval.kind, approval.group)
    kind = ".".join(filter(None, (approval.kind, None if is_plain else approval.group)))
    entry = {
        "object": f"{kind}/{approval.name}",
        "namespace": approval.namespace,
        "context": approval.context,
        "paths": list(map(paths.render, approval.paths)),
        "outcomes": approval.outcomes,
        "findings": approval.findings,
        "until": approval.until and approval.until.isoformat(),
        "reason": approval.reason,
    }
    return {k: v for k, v in entry.items() if v or (k == "reason" and approval.lacks_reason)}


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
        until=entry["until"].optional(_day),
    )
    if not (approval.paths or approval.outcomes or approval.findings):
        raise entry.error("approves nothing; give it paths, outcomes or findings")
    if approval.lacks_reason:
        outcome = next(each for each in approval.outcomes if each in _NEED_A_REASON)
        raise entry["reason"].error(f"is needed to approve the outcome {outcome} for {approval}")
    return approval


def _day(field: Field) -> date:
    with suppress(ValueError):
        if re.fullmatch(r"\d{4}-\d\d-\d\d", str(field.value)):
            return date.fromisoformat(field.value)
    raise field.error("must be a day, such as 2030-01-31")


def _spelled_out(word: str, group: str | None) -> tuple[str, str | None]:
    """The kind and group that a word stands for, which may be a plural or a short name."""
    found = resources.resolve(word, resources.builtin())
    if found and found.kind.lower() != word and group in (None, found.group):
        return found.kind.lower(), found.group
    return word, group
