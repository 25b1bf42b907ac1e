"""The judge's rule for what happens only when a resource is next saved."""

from dataclasses import replace

from kubectl_rollsafe.impact import changes
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.timeline import FreshRender, Known, Resaved, Timeline
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome, Pods, Verdict

_WHEN = "This comes only when the custom resource is next saved."
_AT_NEXT_SAVE = Code.DEFAULTS_NOT_STORED(
    "When its custom resource is next saved, the new webhook changes that resource. The operator "
    "then changes this object.",
    "Any edit of the resource sets this off, even a pause label. Plan for it, or override the "
    "new default.",
)


def split(timeline: Timeline) -> tuple[Timeline, Timeline | None]:
    """The timeline of the upgrade, and that of a later save if any. Both keep the render."""
    at = timeline.events.index(Resaved())
    proof = Known.EFFECTS if isinstance(timeline.proof, FreshRender) else timeline.proof
    now = replace(timeline, events=timeline.events[:at], proof=proof)
    if now.after is None:
        return now, None
    return now, replace(timeline, before=now.after, events=timeline.events[at + 1 :])


def combined(now: Verdict, later: Verdict | None) -> Verdict:
    """The verdict of the upgrade and the save together. The save cannot undo the former's harm."""
    if later is None or later.outcome == Outcome.NONE:
        return now
    if later.outcome in ROLLED:
        pods = later.pods and Pods(later.pods.total)
        later = replace(later, outcome=Outcome.DEFERRED, pods=pods, notes=())
    if later.disruptive:
        later = later.finding(_AT_NEXT_SAVE)
    if not now.disruptive:
        stands = later.is_harmless and now.outcome != Outcome.NONE
        return now if stands else later.noting(_WHEN if later.outcome != Outcome.UNKNOWN else None)
    if not later.disruptive:
        return now
    causes = changes.distinct((*now.causes, *later.causes))
    findings = tuple(dict.fromkeys((*now.findings, *later.findings)))
    worst = max(now, later, key=lambda found: found.rank)
    gaps = tuple(dict.fromkeys((*now.gaps, *later.gaps)))
    return replace(worst, causes=causes, findings=findings, gaps=gaps)
