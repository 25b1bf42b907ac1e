"""`--accept` and `--fail-on`: which verdicts do not fail a run. When unsure, it does not accept."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

from kubectl_rollsafe.errors import Gap, InputError, Lack
from kubectl_rollsafe.files.approvals import Approval
from kubectl_rollsafe.impact import changes, wording
from kubectl_rollsafe.impact.findings import Code, Severity
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome
from kubectl_rollsafe.kube import paths, secrets
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.kube.paths import Path

NOT_ACCEPTED = "Not accepted: "

# These are more than a restart, so neither a path nor --fail-on approves them.
_BY_NAME = (Outcome.LOOP, Outcome.REJECTED, Outcome.DELETE, Outcome.UNKNOWN)
_RESTARTS = (Outcome.RESTART, Outcome.DEFERRED)


class FailOn(StrEnum):
    RESTART = "restart"
    AVOIDABLE = "avoidable"
    DOWNTIME = "downtime"


def parse(text: str) -> frozenset[FailOn]:
    """The words of a comma-separated list. Raises `InputError` for one that is not known."""
    words = [word.strip() for word in text.split(",")]
    for word in words:
        if word not in list(FailOn):
            raise InputError(f"--fail-on has {word!r}; valid words: {', '.join(FailOn)}")
    return frozenset(map(FailOn, words))


def applied(report: Report, approvals: Sequence[Approval], fail_on: frozenset[FailOn]) -> Report:
    """The report with what may pass marked as accepted, and the approvals that the rest needs."""
    today = datetime.now(UTC).date()
    expired = [each for each in approvals if each.until and each.until < today]
    gate = _Gate(report, [each for each in approvals if each not in expired], fail_on)
    items = tuple(gate.hearing(item).decided() if item.fails else item for item in report.items)
    closed = {gap: by for gap in report.unseen if (by := gate.closer(gap, gap.context))}
    unseen = tuple(gate.explained(gap) for gap in report.unseen if gap not in closed)
    idle = (each for each in gate.approvals if each not in gate.used)
    notes = (
        *(f"The approval of {each} expired after {each.until}." for each in expired),
        *(f"Accepted without seeing {gap.what}: {_reasons([by])}." for gap, by in closed.items()),
        *(f"The approval of {each} matches nothing disruptive." for each in idle),
        *_assumptions(items),
    )
    return replace(
        report,
        items=items,
        unseen=unseen,
        notes=(*report.notes, *notes),
        approved=tuple(each for each in gate.approvals if each in gate.used),
        unapproved=gate.missing([item for item in items if item.fails], unseen),
    )


class _Gate:
    """Matches approvals with the objects and gaps of one report."""

    def __init__(
        self, report: Report, approvals: Sequence[Approval], fail_on: frozenset[FailOn]
    ) -> None:
        self._report, self.approvals, self._fail_on = report, approvals, fail_on
        self._items = {(item.key, item.context): item for item in report.items}
        self.used: set[Approval] = set()

    def hearing(self, item: Item) -> "_Hearing":
        own = self._naming(item.key, item.context)
        self.used.update(own)
        closed = {gap: by for gap in item.verdict.gaps if (by := self.closer(gap, item.context))}
        return _Hearing(item, [*_implied(item), *own], closed, self._fail_on)

    def closer(self, gap: Gap, context: str | None) -> Approval | None:
        """The approval that waives a gap, by naming the object that the gap is due to."""
        if gap.subject is None:
            return None
        own = self._naming(key := Key(*gap.subject), context)
        waiving = [each for each in own if Outcome.UNKNOWN in each.outcomes]
        self.used.update(own if waiving else ())
        is_exceeded = waiving and (i := self._items.get((key, context))) and _uncovered(i, own)
        return next((each for each in waiving if not (is_exceeded and each.paths)), None)

    def explained(self, gap: Gap) -> Gap:
        """An open gap, with the paths that its subject's approval lacks if it has one."""
        item = self._items.get((Key(*gap.subject), gap.context)) if gap.subject else None
        own = self._naming(item.key, item.context) if item else []
        if not (item and any(Outcome.UNKNOWN in each.outcomes for each in own)):
            return gap
        lacking = _no_approval_covers(item, _uncovered(item, own))
        return gap._replace(reason=f"{gap.reason.removesuffix('.')}; {lacking}")

    def missing(self, failing: Sequence[Item], unseen: Sequence[Gap]) -> tuple[Approval, ...]:
        """The narrowest further approvals that let these items and gaps pass, one an object."""
        gaps = [(gap, gap.context) for gap in unseen]
        gaps += [(gap, i.context) for i in failing for gap in self.hearing(i).due_to_others()]
        found: dict[tuple[Key, str | None], Approval] = {}
        for gap, context in gaps:
            if gap.subject:
                place = Key(*gap.subject), context
                changed = _to_approve(self._items[place]) if place in self._items else ()
                found[place] = Approval.of(*place, changed, (Outcome.UNKNOWN,))
        wider = _Gate(self._report, [*self.approvals, *found.values()], self._fail_on)
        for item in failing:
            if not (hearing := wider.hearing(item)).decided().accepted:
                place = item.key, item.context
                found[place] = hearing.missing(found[place].outcomes if place in found else ())
        return tuple(found[place] for place in sorted(found, key=lambda p: (p[1] or "", p[0])))

    def _naming(self, key: Key, context: str | None) -> list[Approval]:
        context = context or self._report.context
        return [each for each in self.approvals if each.is_for(key, context)]


