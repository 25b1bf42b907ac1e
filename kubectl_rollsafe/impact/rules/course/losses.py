"""The judge's rules for what was seen to befall pods, beyond what the object's changes explain."""

from dataclasses import replace

from kubectl_rollsafe.impact import hazards, wording
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.timeline import (
    Adopted,
    ContainerRestarted,
    Injected,
    PodDeleted,
    PodRefused,
    PodsHeld,
    Timeline,
)
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome, Pods, Verdict
from kubectl_rollsafe.kube import podspecs
from kubectl_rollsafe.kube.causes import IDENTITY, Cause, Reason, under


def with_pods(found: Verdict, timeline: Timeline) -> Verdict:
    if found.outcome == Outcome.DELETE:
        return found
    found = _with_held(_with_deleted(found, timeline), timeline)
    refused = next(timeline.each(PodRefused), None)
    if refused is None or any(finding.code == Code.PODS_REFUSED for finding in found.findings):
        return found
    return found.finding(hazards.pods_refused(refused.message))


def with_containers(found: Verdict, timeline: Timeline) -> Verdict:
    restarts = [f"{event.name} ({event.times})" for event in timeline.each(ContainerRestarted)]
    if not restarts:
        return found
    step = "See why with `kubectl logs --previous` and `kubectl describe pod`."
    seen = Code.CONTAINER_RESTART(
        f"Containers restarted: {wording.listed(sorted(restarts))}.", step
    )
    others = (finding for finding in found.findings if finding.code != seen.code)
    outcome = Outcome.IN_PLACE if found.outcome == Outcome.NONE else found.outcome
    return replace(found, outcome=outcome, findings=(*others, seen))


def with_adoption(found: Verdict, timeline: Timeline) -> Verdict:
    for adoption in timeline.each(Adopted):
        message = f"With these labels {adoption.by} adopts it, and then deletes one of its pods."
        step = "Leave out a label that the selector asks for."
        return replace(found, lost=1).finding(Code.PODS_DELETED(message, step))
    return found


def with_injection(found: Verdict, timeline: Timeline) -> Verdict:
    """The verdict, as deferred if a webhook will give the next pods something else."""
    causes = tuple(cause for event in timeline.each(Injected) for cause in event.causes)
    if not causes:
        return found
    found = found.noting("The release's webhook makes its next pods differently.")
    if found.rank >= Outcome.DEFERRED.rank:
        return replace(found, causes=(*found.causes, *causes))
    return replace(found, outcome=Outcome.DEFERRED, causes=causes)


def _with_deleted(found: Verdict, timeline: Timeline) -> Verdict:
    deleted = [event for event in timeline.each(PodDeleted) if not event.is_replacement]
    # A scale-down accounts for some of them.
    replaced = len(deleted) - found.lost
    pods = found.pods or Pods(len(timeline.pods))
    if replaced <= pods.replaced:
        return found
    how = next((event.how for event in deleted if event.how), None)
    names = wording.listed(sorted(event.name for event in deleted))
    note = f"{how} {names}" if how else "pods were deleted, though the template is the same"
    edits = _template_edits(found, timeline)
    return replace(
        found,
        outcome=found.outcome if found.outcome in ROLLED else Outcome.RESTART,
        pods=Pods(max(pods.total, len(timeline.pods), replaced), replaced),
        causes=edits or (Cause(IDENTITY, Reason.CHANGED, note=note),),
        notes=(wording.sentence(note),) if edits and how else (),
    )


def _with_held(found: Verdict, timeline: Timeline) -> Verdict:
    held = next(timeline.each(PodsHeld), None)
    if held is None or found.rank >= Outcome.DEFERRED.rank:
        return found
    causes = _template_edits(found, timeline) or (Cause(IDENTITY, Reason.CHANGED),)
    found = replace(found, outcome=Outcome.DEFERRED, causes=causes)
    if held.by_budget:
        step = "Give the budget room for one eviction during the upgrade."
        return found.finding(Code.ROLLOUT_MAY_STALL(held.note, step))
    return found.noting(held.note)


def _template_edits(found: Verdict, timeline: Timeline) -> tuple[Cause, ...]:
    if not found.is_harmless:
        return found.causes
    at = podspecs.template_path(timeline.before or {})
    return under(found.causes, [at]) if at else ()
