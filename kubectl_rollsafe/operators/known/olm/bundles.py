"""A bundle's ClusterServiceVersion as Deployments, accounts, roles, Services and webhooks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import objects, rbac
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.operators.known.olm import checks, deployments, hooks, installations
from kubectl_rollsafe.operators.known.olm.installations import GROUP
from kubectl_rollsafe.operators.serving import ServingCertificate

_VERSION = GroupKind(GROUP, "ClusterServiceVersion")
_SEES_NAMESPACES = {
    "apiGroups": [""],
    "resources": ["namespaces"],
    "verbs": ["get", "list", "watch"],
}


@dataclass(frozen=True)
class Unpacked:
    namespace: str
    objects: Sequence[Object]
    certificates: Sequence[ServingCertificate]
    # The rights that go with the installed version.
    retired: Sequence[Key]
    # What OLM keeps about the version, for the operator to read and report in.
    records: Sequence[Object]
    # Why OLM would give up, under the key of the object at fault.
    refusals: Mapping[Key, str]


def is_bundle(manifests: Sequence[Object]) -> bool:
    return any(objects.group_kind(obj) == _VERSION for obj in manifests)


def unpack(
    manifests: Sequence[Object], live: Mapping[Key, Object], namespace: str | None
) -> Unpacked:
    """What OLM would make of a bundle. `namespace` overrides the operator's own."""
    versions = [obj for obj in manifests if objects.group_kind(obj) == _VERSION]
    if len(versions) > 1:
        raise InputError(f"a bundle has one ClusterServiceVersion, and this has {len(versions)}")
    (version,) = versions
    strategy = objects.dig(version, "spec", "install", "spec") or {}
    specs = strategy.get("deployments") or ()
    if not (specs and all(objects.dig(each, "spec", "template", "spec") for each in specs)):
        raise InputError(f"{objects.key(version)}: spec.install.spec.deployments has no pod spec")
    found = installations.find(version, live, namespace)
    home, targets, is_classic = found.home, found.targets, found.operator_group is not None
    marks = objects.annotations(version) | {
        **({"olm.operatorGroup": found.operator_group or ""} if is_classic else {}),
        "olm.operatorNamespace": home,
        "olm.targetNamespaces": ",".join(sorted(targets)),
    }
    condition = objects.name(version) if is_classic else None
    made = [deployments.of(each, condition, marks, found.config) for each in specs]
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
    records = list(_records(version, strategy, home, marks)) if is_classic else []
    refusals = checks.of_conversions(version, home)
    refusals |= checks.of_definitions(manifests, live) if is_classic else {}
    return Unpacked(
        home, list(unique.values()), served.certificates, found.retired, records, refusals
    )


def _records(
    version: Object, strategy: Object, home: str, marks: Mapping[str, str]
) -> Iterator[Object]:
    """The version itself, its OperatorCondition, and the right to write that."""
    name = objects.name(version)
    place = {"name": name, "namespace": home}
    yield {**version, "metadata": version["metadata"] | place | {"annotations": dict(marks)}}
    accounts = list(dict.fromkeys(map(objects.name, _accounts(strategy, home))))
    spec = {
        "deployments": [each.get("name") for each in strategy["deployments"]],
        "serviceAccounts": accounts,
    }
    yield {
        "apiVersion": f"{GROUP}/v2",
        "kind": "OperatorCondition",
        "metadata": place,
        "spec": spec,
    }
    rule = {"apiGroups": [GROUP], "resources": ["operatorconditions"], "resourceNames": [name]}
    yield from _granted([rule | {"verbs": ["get", "update", "patch"]}], place, accounts, home)


def _accounts(strategy: Object, home: str) -> Iterator[Object]:
    for field in "permissions", "clusterPermissions":
        for entry in strategy.get(field) or ():
            metadata = {"name": entry.get("serviceAccountName") or "default", "namespace": home}
            yield {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}


def _rights(
    version: Object, strategy: Object, home: str, targets: Sequence[str]
) -> Iterator[Object]:
    """Its roles and bindings. Namespaced rights hold in each target, and so perhaps in all."""
    places = {"permissions": {home, *targets}, "clusterPermissions": {""}}
    for field, namespaces in places.items():
        for position, entry in enumerate(strategy.get(field) or ()):
            account = entry.get("serviceAccountName") or "default"
            name = f"{objects.name(version)}-{field.lower()}-{position}"
            for namespace in sorted(namespaces):
                is_widened = field == "permissions" and not namespace
                rules = [*(entry.get("rules") or ()), *([_SEES_NAMESPACES] if is_widened else ())]
                place = {"name": name, **({"namespace": namespace} if namespace else {})}
                yield from _granted(rules, place, [account], home)


def _granted(
    rules: Sequence[Object], place: Object, accounts: Sequence[str], home: str
) -> Iterator[Object]:
    """A role with the metadata `place`, and its binding to these accounts of `home`."""
    kind = "Role" if "namespace" in place else "ClusterRole"
    head = {"apiVersion": f"{rbac.GROUP}/v1", "metadata": place}
    yield {**head, "kind": kind, "rules": rules}
    reference = {"apiGroup": rbac.GROUP, "kind": kind, "name": place["name"]}
    subjects = [{"kind": "ServiceAccount", "name": name, "namespace": home} for name in accounts]
    yield {**head, "kind": f"{kind}Binding", "roleRef": reference, "subjects": subjects}
