"""What every cluster adds to a Pod. Each function edits a Pod that `storage` has just copied."""

from kubectl_rollsafe.kube import objects, placement, podspecs, wellknown
from kubectl_rollsafe.kube.objects import Object

_TOKEN_PATH = "/var/run/secrets/kubernetes.io/serviceaccount"
_KNOWN_PRIORITIES = wellknown.SYSTEM_PRIORITIES | {None: 0}


def admit_new(pod: Object, minor: int) -> None:
    """The ServiceAccount is taken to be plain, and a PriorityClass of the cluster's is not read."""
    spec = pod["spec"]
    spec["serviceAccountName"] = spec["serviceAccount"] = spec.get("serviceAccountName", "default")
    if spec.get("automountServiceAccountToken", True):
        _mount_token(spec)
    if (priority := _KNOWN_PRIORITIES.get(spec.get("priorityClassName"))) is not None:
        spec.setdefault("priority", priority)
    spec.setdefault("preemptionPolicy", "PreemptLowerPriority")
    _tolerate_node_trouble(spec)
    _resolve_label_keys(pod, minor)


def admit_update(pod: Object, old: Object) -> None:
    spec, was = pod["spec"], old["spec"]
    for name in ("priority", "preemptionPolicy"):
        if name in was:
            spec.setdefault(name, was[name])
    _tolerate_node_trouble(spec)


def _tolerate_node_trouble(spec: Object) -> None:
    tolerations = spec.setdefault("tolerations", [])
    for taint in wellknown.TOLERATED_TAINTS:
        if not any(
            t.get("key", taint) == taint and t.get("effect", "NoExecute") == "NoExecute"
            for t in tolerations
        ):
            added = {"key": taint, "operator": "Exists", "effect": "NoExecute"}
            tolerations.append(added | {"tolerationSeconds": 300})


def _mount_token(spec: Object) -> None:
    names = (volume["name"] for volume in spec.get("volumes", ()))
    existing = next(
        (name for name in names if name.startswith(wellknown.TOKEN_VOLUME_PREFIX)), None
    )
    name = existing or f"{wellknown.TOKEN_VOLUME_PREFIX}xxxxx"
    lacking = [
        container
        for container in podspecs.containers(spec)
        if all(mount["mountPath"] != _TOKEN_PATH for mount in container.get("volumeMounts", ()))
    ]
    for container in lacking:
        mount = {"name": name, "readOnly": True, "mountPath": _TOKEN_PATH}
        container.setdefault("volumeMounts", []).append(mount)
    if lacking and not existing:
        spec.setdefault("volumes", []).append({"name": name, "projected": _token_projection()})


def _token_projection() -> Object:
    namespace = {"apiVersion": "v1", "fieldPath": "metadata.namespace"}
    authority = {"name": wellknown.ROOT_CA, "items": [{"key": "ca.crt", "path": "ca.crt"}]}
    return {
        "sources": [
            {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
            {"configMap": authority},
            {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": namespace}]}},
        ],
        "defaultMode": 0o644,
    }


def _resolve_label_keys(pod: Object, minor: int) -> None:
    """Turns `matchLabelKeys` into selector expressions, with the pod's own labels."""
    terms = list(pod["spec"].get("topologySpreadConstraints", ())) if minor >= 34 else []
    terms += placement.pod_affinity_terms(pod["spec"])
    labels = objects.labels(pod)
    for term in terms:
        for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")):
            for key in term.get(field, ()):
                if key in labels and "labelSelector" in term:
                    expression = {"key": key, "operator": operator, "values": [labels[key]]}
                    term["labelSelector"].setdefault("matchExpressions", []).append(expression)
