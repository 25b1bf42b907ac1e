"""Where pod specs sit in objects, what they refer to, and which of their details have no effect."""

import re
from collections.abc import Iterator, Set
from itertools import permutations
from typing import Any, NamedTuple

from kubectl_rollsafe.kube import kinds, objects
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object

POD = GroupKind("", "Pod")
# The kinds that pods read their settings from.
CONFIG = (GroupKind("", "ConfigMap"), GroupKind("", "Secret"))
CONTAINER_LISTS = ("initContainers", "containers")

# Unlike a selector, where `{}` means everything and null means nothing.
_SAME_WHEN_EMPTY = frozenset(
    {
        "affinity",
        "capabilities",
        "dnsConfig",
        "lifecycle",
        "nodeAffinity",
        "podAffinity",
        "podAntiAffinity",
        "resources",
        "seLinuxOptions",
        "securityContext",
        "windowsOptions",
    }
)
_VOLUME_SECRETS = ("secretRef", "nodePublishSecretRef", "secretName")
_VERSION_LABELS = frozenset({"helm.sh/chart", "chart", "app.kubernetes.io/version"})


class ConfigUse(NamedTuple):
    """A pod's reference to a ConfigMap or Secret."""

    kind: str
    name: str
    keys: frozenset[str] | None  # None: every key
    mounted: bool
    optional: bool = False


def template_path(obj: Object) -> tuple[str, ...] | None:
    """The keys that lead to the map with the pods' metadata and spec; a Pod is its own."""
    row = kinds.of(obj)
    if row and not row.template:
        return ()
    for keys in [row.template] if row else kinds.TEMPLATE_PATHS:
        if isinstance(objects.dig(obj, *keys, "spec", "containers"), list):
            return keys
    return None


def runs_pods(obj: Object) -> bool:
    """Whether the object is a pod, or has a pod template."""
    return template_path(obj) is not None


def template(obj: Object) -> Object:
    """The object's pod template; a Pod itself, and an empty map if it has none."""
    keys = template_path(obj)
    return {} if keys is None else objects.dig(obj, *keys)


def containers(spec: Object) -> Iterator[Object]:
    """A pod spec's init containers, and then its others."""
    for field in CONTAINER_LISTS:
        yield from spec.get(field) or ()


def lasting_containers(spec: Object) -> Iterator[Object]:
    """A pod spec's sidecars, and then its main containers."""
    yield from (c for c in spec.get("initContainers") or () if c.get("restartPolicy") == "Always")
    yield from spec.get("containers") or ()


def claims(spec: Object) -> list[str]:
    """The names of the PersistentVolumeClaims that a pod spec mounts."""
    sources = (volume.get("persistentVolumeClaim") for volume in spec.get("volumes") or ())
    return [source["claimName"] for source in sources if objects.dig(source, "claimName")]


def is_active(pod: Object) -> bool:
    """Whether the pod has neither ended nor begun to terminate."""
    finished = objects.dig(pod, "status", "phase") in ("Succeeded", "Failed")
    return not finished and not objects.dig(pod, "metadata", "deletionTimestamp")


def is_ready(pod: Object) -> bool:
    conditions = objects.dig(pod, "status", "conditions") or ()
    return any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)


def is_restart_stamp(annotation: str) -> bool:
    """Whether a template annotation was put there only to make pods restart once."""
    name = annotation.rpartition("/")[2].lower().replace("-", "")
    return name in ("restartedat", "restartat", "restart", "lastreloadedfrom", "lastrestartat")


def is_version_label(label: str) -> bool:
    return label in _VERSION_LABELS or label.lower().replace("-", "").endswith("operatorversion")


def is_hollow(field: Any, value: Any) -> bool:
    """Whether the value is an empty struct that means the same as leaving the field out."""
    return (
        field in _SAME_WHEN_EMPTY
        and isinstance(value, dict)
        and all(is_hollow(*member) for member in value.items())
    )


