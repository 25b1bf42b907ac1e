"""Stands in for the workload controllers: every rollout ends at once, and every task succeeds.

A copied object is left exactly as it is until the operator changes it or deletes one of its pods.
"""

import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.sandbox import kubelet, session, standin, statefulsets
from kubectl_rollsafe.sandbox.session import Session

# An operator starts to watch a task's pod only after creating it, and must not miss its end.
_TASK_SECONDS = 0.7
_KEPT_METADATA = ("generateName", "namespace", "labels", "annotations", "ownerReferences")


class Controllers:
    def __init__(self, api: Session, copy: Iterable[Object]) -> None:
        self._api = api
        self._copied = {objects.uid(obj): obj for obj in copy}
        self._nodes = [objects.name(o) for o in self._copied.values() if o["kind"] == "Node"]
        self._servers = {
            _role(obj)
            for obj in self._copied.values()
            if objects.group_kind(obj) == podspecs.POD and podspecs.is_active(obj)
        }
        self._statefulsets = statefulsets.Controller(api, self._copied.values())

    def start(self) -> None:
        for path, react in {
            "/apis/apps/v1/deployments": self._deployment,
            "/apis/apps/v1/replicasets": self._deployment,
            "/apis/apps/v1/daemonsets": self._daemonset,
            "/apis/apps/v1/statefulsets": self._statefulset,
            "/apis/batch/v1/jobs": self._job,
            "/apis/policy/v1/poddisruptionbudgets": self._budget,
            "/api/v1/persistentvolumeclaims": self._claim,
        }.items():
            standin.follow(self._api, path, react)
        standin.follow(self._api, kubelet.PODS, self._pod, gone=self._pod_gone)

    def _is_due(self, workload: Object) -> bool:
        generation = workload["metadata"].get("generation")
        original = self._copied.get(objects.uid(workload))
        untouched = original and original["metadata"].get("generation") == generation
        return not untouched and objects.dig(workload, "status", "observedGeneration") != generation

    def _deployment(self, workload: Object) -> None:
        if self._is_due(workload):
            counts = ("replicas", "updatedReplicas", "readyReplicas", "availableReplicas")
            status = dict.fromkeys(counts, workload["spec"]["replicas"])
            status["unavailableReplicas"] = None
            status["conditions"] = [
                _condition("Available", reason="MinimumReplicasAvailable"),
                _condition("Progressing", reason="NewReplicaSetAvailable"),
            ]
            standin.report(self._api, workload, status)

    def _daemonset(self, workload: Object) -> None:
        if self._is_due(workload):
            nodes = objects.dig(workload, "status", "desiredNumberScheduled") or len(self._nodes)
            scheduled = (f"{which}NumberScheduled" for which in ("desired", "current", "updated"))
            status = dict.fromkeys((*scheduled, "numberReady", "numberAvailable"), nodes)
            standin.report(self._api, workload, {**status, "numberUnavailable": None})

    def _statefulset(self, workload: Object) -> None:
        if self._is_due(workload):
            self._statefulsets.sync(objects.namespace(workload), objects.name(workload))

    def _job(self, job: Object) -> None:
        status = job.get("status") or {}
        over = {c["type"] for c in status.get("conditions") or () if c["status"] == "True"}
        if not (job["spec"].get("suspend") or over & {"Complete", "Failed"}):
            done = {
                "startTime": status.get("startTime") or standin.now(),
                "completionTime": standin.now(),
                "succeeded": job["spec"].get("completions") or 1,
                "active": 0,
                "ready": 0,
                "conditions": [_condition("SuccessCriteriaMet"), _condition("Complete")],
            }
            standin.report(self._api, job, done)

    def _budget(self, budget: Object) -> None:
        """An evicted pod comes back, and with it the disruption that it used up."""
        status = budget.get("status") or {}
        evicted = len(status.get("disruptedPods") or ())
        if evicted or self._is_due(budget):
            is_new = not status.get("observedGeneration")
            allowed = 1 if is_new else status["disruptionsAllowed"] + evicted
            standin.report(
                self._api, budget, {"disruptionsAllowed": allowed, "disruptedPods": None}
            )

    def _claim(self, claim: Object) -> None:
        wanted = objects.dig(claim, "spec", "resources", "requests")
        original = objects.dig(
            self._copied.get(objects.uid(claim)), "spec", "resources", "requests"
        )
        if wanted not in (original, objects.dig(claim, "status", "capacity")):
            standin.report(self._api, claim, {"phase": "Bound", "capacity": wanted})

    def _pod(self, pod: Object) -> None:
        is_copy = objects.uid(pod) in self._copied
        if not is_copy or pod["metadata"].get("deletionTimestamp"):
            kubelet.tend(self._api, self._nodes, pod)
        is_task = pod["spec"]["restartPolicy"] != "Always" and _role(pod) not in self._servers
        if is_task and not is_copy and objects.dig(pod, "status", "phase") == "Running":
            timer = threading.Timer(_TASK_SECONDS, self._finish, [pod])
            timer.daemon = True
            timer.start()

    def _finish(self, pod: Object) -> None:
        with suppress(*session.DISCONNECTED):
            kubelet.finish(self._api, pod)

    def _pod_gone(self, pod: Object) -> None:
        owner = objects.owner_reference(pod) or {}
        group, kind = objects.group_kind(owner)
        if (group, kind) == ("apps", "StatefulSet"):
            self._statefulsets.sync(objects.namespace(pod), owner["name"])
        elif group == "apps" and objects.dig(pod, "metadata", "generateName"):
            metadata = {k: v for k, v in pod["metadata"].items() if k in _KEPT_METADATA}
            pods = f"/api/v1/namespaces/{objects.namespace(pod)}/pods"
            self._api.request("POST", pods, {"metadata": metadata, "spec": pod["spec"]})


def _role(pod: Object) -> tuple[Any, ...]:
    """Some operators run their servers with `restartPolicy: Never`, just like their tasks."""
    owner = objects.owner_reference(pod) or {}
    first = pod["spec"]["containers"][0]["name"]
    return (objects.namespace(pod), owner.get("kind"), owner.get("name"), first)


def _condition(name: str, **fields: str) -> Object:
    return {"type": name, "status": "True", "lastTransitionTime": standin.now(), **fields}
