"""Pods that are slow to end and slow to get ready, which shows whether an operator waits."""

import threading
from collections import defaultdict
from collections.abc import Hashable, Mapping
from contextlib import suppress

from kubectl_rollsafe.cluster import podowners
from kubectl_rollsafe.errors import ClusterError
from kubectl_rollsafe.kube import objects, owners
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.sandbox.standins.kubelet import Kubelet

Group = Hashable


def group_of(pod: Object) -> Group:
    """A key for pods that serve together: a workload's, or an owner's that run one program."""
    return owners.workload_key(pod) or podowners.role(pod)


class SlowPods:
    """A pod ends, or gets ready, only once none of its group has come or gone for `seconds`.

    So an operator that does not wait for its pods deletes them all before any is back.
    """

    def __init__(self, kubelet: Kubelet, groups: Mapping[Group, Group], seconds: float) -> None:
        """`groups` has, for each group that is slow, the one with which it counts."""
        self.groups = groups
        self._kubelet = kubelet
        self._seconds = seconds
        self._lock = threading.Lock()
        # Each pod's uid, and whether it was ending.
        self._seen: set[tuple[str, bool]] = set()
        self._held: defaultdict[Group, dict[str, Object]] = defaultdict(dict)
        self._timers: dict[Group, threading.Timer] = {}

    def tend(self, pod: Object) -> None:
        """Takes a slow pod one step on, in place of the kubelet's `tend`."""
        group, uid, is_ending = self.groups[group_of(pod)], objects.uid(pod), _is_ending(pod)
        with self._lock:
            if is_news := (uid, is_ending) not in self._seen:
                self._seen.add((uid, is_ending))
                self._wait_anew(group)
            if is_held := is_news or uid in self._held[group]:
                self._held[group][uid] = pod
        if not (is_held and is_ending):
            self._kubelet.tend(pod, ready=not is_held)

    def _wait_anew(self, group: Group) -> None:
        if group in self._timers:
            self._timers[group].cancel()
        timer = self._timers[group] = threading.Timer(self._seconds, self._release, [group])
        timer.daemon = True
        timer.start()

    def _release(self, group: Group) -> None:
        with self._lock:
            is_latest = self._timers[group] is threading.current_thread()
            pods = self._held.pop(group) if is_latest else {}
        for pod in pods.values():
            with suppress(ClusterError):  # it has gone meanwhile
                if _is_ending(pod):
                    self._kubelet.tend(pod)
                elif objects.dig(pod, "status", "podIP"):
                    self._kubelet.make_ready(pod)


def _is_ending(pod: Object) -> bool:
    return "deletionTimestamp" in pod["metadata"]
