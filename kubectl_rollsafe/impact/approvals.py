"""`--accept`: disruptions that someone has approved. When unsure, it does not accept."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.kube import paths
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.kube.verdicts import Outcome, Severity

VERSION = "rollsafe/v1"
KIND = "Acceptance"

_OBJECT = re.compile(r"(?P<kind>[A-Za-z0-9]+)(?:\.(?P<group>[a-z0-9.-]+))?/(?P<name>[^/\s]+)")
_KEYS = ("object", "namespace", "paths", "outcomes", "findings", "reason")
# Worse than a restart, so approving a path does not approve these.
_BY_NAME = (Outcome.LOOP, Outcome.REJECTED)
_NEVER = (Outcome.UNKNOWN, Outcome.DELETE)
_NAMED_PATHS = 3


@dataclass(frozen=True)
class Approval:
    kind: str
    group: str | None
    namespace: str
    # A `*` stands for any run of characters, since some operators generate their pods' names.
    name: str
    paths: tuple[paths.Path, ...]
    outcomes: tuple[str, ...]
    findings: tuple[str, ...]
    reason: str

    def is_for(self, key: Key) -> bool:
        name = ".*".join(map(re.escape, self.name.split("*")))
        return (
            (self.kind, self.namespace) == (key.kind.lower(), key.namespace)
            and self.group in (None, key.group)
            and re.fullmatch(name, key.name) is not None
        )

    def __str__(self) -> str:
        where = f"in {self.namespace}" if self.namespace else "with no namespace"
        return f"{'.'.join(filter(None, (self.kind, self.group)))}/{self.name} {where}"


def applied(report: Report, approvals: Sequence[Approval]) -> Report:
    """The same report, with what the approvals cover marked as accepted."""
    if not approvals:
        return report
    disruptive = [item.key for item in report.items if item.disruptive]
    idle = (a for a in approvals if not any(map(a.is_for, disruptive)))
    return replace(
        report,
        items=tuple(_judged(i, [a for a in approvals if a.is_for(i.key)]) for i in report.items),
        notes=(*report.notes, *(f"The approval of {a} matches nothing disruptive." for a in idle)),
    )


def _judged(item: Item, approvals: Sequence[Approval]) -> Item:
    if not approvals or not item.disruptive:
        return item
    if objections := list(_objections(item, approvals)):
        return item.noting(f"Not accepted: {'; '.join(objections)}.")
    reasons = "; ".join(dict.fromkeys(a.reason.removesuffix(".") for a in approvals if a.reason))
    return replace(item, accepted=True).noting(f"Accepted: {reasons}." if reasons else "Accepted.")


def _objections(item: Item, approvals: Sequence[Approval]) -> Iterator[str]:
    if item.outcome in _NEVER:
        yield f"the outcome {item.outcome} cannot be approved"
    elif any(finding.code == "not-seen" for finding in item.findings):
        yield "part of its evidence is missing"
    elif not item.causes:
        yield "it has no cause to approve"
    if item.outcome in _BY_NAME:
        # Naming the outcome beside one path says nothing about another approval's paths.
        approvals = [a for a in approvals if item.outcome in a.outcomes]
        if not approvals:
            yield f"the outcome {item.outcome} is not approved"
            return
    approved = [path for approval in approvals for path in approval.paths]
    others = [c.path for c in item.causes if not any(paths.covers(p, c.path) for p in approved)]
    if others:
        named = ", ".join(paths.render(path) or "the object" for path in others[:_NAMED_PATHS])
        more = f" and {len(others) - _NAMED_PATHS} more" if len(others) > _NAMED_PATHS else ""
        yield f"no approval covers {named}{more}"
    for code in dict.fromkeys(f.code for f in item.findings if f.severity == Severity.ERROR):
        if not any(code in approval.findings for approval in approvals):
            yield f"the finding {code} is not approved"


def parse(documents: Sequence[Any], origin: str) -> tuple[Approval, ...]:
    document = documents[0] if len(documents) == 1 else None
    if not isinstance(document, dict) or document.get("kind") != KIND:
        raise InputError(f"{origin}: expected one YAML document with `kind: {KIND}`")
    if document.get("apiVersion") != VERSION:
        raise InputError(f"{origin}: this release reads only `apiVersion: {VERSION}`")
    _check_keys(document, ("apiVersion", "kind", "items"), origin)
    if not isinstance(document.get("items"), list):
        raise InputError(f"{origin}: items must be a list; write `items: []` to approve nothing")
    return tuple(_approval(e, f"{origin}: items[{i}]") for i, e in enumerate(document["items"]))


def _approval(entry: Any, place: str) -> Approval:
    _check_keys(entry, _KEYS, place)
    named = _OBJECT.fullmatch(_text(entry, "object", place))
    if not named:
        raise InputError(f"{place}.object must be KIND/NAME, such as deployment/web")
    texts, outcomes = _texts(entry, "paths", place), _texts(entry, "outcomes", place)
    if not texts:
        raise InputError(f"{place}.paths must list at least one cause path")
    if not set(outcomes) <= {*_BY_NAME, Outcome.RESTART, Outcome.DEFERRED}:
        raise InputError(f"{place}.outcomes can hold only restart, deferred, loop and rejected")
    try:
        approved = tuple(map(paths.parse, texts))
    except InputError as error:
        raise InputError(f"{place}.paths: {error}") from error
    return Approval(
        kind=named["kind"].lower(),
        group=named["group"],
        namespace=_text(entry, "namespace", place),
        name=named["name"],
        paths=approved,
        outcomes=outcomes,
        findings=_texts(entry, "findings", place),
        reason=_text(entry, "reason", place).strip(),
    )


def _check_keys(value: Any, known: Sequence[str], place: str) -> None:
    if not isinstance(value, dict):
        raise InputError(f"{place} must be a map with the keys {', '.join(known)}")
    if strange := [key for key in value if key not in known]:
        raise InputError(f"{place}: {strange[0]!r} is not one of: {', '.join(known)}")


def _text(entry: dict[str, Any], key: str, place: str) -> str:
    if not isinstance(value := entry.get(key, ""), str):
        raise InputError(f"{place}.{key} must be text; put it in quotes")
    return value


def _texts(entry: dict[str, Any], key: str, place: str) -> tuple[str, ...]:
    values = entry.get(key, [])
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise InputError(f"{place}.{key} must be a list of strings")
    return tuple(values)
