"""What every command returns, and the exit code that follows from it."""

from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum
from typing import Any, NamedTuple, Self, Unpack

from kubectl_rollsafe.errors import Gap, UndecidedError
from kubectl_rollsafe.files.approvals import Approval
from kubectl_rollsafe.impact.details import ItemDetails, ReportDetails
from kubectl_rollsafe.impact.findings import Code, Finding, Severity
from kubectl_rollsafe.impact.rules import course
from kubectl_rollsafe.impact.timeline import Timeline
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome, Pods, Verdict
from kubectl_rollsafe.kube import gotypes, kinds, mergepatch, objects, podspecs, strategic
from kubectl_rollsafe.kube.causes import Cause
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.rollouts.pace import Availability


class ExitCode(IntEnum):
    """A contract with runbooks. Something disruptive outranks something unknown."""

    SAFE = 0
    DISRUPTIVE = 1
    FAILED = 2
    UNKNOWN = 3


class Evidence(StrEnum):
    """What a verdict rests on: a server's dry-run, our own model, or a rehearsal."""

    SERVER = "server"
    CLIENT = "client"
    REHEARSAL = "rehearsal"


@dataclass(frozen=True)
class Patch:
    """What the writer would send, or with `sent` false, a patch that has the same effect."""

    type: str  # strategic, merge, json or apply
    sent: bool
    body: Any

    @classmethod
    def between(cls, before: Object, after: Object) -> "Patch":
        """A patch that is not sent, and does what a full update does."""
        if gotype := gotypes.of(before):
            try:
                return cls("strategic", False, strategic.two_way(before, after, gotype))
            except strategic.PatchError:
                pass  # a list whose keys repeat, which only a merge patch can express
        return cls("merge", False, mergepatch.two_way(before, after))


@dataclass(frozen=True)
class Alternative:
    """What another plausible writer, or another version of the operator, would do."""

    assumption: str
    outcome: Outcome
    # It fits the evidence as well as the writer assumed, so an approval must cover it too.
    binding: bool = False


class Upgraded(NamedTuple):
    """A release that a change upgrades. A version is None where it is not known."""

    name: str
    installed: str | None
    new: str | None


