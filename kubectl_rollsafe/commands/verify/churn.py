"""Tells a loop from a single roll, by looking several times."""

from collections import Counter, defaultdict
from dataclasses import replace

from kubectl_rollsafe.cluster import podowners
from kubectl_rollsafe.cluster.podowners import Index
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.verdicts import Outcome, Pods

# A judgment: an upgrade may roll twice, but a third time is a habit.
_ENDLESS = 3


class Churn:
    def __init__(self, then: Index) -> None:
        self._workloads = podowners.workloads(then)
        self._bare: dict[tuple[str, ...], list[Object]] = defaultdict(list)
        for key in self._workloads:
            if key.group_kind == podspecs.POD:
                self._bare[podowners.place(then[key])].append(then[key])
        self._templates = {key: podspecs.template(then[key]) for key in self._workloads}
        self._edits: Counter[Key] = Counter()
        # The workload of every pod that was ever seen running, by uid.
        self._seen = {objects.uid(p): key for key, pods in self._workloads.items() for p in pods}
        self._gone: Counter[Key] = Counter()

    def observe(self, now: Index) -> None:
        running = set()
        for key, pods in podowners.workloads(now).items():
            for pod in pods:
                uid = objects.uid(pod)
                running.add(uid)
                if uid not in self._seen and (origin := self._origin(key, pod)):
                    self._seen[uid] = origin
            if key in self._templates and key.group_kind != podspecs.POD:
                template = podspecs.template(now[key])
                self._edits[key] += not objects.same(template, self._templates[key])
                self._templates[key] = template
        self._gone = Counter(key for uid, key in self._seen.items() if uid not in running)

    def weigh(self, item: Item) -> Item:
        total = len(self._workloads.get(item.key, ()))
        gone, edits = self._gone[item.key], self._edits[item.key]
        if item.outcome == Outcome.DELETE and item.key.group_kind != podspecs.POD:
            return item
        if total and gone >= _ENDLESS * total:
            note = f"Its pods were replaced {gone // total} times or more."
        elif gone and edits >= _ENDLESS:
            note = f"Its template changed {edits} times or more."
        else:
            return item
        return replace(item, outcome=Outcome.LOOP, pods=item.pods or Pods(total), notes=(note,))

    def _origin(self, workload: Key, pod: Object) -> Key | None:
        if workload in self._workloads:
            return workload
        is_bare = workload.group_kind == podspecs.POD
        return podowners.predecessor(pod, self._bare[podowners.place(pod)]) if is_bare else None