def order_is_inert(field: Any, entries: list[Any]) -> bool:
    """Whether pods run the same with this list of a pod spec in any order."""
    if not all(isinstance(entry, dict) for entry in entries):
        return False
    if field == "env":
        unique = len({entry.get("name") for entry in entries}) == len(entries)
        return unique and not any("$(" in str(entry.get("value")) for entry in entries)
    if field == "volumeMounts":
        folders = [str(entry.get("mountPath")).rstrip("/") + "/" for entry in entries]
        return not any(inner.startswith(outer) for outer, inner in permutations(folders, 2))
    return field in ("volumes", "ports", "tolerations")


def config_uses(spec: Object) -> Iterator[ConfigUse]:
    """Each reference of a pod spec to a ConfigMap or Secret, by volume or by environment."""
    for volume in spec.get("volumes") or ():
        for source in objects.dig(volume, "projected", "sources") or [volume]:
            for kind, field in ("ConfigMap", "configMap"), ("Secret", "secret"):
                if found := source.get(field):
                    keys = frozenset(item.get("key") for item in found.get("items") or ())
                    name = found.get("name") or found.get("secretName")
                    yield ConfigUse(kind, name, keys or None, True, bool(found.get("optional")))
    for container in containers(spec):
        yield from _environment_uses(container)


def config_keys(workload: Object) -> Iterator[Key]:
    """The ConfigMaps and Secrets that the object's pods refer to. One may repeat."""
    for use in config_uses(template(workload).get("spec") or {}):
        yield Key("", use.kind, objects.namespace(workload), use.name)


def refreshes_file(spec: Object, config: Key, files: Set[str]) -> bool:
    """Whether one of these files changes in a running pod. With a subPath it does not."""
    mounts = (m for c in lasting_containers(spec) for m in c.get("volumeMounts") or ())
    whole = {m.get("name") for m in mounts if not (m.get("subPath") or m.get("subPathExpr"))}
    volumes = [volume for volume in spec.get("volumes") or () if volume.get("name") in whole]
    return any(
        (use.kind, use.name) == (config.kind, config.name)
        and (use.keys is None or use.keys & files)
        for use in config_uses({"volumes": volumes})
    )


def arguments_and_values(workload: Object) -> list[str]:
    """The words of its containers' commands, and the values of their variables."""
    found = []
    for container in containers(template(workload).get("spec") or {}):
        found += [*(container.get("command") or ()), *(container.get("args") or ())]
        found += [variable.get("value") for variable in container.get("env") or ()]
    return [str(text) for text in found if text]


def mentioned(workload: Object) -> set[Key]:
    """The config that its pods refer to, or might fetch by a name that they are told."""
    spec = template(workload).get("spec") or {}
    references = [*(spec.get("imagePullSecrets") or ())]
    for source in (s for volume in spec.get("volumes") or () for s in volume.values()):
        references += [objects.dig(source, field) for field in _VOLUME_SECRETS]
    words = arguments_and_values(workload)
    secret_names = [r.get("name") if isinstance(r, dict) else r for r in references]
    return set(config_keys(workload)) | {
        Key("", kind, objects.namespace(workload), word)
        for kind, texts in (("ConfigMap", words), ("Secret", [*words, *secret_names]))
        for text in filter(None, texts)
        for word in re.split(r"[^-.\w]", str(text))
    }


def _environment_uses(container: Object) -> Iterator[ConfigUse]:
    for kind, prefix in ("ConfigMap", "configMap"), ("Secret", "secret"):
        for source in container.get("envFrom") or ():
            if found := source.get(f"{prefix}Ref"):
                yield ConfigUse(kind, found.get("name"), None, False, bool(found.get("optional")))
        for variable in container.get("env") or ():
            if found := objects.dig(variable, "valueFrom", f"{prefix}KeyRef"):
                keys = frozenset({found.get("key")})
                yield ConfigUse(kind, found.get("name"), keys, False, bool(found.get("optional")))
