"""The fields of built-in kinds that an update may not change."""

from collections.abc import Callable, Iterable, Iterator

from kubectl_rollsafe.kube import objects, paths, quantity
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.kube.gotypes import GoType
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import ANY, Path
from kubectl_rollsafe.kube.server import podchecks, refusals, semantic, services

_ALWAYS = {
    "Deployment": ["spec.selector"],
    "DaemonSet": ["spec.selector"],
    "ReplicaSet": ["spec.selector"],
    "StatefulSet": [
        "spec.selector",
        "spec.serviceName",
        "spec.podManagementPolicy",
        "spec.volumeClaimTemplates",
    ],
    "Job": [
        "spec.selector",
        "spec.completionMode",
        "spec.podFailurePolicy",
        "spec.backoffLimitPerIndex",
        "spec.successPolicy",
        "spec.managedBy",
    ],
    "PersistentVolumeClaim": [
        "spec.accessModes",
        "spec.selector",
        "spec.resources.limits",
        "spec.volumeMode",
        "spec.dataSource",
        "spec.dataSourceRef",
    ],
    "Secret": ["type"],
    "RoleBinding": ["roleRef"],
    "ClusterRoleBinding": ["roleRef"],
    "StorageClass": ["provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"],
    "CSIDriver": ["spec.attachRequired", "spec.volumeLifecycleModes"],
    "PriorityClass": ["value", "preemptionPolicy"],
    "IngressClass": ["spec.controller"],
    "RuntimeClass": ["handler"],
    "ResourceQuota": ["spec.scopes"],
    "EndpointSlice": ["addressType"],
    "ControllerRevision": ["data"],
    "CustomResourceDefinition": [
        "spec.group",
        "spec.names.plural",
        "spec.names.kind",
        "spec.scope",
    ],
}
_VOLUME_SETTINGS = {
    "capacity",
    "accessModes",
    "claimRef",
    "persistentVolumeReclaimPolicy",
    "storageClassName",
    "mountOptions",
    "nodeAffinity",
    "volumeAttributesClassName",
}
_SCHEDULING: list[Path] = [
    ("metadata", "labels"),
    ("metadata", "annotations"),
    ("spec", "nodeSelector"),
    ("spec", "affinity", "nodeAffinity"),
    ("spec", "tolerations"),
    ("spec", "schedulingGates"),
]
_HISTORY_LIMIT_MUTABLE_SINCE = 33
_JOB_RESOURCES_MUTABLE_SINCE = 36


def violations(old: Object, new: Object, gotype: GoType) -> list[Cause]:
    kind = new["kind"]
    frozen = [*_ALWAYS.get(kind, ()), *(_DEPENDING[kind](old, new) if kind in _DEPENDING else ())]
    if kind == "StatefulSet" and gotype.minor < _HISTORY_LIMIT_MUTABLE_SINCE:
        frozen.append("spec.revisionHistoryLimit")
    causes = []
    for field in frozen:
        at = tuple(field.split("."))
        before, after = objects.dig(old, *at), objects.dig(new, *at)
        causes += refusals.immutable(before, after, semantic.member(gotype, *at), at)
    if kind in _SPECIAL:
        causes += _SPECIAL[kind](old, new, gotype)
    return causes


def _sealed_data(old: Object, new: Object) -> Iterable[str]:
    return ("immutable", "data", "binaryData") if old.get("immutable") else ()


def _job_size(old: Object, new: Object) -> Iterator[str]:
    spec = new["spec"]
    if spec["completionMode"] != "Indexed" or spec.get("completions") != spec["parallelism"]:
        yield "spec.completions"


def _claim(old: Object, new: Object) -> Iterator[str]:
    yield from (
        f"spec.{name}" for name in ("volumeName", "storageClassName") if name in old["spec"]
    )
    if objects.dig(old, "status", "phase") != "Bound":
        yield from ("spec.resources.requests", "spec.volumeAttributesClassName")


def _volume_source(old: Object, new: Object) -> Iterable[str]:
    return (f"spec.{name}" for name in old["spec"] | new["spec"] if name not in _VOLUME_SETTINGS)


def _job_template(old: Object, new: Object, gotype: GoType) -> list[Cause]:
    """The refused changes. A suspended Job that has not started may still be moved."""
    before, after = old["spec"]["template"], new["spec"]["template"]
    if old["spec"]["suspend"] and not objects.dig(old, "status", "startTime"):
        free = list(_SCHEDULING)
        if gotype.minor >= _JOB_RESOURCES_MUTABLE_SINCE:
            free += [("spec", name, ANY, "resources") for name in ("containers", "initContainers")]
        for path in free:
            after = paths.graft(after, before, path)
        if not objects.dig(after, "spec", "affinity") and "affinity" not in before["spec"]:
            after = objects.without(after, "spec", "affinity")
    at = ("spec", "template")
    return refusals.immutable(before, after, semantic.member(gotype, *at), at)


def _claim_size(old: Object, new: Object, gotype: GoType) -> list[Cause]:
    at = ("spec", "resources", "requests", "storage")
    before, after = objects.dig(old, *at), objects.dig(new, *at)
    if objects.dig(old, "status", "phase") != "Bound" or not before or not after:
        return []
    was, wanted = quantity.parse(before).value, quantity.parse(after).value
    # A request may be lowered only to take back an expansion that has not happened.
    capacity = quantity.parse(objects.dig(old, "status", "capacity", "storage") or before).value
    if wanted >= was or (wanted > capacity and gotype.minor >= 32):
        return []
    return [Cause(at, Reason.IMMUTABLE, before, after, note="cannot be lowered")]


_DEPENDING: dict[str, Callable[[Object, Object], Iterable[str]]] = {
    "ConfigMap": _sealed_data,
    "Secret": _sealed_data,
    "Job": _job_size,
    "PersistentVolumeClaim": _claim,
    "PersistentVolume": _volume_source,
    "Service": services.frozen,
}
_SPECIAL: dict[str, Callable[[Object, Object, GoType], list[Cause]]] = {
    "Pod": podchecks.forbidden_changes,
    "Job": _job_template,
    "PersistentVolumeClaim": _claim_size,
}
