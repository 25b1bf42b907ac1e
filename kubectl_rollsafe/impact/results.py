"""What every command returns, and the exit code that follows from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum
from typing import Any

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.causes import Cause
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.verdicts import Finding, Outcome, Pods, Severity


class ExitCode(IntEnum):
    SAFE = 0
    DISRUPTIVE = 1
    FAILED = 2
    UNKNOWN = 3


class Evidence(StrEnum):
    SERVER = "server"
    CLIENT = "client"
    REHEARSAL = "rehearsal"


@dataclass(frozen=True)
class Patch:
    type: str  # strategic, merge, json or apply
    sent: bool
    body: Any


@dataclass(frozen=True)
class Alternative:
    """What another plausible writer, or another version of the operator, would do."""

    assumption: str
    outcome: Outcome


@dataclass(frozen=True)
class Unseen:
    """Something the answer should have covered and does not. It makes the exit code at least 3."""

    what: str
    reason: str
    next: str

    @classmethod
    def of(cls, what: str, error: UndecidedError) -> "Unseen":
        return cls(what, str(error), error.next_step)


@dataclass(frozen=True)
class Item:
    api_version: str
    key: Key
    # The top owner, as Kind/name.
    owner: str | None = None
    profile: str | None = None
    compare: str | None = None
    write: str | None = None
    evidence: Evidence | None = None
    # None in the commands that predict nothing.
    outcome: Outcome | None = None
    pods: Pods | None = None
    causes: tuple[Cause, ...] = ()
    # Some causes lie in a Secret, though the item is about another object.
    secret_causes: bool = False
    patch: Patch | None = None
    findings: tuple[Finding, ...] = ()
    # What was assumed, and what else a reader needs. Never a Secret value.
    notes: tuple[str, ...] = ()
    # A few words for a table's row, where no cause or finding explains the outcome.
    remark: str = ""
    alternatives: tuple[Alternative, ...] = ()
    # The object before and after the write, less its bookkeeping, where they differ.
    before: Object | None = None
    after: Object | None = None
    # For a `delete`: pods or data go with the object.
    destructive: bool = False
    # Disruptive, and approved with --accept.
    accepted: bool = False
    # A command's own JSON keys. They are printed as they are, so they hold no Secret value.
    details: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def about(cls, obj: Object, **fields: Any) -> "Item":
        name = objects.name(obj) or objects.dig(obj, "metadata", "generateName")
        return cls(obj["apiVersion"], objects.key(obj)._replace(name=name), **fields)

    def finding(self, *findings: Finding) -> "Item":
        return replace(self, findings=(*self.findings, *findings))

    def noting(self, *notes: str | None) -> "Item":
        return replace(self, notes=(*self.notes, *filter(None, notes)))

    def undecided(self, error: UndecidedError) -> "Item":
        reason = Finding("not-seen", Severity.WARNING, _sentence(str(error)), error.next_step)
        return replace(self, outcome=Outcome.UNKNOWN, findings=(reason, *self.findings))

    @property
    def disruptive(self) -> bool:
        if any(finding.severity == Severity.ERROR for finding in self.findings):
            return True
        if self.outcome == Outcome.DELETE:
            return self.destructive
        return self.outcome in (Outcome.DEFERRED, Outcome.RESTART, Outcome.LOOP, Outcome.REJECTED)

    @property
    def blocking(self) -> bool:
        return self.disruptive and not self.accepted

    @property
    def severity_key(self) -> tuple[bool, int, bool]:
        warned = any(finding.severity != Severity.INFO for finding in self.findings)
        return (self.blocking, (self.outcome or Outcome.NONE).rank, warned)


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].removesuffix('.')}."


@dataclass(frozen=True)
class Report:
    kind: str  # Preview, Inspection, ...
    source: str
    items: tuple[Item, ...]
    unseen: tuple[Unseen, ...] = ()
    notes: tuple[str, ...] = ()
    # A command's own top-level JSON keys.
    details: Mapping[str, Any] = field(default_factory=dict)

    @property
    def worst_first(self) -> list[Item]:
        by_name = sorted(self.items, key=lambda item: (item.key.namespace, str(item.key)))
        return sorted(by_name, key=lambda item: item.severity_key, reverse=True)

    @property
    def exit_code(self) -> ExitCode:
        if any(item.blocking for item in self.items):
            return ExitCode.DISRUPTIVE
        if self.unseen or any(item.outcome == Outcome.UNKNOWN for item in self.items):
            return ExitCode.UNKNOWN
        return ExitCode.SAFE
