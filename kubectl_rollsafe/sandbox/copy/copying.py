"""What goes into the sandbox: the snapshot, less what cannot work there, plus what it implies."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kubectl_rollsafe.kube import objects, podspecs, resources
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.sandbox.copy import nodes
from kubectl_rollsafe.sandbox.record import activity

_LEFT_OUT_GROUPS = frozenset(
    {
        "admissionregistration.k8s.io",
        "apiregistration.k8s.io",
        "coordination.k8s.io",
        "events.k8s.io",
        "flowcontrol.apiserver.k8s.io",
    }
)
_LEFT_OUT_KINDS = frozenset(
    {
        GroupKind("", "Event"),
        GroupKind("networking.k8s.io", "IPAddress"),
        GroupKind("networking.k8s.io", "ServiceCIDR"),
    }
)
_OWN_SERVICE = Key("", "Service", "default", "kubernetes")
_NO_CONVERSION = {"strategy": "None"}


@dataclass(frozen=True)
class Copy:
    """All that a sandbox is loaded with."""

    objects: Sequence[Object]
    # Kinds that had to stay out for want of a definition.
    undefined: frozenset[GroupKind]
    # Kinds that need a conversion webhook, and the one version at which each is served.
    pinned: dict[GroupKind, str]


def can_hold(kind: GroupKind) -> bool:
    """False for kinds that belong to a running cluster, or would rule the sandbox's own server.

    Webhooks are in force there, so only a release may bring any.
    """
    return not (kind.group in _LEFT_OUT_GROUPS or kind in _LEFT_OUT_KINDS)


def prepare(live: Sequence[Object], crds: Sequence[Object] = ()) -> Copy:
    """The copy of the `live` objects. `crds` define the kinds that those do not."""
    defining = (obj for obj in (*crds, *live) if objects.group_kind(obj) == CRD)
    defined = {resources.from_crd(crd).group_kind: crd for crd in defining}
    known = {resource.group_kind for resource in resources.builtin()} | defined.keys()
    wanted = [obj for obj in live if _belongs(objects.key(obj)) and not activity.is_lock(obj)]
    kept = [obj for obj in wanted if objects.group_kind(obj) in known]
    versions = {objects.group_kind(obj): obj["apiVersion"].rpartition("/")[2] for obj in kept}
    pinned = {k: versions[k] for k, crd in defined.items() if k in versions and converts(crd)}
    stored = [without_webhook(crd, pinned.get(kind)) for kind, crd in defined.items()]
    return Copy(
        objects=[identified(obj) for obj in (*stored, *kept, *_implied(kept))],
        undefined=frozenset(map(objects.group_kind, wanted)) - known,
        pinned=pinned,
    )


def _belongs(key: Key) -> bool:
    is_content = can_hold(key.group_kind) and key.group_kind != CRD
    return is_content and key != _OWN_SERVICE and bool(key.name)


def converts(crd: Object) -> bool:
    by_webhook = objects.dig(crd, "spec", "conversion", "strategy") == "Webhook"
    return by_webhook and len(crd["spec"]["versions"]) > 1


def without_webhook(crd: Object, only: str | None) -> Object:
    """Serving another version unconverted would feed the operator nonsense, so none is."""
    result = objects.with_value(crd, ("spec", "conversion"), _NO_CONVERSION)
    if only is None or all(v["name"] != only for v in crd["spec"]["versions"]):
        return result
    versions = [
        {**version, "served": version["name"] == only, "storage": version["name"] == only}
        for version in crd["spec"]["versions"]
    ]
    return objects.with_value(result, ("spec", "versions"), versions)


def _implied(contents: Sequence[Object]) -> Iterator[Object]:
    """What must exist for pods to be admitted, where the snapshot lacks it."""
    present = set(map(objects.key, contents))
    implied: list[Object] = []
    for name in set(map(objects.namespace, contents)) - {""}:
        labels = {"kubernetes.io/metadata.name": name}
        made = _made("v1", "Namespace", name=name, labels=labels)
        implied.append({**made, "spec": {"finalizers": ["kubernetes"]}})
        implied.append(_made("v1", "ServiceAccount", name="default", namespace=name))
    for obj in contents:
        spec = podspecs.template(obj).get("spec") or {}
        if account := spec.get("serviceAccountName"):
            place = objects.namespace(obj) or "default"
            implied.append(_made("v1", "ServiceAccount", name=account, namespace=place))
        if (rank := spec.get("priorityClassName")) and "priority" in spec:
            made = _made("scheduling.k8s.io/v1", "PriorityClass", name=rank)
            implied.append({**made, "value": spec["priority"]})
    implied += nodes.missing(contents)
    yield from {objects.key(o): o for o in implied if objects.key(o) not in present}.values()


def _made(api_version: str, kind: str, **metadata: object) -> Object:
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata}


def identified(obj: Object) -> Object:
    return (
        obj if objects.uid(obj) else objects.with_value(obj, ("metadata", "uid"), str(uuid.uuid4()))
    )
