"""The judge's rules for an object on which the installed release was rehearsed too.

What both releases do is not the upgrade's doing. That alone proves nothing harmless, since the
upgrade starts the operator anew, and both may have stopped at the same unanswered call.
"""

from collections.abc import Iterable, Sequence

from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.impact.verdicts import Verdict
from kubectl_rollsafe.kube import objects, paths
from kubectl_rollsafe.kube.causes import IDENTITY, Cause

_STEP = (
    "Either the cluster has drifted from what its operator wants, or the copy differs from the "
    "cluster. Settle that before the upgrade, so that the two do not mix."
)


def with_drift(found: Verdict, installed: Verdict) -> Verdict:
    """The verdict, with a finding for the harm that the `installed` release does as well."""
    if found.is_harmless or not (found.disruptive and installed.disruptive):
        return found
    due = shared(found.causes, installed.causes)
    if not due:
        return found
    if len(due) < len(found.causes):
        return found.finding(already_due(due))
    message = "The installed release does the same, so this is not the upgrade's doing."
    return found.finding(Code.ALREADY_DUE(message, _STEP))


def shared(causes: Iterable[Cause], others: Sequence[Cause]) -> list[Cause]:
    """The causes that are among the others too, with the same new value."""
    return [
        cause
        for cause in causes
        if any(cause.path == o.path and objects.same(cause.after, o.after) for o in others)
    ]


def already_due(causes: Iterable[Cause]) -> Finding:
    fields = wording.listed((paths.render(c.path) for c in causes if c.path != IDENTITY), 3)
    message = f"The installed release also wants this change to {fields or 'its pods'}."
    return Code.ALREADY_DUE(message, _STEP)
