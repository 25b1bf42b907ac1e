"""Files that stand for a whole cluster, and the same with one kind hidden."""

import json

from kubectl_rollsafe.kube import objects, resources
from kubectl_rollsafe.kube.resources import CRD
from tests.support import builders

# A cluster of this version does not serve them.
_NEWER = ("MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding")
BUILT_IN = {str(each.group_kind) for each in resources.builtin() if each.kind not in _NEWER}


def kinds_in(found):
    defined = (resources.from_crd(obj) for obj in found if objects.group_kind(obj) == CRD)
    return {*(str(objects.group_kind(o)) for o in found), *(str(r.group_kind) for r in defined)}


def snapshot(path, found, *, refused=(), namespaces=None, version="v1.34.3"):
    """Saves the objects as `snapshot` would, for a user who may not list the `refused` kinds."""
    found = list(found)
    header = {
        "version": 1,
        "serverVersion": version,
        "source": "context example",
        "namespaces": namespaces,
        "kinds": sorted((BUILT_IN | kinds_in(found)) - set(refused)),
        "unseen": [{"what": kind, "reason": "not allowed to list them"} for kind in refused],
    }
    kept = [
        obj
        for obj in found
        if str(objects.group_kind(obj)) not in refused
        if namespaces is None or objects.namespace(obj) in ("", *namespaces)
    ]
    path.write_text(
        json.dumps({"apiVersion": "v1", "kind": "List", "rollsafe": header, "items": kept})
    )
    return path


def running(workload, *, nodes=("node-a", "node-b"), labels=None, namespace="prod"):
    """The workload as it is once its pods are ready, and those. `labels` go on the first pod."""
    live = builders.applied(workload, namespace)
    name, kind, template = objects.name(live), live["kind"], live["spec"]["template"]
    count = len(nodes) if kind == "DaemonSet" else live["spec"]["replicas"]
    counts = {
        "DaemonSet": ("currentNumberScheduled", "updatedNumberScheduled", "numberReady"),
    }.get(kind, ("replicas", "updatedReplicas", "readyReplicas"))
    live["metadata"] |= {"uid": f"uid-{name}", "generation": 1}
    live["status"] = dict.fromkeys(counts, count) | {"observedGeneration": 1}
    found, owner, own = [live], live, {"controller-revision-hash": f"{name}-1"}
    if kind == "StatefulSet":
        live["status"]["updateRevision"] = f"{name}-1"
    elif kind == "DaemonSet":
        own["pod-template-generation"] = "1"
    else:
        own = {"pod-template-hash": "1"}
        metadata = {
            "name": f"{name}-1",
            "namespace": namespace,
            "uid": f"uid-{name}-1",
            "labels": own,
        }
        spec = {field: live["spec"][field] for field in ("replicas", "selector", "template")}
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata, "spec": spec}
        found.append(builders.owned(owner, live))
    for number in range(count):
        marks = objects.labels(template) | own | ((labels or {}) if number == 0 else {})
        if kind == "StatefulSet":
            marks["statefulset.kubernetes.io/pod-name"] = f"{name}-{number}"
        metadata = {"name": f"{name}-{number}", "namespace": namespace, "labels": marks}
        pod = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": metadata | {"uid": f"uid-{name}-pod-{number}"},
            "spec": template["spec"] | {"nodeName": nodes[number % len(nodes)]},
            "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
        }
        found.append(builders.owned(pod, owner))
    return found