class _Objection(NamedTuple):
    """A reason not to accept, and the outcome or finding that an approval must name to lift it."""

    said: str
    named: Outcome | Code


@dataclass(frozen=True)
class _Hearing:
    """Whether one failing item is let through."""

    item: Item
    approvals: Sequence[Approval]
    # Its gaps that the approval of another object waives, such as that of a webhook.
    closed: dict[Gap, Approval]
    fail_on: frozenset[FailOn]

    def decided(self) -> Item:
        item, closers = self.item, list(self.closed.values())
        if not item.disruptive and closers and not self._open_gaps():
            return self._accepted(_reasons(closers))
        is_ruled = FailOn.RESTART not in self.fail_on and item.outcome in _RESTARTS
        if not (self.approvals or is_ruled):
            return item
        objections = [each.said for each in self._objections()]
        by_approval = list(self._beyond_approvals()) if self.approvals else None
        by_rule = list(self._beyond_the_rule()) if is_ruled else None
        if by_approval and by_rule == []:
            # What an entry names beside its paths is approved for those paths alone.
            standing = replace(self, approvals=[a for a in self.approvals if not a.paths])
            is_relied_on = len(list(standing._objections())) > len(objections)
            by_rule = None if is_relied_on or any(standing._beyond_the_rule()) else by_rule
        if not objections and by_approval == []:
            return self._accepted(_reasons([*self.approvals, *closers]))
        if not objections and by_rule == []:
            note = f"Accepted by --fail-on {','.join(sorted(self.fail_on))}."
            return replace(item, accepted=True).noting(note)
        if [] not in (by_approval, by_rule):
            objections += [*(by_approval or ()), *(by_rule or ())]
        return item.noting(f"{NOT_ACCEPTED}{'; '.join(objections)}.")

    def due_to_others(self) -> list[Gap]:
        """Its open gaps, if approving their subjects spares it an approval of `unknown`."""
        gaps = self._open_gaps()
        is_named_anyway = self.item.outcome == Outcome.UNKNOWN and self.item.disruptive
        is_waived = any(Outcome.UNKNOWN in each.outcomes for each in self.approvals)
        return gaps if all(g.subject for g in gaps) and not (is_named_anyway or is_waived) else []

    def missing(self, outcomes: Sequence[str]) -> Approval:
        """The approval that lets the item pass, with these outcomes beside those that it needs."""
        item, named = self.item, [each.named for each in self._objections()]
        own = [item.outcome] if item.outcome and _needs_its_outcome(item) else []
        every = (*outcomes, *own, *(each for each in named if isinstance(each, Outcome)))
        findings = (each for each in named if isinstance(each, Code))
        return Approval.of(item.key, item.context, _to_approve(item), every, findings)

    def _accepted(self, reasons: str) -> Item:
        note = f"Accepted: {reasons}." if reasons else "Accepted."
        return replace(self.item, accepted=True).noting(note)

    def _open_gaps(self) -> list[Gap]:
        return [gap for gap in self.item.verdict.gaps if gap not in self.closed]

    def _objections(self) -> Iterator[_Objection]:
        """What only an approval that names it lets through."""
        item = self.item
        outcomes = {outcome for approval in self.approvals for outcome in approval.outcomes}
        findings = {finding for approval in self.approvals for finding in approval.findings}
        for other in item.alternatives:
            if other.binding and other.outcome in _BY_NAME and other.outcome not in outcomes:
                said = f"with {other.assumption} the outcome is {other.outcome}"
                yield _Objection(f"{said}, which is not approved", other.outcome)
        for code in dict.fromkeys(f.code for f in item.findings if f.severity == Severity.ERROR):
            if code not in findings:
                yield _Objection(f"the finding {code} is not approved", code)
        if FailOn.DOWNTIME in self.fail_on and Code.DOWNTIME not in findings:
            yield from (_Objection(said, Code.DOWNTIME) for said in self._downtime())
        is_waived = Outcome.UNKNOWN in outcomes or item.outcome == Outcome.UNKNOWN
        lacks = {gap.lack for gap in self._open_gaps()}
        if lacks and not is_waived:
            what = "part of it was not judged" if lacks == {Lack.RULE} else "evidence is missing"
            way_out = ", and the outcome unknown is not approved" if self.approvals else ""
            yield _Objection(what + way_out, Outcome.UNKNOWN)

    def _downtime(self) -> Iterator[str]:
        item = self.item
        if item.is_operator or item.outcome not in (*ROLLED, Outcome.DEFERRED):
            return
        way_out = ", and the finding downtime is not approved" if self.approvals else ""
        if item.availability is None:
            yield f"its pace is not known, which counts as downtime{way_out}"
        elif item.has(Code.DOWNTIME):
            yield f"it causes downtime{way_out}"

    def _beyond_the_rule(self) -> Iterator[str]:
        """Why `--fail-on` does not cover the restart."""
        item = self.item
        if FailOn.AVOIDABLE in self.fail_on and all(cause.avoidable for cause in item.causes):
            yield "the restart is avoidable"
        is_waived = any(Code.ROLLOUT_MAY_STALL in each.findings for each in self.approvals)
        if item.has(Code.ROLLOUT_MAY_STALL) and not is_waived:
            yield "its roll may stall"

    def _beyond_approvals(self) -> Iterator[str]:
        """Why the approvals do not cover the outcome and its causes."""
        item, approvals = self.item, self.approvals
        if _needs_its_outcome(item):
            # Naming the outcome beside one path says nothing about another approval's paths.
            approvals = [approval for approval in approvals if item.outcome in approval.outcomes]
            if not approvals:
                yield f"the outcome {item.outcome} is not approved"
                return
        if others := _uncovered(item, approvals):
            yield _no_approval_covers(item, others)


