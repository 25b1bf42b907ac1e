"""One workload's pods, as they run now and as they will once everything is written."""

from collections.abc import Mapping, Sequence

from kubectl_rollsafe.impact import evidence
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome
from kubectl_rollsafe.kube import kinds, objects, owners, podspecs, sight
from kubectl_rollsafe.kube.causes import RefusedError
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.reader import Reader
from kubectl_rollsafe.kube.server import storage


class PodSet:
    """`workload` is the live object, or None for a new one. Its pods are read when needed."""

    def __init__(
        self, live: Reader, items: Mapping[Key, Item], key: Key, workload: Object | None
    ) -> None:
        self.key, self.workload, self.item = key, workload, items.get(key)
        self._live, self._items = live, items
        final = self.item.timeline.after if self.item and self.item.timeline.events else workload
        is_emptied = final and workload and kinds.replicas(final) == 0 < kinds.replicas(workload)
        self._final = None if is_emptied else final
        # What it makes a pod from today.
        self.former = self._template(workload) if workload else {}
        # What it would make a pod from. None once it is gone, or is scaled to nothing.
        self.template = self._template(self._final) if self._final else None

    @property
    @sight.cached
    def seen(self) -> Sequence[Object]:
        """Its running pods. Where files have none, `now` lets its template stand for them."""
        with sight.taking_files_as_whole():
            return owners.pods(self._live, self.workload) if self.workload else ()

    @property
    def is_renewed(self) -> bool:
        """Whether its pods are replaced by ones from another template, now or later."""
        rolls = self.item and self.item.outcome in (*ROLLED, Outcome.DEFERRED)
        return bool(rolls and self.workload and self.template)

    @property
    def size(self) -> int:
        """The number of its pods, whether or not they were seen."""
        counted = kinds.pod_count(self.workload) if self.workload else 0
        if self.workload and counted and evidence.is_counted_by_status(self._live, self.workload):
            return counted
        return max(len(self.seen), 1 if counted is None else counted)

    @property
    def final_size(self) -> int:
        if self._final is None:
            return 0
        row = kinds.of(self._final)
        is_scaled = row is None or row.replicas or not self.workload
        return kinds.replicas(self._final) if is_scaled else self.size

    @property
    def is_scaled_to_zero(self) -> bool:
        return kinds.replicas(self._final or {}) == 0

    @property
    def now(self) -> Sequence[Object]:
        """Its pods as they are. Its template stands for them if none was seen."""
        return self.seen or ([self.former] if self.size else [])

    @property
    def templates(self) -> list[Object]:
        """The templates that its pods will run. A pause, a partition or OnDelete keeps the old."""
        is_held = self.item and (self.item.outcome == Outcome.DEFERRED or self._rolls_in_part)
        return [self.template, *([self.former] if is_held else [])] if self.template else []

    @property
    def _rolls_in_part(self) -> bool:
        item = self.item
        if not (item and item.outcome in ROLLED and item.pods):
            return False
        return item.pods.replaced + item.verdict.lost < item.pods.total

    @property
    def kept(self) -> Sequence[Object]:
        """The pods that keep running."""
        if self.template is None:
            return ()
        if self.item and self.item.outcome in ROLLED:
            return self.now if self._rolls_in_part else ()
        # An edit to a running pod's labels takes effect where it is.
        edits = ((self._items.get(objects.key(pod)), pod) for pod in self.seen)
        return [(edit and edit.after) or pod for edit, pod in edits] or self.now

    @property
    @sight.cached
    def successions(self) -> list[tuple[Object, Object]]:
        """Each of today's pods, with each form that it will have: kept, replaced, or due to be."""
        pairs = list(zip(self.now, self.kept, strict=False))
        if self.template and self.is_renewed:
            pairs += [(pod, _like(pod, self.former, self.template)) for pod in self.now]
        return pairs

    @property
    def after(self) -> list[Object]:
        """The pods that keep running, and those that it makes from now on."""
        if self.workload is None:
            return [self.template] if self.template else []
        return [new for _, new in self.successions]

    def _template(self, workload: Object) -> Object:
        if self.workload and kinds.of(workload):
            return podspecs.template(workload)
        # No server has decoded that of a new or a custom workload.
        try:
            return storage.defaulted_template(podspecs.template(workload))
        except RefusedError:
            return next(iter(self.seen), {})


def _like(pod: Object, old: Object, new: Object) -> Object:
    """The pod that replaces this one. Its operator's labels and injected sidecars come back."""
    given = {k: v for k, v in objects.labels(pod).items() if k not in objects.labels(old)}
    new = objects.with_value(new, ("metadata", "labels"), given | objects.labels(new))
    own = {c["name"] for each in (old, new) for c in podspecs.containers(each.get("spec") or {})}
    for field in podspecs.CONTAINER_LISTS:
        if injected := [c for c in objects.dig(pod, "spec", field) or () if c["name"] not in own]:
            listed = objects.dig(new, "spec", field) or []
            new = objects.with_value(new, ("spec", field), [*listed, *injected])
    return new
