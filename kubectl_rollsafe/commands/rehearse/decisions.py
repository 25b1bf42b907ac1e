"""The signs that an operator means to replace pods, once its database allows that."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.impact import podmatch
from kubectl_rollsafe.impact.timeline import FreshRender, Known, RestartAnnounced, Timeline, Wanted
from kubectl_rollsafe.kube import objects, owners, podspecs
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.operators import podrecords
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.operators.profiles.restarts import RestartState


def with_proof(
    timeline: Timeline, recording: Recording, profiles: ProfileResolver, render: FreshRender | None
) -> Timeline:
    """The timeline with the operator's fresh render, in the form that its profile goes by."""
    workload, rule = timeline.before or {}, timeline.behaviour.restarts_by
    key, *above = owners.keys(recording.start, workload)
    if rule and rule.record and key.group_kind == podspecs.POD:
        return _with_records(timeline, recording, profiles, render, next(iter(above), key))
    timeline = replace(timeline, proof=render)
    if rule and rule.owner_state:
        return timeline.then(*_announced(recording, above, rule.owner_state))
    if rule and rule.pod_state:
        pods = list(map(objects.key, recording.workloads[key]))
        return timeline.then(*_announced(recording, pods, rule.pod_state))
    return timeline


def _with_records(
    timeline: Timeline,
    recording: Recording,
    profiles: ProfileResolver,
    render: FreshRender | None,
    owner: Key,
) -> Timeline:
    # An operator may report its settings on the owner only once no pod is there to ask.
    pod, earlier = timeline.before or {}, None
    states = recording.start, recording.end, recording.after_probe(objects.key(pod))
    first, closed, last = (state.index.get(owner) for state in states)
    fresh = podmatch.in_place_of(render.obj, pod, render.sent) if render else None
    if first and (at := profiles.behaviour(first).holds_pods):
        name = objects.name(pod)
        earlier, written, anew = (podrecords.held(h, at).get(name) for h in (first, closed, last))
        timeline = timeline.then(Wanted(written, closed, earlier)) if written else timeline
        if objects.uid(last or {}) != objects.uid(closed or {}):
            fresh = anew
    if fresh is None:
        return replace(timeline, proof=None)
    return replace(timeline.then(Wanted(fresh, last, earlier)), proof=Known.EFFECTS)


def _announced(
    recording: Recording, keys: Sequence[Key], state: RestartState
) -> Iterator[RestartAnnounced]:
    """The state may be set and cleared again at each try."""
    for key in keys:
        written = (request.result for request in recording.writes.get(key, ()) if request.accepted)
        for value in filter(None, map(state.read, (*written, recording.end.index.get(key)))):
            yield RestartAnnounced(key, state.path, value)
