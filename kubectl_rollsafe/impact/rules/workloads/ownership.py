"""What controllers make of a write that changes whom an object belongs to."""

from collections.abc import Iterator
from contextlib import suppress

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules import rule
from kubectl_rollsafe.impact.timeline import Adopted, Deleted, Event, Stored
from kubectl_rollsafe.kube import objects, podspecs, selectors, sight
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.reader import Reader


def follow(change: ChangeSet) -> Iterator[Item]:
    """Each object that is collected or adopted for its own write."""
    for item in change.predicted:
        timeline = item.timeline
        before, after = timeline.before, timeline.after
        if not (before and after and any(timeline.each(Stored))):
            continue
        events: list[Event] = []
        with sight.recording() as unread, suppress(UndecidedError):
            if _is_collected(change.live, before, after):
                note = "No owner with that uid exists, so the garbage collector deletes it."
                events.append(Deleted(note=note))
            elif adopter := _adopter(change, before, after):
                events.append(Adopted(str(objects.key(adopter))))
        if events or unread:
            gaps = rule.unchecked("whom it then belongs to", unread)
            yield item.judged(timeline.then(*events).lacking(*gaps))


def _references(obj: Object) -> list[Object]:
    return objects.dig(obj, "metadata", "ownerReferences") or []


def _is_collected(live: Reader, before: Object, after: Object) -> bool:
    was, now = map(objects.owner_uids, (before, after))
    if not now or now == was:
        return False
    for reference in _references(after):
        owner = live.owner(objects.with_value(after, ("metadata", "ownerReferences"), [reference]))
        if owner and objects.uid(owner) in ("", reference.get("uid")):
            return False
    return True


def _adopter(change: ChangeSet, before: Object, after: Object) -> Object | None:
    """The ReplicaSet that adopts a pod for its new labels, and then has one too many."""
    if objects.group_kind(after) != podspecs.POD or objects.labels(before) == objects.labels(after):
        return None
    if any(owner.get("controller") for owner in _references(after)):
        return None
    # Only a label that it gains can make a selector take it.
    gains = not objects.labels(after).items() <= objects.labels(before).items()
    with sight.taking_files_as_whole(when=not gains or bool(_references(after))):
        taking = _replica_sets(change, objects.namespace(after)).matching(objects.labels(after))
    return next((each for picks, each in taking if not picks.matches(objects.labels(before))), None)


@sight.cached
def _replica_sets(change: ChangeSet, namespace: str) -> selectors.Index[Object]:
    return selectors.Index(
        (selectors.from_spec(objects.dig(each, "spec", "selector")), each)
        for each in change.before("ReplicaSet", namespace)
    )
