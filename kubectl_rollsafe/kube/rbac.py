"""What a ServiceAccount may do, going by roles and their bindings."""

from collections.abc import Collection, Iterator, Mapping

from kubectl_rollsafe.kube import objects, podspecs, selectors
from kubectl_rollsafe.kube.objects import Key, Object

GROUP = "rbac.authorization.k8s.io"
WRITES = ("create", "update", "patch", "delete")
# Every cluster has these, though a dump of one may not.
_STANDARD_WRITERS = ("cluster-admin", "admin", "edit")
_EVERYTHING = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}


def account_of(workload: Object) -> Key:
    """The ServiceAccount that the workload's pods run as."""
    spec = podspecs.template(workload).get("spec") or {}
    return Key("", "ServiceAccount", objects.namespace(workload), account_in(spec))


def account_in(pod_spec: Object) -> str:
    return pod_spec.get("serviceAccountName") or pod_spec.get("serviceAccount") or "default"


def rules_of(account: Key, index: Mapping[Key, Object]) -> list[Object]:
    """Those that hold for it in at least one namespace."""
    found: list[Object] = []
    for key, binding in index.items():
        is_binding = key.group == GROUP and key.kind.endswith("RoleBinding")
        if is_binding and any(_names(s, account, key) for s in binding.get("subjects") or ()):
            kind, name = (objects.dig(binding, "roleRef", field) for field in ("kind", "name"))
            found += _rules(Key(GROUP, kind, key.namespace if kind == "Role" else "", name), index)
    return found


def allows(rules: Collection[Object], verbs: Collection[str], group: str, resource: str) -> bool:
    """Whether any of the verbs is allowed on objects of any name."""
    return any(
        not rule.get("resourceNames")
        and not {"*", *verbs}.isdisjoint(rule.get("verbs") or ())
        and not {"*", group}.isdisjoint(rule.get("apiGroups") or ())
        and not {"*", resource}.isdisjoint(rule.get("resources") or ())
        for rule in rules
    )


def _names(subject: Object, account: Key, binding: Key) -> bool:
    home = subject.get("namespace") or binding.namespace
    return (subject.get("kind"), subject.get("name")) in (
        ("ServiceAccount", account.name if home == account.namespace else None),
        ("User", f"system:serviceaccount:{account.namespace}:{account.name}"),
        ("Group", f"system:serviceaccounts:{account.namespace}"),
        ("Group", "system:serviceaccounts"),
    )


def _rules(key: Key, index: Mapping[Key, Object]) -> Iterator[Object]:
    role = index.get(key)
    if role is None:
        yield from [_EVERYTHING] if not key.namespace and key.name in _STANDARD_WRITERS else ()
        return
    yield from role.get("rules") or ()
    for selector in objects.dig(role, "aggregationRule", "clusterRoleSelectors") or ():
        for other, part in index.items():
            is_part = selectors.from_spec(selector).matches(objects.labels(part))
            yield from part.get("rules") or () if other.kind == "ClusterRole" and is_part else ()
