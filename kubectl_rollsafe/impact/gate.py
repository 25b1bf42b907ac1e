"""`--accept`: verdicts that someone has approved. When unsure, it does not accept."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.files.approvals import Approval
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.findings import Code, Severity
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import paths
from kubectl_rollsafe.kube.objects import Key

# These are more than a restart, so approving a path does not approve them.
_BY_NAME = (Outcome.LOOP, Outcome.REJECTED, Outcome.DELETE, Outcome.UNKNOWN)


def applied(report: Report, approvals: Sequence[Approval]) -> Report:
    """The same report, with what the approvals cover marked as accepted."""

    def is_for(approval: Approval, item: Item) -> bool:
        return approval.is_for(item.key, item.context or report.context)

    def closes(approval: Approval, gap: Gap) -> bool:
        is_named = gap.subject and approval.is_for(Key(*gap.subject), gap.context or report.context)
        return bool(is_named) and Outcome.UNKNOWN in approval.outcomes

    closed = {gap: by for gap in report.unseen for by in approvals if closes(by, gap)}
    failing = list(filter(_fails, report.items))
    idle = (a for a in approvals if not any(is_for(a, item) for item in failing))
    items = (
        _held(i, [*_implied(i), *(a for a in approvals if is_for(a, i))]) for i in report.items
    )
    notes = (
        *(
            f"Accepted without seeing {gap.what}: {by.reason.removesuffix('.')}."
            for gap, by in closed.items()
        ),
        *(
            f"The approval of {a} matches nothing disruptive."
            for a in idle
            if a not in closed.values()
        ),
    )
    unseen = tuple(gap for gap in report.unseen if gap not in closed)
    return replace(report, items=tuple(items), unseen=unseen, notes=(*report.notes, *notes))


def _implied(item: Item) -> list[Approval]:
    """An upgrade is meant to restart the operator. Anything worse still needs approving."""
    if not (item.details.get("operator") and item.outcome == Outcome.RESTART):
        return []
    key, reason = item.key, "the upgrade restarts the operator itself"
    return [
        Approval(
            key.kind.lower(), key.group, key.namespace, key.name, ((),), ("restart",), (), reason
        )
    ]


def _fails(item: Item) -> bool:
    return item.disruptive or item.outcome == Outcome.UNKNOWN


def _held(item: Item, approvals: Sequence[Approval]) -> Item:
    if item.accepted or not (approvals and _fails(item)):
        return item
    if objections := list(_objections(item, approvals)):
        return item.noting(f"Not accepted: {'; '.join(objections)}.")
    reasons = "; ".join(dict.fromkeys(a.reason.removesuffix(".") for a in approvals if a.reason))
    return replace(item, accepted=True).noting(f"Accepted: {reasons}." if reasons else "Accepted.")


def _objections(item: Item, approvals: Sequence[Approval]) -> Iterator[str]:
    named = {outcome for approval in approvals for outcome in approval.outcomes}
    if item.outcome != Outcome.UNKNOWN and item.has(Code.NOT_SEEN) and Outcome.UNKNOWN not in named:
        yield "part of its evidence is missing, and the outcome unknown is not approved"
    for other in item.alternatives:
        if other.binding and other.outcome in _BY_NAME and other.outcome not in named:
            yield f"with {other.assumption} the outcome is {other.outcome}, which is not approved"
    for code in dict.fromkeys(f.code for f in item.findings if f.severity == Severity.ERROR):
        if not any(code in approval.findings for approval in approvals):
            yield f"the finding {code} is not approved"
    # With no cause, there is only the outcome to approve.
    if not item.verdict.is_harmless and (item.outcome in _BY_NAME or not item.causes):
        # Naming the outcome beside one path says nothing about another approval's paths.
        approvals = [approval for approval in approvals if item.outcome in approval.outcomes]
        if not approvals:
            yield f"the outcome {item.outcome} is not approved"
            return
    approved = [path for approval in approvals for path in approval.paths]
    others = [c.path for c in item.causes if not any(paths.covers(p, c.path) for p in approved)]
    if others:
        texts = (paths.render(path) or "the object" for path in others)
        yield f"no approval covers {wording.listed(texts, 3)}"
