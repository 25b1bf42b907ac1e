"""Stands in for the scheduler and the kubelet: pods are bound, run and end at once."""

import zlib
from collections.abc import Sequence

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.sandbox import standin
from kubectl_rollsafe.sandbox.session import Session

PODS = "/api/v1/pods"
_CONDITIONS = ("PodScheduled", "Initialized", "ContainersReady", "Ready")
_COMPLETED = {
    "started": False,
    "state": {"running": None, "terminated": {"exitCode": 0, "reason": "Completed"}},
}


def tend(api: Session, nodes: Sequence[str], pod: Object) -> None:
    """Takes the pod one step on. A step that loses a race is redone on the next event."""
    metadata, spec = pod["metadata"], pod["spec"]
    path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}"
    if metadata.get("deletionTimestamp"):
        if metadata.get("deletionGracePeriodSeconds"):
            options = {"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}}
            api.request("DELETE", path, options)
    elif not spec.get("nodeName"):
        if not spec.get("schedulingGates"):
            binding = {
                "metadata": {"name": metadata["name"], "uid": metadata["uid"]},
                "target": {"kind": "Node", "name": _node_for(pod, nodes)},
            }
            api.request("POST", f"{path}/binding", binding)
    elif status := _next_status(pod):
        unchanged = {"resourceVersion": metadata["resourceVersion"]}
        api.request("PATCH", f"{path}/status", {"metadata": unchanged, "status": status})


def finish(api: Session, pod: Object) -> None:
    """Ends a running pod with success."""
    containers = [{**c, **_COMPLETED, "ready": False} for c in pod["status"]["containerStatuses"]]
    standin.report(api, pod, {"phase": "Succeeded", "containerStatuses": containers})


def _node_for(pod: Object, nodes: Sequence[str]) -> str:
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    terms = objects.dig(pod, "spec", "affinity", "nodeAffinity", required, "nodeSelectorTerms")
    for term in terms or []:
        for field in term.get("matchFields") or []:  # how a DaemonSet pins its pods
            if field["operator"] == "In":
                return str(field["values"][0])
    return nodes[zlib.crc32(objects.name(pod).encode()) % len(nodes)]


def _next_status(pod: Object) -> Object | None:
    status, spec = pod.get("status") or {}, pod["spec"]
    if status.get("phase", "Pending") == "Pending":
        return _started(pod)
    # A container whose image was edited restarts in place.
    images = {container["name"]: container.get("image") for container in spec["containers"]}
    before = status.get("containerStatuses") or []
    after = [
        _running(old["name"], images[old["name"]], old["restartCount"] + 1)
        if old["name"] in images and _is_ours(old) and old["image"] != images[old["name"]]
        else old
        for old in before
    ]
    return {"containerStatuses": after} if after != before else None


def _started(pod: Object) -> Object:
    spec, now = pod["spec"], standin.now()
    gates = [gate["conditionType"] for gate in spec.get("readinessGates") or []]
    # Loopback, so that an operator which dials its pods reaches nothing real.
    address = "127.1.{}.{}".format(*zlib.crc32(objects.uid(pod).encode()).to_bytes(4))
    return {
        "phase": "Running",
        "startTime": now,
        "podIP": address,
        "podIPs": [{"ip": address}],
        "conditions": [
            {"type": condition, "status": "True", "lastTransitionTime": now}
            for condition in (*_CONDITIONS, *gates)
        ],
        "initContainerStatuses": [_initialized(c) for c in spec.get("initContainers") or []],
        "containerStatuses": [_running(c["name"], c.get("image")) for c in spec["containers"]],
    }


def _running(name: str, image: str | None, restarts: int = 0) -> Object:
    return {
        "name": name,
        "image": image,
        "imageID": f"stand-in://{image}",
        "ready": True,
        "started": True,
        "restartCount": restarts,
        "state": {"running": {"startedAt": standin.now()}},
    }


def _initialized(container: Object) -> Object:
    status = _running(container["name"], container.get("image"))
    if container.get("restartPolicy") == "Always":
        return status
    return status | _COMPLETED


def _is_ours(container_status: Object) -> bool:
    """A real kubelet respells images, so a copied status cannot be compared with the spec."""
    return str(container_status.get("imageID")).startswith("stand-in://")
