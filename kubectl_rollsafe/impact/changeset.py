"""The cluster before a change and after all of its writes, as the rules ask about it."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact import evidence, runners
from kubectl_rollsafe.impact.case import Case, PodDryRun
from kubectl_rollsafe.impact.podsets import PodSet
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.impact.timeline import Known
from kubectl_rollsafe.kube import kinds, objects, podspecs, resources, sight
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.selectors import Selector

# A built-in kind may go by its name alone.
Kind = GroupKind | str


class ChangeSet:
    """What cannot be read is left out of each answer. The read's gap goes to the rule that asks."""

    def __init__(self, case: Case, items: Sequence[Item]) -> None:
        self.case, self.live, self.profiles = case, case.live, case.profiles
        self.items = {item.key: item for item in items}
        self.writes = [item for item in self.items.values() if item.is_write]
        self._written: dict[tuple[GroupKind, str | None], list[Item]] = {}
        self._workloads: dict[str, list[Item]] = {}
        self._dry_runs: Mapping[Key, PodDryRun] | None = None
        self._trying = threading.Lock()
        for item in self.writes:
            for namespace in item.key.namespace, None:
                self._written.setdefault((item.key.group_kind, namespace), []).append(item)
            if podspecs.runs_pods(item.timeline.before or item.timeline.after or {}):
                self._workloads.setdefault(item.key.namespace, []).append(item)

    @property
    def predicted(self) -> list[Item]:
        """The writes whose effects nobody has watched."""
        return [item for item in self.writes if item.timeline.proof == Known.WRITES]

    @property
    def dry_runs(self) -> Mapping[Key, PodDryRun]:
        """The server's dry-run of the next pod of each built-in workload that gets new ones."""
        with self._trying:
            if self._dry_runs is None:
                self._dry_runs = self.case.try_pods([i.renewed for i in self.writes if i.renewed])
            return self._dry_runs

    def written(self, kind: Kind, namespace: str | None = None) -> Sequence[Item]:
        """The writes to a kind in a namespace, or with None anywhere."""
        return self._written.get((_group_kind(kind), namespace), ())

    def written_workloads(self, namespace: str) -> Sequence[Item]:
        return self._workloads.get(namespace, ())

    @sight.cached
    def before(self, kind: Kind, namespace: str | None) -> Sequence[Object]:
        """A kind's objects in a namespace, or with None in all, as they are now."""
        listed = self.live.every(_group_kind(kind), namespace)
        known = (item.timeline.before for item in self.written(kind, namespace))
        return list({objects.key(obj): obj for obj in (*listed, *filter(None, known))}.values())

    @sight.cached
    def after(self, kind: Kind, namespace: str | None) -> Sequence[Object]:
        """A kind's objects in a namespace, or with None in all, once everything is written."""
        found: dict[Key, Object | None] = {objects.key(o): o for o in self.before(kind, namespace)}
        found |= {item.key: item.timeline.after for item in self.written(kind, namespace)}
        return list(filter(None, found.values()))

    def stored(self, key: Key) -> Object | None:
        """An object as it will be, or None if it is gone. Raises `UndecidedError` if unseen."""
        item = self.items.get(key)
        if item and (item.timeline.before or item.timeline.events):
            return item.timeline.after
        return self.live.find(key)

    def final(self, key: Key) -> Object | None:
        """An object as it will be, or None if it is gone or was not seen."""
        with suppress(UndecidedError):
            return self.stored(key)
        return None

    def item_for(self, workload: Object) -> Item:
        """Its item, or else a new one with no events, and in either case with its pods."""
        item = self.items.get(objects.key(workload))
        if item is None or item.timeline.before is None:
            item = evidence.item(self.live, workload, self.profiles.pick(workload), Evidence.CLIENT)
        return replace(item, timeline=evidence.with_pods(self.live, item.timeline))

    def podset(self, item: Item) -> PodSet:
        """The pods of one item, without a look at the rest of its namespace."""
        return self._podset(item.key)

    @sight.cached
    def podsets(self, namespace: str) -> list[PodSet]:
        """The pods of each workload that the namespace has, or will have."""
        found = {objects.key(each): each for each in runners.of(self.live, namespace)}
        written = (item for item in self.written_workloads(namespace) if item.key not in found)
        return [
            *(PodSet(self.live, self.items, key, workload) for key, workload in found.items()),
            *(self.podset(item) for item in written if _has_own_pods(item)),
        ]

    def namespaces_with(self, pods: Iterable[Object]) -> list[str]:
        """The namespaces of these objects, and those that the change writes workloads to."""
        return sorted({*map(objects.namespace, pods), *self._workloads} - {""})

    def all_runners(self) -> list[Object]:
        """The pods and the workloads of all namespaces, as they are now."""
        with sight.taking_files_as_whole():
            rolling = [obj for kind in kinds.ROLLING for obj in self.before(kind, None)]
        return [*self.before("Pod", None), *self.before("CronJob", None), *rolling]

    @sight.cached
    def selected(self, namespace: str, selector: Selector) -> list[PodSet]:
        """The pod sets in which the selector matches a pod, now or later."""
        index = self._by_label(namespace)
        groups = [index.get(label, []) for label in selector.equalities]
        return [
            podset
            for podset in (min(groups, key=len) if groups else self.podsets(namespace))
            if any(selector.matches(objects.labels(pod)) for pod in (*podset.now, *podset.after))
        ]

    @sight.cached
    def _by_label(self, namespace: str) -> Mapping[tuple[str, str], list[PodSet]]:
        index: dict[tuple[str, str], list[PodSet]] = {}
        for podset in self.podsets(namespace):
            pods = (*podset.now, *podset.after)
            for label in {label for pod in pods for label in objects.labels(pod).items()}:
                index.setdefault(label, []).append(podset)
        return index

    @sight.cached
    def _podset(self, key: Key) -> PodSet:
        return PodSet(self.live, self.items, key, self.items[key].timeline.before)


def _has_own_pods(item: Item) -> bool:
    """Whether an unlisted workload counts: it is new, or one of Kubernetes' own that rolls."""
    before = item.timeline.before
    return before is None or (item.key.kind in kinds.ROLLING and bool(kinds.of(before)))


def _group_kind(kind: Kind) -> GroupKind:
    return resources.kind_named(kind) if isinstance(kind, str) else kind