@dataclass(frozen=True)
class Item:
    """One object in a report: what was assumed about it, and the judge's verdict.

    A command sets the verdict only through `judged`, from a timeline.
    """

    api_version: str
    key: Key
    # The top owner, as Kind/name.
    owner: str | None = None
    profile: str | None = None
    compare: str | None = None
    write: str | None = None
    # A sentence on which writer was assumed and why, where no flag or profile names one.
    assumed: str | None = None
    evidence: Evidence | None = None
    timeline: Timeline = field(default_factory=lambda: Timeline(None))
    verdict: Verdict = field(default_factory=Verdict)
    patch: Patch | None = None
    # The command's findings and notes, which follow the judge's. Never a Secret value.
    own_findings: tuple[Finding, ...] = ()
    own_notes: tuple[str, ...] = ()
    # A few words for a table's row, where no cause or finding explains the outcome.
    remark: str = ""
    alternatives: tuple[Alternative, ...] = ()
    # None where nothing rolls, or the pace is not known.
    availability: Availability | None = None
    # It is the operator that is being upgraded, and no user waits for its pod.
    is_operator: bool = False
    is_hook: bool = False
    # Only in a report on several clusters.
    context: str | None = None
    # Approved with --accept, or let through by --fail-on.
    accepted: bool = False
    # The outcome and the error findings that the plan which it follows foresaw.
    planned: tuple[str, ...] = ()
    details: ItemDetails = field(default_factory=ItemDetails)

    @classmethod
    def about(cls, obj: Object, **fields: Any) -> "Item":
        """An item with the identity of this object or manifest, and no verdict yet."""
        name = objects.name(obj) or objects.dig(obj, "metadata", "generateName")
        return cls(obj["apiVersion"], objects.key(obj)._replace(name=name), **fields)

    def changed(self, **fields: Any) -> "Item":
        """A copy with these fields. `dataclasses.replace` took a tenth of a large run."""
        copy = object.__new__(Item)
        vars(copy).update(vars(self), **fields)
        return copy

    def judged(self, timeline: Timeline) -> "Item":
        """The item with this timeline, and the verdict on that alone. `judge` has the last word."""
        return self.changed(timeline=timeline, verdict=course.verdict(timeline))

    def undecided(self, error: UndecidedError) -> "Item":
        """The item judged again with a gap, which turns a harmless verdict into `unknown`."""
        return self.judged(self.timeline.lacking(error.gap()))

    def explained(self, *causes: Cause) -> "Item":
        """The item with other causes, and the same outcome."""
        return self.changed(verdict=replace(self.verdict, causes=causes))

    def finding(self, *findings: Finding) -> "Item":
        return self.changed(own_findings=self.own_findings + findings) if findings else self

    def noting(self, *notes: str | None) -> "Item":
        added = tuple(filter(None, notes))
        return self.changed(own_notes=self.own_notes + added) if added else self

    def detailed(self, **details: Unpack[ItemDetails]) -> "Item":
        return self.changed(details=self.details | details)

    def as_operator(self) -> "Item":
        return self.changed(is_operator=True).detailed(operator=True)

    def has(self, code: Code) -> bool:
        return any(finding.code == code for finding in self.findings)

    @property
    def place(self) -> str:
        """Its namespace, and its cluster where there are several."""
        return "/".join(filter(None, (self.context, self.key.namespace)))

    @property
    def outcome(self) -> Outcome | None:
        return self.verdict.outcome

    @property
    def pods(self) -> Pods | None:
        return self.verdict.pods

    @property
    def restarts(self) -> int:
        """How many of its pods restart now, whole or in place. An operator's own do not count."""
        if self.is_operator or not self.pods:
            return 0
        if self.outcome in ROLLED:
            return self.pods.replaced
        return self.pods.total if self.has(Code.CONTAINER_RESTART) else 0

    @property
    def causes(self) -> tuple[Cause, ...]:
        return self.verdict.causes

    @property
    def before(self) -> Object | None:
        return self.verdict.before

    @property
    def after(self) -> Object | None:
        return self.verdict.after

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.verdict.findings + self.own_findings

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.verdict.notes, *self.own_notes, *filter(None, [self.assumed]))

    @property
    def disruptive(self) -> bool:
        errors = (finding.severity == Severity.ERROR for finding in self.own_findings)
        return self.verdict.disruptive or any(errors)

    @property
    def blocking(self) -> bool:
        """Whether it makes the run exit 1."""
        return self.disruptive and not self.accepted

    @property
    def undetermined(self) -> bool:
        """Whether it makes the run exit 3, unless another item blocks."""
        return self.outcome == Outcome.UNKNOWN and not self.accepted

    @property
    def fails(self) -> bool:
        return self.blocking or self.undetermined

    @property
    def is_write(self) -> bool:
        """Whether the object comes, goes or changes."""
        timeline = self.timeline
        is_known = timeline.events and (timeline.before or timeline.after)
        return bool(is_known) and self.outcome not in (Outcome.NONE, Outcome.REJECTED)

    @property
    def changes_only_metadata(self) -> bool:
        """Whether it stays as it is, but for its own labels, annotations and the like."""
        is_marked = all(cause.path[:1] == ("metadata",) for cause in self.causes)
        return self.outcome == Outcome.NONE or (self.outcome == Outcome.IN_PLACE and is_marked)

    @property
    def renewed(self) -> Object | None:
        """A built-in workload as it will be, if it gets new pods."""
        after = self.timeline.after if self.outcome in (*ROLLED, Outcome.DEFERRED) else None
        return after if after and kinds.of(after) and podspecs.template_path(after) else None

    @property
    def severity_key(self) -> tuple[bool, int, bool]:
        warned = any(finding.severity != Severity.INFO for finding in self.findings)
        return (self.blocking, self.verdict.rank, warned)


@dataclass(frozen=True)
class Report:
    """A command's whole answer: an item for each object, and what was not seen.

    Every output format is made from it, and so is the exit code.
    """

    kind: str  # Preview, Inspection, ...
    source: str
    items: tuple[Item, ...]
    # Any of these makes the exit code at least 3.
    unseen: tuple[Gap, ...] = ()
    notes: tuple[str, ...] = ()
    details: ReportDetails = field(default_factory=ReportDetails)
    releases: tuple[Upgraded, ...] = ()
    # The entries of --accept that match something, and the further ones that a pass would take.
    approved: tuple[Approval, ...] = ()
    unapproved: tuple[Approval, ...] = ()
    # Those that the run has read. They are kept out of everything that is shown.
    secret_values: frozenset[bytes] = field(default=frozenset(), repr=False)

    def knowing(self, *values: frozenset[bytes]) -> Self:
        """The report with more Secret values to keep out of what is shown."""
        return replace(self, secret_values=self.secret_values.union(*values))

    @property
    def quoted(self) -> list[Key]:
        """The objects of which some format shows content."""
        return [
            item.key
            for item in self.items
            if item.causes
            or item.after
            or (item.patch and item.patch.body)
            or not {"fields", "text", "value"}.isdisjoint(item.details.get("record") or ())
        ]

    @property
    def context(self) -> str | None:
        """The one cluster that it is about, if it was read from one."""
        where, _, name = self.source.partition(" ")
        return name if where == "context" else None

    @property
    def worst_first(self) -> list[Item]:
        by_name = sorted(self.items, key=lambda item: (item.place, str(item.key)))
        return sorted(by_name, key=lambda item: item.severity_key, reverse=True)

    @property
    def exit_code(self) -> ExitCode:
        if any(item.blocking for item in self.items):
            return ExitCode.DISRUPTIVE
        if self.unseen or any(item.undetermined for item in self.items):
            return ExitCode.UNKNOWN
        return ExitCode.SAFE
