"""The parts of a timeline that come from live objects."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact import podmatch
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.impact.timeline import Created, Known, Stored, Timeline, Wanted
from kubectl_rollsafe.kube import kinds, objects, owners, paths, podspecs
from kubectl_rollsafe.kube.causes import Cause, Reason, under
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators.profiles import catalog
from kubectl_rollsafe.operators.profiles.model import PLAIN, Behaviour, Holder, Profile, StoredHash


def start(live: Live, obj: Object, behaviour: Behaviour | None = None) -> Timeline:
    """For writes that are predicted. A built-in kind's status counts its pods, so none is read."""
    timeline = Timeline(obj, proof=Known.WRITES, behaviour=behaviour or PLAIN)
    return timeline if kinds.of(obj) else with_pods(live, timeline)


def untouched(manifest: Object, remark: str) -> Item:
    """For a manifest that its writer does not send."""
    return Item.about(manifest, remark=remark).judged(Timeline(None, proof=Known.WRITES))


def with_pods(live: Live, timeline: Timeline) -> Timeline:
    """With the pods and revisions that a rollout rule needs."""
    obj = timeline.before
    if obj and timeline.behaviour.holds_pods:
        return replace(timeline, pods=owners.pods(live, obj))
    if obj is None or timeline.pods or not catalog.runs_pods(obj, timeline.behaviour):
        return timeline
    if live.client and _is_settled_deployment(obj):
        return timeline  # the cluster's word in the status saves listing them
    return replace(timeline, pods=owners.pods(live, obj), revisions=owners.revisions(live, obj))


def wanting(live: Live, timeline: Timeline, render: Object) -> Timeline:
    """For a pod whose operator goes by a record. It patches labels and annotations in place."""
    pod, record, owner = timeline.before or {}, timeline.behaviour.pod_record, None
    with suppress(UndecidedError):
        owner = live.owner(pod)
    patched = pod
    for field in "labels", "annotations":
        if marks := objects.dig(render, "metadata", field):
            own = objects.dig(pod, "metadata", field) or {}
            patched = objects.with_value(patched, ("metadata", field), own | marks)
    patched = paths.graft(patched, pod, record.path if record else ())
    return timeline.then(Stored(patched), Wanted(render, owner))


def item(
    live: Live, obj: Object, profile: Profile | None, evidence: Evidence | None = None
) -> Item:
    """An object's place in a report, with a timeline that has no event yet."""
    return Item.about(
        obj,
        owner=owners.top_owner(live, obj),
        profile=profile.name if profile else None,
        evidence=evidence,
        timeline=start(live, obj, profile.behaviour(obj) if profile else None),
    )


def stored_hash(live: Live, obj: Object, behaviour: Behaviour) -> Any:
    """The hash by which its operator decides, if it has one and that can be seen."""
    with suppress(UndecidedError):
        if place := behaviour.deciding_hash:
            return place.read(obj, live.owner(obj) if place.holder == Holder.OWNER else None)
    return None


def hash_reasons(
    past: Live, present: Live, old: Object, successor: Created, behaviour: Behaviour
) -> tuple[Cause, ...]:
    """For a pod that was seen replaced by its like: the hash, if that is what moved."""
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


def _is_settled_deployment(obj: Object) -> bool:
    """Whether every pod is known to run the current template."""
    status = obj.get("status") or {}
    return (
        objects.group_kind(obj) == ("apps", "Deployment")
        and status.get("observedGeneration", 0) >= obj["metadata"].get("generation", 1)
        and status.get("replicas") == status.get("updatedReplicas")
    )
