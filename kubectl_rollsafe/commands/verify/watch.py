"""The templates and pods that several looks find. They tell a loop from a single roll."""

from collections import defaultdict

from kubectl_rollsafe.cluster import podowners
from kubectl_rollsafe.cluster.live.local import LocalLive
from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.objects import Key, Object


class Watch:
    """Gathers the templates and pods that each look at the cluster finds to be new."""

    def __init__(self, past: LocalLive) -> None:
        self.past = past
        self._workloads = podowners.workloads(past)
        self._bare: dict[tuple[str, ...], list[Object]] = defaultdict(list)
        for key in self._workloads:
            if key.group_kind == podspecs.POD:
                self._bare[podowners.place(past.index[key])].append(past.index[key])
        self._seen = {objects.uid(pod) for pods in self._workloads.values() for pod in pods}
        # For each workload, in order: its states with a new template, and the pods that came.
        self.states: dict[Key, list[Object]] = defaultdict(list)
        self.new_pods: dict[Key, list[Object]] = defaultdict(list)

    def observe(self, now: LocalLive) -> None:
        for key, pods in podowners.workloads(now).items():
            for pod in pods:
                if objects.uid(pod) not in self._seen and (origin := self._origin(key, pod)):
                    self._seen.add(objects.uid(pod))
                    self.new_pods[origin].append(pod)
            if key in self._workloads and key.group_kind != podspecs.POD:
                last = (self.states[key] or [self.past.index[key]])[-1]
                if not objects.same(podspecs.template(last), podspecs.template(now.index[key])):
                    self.states[key].append(now.index[key])

    def _origin(self, workload: Key, pod: Object) -> Key | None:
        if workload in self._workloads:
            return workload
        is_bare = workload.group_kind == podspecs.POD
        return podowners.predecessor(pod, self._bare[podowners.place(pod)]) if is_bare else None
