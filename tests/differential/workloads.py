"""Random manifests of Deployments, StatefulSets, DaemonSets and Pods that the server accepts."""

from random import Random

from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.objects import Object
from tests.differential import fields
from tests.differential.fields import Draw, either, struct

KINDS = ("Deployment", "StatefulSet", "DaemonSet", "Pod")

_REPLICAS = either(1, 1, 2, 2, 2, 3, 0)
_PARTITIONED = struct({"rollingUpdate": struct({"partition": either(0, 1, 2, 5)})})
_HISTORY = {"revisionHistoryLimit": either(10, 3), "minReadySeconds": either(0)}
SETTINGS: dict[str, dict[str, Draw]] = {
    "Deployment": {
        "replicas": _REPLICAS,
        "strategy": either(
            {"type": "Recreate"},
            struct(type="RollingUpdate", rollingUpdate=struct(maxSurge=either(1, "25%", "100%"))),
            {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}},
        ),
        "progressDeadlineSeconds": either(600, 900),
        **_HISTORY,
    },
    "StatefulSet": {
        "replicas": _REPLICAS,
        "updateStrategy": either({"type": "OnDelete"}, {"type": "RollingUpdate"}, _PARTITIONED),
        "podManagementPolicy": either("Parallel", "OrderedReady"),
        "ordinals": struct(start=either(0, 1)),
        "persistentVolumeClaimRetentionPolicy": struct(whenScaled="Retain"),
        "volumeClaimTemplates": fields.some(
            struct({"metadata": struct({"name": "data"}), "spec": fields.CLAIM_SPEC})
        ),
        **_HISTORY,
    },
    "DaemonSet": {
        "updateStrategy": either(
            {"type": "OnDelete"},
            struct(type="RollingUpdate", rollingUpdate=struct(maxUnavailable=either(1, "100%"))),
            {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}},
        ),
        **_HISTORY,
    },
    "Pod": {},
}
_COMMON = {
    *("env", "ports", "resources", "volumeMounts", "volumes"),
    *("replicas", "updateStrategy", "strategy"),
}


def generate(rng: Random, kind: str, name: str) -> Object:
    spec = _sample(rng, fields.POD)
    spec["containers"] = [container(rng, n) for n in ("main", "exporter")[: rng.randint(1, 2)]]
    if rng.random() < 0.35:
        spec["initContainers"] = [init_container(rng, "prepare")]
    metadata = {
        "labels": {"app": name} | fields.LABELS(rng),
        "annotations": fields.ANNOTATIONS(rng),
    }
    if kind == "Pod":
        pod = {
            "apiVersion": "v1",
            "kind": kind,
            "metadata": {"name": name} | metadata,
            "spec": spec,
        }
        return reconciled(pod)
    settings = _sample(rng, SETTINGS[kind]) | {
        "selector": {"matchLabels": {"app": name}},
        "template": {"metadata": metadata, "spec": spec},
    }
    if kind == "StatefulSet":
        settings["serviceName"] = "peers"
    header = {"name": name, "labels": fields.LABELS(rng)}
    return reconciled({"apiVersion": "apps/v1", "kind": kind, "metadata": header, "spec": settings})


def container(rng: Random, name: str) -> Object:
    return {"name": name, "image": fields.IMAGE(rng)} | _sample(
        rng, fields.CONTAINER | fields.PROBED
    )


def init_container(rng: Random, name: str) -> Object:
    if rng.random() < 0.4:
        return container(rng, name) | {"restartPolicy": "Always"}
    return {"name": name, "image": fields.IMAGE(rng)} | _sample(rng, fields.CONTAINER)


def _sample(rng: Random, table: dict[str, Draw]) -> Object:
    chosen = (name for name in table if rng.random() < (0.7 if name in _COMMON else 0.2))
    return {name: table[name](rng) for name in chosen}


def reconciled(manifest: Object) -> Object:
    """A copy in which fields that were drawn independently agree with each other."""
    result: Object = objects.clone(manifest)
    spec = podspecs.template(result)["spec"]
    volumes = {volume["name"] for volume in spec.get("volumes") or ()}
    for position, entry in enumerate(podspecs.containers(spec)):
        if entry.get("volumeMounts"):
            entry["volumeMounts"] = [m for m in entry["volumeMounts"] if m["name"] in volumes]
        if spec.get("hostNetwork") and position:
            entry.pop("ports", None)
    return result
