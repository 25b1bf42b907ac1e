"""The timelines of the objects that are neither workloads nor config."""

from collections.abc import Iterator
from dataclasses import replace

from kubectl_rollsafe.cluster import capture
from kubectl_rollsafe.cluster.live.local import LocalLive
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact import evidence
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.timeline import Created, Deleted, Known, Stored, Timeline
from kubectl_rollsafe.kube import bookkeeping, gotypes, objects, podspecs
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.selectors import Selector
from kubectl_rollsafe.operators import authorship

# These come and go with nodes, pods and claims, whose own fate tells what matters.
_FOLLOWERS = ("Node", "CSINode", "PersistentVolume", "Endpoints", "EndpointSlice", "ResourceClaim")


def is_compared(obj: Object, namespaces: tuple[str, ...] | None) -> bool:
    """Whether an upgrade could be what removes it, as against a controller's housekeeping."""
    kind, owner = objects.group_kind(obj), objects.owner_reference(obj) or {}
    if kind in capture.ROLLING or podspecs.runs_pods(obj) or owner.get("kind") in ("Pod", "Job"):
        return False
    if kind == capture.NAMESPACE:
        return namespaces is None or objects.name(obj) in namespaces
    return kind.kind not in _FOLLOWERS if gotypes.of(obj) else authorship.is_deployed(obj)


def items(past: LocalLive, present: LocalLive, selector: Selector | None) -> Iterator[Item]:
    """An item for each that has gone. One that came or changed may explain or make up for that."""
    scope = past.headers[0].namespaces
    for key, old in past.index.items():
        if is_compared(old, scope) and (not selector or selector.matches(objects.labels(old))):
            item = evidence.item(past, old, None).detailed(workload=False)
            timeline = replace(item.timeline, proof=Known.EFFECTS)
            try:
                new = present.find(key)
            except UndecidedError as error:
                if not present.gaps:  # else the report has one gap for the whole kind
                    yield item.undecided(error)
                continue
            if new is None:
                yield item.judged(timeline.then(Deleted()))
            elif gotypes.of(old) and bookkeeping.stripped(old) != bookkeeping.stripped(new):
                yield item.judged(timeline.then(Stored(new)))
    for key in present.index.keys() - past.index.keys():
        new = present.index[key]
        if gotypes.of(new) and is_compared(new, scope):
            item = Item.about(new).detailed(workload=False)
            yield item.judged(Timeline(None, (Created(new),), Known.EFFECTS))
