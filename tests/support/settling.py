"""Whether the real controllers have finished with an object."""


def pending(obj):
    metadata, spec, status = obj["metadata"], obj["spec"], obj.get("status", {})
    if metadata.get("deletionTimestamp"):
        return True
    if obj["kind"] not in ("Pod", "Job") and (
        status.get("observedGeneration", 0) < metadata["generation"]
    ):
        return True
    return not DONE[obj["kind"]](spec, lambda field: status.get(field, 0))


def _deployment(spec, status):
    if spec.get("paused"):
        return status("replicas") == status("readyReplicas")
    return (
        spec["replicas"]
        == status("replicas")
        == status("updatedReplicas")
        == status("readyReplicas")
    )


def _stateful_set(spec, status):
    strategy = spec["updateStrategy"]
    held = strategy.get("rollingUpdate", {}).get("partition", 0)
    rolled = strategy["type"] == "OnDelete" or status("updatedReplicas") >= spec["replicas"] - held
    return rolled and spec["replicas"] == status("replicas") == status("readyReplicas")


def _daemon_set(spec, status):
    wanted = status("desiredNumberScheduled")
    on_delete = spec["updateStrategy"]["type"] == "OnDelete"
    rolled = on_delete or status("updatedNumberScheduled") == wanted
    return rolled and status("numberReady") == wanted and not status("numberMisscheduled")


def _replica_set(spec, status):
    return spec["replicas"] == status("replicas") == status("readyReplicas")


def _job(spec, status):
    return (
        spec.get("suspend") or status("active") or status("conditions") or not spec["parallelism"]
    )


def _pod(spec, status):
    return spec.get("schedulingGates") or status("phase") != "Pending"


DONE = {
    "Deployment": _deployment,
    "StatefulSet": _stateful_set,
    "DaemonSet": _daemon_set,
    "ReplicaSet": _replica_set,
    "Job": _job,
    "Pod": _pod,
}
