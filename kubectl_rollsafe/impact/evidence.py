"""The parts of a timeline that come from live objects."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact import podmatch
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.impact.timeline import Created, Known, Stored, Timeline, Wanted
from kubectl_rollsafe.kube import kinds, objects, owners, paths, podspecs, sight
from kubectl_rollsafe.kube.causes import Cause, Reason, under
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.reader import Reader
from kubectl_rollsafe.operators.profiles import catalog
from kubectl_rollsafe.operators.profiles.model import PLAIN, Behaviour, Holder, Profile, StoredHash


def start(live: Reader, obj: Object, behaviour: Behaviour | None = None) -> Timeline:
    """A timeline for predicted writes. A built-in kind gets no pods, as its status has a count."""
    timeline = Timeline(obj, proof=Known.WRITES, behaviour=behaviour or PLAIN)
    return timeline if kinds.of(obj) else with_pods(live, timeline)


def untouched(manifest: Object, remark: str) -> Item:
    """The item for a manifest that its writer does not send."""
    return Item.about(manifest, remark=remark).judged(Timeline(None, proof=Known.WRITES))


def with_pods(live: Reader, timeline: Timeline) -> Timeline:
    """The timeline with the pods and revisions that a rollout rule needs."""
    obj, behaviour = timeline.before, timeline.behaviour
    if obj is None or timeline.pods or is_counted_by_status(live, obj):
        return timeline
    # Where they cannot be seen, a rollout rule takes each pod in the status for an outdated one.
    with sight.glancing():
        if behaviour.holds_pods:
            return replace(timeline, pods=owners.pods(live, obj))
        if catalog.runs_pods(obj, behaviour):
            pods, revisions = owners.pods(live, obj), owners.revisions(live, obj)
            return replace(timeline, pods=pods, revisions=revisions)
    return timeline


def is_counted_by_status(live: Reader, obj: Object) -> bool:
    """Whether it is a Deployment whose pods, by the cluster's word, all run its template."""
    status = obj.get("status") or {}
    return (
        live.is_cluster
        and objects.group_kind(obj) == ("apps", "Deployment")
        and status.get("observedGeneration", 0) >= obj["metadata"].get("generation", 1)
        and status.get("replicas") == status.get("updatedReplicas")
    )


def wanting(live: Reader, timeline: Timeline, render: Object) -> Timeline:
    """The timeline once an operator that goes by a record has rendered the pod anew."""
    pod, record, owner = timeline.before or {}, timeline.behaviour.pod_record, None
    with sight.glancing(), suppress(UndecidedError):  # only an owner can make a change harmless
        owner = live.owner(pod)
    patched = pod
    for field in "labels", "annotations":
        if marks := objects.dig(render, "metadata", field):
            own = objects.dig(pod, "metadata", field) or {}
            patched = objects.with_value(patched, ("metadata", field), own | marks)
    patched = paths.graft(patched, pod, record.path if record else ())
    return timeline.then(Stored(patched), Wanted(render, owner))


def item(
    live: Reader, obj: Object, profile: Profile | None, evidence: Evidence | None = None
) -> Item:
    """An object's place in a report, with a timeline that has no event yet."""
    return Item.about(
        obj,
        owner=owners.top_owner(live, obj),
        profile=profile.name if profile else None,
        evidence=evidence,
        timeline=start(live, obj, profile.behaviour(obj) if profile else None),
    )


def stored_hash(live: Reader, obj: Object, behaviour: Behaviour) -> Any:
    """The hash by which its operator decides, if it has one and that can be seen."""
    with sight.glancing(), suppress(UndecidedError):
        if place := behaviour.deciding_hash:
            return place.read(obj, live.owner(obj) if place.holder == Holder.OWNER else None)
    return None


def hash_reasons(
    past: Reader, present: Reader, old: Object, successor: Created, behaviour: Behaviour
) -> tuple[Cause, ...]:
    """The moved hash as a cause, if only that explains why a pod was replaced."""
    place = behaviour.deciding_hash
    if place is None or objects.group_kind(old) != podspecs.POD:
        return ()
    born = podmatch.in_place_of(successor.obj, old, successor.sent)
    was, now = stored_hash(past, old, behaviour), stored_hash(present, successor.obj, behaviour)
    differs = under(podmatch.pod_causes(old, born, successor.sent), [("spec",)])
    return (moved_hash(place, now),) if now and was != now and not differs else ()


def moved_hash(place: StoredHash, value: str | None) -> Cause:
    note = "the hash moves, though the pod would be the same"
    return Cause(place.path, Reason.CHANGED, None, value, avoidable=True, note=note)
