"""What goes into the sandbox: the snapshot, less what cannot work there, plus what it implies."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kubectl_rollsafe.files.snapshots import Header
from kubectl_rollsafe.kube import objects, podspecs, resources, webhooks
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.sandbox.copy import apis, nodes
from kubectl_rollsafe.sandbox.plane import traits
from kubectl_rollsafe.sandbox.plane.traits import Traits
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
_NO_CONVERSION = {"strategy": "None"}


@dataclass(frozen=True)
class Copy:
    """All that a sandbox is loaded with."""

    objects: Sequence[Object]
    traits: Traits
    # Kinds that are served by a CRD which was made up for them.
    made_up: frozenset[GroupKind]
    # Kinds whose versions need converting, and the version that their objects have.
    pinned: dict[GroupKind, str]


def can_hold(kind: GroupKind) -> bool:
    """Whether a copy may have this kind: not so if it would rule the sandbox's own server.

    Webhooks are in force there, so only a release may bring any.
    """
    return not (kind.group in _LEFT_OUT_GROUPS or kind in _LEFT_OUT_KINDS)


def prepare(
    live: Sequence[Object], crds: Sequence[Object] = (), header: Header | None = None
) -> Copy:
    """The copy of the `live` objects. `crds` define the kinds that those do not."""
    header = header or Header()
    defining = (obj for obj in (*crds, *live) if objects.group_kind(obj) == CRD)
    defined = {resources.from_crd(crd).group_kind: crd for crd in defining}
    missing = apis.missing(live, header, list(map(resources.from_crd, defined.values())))
    made_up = {resources.from_crd(crd).group_kind: crd for crd in missing}
    defined |= made_up
    known = resources.builtin_by_kind().keys() | defined.keys()
    wanted = (obj for obj in live if _belongs(objects.key(obj)) and not activity.is_lock(obj))
    kept = [obj for obj in wanted if objects.group_kind(obj) in known]
    versions = {objects.group_kind(obj): objects.version(obj) for obj in kept}
    pinned = {
        kind: versions[kind]
        for kind, crd in defined.items()
        if kind in versions and (converts(crd) or (kind in made_up and crd["spec"]["versions"][1:]))
    }
    stored = [without_webhook(crd, pinned.get(kind)) for kind, crd in defined.items()]
    found = replace(
        traits.of(live),
        version=header.version_info or traits.version(header.server_version or ""),
        hidden_crds=frozenset(map(objects.name, missing if header.lists(CRD, None) else ())),
    )
    contents = [identified(obj) for obj in (*stored, *kept, *_implied(kept))]
    return Copy(contents, found, frozenset(made_up), pinned)


def _belongs(key: Key) -> bool:
    is_content = can_hold(key.group_kind) and key.group_kind != CRD
    return is_content and key != traits.API_SERVICE and bool(key.name)


def converts(crd: Object) -> bool:
    return webhooks.converts(crd) and len(crd["spec"]["versions"]) > 1


def without_webhook(crd: Object, stored: str | None) -> Object:
    """The CRD with every version still served, but each in the form of the `stored` one."""
    result = objects.with_value(crd, ("spec", "conversion"), _NO_CONVERSION)
    versions = crd["spec"]["versions"]
    if not (own := next((version for version in versions if version["name"] == stored), None)):
        return result
    # With its own schema, another version would prune what was not converted.
    alike = [
        {**own, "name": each["name"], "served": each.get("served"), "storage": each is own}
        for each in versions
    ]
    return objects.with_value(result, ("spec", "versions"), alike)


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
