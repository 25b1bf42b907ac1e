"""Defaults inside a pod spec, and the few more that a Pod gets and a template does not."""

import re
from collections.abc import Callable

from kubectl_rollsafe.kube import podresources, podspecs, quantity
from kubectl_rollsafe.kube.objects import Object

_FILE_MODE = {"defaultMode": 0o644}
_TERMINATION = {
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
}
_ISCSI = {"iscsiInterface": "default"}
_RBD = {"pool": "rbd", "user": "admin", "keyring": "/etc/ceph/keyring"}
_SCALE_IO = {"storageMode": "ThinProvisioned", "fsType": "xfs"}

CONSTANTS: dict[str, Object] = {
    "v1.PodSpec": {
        "restartPolicy": "Always",
        "terminationGracePeriodSeconds": 30,
        "dnsPolicy": "ClusterFirst",
        "securityContext": {},
        "schedulerName": "default-scheduler",
    },
    "v1.Container": _TERMINATION,
    "v1.EphemeralContainer": _TERMINATION,
    "v1.ContainerPort": {"protocol": "TCP"},
    "v1.Probe": {
        "timeoutSeconds": 1,
        "periodSeconds": 10,
        "successThreshold": 1,
        "failureThreshold": 3,
    },
    "v1.HTTPGetAction": {"path": "/", "scheme": "HTTP"},
    "v1.GRPCAction": {"service": ""},
    "v1.ObjectFieldSelector": {"apiVersion": "v1"},
    "v1.FileKeySelector": {"optional": False},
    "v1.SecretVolumeSource": _FILE_MODE,
    "v1.ConfigMapVolumeSource": _FILE_MODE,
    "v1.DownwardAPIVolumeSource": _FILE_MODE,
    "v1.ProjectedVolumeSource": _FILE_MODE,
    "v1.ServiceAccountTokenProjection": {"expirationSeconds": 3600},
    "v1.HostPathVolumeSource": {"type": ""},
    "v1.ISCSIVolumeSource": _ISCSI,
    "v1.ISCSIPersistentVolumeSource": _ISCSI,
    "v1.RBDVolumeSource": _RBD,
    "v1.RBDPersistentVolumeSource": _RBD,
    "v1.ScaleIOVolumeSource": _SCALE_IO,
    "v1.ScaleIOPersistentVolumeSource": _SCALE_IO,
    "v1.AzureDiskVolumeSource": {
        "cachingMode": "ReadWrite",
        "fsType": "ext4",
        "readOnly": False,
        "kind": "Shared",
    },
}

_HOST = r"(?:[a-zA-Z0-9](?:[a-zA-Z0-9.-]*[a-zA-Z0-9])?|\[[a-fA-F0-9:]+\])(?::[0-9]+)?"
_PART = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_REPOSITORY = rf"(?:(?=localhost/|[^/]*[.:A-Z]){_HOST}/)?{_PART}(?:/{_PART})*"
_DIGEST = r"@sha(?:256:[a-f0-9]{64}|384:[a-f0-9]{96}|512:[a-f0-9]{128})"
_LATEST = rf"(?![a-f0-9]{{64}}$){_REPOSITORY}(?::latest(?:{_DIGEST})?)?"


def _pull_policy(image: str) -> str:
    """The default pull policy. A reference that does not parse is not `latest`."""
    return "Always" if re.fullmatch(_LATEST, image) else "IfNotPresent"


def _container(container: Object) -> None:
    if "imagePullPolicy" not in container:
        container["imagePullPolicy"] = _pull_policy(container.get("image", ""))


def _image_volume(source: Object) -> None:
    source.setdefault("pullPolicy", _pull_policy(source.get("reference", "")))


def _volume(volume: Object) -> None:
    if volume.keys() <= {"name"}:
        volume["emptyDir"] = {}


def _pod_spec(spec: Object) -> None:
    # The deprecated alias outlives a removal of the real field, and brings it back.
    if account := spec.get("serviceAccountName") or spec.get("serviceAccount"):
        spec["serviceAccountName"] = spec["serviceAccount"] = account


def _pod(pod: Object) -> None:
    spec = pod["spec"]
    spec.setdefault("enableServiceLinks", True)
    if spec.get("terminationGracePeriodSeconds", 0) < 0:
        spec["terminationGracePeriodSeconds"] = 1
    for container in podspecs.containers(spec):
        resources = container["resources"]
        if "limits" in resources:
            resources["requests"] = resources["limits"] | resources.get("requests", {})
        if spec.get("hostNetwork"):
            for port in container.get("ports", ()):
                port.setdefault("hostPort", port["containerPort"])
    if isinstance(spec.get("resources"), dict) and spec["resources"].get("limits"):
        _pod_level_requests(spec)


def _pod_level_requests(spec: Object) -> None:
    resources = spec["resources"]
    requests = dict(resources.get("requests") or {})
    for name in ("cpu", "memory"):
        if amount := requests.get(name) or _demand(spec, name) or resources["limits"].get(name):
            requests[name] = amount
    if requests:
        spec["resources"] = resources | {"requests": requests}


def _demand(spec: Object, resource: str) -> str | None:
    """The containers' peak request, spelled in the way of the first container that has one."""
    for container in *(spec.get("containers") or ())[:1], *podspecs.containers(spec):
        if amount := podresources.written(container, "requests").get(resource):
            peak = podresources.peak(spec, "requests")[resource]
            return quantity.spell(peak, quantity.parse(amount).format)
    return None


RULES: dict[str, Callable[[Object], None]] = {
    "v1.Pod": _pod,
    "v1.PodSpec": _pod_spec,
    "v1.Container": _container,
    "v1.EphemeralContainer": _container,
    "v1.Volume": _volume,
    "v1.ImageVolumeSource": _image_volume,
}
