"""What controllers make of a write that changes whom an object belongs to."""

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.timeline import Adopted, Deleted, Stored
from kubectl_rollsafe.kube import objects, podspecs, selectors
from kubectl_rollsafe.kube.objects import Object


def followed(live: Live, item: Item) -> Item:
    timeline = item.timeline
    before, after = timeline.before, timeline.after
    if not (before and after and any(timeline.each(Stored))):
        return item
    try:
        if _is_collected(live, before, after):
            note = "No owner with that uid exists, so the garbage collector deletes it."
            return item.judged(timeline.then(Deleted(note=note)))
        if adopter := _adopter(live, before, after):
            return item.judged(timeline.then(Adopted(str(objects.key(adopter)))))
    except UndecidedError as error:
        return item.undecided(error)
    return item


def _references(obj: Object) -> list[Object]:
    return objects.dig(obj, "metadata", "ownerReferences") or []


def _is_collected(live: Live, before: Object, after: Object) -> bool:
    was, now = map(objects.owner_uids, (before, after))
    if not now or now == was:
        return False
    for reference in _references(after):
        owner = live.owner(objects.with_value(after, ("metadata", "ownerReferences"), [reference]))
        if owner and objects.uid(owner) in ("", reference.get("uid")):
            return False
    return True


def _adopter(live: Live, before: Object, after: Object) -> Object | None:
    """A ReplicaSet takes any pod that has its labels and no controller, and then has too many."""
    if objects.group_kind(after) != podspecs.POD or objects.labels(before) == objects.labels(after):
        return None
    if any(owner.get("controller") for owner in _references(after)):
        return None
    for replica_set in live.every("ReplicaSet", objects.namespace(after)):
        selector = selectors.from_spec(objects.dig(replica_set, "spec", "selector"))
        if selector.matches(objects.labels(after)) and not selector.matches(objects.labels(before)):
            return replica_set
    return None
