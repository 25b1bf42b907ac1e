"""How many pods each workload has: those that exist, and not those that it asks for."""

from collections import defaultdict
from functools import cached_property

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import kinds, objects, owners, podspecs
from kubectl_rollsafe.kube.objects import Key, Object


class Census:
    def __init__(self, live: Live, namespace: str | None) -> None:
        self._live, self._namespace = live, namespace
        self._names: dict[Key, set[str]] = defaultdict(set)

    def shrunk(self, obj: Object) -> Object | None:
        """The object, or None for a built-in workload's pod, which is only counted."""
        workload = owners.workload_key(obj) if obj["kind"] == "Pod" else None
        if workload and podspecs.is_active(obj):
            self._names[workload].add(objects.name(obj))
        return None if workload else obj

    def pods(self, workload: Object) -> int:
        """How many pods the workload has. Where pods cannot be seen, its status has to do."""
        row = kinds.of(workload)
        if objects.group_kind(workload) == podspecs.POD:
            return 1
        if not self._is_taken or (row and row.is_task):
            return kinds.reported_pods(workload)
        if row and row.revisions:
            return len(self._names[objects.key(workload)])
        return len(owners.pods(self._live, workload))

    @cached_property
    def _is_taken(self) -> bool:
        """Whether the pods could be counted. It costs no request if they were listed already."""
        try:
            listed = self._live.list_pods(self._namespace, None, self.shrunk)
        except UndecidedError:
            return False
        for pod in listed:  # files do not shrink
            self.shrunk(pod)
        return True
