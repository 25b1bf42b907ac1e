"""The objects without which a pod is refused, or cannot start."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from kubectl_rollsafe.kube import podspecs, rbac, resources
from kubectl_rollsafe.kube.objects import Key, Object

ACCOUNT, CLAIM = "ServiceAccount", "PersistentVolumeClaim"
# Admission looks these up, each by the name in a field of the pod's spec.
NAMED_IN = {
    ACCOUNT: "serviceAccountName",
    "PriorityClass": "priorityClassName",
    "RuntimeClass": "runtimeClassName",
}
KINDS = {
    resources.builtin_named(kind).group_kind for kind in (*NAMED_IN, CLAIM, "ConfigMap", "Secret")
}


class Need(NamedTuple):
    key: Key
    # Those of a ConfigMap's or Secret's keys that the pod names.
    entries: frozenset[str] = frozenset()


def of(template: Object, namespace: str) -> Iterator[Need]:
    """What the pods of a template need. An object may repeat."""
    spec = template.get("spec") or {}
    named = {kind: spec.get(field) for kind, field in NAMED_IN.items()}
    for kind, name in (named | {ACCOUNT: rbac.account_in(spec)}).items():
        if name:
            yield Need(_key(kind, namespace, name))
    yield from (Need(_key(CLAIM, namespace, name)) for name in podspecs.claims(spec))
    for use in podspecs.config_uses(spec):
        if use.name and not use.optional:
            yield Need(_key(use.kind, namespace, use.name), use.keys or frozenset())
    yield from _mounted_alone(spec, namespace)


def entries(config: Object) -> set[str]:
    """The keys that a ConfigMap or Secret has. A manifest may give them in `stringData`."""
    return {
        key for field in ("data", "binaryData", "stringData") for key in config.get(field) or ()
    }


def _mounted_alone(spec: Object, namespace: str) -> Iterator[Need]:
    """The keys that are mounted by subPath. A missing one becomes an empty folder."""
    volumes = {volume.get("name"): volume for volume in spec.get("volumes") or ()}
    mounts = (
        m for container in podspecs.containers(spec) for m in container.get("volumeMounts") or ()
    )
    for mount in mounts:
        volume = volumes.get(mount.get("name")) or {}
        entry = posixpath.normpath(mount.get("subPath") or ".")
        if entry != "." and "projected" not in volume:
            for use in podspecs.config_uses({"volumes": [volume]}):
                if use.name and not (use.optional or use.keys):
                    yield Need(_key(use.kind, namespace, use.name), frozenset([entry]))


def _key(kind: str, namespace: str, name: str) -> Key:
    resource = resources.builtin_named(kind)
    return Key(*resource.group_kind, namespace if resource.namespaced else "", name)
