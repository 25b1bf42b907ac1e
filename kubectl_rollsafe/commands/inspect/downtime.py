"""Which workloads would have no ready pod if their template changed now."""

from collections import Counter
from collections.abc import Hashable, Sequence

from kubectl_rollsafe.cluster import podowners
from kubectl_rollsafe.impact import hazards
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.kube import objects, owners, podspecs
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.rollouts import pace


def marked(items: Sequence[Item], found: Sequence[Object], picked: Sequence[Object]) -> list[Item]:
    """The items, with the finding `downtime` where it is due. `found` has the object of each.

    The `picked` ones were chosen by name or label, so that their peers may not be among them.
    """
    peers, partial = Counter(map(_team, found)), set(map(_team, picked))
    alone = (not team or (peers[team] == 1 and team not in partial) for team in map(_team, found))
    return [
        item.finding(hazards.downtime_ahead(obj, item.pods.total))
        if is_alone and item.pods and _goes_down(obj, item.pods.total)
        else item
        for item, obj, is_alone in zip(items, found, alone, strict=True)
    ]


def _team(obj: Object) -> Hashable:
    """A value that is equal for the bare pods or StatefulSets that serve together. Else None."""
    if objects.group_kind(obj) == podspecs.POD and objects.owner_reference(obj):
        return podowners.role(obj)
    return owners.replica_group(obj)


def _goes_down(obj: Object, pods: int) -> bool:
    if not pods or (obj["kind"] == "Pod" and not podspecs.is_active(obj)):
        return False
    if roll := pace.of(obj, pace.Roll(pods, pods, pods)):
        return roll.lowest == 0
    # A pod that keeps its name cannot have its successor beside it.
    return pods == 1 and obj["kind"] in ("Pod", "StatefulSet")
