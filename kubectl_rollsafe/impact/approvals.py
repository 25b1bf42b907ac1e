"""`--accept`: disruptions that someone has approved. When unsure, it does not accept."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kubectl_rollsafe.files.approvals import Approval
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.kube import paths
from kubectl_rollsafe.kube.verdicts import Outcome, Severity

# Worse than a restart, so approving a path does not approve these.
_BY_NAME = (Outcome.LOOP, Outcome.REJECTED)
_NEVER = (Outcome.UNKNOWN, Outcome.DELETE)
_NAMED_PATHS = 3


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
