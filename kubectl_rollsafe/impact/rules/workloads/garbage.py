"""What the garbage collector deletes because the writes delete its owners."""

from collections.abc import Iterator, Sequence
from functools import cache

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact import evidence
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.impact.timeline import Deleted
from kubectl_rollsafe.kube import gotypes, kinds, needs, objects, podspecs
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver

# Those whose loss does something to pods.
_KINDS = (*kinds.ROLLING, "CronJob", "ConfigMap", "Secret", "Service", needs.ACCOUNT, needs.CLAIM)


def follow(live: Live, items: Sequence[Item], profiles: ProfileResolver) -> list[Item]:
    """The items, with a deletion for each object that is left without an owner."""
    known, dependents = {item.key: item for item in items}, _Dependents(live)
    changed: dict[Key, Item] = {}
    gone: set[str] = set()
    pending = list(filter(_takes_others_along, items))
    while pending:
        owner = pending.pop()
        gone.add(objects.uid(before := owner.timeline.before or {}))
        found, unseen = dependents.of(before)
        if unseen:
            note = f"What it owns was not all seen: {unseen}."
            known[owner.key] = changed[owner.key] = known[owner.key].noting(note)
        for obj in found:
            item = known.get(key := objects.key(obj))
            item = item or evidence.item(live, obj, profiles.pick(obj), Evidence.CLIENT)
            # The same manifests may give it another owner, or none.
            if (owners := objects.owner_uids(item.timeline.after or {})) and owners <= gone:
                note = f"The garbage collector deletes it with its owner, {owner.key}."
                known[key] = changed[key] = item.judged(item.timeline.then(Deleted(note=note)))
                pending += filter(_takes_others_along, [known[key]])
    return [*(changed.pop(item.key, item) for item in items), *changed.values()]


def _takes_others_along(item: Item) -> bool:
    """A verdict on a pod, or on a resource that has pods, stands for all that it owns."""
    before = item.timeline.before or {}
    if not (objects.uid(before) and any(not each.orphans for each in item.timeline.each(Deleted))):
        return False
    return item.key.group_kind != podspecs.POD and bool(
        gotypes.of(before) or item.verdict.is_harmless
    )


class _Dependents:
    def __init__(self, live: Live) -> None:
        self._live = live
        self._index = cache(self._by_owner)

    def of(self, owner: Object) -> tuple[list[Object], UndecidedError | None]:
        """What it owns beside its own pods, and why not all of that was seen."""
        found: list[Object] = []
        unseen = None
        for kind in _KINDS if podspecs.runs_pods(owner) else (*_KINDS, "Pod"):
            try:
                for obj in self._read(kind, owner):
                    found.append(obj)  # what was read before an error still counts
            except UndecidedError as error:
                unseen = unseen or error
        return found, unseen

    def _read(self, kind: str, owner: Object) -> Iterator[Object]:
        for key in self._index(kind, objects.namespace(owner)).get(objects.uid(owner), ()):
            if obj := self._live.get(self._live.builtin(kind), key.namespace, key.name):
                yield obj
        if not objects.namespace(owner):
            self._live.require_all_namespaces()

    def _by_owner(self, kind: str, namespace: str) -> dict[str, list[Key]]:
        """An owner that has no namespace may own objects in any."""
        index: dict[str, list[Key]] = {}
        for obj in self._live.every_owned(kind, namespace or None):
            for uid in objects.owner_uids(obj):
                index.setdefault(uid, []).append(objects.key(obj))
        return index
