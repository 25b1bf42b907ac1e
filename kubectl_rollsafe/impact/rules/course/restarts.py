"""The judge's rules for an operator that decides for itself which pods to replace."""

from dataclasses import replace

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact import hazards, podmatch
from kubectl_rollsafe.impact.timeline import FreshRender, Known, RestartAnnounced, Timeline, Wanted
from kubectl_rollsafe.impact.verdicts import Outcome, Pods, Verdict
from kubectl_rollsafe.kube import paths
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.operators import podrecords

_NO_OWNER = "Its owner was not seen, and a setting there could make this harmless."


def by_record(found: Verdict, timeline: Timeline) -> Verdict:
    pod, record = timeline.before, timeline.behaviour.pod_record
    wanted = list(timeline.each(Wanted))
    if not (pod and record and wanted) or found.rank > Outcome.DEFERRED.rank:
        return found
    found, doubt = found.finding(hazards.pod_record(record, pod)), None
    for each in wanted:
        try:
            if causes := podrecords.outdated(record, pod, each.obj, each.owner, each.earlier):
                depends = each.owner is None and any(e.when_owner for e in record.exceptions)
                note = (
                    f"The operator replaces the pod for this, going by {paths.render(record.path)}."
                )
                return _restart(found, causes).noting(note, _NO_OWNER if depends else None)
            if timeline.proof == Known.WRITES:
                podrecords.require_current(record, each.obj, pod)
        except UndecidedError as error:
            doubt = error.gap()
    return found.undecided(doubt) if doubt and found.is_harmless else found


def by_state(found: Verdict, timeline: Timeline) -> Verdict:
    """The verdict, as a restart of all pods if the operator announced one for any of them."""
    announced = next(timeline.each(RestartAnnounced), None)
    before, after, render = timeline.before, timeline.after, timeline.proof
    if not (announced and before and after) or found.rank > Outcome.DEFERRED.rank:
        return found
    causes = found.causes if found.disruptive else ()
    if isinstance(render, FreshRender):
        causes = causes or podmatch.render_causes(before, after, render, timeline.behaviour)
    said = (
        f"The operator sets {paths.render(announced.path)} of {announced.on} to {announced.state}"
    )
    own = Cause(announced.path, Reason.CHANGED, after=announced.state, note=f"in {announced.on}")
    return _restart(found, causes or (own,)).noting(f"{said}, as it does before it replaces pods.")


def _restart(found: Verdict, causes: tuple[Cause, ...]) -> Verdict:
    total = found.pods.total if found.pods else 1
    return replace(found, outcome=Outcome.RESTART, pods=Pods(total, total), causes=causes)
