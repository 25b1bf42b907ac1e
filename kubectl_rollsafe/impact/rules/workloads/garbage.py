"""What the garbage collector deletes because the writes delete its owners."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact import evidence
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.impact.rules import rule
from kubectl_rollsafe.impact.timeline import Deleted
from kubectl_rollsafe.kube import gotypes, kinds, needs, objects, podspecs, resources, sight
from kubectl_rollsafe.kube.objects import Key, Object

# Those whose loss does something to pods.
_KINDS = (*kinds.ROLLING, "CronJob", "ConfigMap", "Secret", "Service", needs.ACCOUNT, needs.CLAIM)


def follow(change: ChangeSet) -> list[Item]:
    """A deletion for each object that is left without an owner."""
    changed: dict[Key, Item] = {}
    gone: set[str] = set()
    pending = list(filter(_takes_others_along, change.predicted))
    while pending:
        owner = pending.pop()
        gone.add(objects.uid(before := owner.timeline.before or {}))
        # A workload's claims may be its own. Anything else could own anything, and seldom does.
        has_claims = (
            objects.dig(before, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
            == "Delete"
        )
        with sight.recording() as unread, sight.taking_files_as_whole(when=not has_claims):
            found = list(_dependents(change, before))
        if gaps := rule.unchecked("what it owns", unread):
            changed[owner.key] = owner.judged(owner.timeline.lacking(*gaps))
        doubt = next((each.doubt for each in owner.timeline.each(Deleted)), None)
        for obj in found:
            item = changed.get(key := objects.key(obj)) or change.items.get(key)
            item = item or evidence.item(
                change.live, obj, change.profiles.pick(obj), Evidence.CLIENT
            )
            # The same manifests may give it another owner, or none.
            if (owners := objects.owner_uids(item.timeline.after or {})) and owners <= gone:
                note = f"The garbage collector deletes it with its owner, {owner.key}."
                changed[key] = item.judged(item.timeline.then(Deleted(note=note, doubt=doubt)))
                pending += filter(_takes_others_along, [changed[key]])
    return list(changed.values())


def _takes_others_along(item: Item) -> bool:
    """Whether it is a deletion whose own verdict does not yet stand for all that it owns."""
    before = item.timeline.before or {}
    if not (objects.uid(before) and any(not each.orphans for each in item.timeline.each(Deleted))):
        return False
    return item.key.group_kind != podspecs.POD and bool(
        gotypes.of(before) or item.verdict.is_harmless
    )


def _dependents(change: ChangeSet, owner: Object) -> Iterator[Object]:
    """What it owns beside its own pods."""
    for kind in _KINDS if podspecs.runs_pods(owner) else (*_KINDS, "Pod"):
        for key in _by_owner(change, kind, objects.namespace(owner)).get(objects.uid(owner), ()):
            with suppress(UndecidedError):
                yield from filter(None, [change.live.find(key)])


@sight.cached
def _by_owner(change: ChangeSet, kind: str, namespace: str) -> Mapping[str, list[Key]]:
    """A kind's objects by their owners' uids. An owner with no namespace may own any."""
    index: dict[str, list[Key]] = {}
    for obj in change.live.every_owned(resources.kind_named(kind), namespace or None):
        for uid in objects.owner_uids(obj):
            index.setdefault(uid, []).append(objects.key(obj))
    return index
