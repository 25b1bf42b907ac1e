"""Valid objects to start from, so that a test shows only the field that it is about."""

import base64

from kubectl_rollsafe.kube import lastapplied, mergepatch, objects, resources
from kubectl_rollsafe.kube.server import storage

CONTAINER = "spec.template.spec.containers[name=app]"


def workload(kind="Deployment", name="web", *, image="app:1", replicas=2, container=None, **pod):
    labels = {"app": name}
    containers = [{"name": "app", "image": image, **(container or {})}]
    template = {"metadata": {"labels": dict(labels)}, "spec": {"containers": containers, **pod}}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    if kind != "DaemonSet":
        spec["replicas"] = replicas
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def mounting(config, **fields):
    """A workload that mounts this ConfigMap or Secret."""
    name = objects.name(config)
    source = (
        {"secret": {"secretName": name}}
        if config["kind"] == "Secret"
        else {"configMap": {"name": name}}
    )
    mount = {"volumeMounts": [{"name": "config", "mountPath": "/config"}]}
    return workload(container=mount, volumes=[{"name": "config", **source}], **fields)


def config_map(data, name="config"):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def secret(values, name="config"):
    data = {key: base64.b64encode(value.encode()).decode() for key, value in values.items()}
    return {**config_map(data, name), "kind": "Secret"}


def custom(spec, kind="Widget", name="main", group="example.com"):
    return {"apiVersion": f"{group}/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def annotated(obj, annotations, *at):
    """`at` leads to the object's metadata by default, or to that of a template in it."""
    keys = (*at, "metadata", "annotations")
    return objects.with_value(obj, keys, (objects.dig(obj, *keys) or {}) | annotations)


def placed(obj, namespace="prod"):
    return objects.with_value(obj, ("metadata", "namespace"), namespace)


def owned(obj, owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {"name": objects.name(owner), "uid": objects.uid(owner) or "1", "controller": True}
    return objects.with_value(obj, ("metadata", "ownerReferences"), [reference])


def applied(obj, namespace="prod"):
    """As `kubectl apply` leaves it, for tests of our own logic that need no server."""
    obj = placed(obj, namespace)
    return storage.create(annotated(obj, {lastapplied.ANNOTATION: lastapplied.text(obj)}))


def built_in(kind, name="web", **fields):
    version = resources.builtin_named(kind).api_version
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}


def patched(obj, **fields):
    """The object with a merge patch for each of these top-level fields."""
    return mergepatch.apply(obj, fields)


def labelled(obj, labels, *at):
    """As `annotated`."""
    keys = (*at, "metadata", "labels")
    return objects.with_value(obj, keys, (objects.dig(obj, *keys) or {}) | labels)
