"""What goes into the sandbox: the snapshot, less what cannot work there, plus what it implies."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.files.manifests import Document
from kubectl_rollsafe.kube import bookkeeping, objects, podspecs, resources, webhooks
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
    # New versions of the CRDs among the objects, which go in through the API server.
    crds: Sequence[Object]
    # Kinds that had to stay out for want of a definition.
    undefined: frozenset[GroupKind]
    # Kinds that need a conversion webhook, and the one version at which each is served.
    pinned: dict[GroupKind, str]
    # Whether a release is to be installed in it.
    release: bool = False


def crds_in(documents: Sequence[Document], sources: Sequence[str]) -> list[Object]:
    """The CRDs among the documents of `--crds`, which may be a whole release."""
    found = [d.obj for d in documents if objects.group_kind(d.obj) == CRD]
    if sources and not found:
        raise InputError(f"--crds {', '.join(sources)}: there is no CustomResourceDefinition in it")
    return [bookkeeping.without_server_fields(crd) for crd in found]


def can_hold(kind: GroupKind, *, release: bool = False) -> bool:
    """False for kinds that belong to a running cluster, or would rule the sandbox's own server.

    In a copy for a `release` webhooks are in force, so only the release may bring any.
    """
    if kind in webhooks.CONFIGURATIONS:
        return not release
    return not (kind.group in _LEFT_OUT_GROUPS or kind in _LEFT_OUT_KINDS)


def is_copied(kind: GroupKind) -> bool:
    """Whether a snapshot's objects of that kind go into the sandbox unasked."""
    return can_hold(kind, release=True)


def prepare(
    live: Sequence[Object],
    crds: Sequence[Object],
    namespace: str,
    also: Sequence[Object] = (),
    *,
    release: bool = False,
) -> Copy:
    """The copy of the `live` objects, for an operator that runs in `namespace`.

    `also` is what was fetched later. Only there do webhook configurations come along.
    For a `release`, `crds` only define the kinds that `live` does not: `install` does the rest.
    """
    also = [obj for obj in also if can_hold(objects.group_kind(obj), release=release)]
    live = [obj for obj in live if objects.group_kind(obj) not in webhooks.CONFIGURATIONS]
    present = set(map(objects.key, live))
    live += {objects.key(obj): obj for obj in also if objects.key(obj) not in present}.values()
    old = {resources.from_crd(o).group_kind: o for o in live if objects.group_kind(o) == CRD}
    new = {resources.from_crd(crd).group_kind: crd for crd in crds}
    if release:
        new = {kind: crd for kind, crd in new.items() if kind not in old}
    known = {resource.group_kind for resource in resources.builtin()} | old.keys() | new.keys()
    wanted = [obj for obj in live if _belongs(objects.key(obj)) and not activity.is_lock(obj)]
    kept = [obj for obj in wanted if objects.group_kind(obj) in known]
    versions = {objects.group_kind(obj): obj["apiVersion"].rpartition("/")[2] for obj in kept}
    pinned = {k: versions[k] for k, crd in (old | new).items() if k in versions and converts(crd)}
    for kind in () if release else new.keys() & pinned.keys():
        _require_version(new[kind], pinned[kind])
    # Objects whose CRD comes only with --crds need it from the start.
    stored = [without_webhook(crd, pinned.get(kind)) for kind, crd in (new | old).items()]
    contents = [*stored, *kept, *_implied(kept, namespace)]
    return Copy(
        objects=[identified(obj) for obj in contents],
        crds=[without_webhook(new[kind], pinned.get(kind)) for kind in new if kind in old],
        undefined=frozenset(map(objects.group_kind, wanted)) - known,
        pinned=pinned,
        release=release,
    )


def conversion_advice(kind: GroupKind) -> str:
    return (
        f"if the operator uses another version, give --live the {kind.kind} objects at that "
        f"version, from `kubectl get {kind.kind.lower()}.VERSION.{kind.group} -o yaml`"
    )


def _belongs(key: Key) -> bool:
    is_content = can_hold(key.group_kind) and key.group_kind != CRD
    return is_content and key != _OWN_SERVICE and bool(key.name)


def converts(crd: Object) -> bool:
    by_webhook = objects.dig(crd, "spec", "conversion", "strategy") == "Webhook"
    return by_webhook and len(crd["spec"]["versions"]) > 1


def _require_version(crd: Object, version: str) -> None:
    stored = next((v["name"] for v in crd["spec"]["versions"] if v.get("storage")), version)
    if stored != version:
        kind = resources.from_crd(crd).group_kind
        raise InputError(
            f"customresourcedefinition/{objects.name(crd)} needs a conversion webhook to turn the "
            f"copied {version} objects into {stored}, and the sandbox runs none; give --live the "
            f"{kind.kind} objects as {stored}, converted by hand or by the operator's own tool"
        )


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


def _implied(contents: Sequence[Object], namespace: str) -> Iterator[Object]:
    """What must exist for pods to be admitted, where the snapshot lacks it."""
    present = set(map(objects.key, contents))
    implied: list[Object] = []
    for name in {namespace, *map(objects.namespace, contents)} - {""}:
        labels = {"kubernetes.io/metadata.name": name}
        made = _made("v1", "Namespace", name=name, labels=labels)
        implied.append({**made, "spec": {"finalizers": ["kubernetes"]}})
        implied.append(_made("v1", "ServiceAccount", name="default", namespace=name))
    for obj in contents:
        spec = podspecs.template(obj).get("spec") or {}
        if account := spec.get("serviceAccountName"):
            place = objects.namespace(obj) or namespace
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
