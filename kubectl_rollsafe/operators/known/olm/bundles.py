"""A bundle's ClusterServiceVersion as Deployments, accounts, roles, Services and webhooks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import objects, rbac
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.operators.known.olm import deployments, hooks
from kubectl_rollsafe.operators.serving import ServingCertificate

_GROUP = "operators.coreos.com"
_VERSION = GroupKind(_GROUP, "ClusterServiceVersion")


@dataclass(frozen=True)
class Unpacked:
    namespace: str
    objects: Sequence[Object]
    certificates: Sequence[ServingCertificate]
    # The rights that go with the installed version.
    retired: Sequence[Key]


def is_bundle(manifests: Sequence[Object]) -> bool:
    return any(objects.group_kind(obj) == _VERSION for obj in manifests)


def unpack(
    manifests: Sequence[Object], live: Mapping[Key, Object], namespace: str | None
) -> Unpacked:
    """`namespace` overrides the one in which the operator is installed."""
    versions = [obj for obj in manifests if objects.group_kind(obj) == _VERSION]
    if len(versions) > 1:
        raise InputError(f"a bundle has one ClusterServiceVersion, and this has {len(versions)}")
    (version,) = versions
    strategy = objects.dig(version, "spec", "install", "spec") or {}
    specs = strategy.get("deployments") or ()
    if not (specs and all(objects.dig(each, "spec", "template", "spec") for each in specs)):
        raise InputError(f"{objects.key(version)}: spec.install.spec.deployments has no pod spec")
    subscription = _subscription(version, live, namespace)
    home = namespace or objects.namespace(subscription) or _home(specs, live)
    group = next(iter(_of_kind(live, "OperatorGroup", home)), {})
    targets = objects.dig(group, "status", "namespaces") or _specified_targets(group)
    marks = objects.annotations(version) | {
        "olm.operatorGroup": objects.name(group),
        "olm.operatorNamespace": home,
        "olm.targetNamespaces": ",".join(sorted(targets)),
    }
    config = objects.dig(subscription, "spec", "config") or {}
    made = [deployments.of(each, objects.name(version), marks, config) for each in specs]
    served = hooks.of(version, made, manifests, live, home, targets)
    own = [
        *(served.crds.get(objects.key(obj), obj) for obj in manifests if obj is not version),
        *_rights(version, strategy, home, targets),
        *served.objects,
    ]
    accounts = (a for a in _accounts(strategy, home) if objects.key(a) not in live)
    # The bundle's own ServiceAccount comes last, and so wins.
    unique = {
        (obj["kind"], objects.name(obj), objects.namespace(obj) or home): obj
        for obj in (*accounts, *own)
    }
    installed = objects.dig(subscription, "status", "installedCSV")
    return Unpacked(
        home, list(unique.values()), served.certificates, _retired(live, installed, home)
    )


def _subscription(version: Object, live: Mapping[Key, Object], namespace: str | None) -> Object:
    """The one whose installed version has the same name but for its number."""
    stem = objects.name(version).partition(".")[0]
    found = [
        obj
        for obj in _of_kind(live, "Subscription", namespace)
        if stem in (objects.dig(obj, "spec", "name"), _installed_stem(obj))
    ]
    if len(found) > 1:
        homes = ", ".join(sorted(map(objects.namespace, found)))
        raise InputError(f"{stem} is subscribed to in several namespaces: {homes}; choose with -n")
    return found[0] if found else {}


def _installed_stem(subscription: Object) -> str:
    return str(objects.dig(subscription, "status", "installedCSV")).partition(".")[0]


def _home(specs: Sequence[Object], live: Mapping[Key, Object]) -> str:
    names = {spec.get("name") for spec in specs}
    homes = {key.namespace for key in live if key.kind == "Deployment" and key.name in names}
    if len(homes) != 1:
        raise InputError("no Subscription shows where this bundle is installed; name it with -n")
    return homes.pop()


def _of_kind(live: Mapping[Key, Object], kind: str, namespace: str | None) -> list[Object]:
    wanted = GroupKind(_GROUP, kind)
    return [
        o for k, o in live.items() if k.group_kind == wanted and namespace in (None, k.namespace)
    ]


def _specified_targets(group: Object) -> list[str]:
    """The empty name stands for all namespaces."""
    return list(objects.dig(group, "spec", "targetNamespaces") or [""])


def _accounts(strategy: Object, home: str) -> Iterator[Object]:
    for field in "permissions", "clusterPermissions":
        for entry in strategy.get(field) or ():
            metadata = {"name": entry.get("serviceAccountName") or "default", "namespace": home}
            yield {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}


def _rights(version: Object, strategy: Object, home: str, targets: list[str]) -> Iterator[Object]:
    """Namespaced rights hold in every target namespace, and so cluster-wide where all are."""
    places = {"permissions": {home, *targets}, "clusterPermissions": {""}}
    for field, namespaces in places.items():
        for position, entry in enumerate(strategy.get(field) or ()):
            account = entry.get("serviceAccountName") or "default"
            subject = {"kind": "ServiceAccount", "name": account, "namespace": home}
            for namespace in sorted(namespaces):
                kind = "Role" if namespace else "ClusterRole"
                name = f"{objects.name(version)}-{field.lower()}-{position}"
                metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
                head = {"apiVersion": f"{rbac.GROUP}/v1", "metadata": metadata}
                yield {**head, "kind": kind, "rules": entry.get("rules") or []}
                reference = {"apiGroup": rbac.GROUP, "kind": kind, "name": name}
                yield {
                    **head,
                    "kind": f"{kind}Binding",
                    "roleRef": reference,
                    "subjects": [subject],
                }


def _retired(live: Mapping[Key, Object], installed: str | None, home: str) -> list[Key]:
    return [
        key
        for key, obj in live.items()
        if key.group == rbac.GROUP and key.kind.endswith("Binding") and installed
        if objects.labels(obj).get("olm.owner") == installed
        if objects.labels(obj).get("olm.owner.namespace") in (home, key.namespace)
    ]