def _needs_its_outcome(item: Item) -> bool:
    """Whether an approval must name the outcome: it is more than a restart, or has no path."""
    has_paths = item.causes and all(cause.path for cause in item.causes)
    return not item.verdict.is_harmless and (item.outcome in _BY_NAME or not has_paths)


def _uncovered(item: Item, approvals: Sequence[Approval]) -> list[Path]:
    """The paths of its causes that need an approval, and have none among these."""
    approved = [path for approval in approvals for path in approval.paths]
    idle = item.verdict.inert if item.verdict.rank <= Outcome.UNKNOWN.rank else frozenset()
    causes = [cause for cause in item.causes if cause.path and cause.path not in idle]
    left = [c for c in causes if not any(paths.covers(each, c.path) for each in approved)]
    needed = [cause for cause in left if not changes.comes_with_any_release(cause)]
    return [cause.path for cause in (needed if needed or len(left) < len(causes) else left)]


def _to_approve(item: Item) -> list[Path]:
    return [_public(item, path) for path in _uncovered(item, ())]


def _public(item: Item, path: Path) -> Path:
    """The path as far as a Secret's key. What lies inside the value is made of its content."""
    is_secret = item.key.group_kind == secrets.SECRET or item.verdict.secret_causes
    return path[:2] if is_secret and path[0] in ("data", "stringData") else path


def _no_approval_covers(item: Item, found: Iterable[Path]) -> str:
    texts = dict.fromkeys(paths.render(_public(item, path)) for path in found)
    return f"no approval covers {wording.listed(texts, 3)}"


def _implied(item: Item) -> list[Approval]:
    """The approvals that need no file: of an operator's own restart, and of what a plan foresaw."""
    named, reason = item.planned, "the plan foresaw it"
    if item.is_operator and item.outcome == Outcome.RESTART:
        named, reason = (Outcome.RESTART,), "the upgrade restarts the operator itself"
    whole = Approval.of(item.key, None, [()], named, named) if named else None
    return [replace(whole, reason=reason)] if whole else []


def _reasons(approvals: Iterable[Approval]) -> str:
    return "; ".join(dict.fromkeys(a.reason.removesuffix(".") for a in approvals if a.reason))


def _assumptions(items: Sequence[Item]) -> Iterator[str]:
    kinds = {k.partition(".")[0] for i in items if i.accepted for k in i.verdict.assumed_absent}
    if kinds:
        yield (
            f"What is accepted takes it that there is no {wording.listed(sorted(kinds), 12)}, "
            "since --live holds none. A snapshot would tell."
        )
