"""Fields that the server drops in silence while their feature gate is off.

The gates are taken to be at their defaults. An object that already uses a feature keeps it, so the
live object corrects us where a cluster has turned one on.
"""

from functools import cache
from typing import Any

from kubectl_rollsafe.kube import gotypes, paths, podspecs
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import ANY, Path


def _in_containers(*fields: str) -> list[str]:
    return [f"{group}[*].{field}" for group in ("initContainers", "containers") for field in fields]


_AFFINITY_KEYS = [
    f"affinity.{side}.{terms}.{keys}"
    for side in ("podAffinity", "podAntiAffinity")
    for terms in (
        "requiredDuringSchedulingIgnoredDuringExecution[*]",
        "preferredDuringSchedulingIgnoredDuringExecution[*].podAffinityTerm",
    )
    for keys in ("matchLabelKeys", "mismatchLabelKeys")
]
# Each feature: the first minor in which it is on by default, and its fields in a pod spec.
# A gate that is still off in the newest minor we know is taken to be on from the next.
_LATER = gotypes.MINORS[-1] + 1
_POD_FEATURES: list[tuple[int, list[str]]] = [
    (30, _in_containers("lifecycle.postStart.sleep", "lifecycle.preStop.sleep")),
    (31, _AFFINITY_KEYS),
    (31, _in_containers("volumeMounts[*].recursiveReadOnly")),
    (33, ["hostUsers"]),
    (33, ["securityContext.supplementalGroupsPolicy"]),
    (33, ["securityContext.seLinuxChangePolicy"]),
    (33, _in_containers("resizePolicy")),
    (34, ["resourceClaims", *_in_containers("resources.claims")]),
    (34, ["resources"]),
    (35, ["hostnameOverride"]),
    (35, _in_containers("env[*].valueFrom.fileKeyRef")),
    (35, _in_containers("restartPolicyRules")),
    (_LATER, _in_containers("lifecycle.stopSignal")),
    (_LATER, ["volumes[*].projected.sources[*].clusterTrustBundle"]),
    (_LATER, ["volumes[*].projected.sources[*].podCertificate"]),
]
_KIND_FEATURES: dict[str, list[tuple[int, list[str]]]] = {
    "HorizontalPodAutoscaler": [(35, ["spec.behavior[*].tolerance"])],
    # On in early 1.35, where the live object shows it, and then off again.
    "StatefulSet": [(37, ["spec.updateStrategy.rollingUpdate.maxUnavailable"])],
    "PersistentVolumeClaim": [(34, ["spec.volumeAttributesClassName"])],
    "Service": [(31, ["spec.trafficDistribution"])],
    "Job": [(31, ["spec.successPolicy"]), (32, ["spec.managedBy"])],
}
_PROC_MOUNT_SINCE = 33
_IMAGE_VOLUMES_SINCE = 35
# Earlier servers refuse a main container's restartPolicy, and later ones keep it.
_DROPS_RESTART_POLICY = 34


def enforced(new: Object, old: Object | None, minor: int | None) -> Object:
    """The object less the fields whose feature gate is off. It may edit `new`, a fresh copy."""
    if minor is None:
        return new
    template = podspecs.template_path(new)
    for fields in _disabled(new.get("kind", ""), template, minor):
        if _uses(new, fields) and not _uses(old, fields):
            for path in fields:
                new = _dropped(new, path)
    if template is None:
        return new
    spec = (*template, "spec")
    if minor < _PROC_MOUNT_SINCE:
        _reset_proc_mounts(new, old, spec)
    if minor < _IMAGE_VOLUMES_SINCE and not _uses(old, [(*spec, "volumes", ANY, "image")]):
        _drop_image_volumes(paths.get(new, spec))
    policy: Path = (*spec, "containers", ANY, "restartPolicy")
    if minor == _DROPS_RESTART_POLICY and not _uses(old, [policy]):
        new = paths.remove(new, policy)
    return new


def _drop_image_volumes(spec: Object) -> None:
    """Removes each image volume, and its mounts with it."""
    gone = {volume["name"] for volume in spec.get("volumes", ()) if "image" in volume}
    holders = [(spec, "volumes"), *((c, "volumeMounts") for c in podspecs.containers(spec))]
    for holder, field in holders if gone else ():
        if kept := [entry for entry in holder.pop(field, ()) if entry["name"] not in gone]:
            holder[field] = kept


@cache
def _disabled(kind: str, template: Path | None, minor: int) -> list[list[Path]]:
    features = [((), feature) for feature in _KIND_FEATURES.get(kind, ())]
    in_pods = [((*template, "spec"), f) for f in _POD_FEATURES] if template is not None else []
    return [
        [(*prefix, *paths.parse(field)) for field in fields]
        for prefix, (since, fields) in [*features, *in_pods]
        if minor < since
    ]


def _dropped(obj: Object, path: Path) -> Object:
    emptied = [
        container
        for container in (paths.find(obj, path[:-2]) if path[-1] == "stopSignal" else ())
        if container.get("lifecycle", {}).keys() == {"stopSignal"}
    ]
    for container in emptied:
        del container["lifecycle"]
    thinned: Object = paths.remove(obj, path)
    return thinned


def _uses(obj: Object | None, fields: list[Path]) -> bool:
    return any(paths.get(obj, path) is not None for path in fields)


def _reset_proc_mounts(new: Object, old: Object | None, spec: Path) -> None:
    def unmasked(obj: Any) -> list[Object]:
        containers = podspecs.containers(paths.get(obj, spec) or {})
        contexts = (container.get("securityContext", {}) for container in containers)
        return [c for c in contexts if c.get("procMount", "Default") != "Default"]

    if not unmasked(old):
        for context in unmasked(new):
            context["procMount"] = "Default"
