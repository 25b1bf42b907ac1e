"""The objects that the operator wants for a Widget. No request is made here."""

import hashlib
import json
from dataclasses import dataclass, field

from . import GROUP, RENDERED


@dataclass(frozen=True)
class Changes:
    """How a version's renders differ from those of v1."""

    tag: str = "1"
    replicas: int = 2
    cpu: str = "100m"
    hosts: tuple = ("a", "b")
    reordered: bool = False
    # On the workload or the bare pod itself.
    labels: dict = field(default_factory=dict)
    selector: dict = field(default_factory=dict)
    annotations: dict = field(default_factory=dict)


def head(owner, api_version, kind):
    name, uid = owner["metadata"]["name"], owner["metadata"]["uid"]
    reference = {"apiVersion": f"{GROUP}/v1", "kind": owner["kind"], "name": name, "uid": uid}
    metadata = {"name": name, "ownerReferences": [{**reference, "controller": True}]}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata}


def config_map(widget, changes):
    hosts = f"hosts: [{', '.join(changes.hosts)}]\n" if changes.hosts else ""
    data = {"config.yaml": f"listen: 80\n{hosts}"}
    return _recorded({**head(widget, "v1", "ConfigMap"), "data": data}, digest(data))


def template(widget, changes):
    name = widget["metadata"]["name"]
    volumes = [{"name": "config", "configMap": {"name": name}}, {"name": "data", "emptyDir": {}}]
    container = {"name": "app", "image": f"widget:{changes.tag}", "resources": {}}
    if widget["spec"].get("resizable"):
        container["resources"] = {"requests": {"cpu": changes.cpu}}
        container["resizePolicy"] = [{"resourceName": "cpu", "restartPolicy": "RestartContainer"}]
    labels = {widget["kind"].lower(): name, **changes.selector}
    return {
        "metadata": {"labels": labels, "annotations": dict(changes.annotations)},
        "spec": {
            "containers": [container],
            "volumes": volumes[::-1] if changes.reordered else volumes,
            **widget["spec"].get("pod", {}),
        },
    }


def workload(widget, changes):
    """Its Deployment, StatefulSet, bare pod or pod set."""
    kind = widget["spec"]["kind"]
    if kind == "Pod":
        return pod(widget, changes)
    if kind == "PodSet":
        return _pod_set(widget, changes)
    pods = template(widget, changes)
    replicas = widget["spec"].get("replicas", changes.replicas)
    replicas = 0 if widget["spec"].get("stopped") else replicas
    spec = {"replicas": replicas, "selector": {"matchLabels": pods["metadata"]["labels"]}}
    if widget["spec"].get("onDelete"):
        spec["updateStrategy"] = {"type": "OnDelete"}
    if widget["spec"].get("paused"):
        spec["paused"] = True
    obj = {**head(widget, "apps/v1", kind), "spec": {**spec, "template": pods}}
    if changes.labels:
        obj["metadata"]["labels"] = changes.labels
    return _recorded(obj, digest(pods))


def pod(widget, changes):
    obj, wanted = head(widget, "v1", "Pod"), template(widget, changes)
    labels = wanted["metadata"]["labels"] | changes.labels
    obj["metadata"] |= {**wanted["metadata"], "labels": labels}
    # A pod that never restarts cannot have RestartContainer.
    policy = "Always" if widget["spec"].get("resizable") else "Never"
    obj["spec"] = {**wanted["spec"], "restartPolicy": policy}
    as_go_does = widget["spec"].get("lastApplied")
    return _recorded(obj, _as_go_records(obj) if as_go_does else digest(wanted))


def _pod_set(widget, changes):
    member = pod(widget, changes)
    del member["metadata"]["ownerReferences"]
    obj = {**head(widget, f"{GROUP}/v1", "PodSet"), "spec": {"pods": [member]}}
    obj["metadata"]["name"] += "-set"
    return _recorded(obj, digest(member))


def record(obj):
    return obj["metadata"].get("annotations", {}).get(RENDERED)


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _recorded(obj, text):
    obj["metadata"].setdefault("annotations", {})[RENDERED] = text
    return obj


def _as_go_records(obj):
    metadata = {key: value for key, value in obj["metadata"].items() if value}
    return json.dumps({**obj, "metadata": metadata, "status": {}})
