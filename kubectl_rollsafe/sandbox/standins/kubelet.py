"""Stands in for the scheduler and the kubelet: pods are bound, run and end at once."""

import zlib
from collections.abc import Iterator, Mapping, Sequence

from kubectl_rollsafe.cluster.api import Client
from kubectl_rollsafe.kube import addresses, objects, placement, resources
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.sandbox.standins import statuses

_PODS = resources.builtin_named("Pod")
_CONDITIONS = ("PodScheduled", "Initialized", "ContainersReady", "Ready")
_IMAGE_ID = "stand-in://"
_COMPLETED = {
    "started": False,
    "state": {"running": None, "terminated": {"exitCode": 0, "reason": "Completed"}},
}


class Kubelet:
    """Runs no container, and writes the status as if it did.

    A new pod takes an address from each pool, and claims to have been ready for `ready_for`
    seconds.
    """

    def __init__(
        self, api: Client, node_names: Sequence[str], *pools: Iterator[str], ready_for: float = 0
    ) -> None:
        self._api = api
        self._node_names = node_names
        self._pools = pools
        self._ready_for = ready_for

    def tend(self, pod: Object, *, ready: bool = True) -> None:
        """Takes the pod one step on."""
        metadata, spec = pod["metadata"], pod["spec"]
        if metadata.get("deletionTimestamp"):
            if metadata.get("deletionGracePeriodSeconds"):
                options = {"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}}
                place = metadata["namespace"], metadata["name"]
                self._api.delete(_PODS, *place, options, dry_run=False)
        elif not spec.get("nodeName"):
            if not spec.get("schedulingGates"):
                binding = {
                    "metadata": {field: metadata[field] for field in ("namespace", "name", "uid")},
                    "target": {"kind": "Node", "name": self._node_for(pod)},
                }
                self._api.create(_PODS, binding, subresource="binding", dry_run=False)
        elif status := self._next_status(pod):
            status = status if ready else _unready(status)
            statuses.report(self._api, pod, status, guard="resourceVersion")

    def follow_images(self, pod: Object, copied: Object) -> None:
        """Restarts the edited containers of a copied pod, whose status a real kubelet wrote."""
        if status := _restarted(pod["spec"], pod.get("status") or {}, _images(copied["spec"])):
            statuses.report(self._api, pod, status, guard="resourceVersion")

    def make_ready(self, pod: Object) -> None:
        """Marks as ready a running pod that `tend` left unready."""
        status = _started(pod["spec"], addresses.of(pod), self._ready_for)
        statuses.report(self._api, pod, status)

    def finish(self, pod: Object) -> None:
        """Ends a running pod with success."""
        ended = [{**c, **_COMPLETED, "ready": False} for c in pod["status"]["containerStatuses"]]
        statuses.report(self._api, pod, {"phase": "Succeeded", "containerStatuses": ended})

    def _node_for(self, pod: Object) -> str:
        for term in placement.required_terms(pod["spec"]):
            for field in term.get("matchFields") or []:  # how a DaemonSet pins its pods
                if field["operator"] == "In":
                    return str(field["values"][0])
        return self._node_names[zlib.crc32(objects.name(pod).encode()) % len(self._node_names)]

    def _next_status(self, pod: Object) -> Object | None:
        if objects.dig(pod, "status", "phase") in (None, "Pending"):
            return _started(pod["spec"], list(map(next, self._pools)), self._ready_for)
        return _restarted(pod["spec"], pod["status"], {})


def _restarted(spec: Object, status: Object, copied: Mapping[str, str | None]) -> Object | None:
    """The status in which each container with an edited image has restarted, or None.

    A real kubelet respells images, so a status that it wrote stands for the `copied` image.
    """
    images, before = _images(spec), status.get("containerStatuses") or []
    after = []
    for old in before:
        name, is_ours = old["name"], str(old.get("imageID")).startswith(_IMAGE_ID)
        runs = old["image"] if is_ours else copied.get(name, images.get(name))
        is_edited = images.get(name, runs) != runs
        after.append(_running(name, images[name], old["restartCount"] + 1) if is_edited else old)
    return {"containerStatuses": after} if after != before else None


def _images(spec: Object) -> dict[str, str | None]:
    return {container["name"]: container.get("image") for container in spec["containers"]}


def _started(spec: Object, given: Sequence[str], ready_for: float) -> Object:
    gates = [gate["conditionType"] for gate in spec.get("readinessGates") or []]
    return {
        "phase": "Running",
        "startTime": statuses.timestamp(),
        "podIP": given[0],
        "podIPs": [{"ip": address} for address in given],
        "conditions": [
            statuses.condition(name, age=ready_for if name == "Ready" else 0)
            for name in (*_CONDITIONS, *gates)
        ],
        "initContainerStatuses": [_initialized(c) for c in spec.get("initContainers") or []],
        "containerStatuses": [_running(c["name"], c.get("image")) for c in spec["containers"]],
    }


def _unready(status: Object) -> Object:
    status = objects.clone(status)
    for container in status["containerStatuses"]:
        container["ready"] = False
    for condition in status.get("conditions", ()):
        if condition["type"] in ("ContainersReady", "Ready"):
            condition["status"] = "False"
    return status


def _running(name: str, image: str | None, restarts: int = 0) -> Object:
    return {
        "name": name,
        "image": image,
        "imageID": f"{_IMAGE_ID}{image}",
        "ready": True,
        "started": True,
        "restartCount": restarts,
        "state": {"running": {"startedAt": statuses.timestamp()}},
    }


def _initialized(container: Object) -> Object:
    status = _running(container["name"], container.get("image"))
    if container.get("restartPolicy") == "Always":
        return status
    return status | _COMPLETED
