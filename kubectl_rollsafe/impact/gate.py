"""`--accept` and `--fail-on`: which verdicts do not fail a run. When unsure, it does not accept."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from kubectl_rollsafe.errors import Gap, InputError, Lack
from kubectl_rollsafe.files.approvals import Approval
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.findings import Code, Severity
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome
from kubectl_rollsafe.kube import paths
from kubectl_rollsafe.kube.objects import Key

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
    """The same report, with all that the approvals and `fail_on` let pass marked as accepted."""

    def closer(gap: Gap, context: str | None) -> Approval | None:
        """The approval that waives a gap by naming the object that it is due to."""
        waiving = (a for a in approvals if Outcome.UNKNOWN in a.outcomes)
        return next(
            (a for a in waiving if gap.subject and a.is_for(Key(*gap.subject), context)), None
        )

    items, used = [], set[Approval]()
    for item in report.items:
        if item.disruptive or item.outcome == Outcome.UNKNOWN:
            context = item.context or report.context
            own = [approval for approval in approvals if approval.is_for(item.key, context)]
            closed = {gap: by for gap in item.verdict.gaps if (by := closer(gap, context))}
            used.update(own, closed.values())
            item = _Hearing(item, [*_implied(item), *own], closed, fail_on).decided()
        items.append(item)
    closed = {g: by for g in report.unseen if (by := closer(g, g.context or report.context))}
    used.update(closed.values())
    notes = (
        *(f"Accepted without seeing {gap.what}: {_reasons([by])}." for gap, by in closed.items()),
        *(f"The approval of {a} matches nothing disruptive." for a in approvals if a not in used),
        *_assumptions(items),
    )
    unseen = tuple(gap for gap in report.unseen if gap not in closed)
    return replace(report, items=tuple(items), unseen=unseen, notes=(*report.notes, *notes))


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
        if not item.disruptive and closers and self.closed.keys() >= set(item.verdict.gaps):
            return self._accepted(_reasons(closers))
        is_ruled = FailOn.RESTART not in self.fail_on and item.outcome in _RESTARTS
        if not (self.approvals or is_ruled):
            return item
        objections = list(self._objections())
        by_approval = list(self._beyond_approvals()) if self.approvals else None
        by_rule = list(self._beyond_the_rule()) if is_ruled else None
        if not objections and by_approval == []:
            return self._accepted(_reasons([*self.approvals, *closers]))
        if not objections and by_rule == []:
            note = f"Accepted by --fail-on {','.join(sorted(self.fail_on))}."
            return replace(item, accepted=True).noting(note)
        if [] not in (by_approval, by_rule):
            objections += [*(by_approval or ()), *(by_rule or ())]
        return item.noting(f"Not accepted: {'; '.join(objections)}.")

    def _accepted(self, reasons: str) -> Item:
        note = f"Accepted: {reasons}." if reasons else "Accepted."
        return replace(self.item, accepted=True).noting(note)

    def _objections(self) -> Iterator[str]:
        """What only an approval that names it lets through."""
        item = self.item
        outcomes = {outcome for approval in self.approvals for outcome in approval.outcomes}
        findings = {finding for approval in self.approvals for finding in approval.findings}
        for other in item.alternatives:
            if other.binding and other.outcome in _BY_NAME and other.outcome not in outcomes:
                said = f"with {other.assumption} the outcome is {other.outcome}"
                yield f"{said}, which is not approved"
        for code in dict.fromkeys(f.code for f in item.findings if f.severity == Severity.ERROR):
            if code not in findings:
                yield f"the finding {code} is not approved"
        if FailOn.DOWNTIME in self.fail_on and Code.DOWNTIME not in findings:
            yield from self._downtime()
        is_waived = Outcome.UNKNOWN in outcomes or item.outcome == Outcome.UNKNOWN
        lacks = {gap.lack for gap in item.verdict.gaps if gap not in self.closed}
        if lacks and not is_waived:
            what = "part of it was not judged" if lacks == {Lack.RULE} else "evidence is missing"
            yield f"{what}, and the outcome unknown is not approved" if self.approvals else what

    def _downtime(self) -> Iterator[str]:
        item = self.item
        if item.is_operator or item.outcome not in (*ROLLED, Outcome.DEFERRED):
            return
        way_out = ", and no approval has `findings: [downtime]`" if self.approvals else ""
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
        # With no cause, there is only the outcome to approve.
        if not item.verdict.is_harmless and (item.outcome in _BY_NAME or not item.causes):
            # Naming the outcome beside one path says nothing about another approval's paths.
            approvals = [approval for approval in approvals if item.outcome in approval.outcomes]
            if not approvals:
                yield f"the outcome {item.outcome} is not approved"
                return
        approved = [path for approval in approvals for path in approval.paths]
        idle = item.verdict.inert if item.verdict.rank <= Outcome.UNKNOWN.rank else frozenset()
        changed = (cause.path for cause in item.causes if cause.path not in idle)
        if others := [path for path in changed if not any(paths.covers(p, path) for p in approved)]:
            texts = (paths.render(path) or "the object" for path in others)
            yield f"no approval covers {wording.listed(texts, 3)}"


def _implied(item: Item) -> list[Approval]:
    """An upgrade is meant to restart the operator. Anything worse still needs approving."""
    if item.is_operator and item.outcome == Outcome.RESTART:
        meant, reason = (str(Outcome.RESTART),), "the upgrade restarts the operator itself"
        return [Approval.whole(item.key, meant, reason)]
    return [Approval.whole(item.key, item.planned, "the plan foresaw it")] if item.planned else []


def _reasons(approvals: Iterable[Approval]) -> str:
    return "; ".join(dict.fromkeys(a.reason.removesuffix(".") for a in approvals if a.reason))


def _assumptions(items: Sequence[Item]) -> Iterator[str]:
    kinds = {k.partition(".")[0] for i in items if i.accepted for k in i.verdict.assumed_absent}
    if kinds:
        yield (
            f"What is accepted takes it that there is no {wording.listed(sorted(kinds), 12)}, "
            "since --live holds none. A snapshot would tell."
        )
