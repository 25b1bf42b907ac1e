"""A bundle's Deployment, with what OLM and the Subscription's config add to it."""

from collections.abc import Mapping, Sequence

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object

# Each mount's volume, folder, and the stem of its two files.
_CERTIFICATE_MOUNTS = (
    ("apiservice-cert", "/apiserver.local.config/certificates", "apiserver"),
    ("webhook-cert", "/tmp/k8s-webhook-server/serving-certs", "tls"),
)


def of(entry: Object, condition: str | None, marks: Mapping[str, str], config: Object) -> Object:
    """The Deployment that OLM makes of an entry. `condition` names its OperatorCondition."""
    spec = objects.clone(entry["spec"]) | {"revisionHistoryLimit": 1}
    template = spec["template"]
    annotations = (config.get("annotations") or {}) | objects.annotations(template) | dict(marks)
    template["metadata"] = (template.get("metadata") or {}) | {"annotations": annotations}
    _configure(template["spec"], config)
    if condition:
        _configure(
            template["spec"], {"env": [{"name": "OPERATOR_CONDITION_NAME", "value": condition}]}
        )
    metadata = {"name": entry.get("name"), "labels": entry.get("label") or {}}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}


def with_certificate(deployment: Object, secret: str) -> Object:
    deployment = objects.clone(deployment)
    pod = deployment["spec"]["template"]["spec"]
    for name, folder, stem in _CERTIFICATE_MOUNTS:
        items = [{"key": f"tls.{part}", "path": f"{stem}.{part}"} for part in ("crt", "key")]
        volume = {"name": name, "secret": {"secretName": secret, "items": items}}
        _merge(pod, "volumes", [volume], "name")
        for container in pod.get("containers") or ():
            _merge(container, "volumeMounts", [{"name": name, "mountPath": folder}], "mountPath")
    return deployment


def _configure(pod: Object, config: Object) -> None:
    _merge(pod, "volumes", config.get("volumes"), "name")
    _merge(pod, "tolerations", config.get("tolerations"))
    if config.get("nodeSelector") is not None:
        pod["nodeSelector"] = config["nodeSelector"]
    if config.get("affinity") is not None:
        pod["affinity"] = (pod.get("affinity") or {}) | config["affinity"]
    for container in pod.get("containers") or ():
        _merge(container, "env", config.get("env"), "name")
        _merge(container, "envFrom", config.get("envFrom"))
        _merge(container, "volumeMounts", config.get("volumeMounts"), "name")
        if config.get("resources"):
            container["resources"] = config["resources"]


def _merge(holder: Object, field: str, entries: Sequence[Object] | None, key: str = "") -> None:
    """Puts each entry in the place of the one with its key, or else of its equal, or last."""
    for entry in entries or ():
        listed = holder[field] = holder.get(field) or []
        alike = (
            i for i, e in enumerate(listed) if (e.get(key) == entry.get(key) if key else e == entry)
        )
        position = next(alike, len(listed))
        listed[position : position + 1] = [entry]
