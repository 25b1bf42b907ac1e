"""Runs the stand-ins of a sandbox: every pod starts, every task succeeds, every claim is bound.

A copied pod or claim is left as it is until someone deletes it, resizes it or edits its image.
"""

import ipaddress
import threading
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from itertools import filterfalse

from kubectl_rollsafe.cluster import podowners
from kubectl_rollsafe.cluster.api import Client
from kubectl_rollsafe.errors import ClusterError
from kubectl_rollsafe.kube import addresses, objects, podspecs
from kubectl_rollsafe.kube.objects import GroupKind, Object
from kubectl_rollsafe.sandbox.standins import kubelet, statuses
from kubectl_rollsafe.sandbox.standins.slowpods import Group, SlowPods, group_of

CLAIM = GroupKind("", "PersistentVolumeClaim")
_NODE = GroupKind("", "Node")
_JOB = GroupKind("batch", "Job")
# An operator starts to watch a task's pod only after creating it, and must not miss its end.
_TASK_SECONDS = 0.7
# So that no rollout waits out its minReadySeconds.
_READY_SECONDS = 24 * 3600
# Set aside for benchmarks, so no copied pod is likely to have one.
_NEW_PODS = {4: "198.18.0.0/16", 6: "2001:2::/112"}


class StandIns:
    """The stand-ins for a sandbox with `copy`. New pods get an address of each IP version."""

    def __init__(self, api: Client, copy: Collection[Object], families: Iterable[int]) -> None:
        self._api = api
        self._unready: set[tuple[str, ...]] = set()
        self._starting: list[tuple[str, Mapping[str, str]]] | None = None
        self._has_jobs = False
        self._copied = {objects.uid(obj): obj for obj in copy}
        # These are no tasks, even with `restartPolicy: Never`.
        self._servers = {
            podowners.role(obj)
            for obj in copy
            if objects.group_kind(obj) == podspecs.POD and podspecs.is_active(obj)
        }
        taken = {address for obj in copy for address in addresses.of(obj)}
        pools = (ipaddress.ip_network(_NEW_PODS[family]).hosts() for family in families)
        self._kubelet = kubelet.Kubelet(
            api,
            [objects.name(obj) for obj in copy if objects.group_kind(obj) == _NODE],
            *(filterfalse(taken.__contains__, map(str, pool)) for pool in pools),
            ready_for=_READY_SECONDS,
        )
        self._slow = SlowPods(self._kubelet, {}, 0)

    def start(self) -> list[threading.Thread]:
        return [
            statuses.follow(self._api, podspecs.POD, self._pod),
            statuses.follow(self._api, CLAIM, self._claim),
        ]

    def start_jobs(self) -> list[threading.Thread]:
        """Starts to complete Jobs, once. An operator may wait for a copied one to end."""
        is_first, self._has_jobs = not self._has_jobs, True
        return [statuses.follow(self._api, _JOB, self._job)] if is_first else []

    def keep_unready(self, pods: Iterable[Object]) -> None:
        """From now on, a new pod with the same owner as one of these runs but is not ready."""
        self._unready.update(map(podowners.place, pods))

    def start_only(self, operators: Iterable[Object]) -> None:
        """From now on, a new pod stays Pending unless it is one of these workloads'."""
        self._starting = [
            (objects.namespace(o), objects.labels(podspecs.template(o))) for o in operators
        ]

    def _may_start(self, pod: Object) -> bool:
        return self._starting is None or any(
            home == objects.namespace(pod) and labels.items() <= objects.labels(pod).items()
            for home, labels in self._starting
        )

    def slow_down(self, groups: Mapping[Group, Group], seconds: float) -> None:
        self._slow = SlowPods(self._kubelet, groups, seconds)

    def _job(self, job: Object) -> None:
        status = job.get("status") or {}
        over = {c["type"] for c in status.get("conditions") or () if c["status"] == "True"}
        if not (job["spec"].get("suspend") or over & {"Complete", "Failed"}):
            done = {
                "startTime": status.get("startTime") or statuses.timestamp(),
                "completionTime": statuses.timestamp(),
                "succeeded": job["spec"].get("completions") or 1,
                "active": 0,
                "ready": 0,
                "conditions": [statuses.condition(c) for c in ("SuccessCriteriaMet", "Complete")],
            }
            statuses.report(self._api, job, done)

    def _claim(self, claim: Object) -> None:
        wanted, original = (
            objects.dig(obj, "spec", "resources", "requests")
            for obj in (claim, self._copied.get(objects.uid(claim)))
        )
        if wanted not in (original, objects.dig(claim, "status", "capacity")):
            statuses.report(self._api, claim, {"phase": "Bound", "capacity": wanted})

    def _pod(self, pod: Object) -> None:
        is_copy = objects.uid(pod) in self._copied
        is_ending = pod["metadata"].get("deletionTimestamp")
        if is_copy and not is_ending:
            self._kubelet.follow_images(pod, self._copied[objects.uid(pod)])
        elif group_of(pod) in self._slow.groups:
            self._slow.tend(pod)
        elif is_ending or self._may_start(pod):
            self._kubelet.tend(pod, ready=podowners.place(pod) not in self._unready)
        is_task = (
            pod["spec"]["restartPolicy"] != "Always" and podowners.role(pod) not in self._servers
        )
        if is_task and not is_copy and objects.dig(pod, "status", "phase") == "Running":
            timer = threading.Timer(_TASK_SECONDS, self._finish, [pod])
            timer.daemon = True
            timer.start()

    def _finish(self, pod: Object) -> None:
        with suppress(ClusterError):
            self._kubelet.finish(pod)
