"""What a ServiceAccount may do, going by roles and their bindings."""

from collections.abc import Collection, Iterable, Iterator, Set
from itertools import product
from typing import NamedTuple

from kubectl_rollsafe.kube import kinds, objects, podspecs, resources, selectors
from kubectl_rollsafe.kube.objects import Key, Object

GROUP = "rbac.authorization.k8s.io"
ROLES = ("Role", "ClusterRole")
BINDINGS = ("RoleBinding", "ClusterRoleBinding")
WRITES = ("create", "update", "patch", "delete")
# Every account of the cluster is in these groups.
EVERYONE = ("system:serviceaccounts", "system:authenticated")

_VERBS = ("get", "list", "watch", *WRITES, "deletecollection")
# These have verbs beyond the usual ones, such as bind, impersonate and use.
_WITH_OWN_VERBS = (
    *("*", "roles", "clusterroles", "serviceaccounts", "users", "groups", "signers"),
    "securitycontextconstraints",
)
# No version that is modelled serves it, so a right to it allows nothing.
_REMOVED = "podsecuritypolicies"
# Every cluster has these, though a dump of one may not.
_STANDARD_WRITERS = ("cluster-admin", "admin", "edit")
_EVERYTHING = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}


class Right(NamedTuple):
    """One thing that may be done. An empty `namespace` or `name` stands for all."""

    verb: str
    group: str
    # With the group "/", a URL that is no resource.
    resource: str
    name: str = ""
    namespace: str = ""

    def __str__(self) -> str:
        what = ".".join(filter(None, (self.resource, self.group.strip("/"))))
        place = f" in {self.namespace}" if self.namespace else ""
        return f"{self.verb} {what}{f' named {self.name}' if self.name else ''}{place}"


class Roles:
    """Some roles and bindings, ready to be asked about any account."""

    def __init__(self, among: Iterable[Object]) -> None:
        found = {key: obj for obj in among if (key := objects.key(obj)).group == GROUP}
        self._roles = {key: obj for key, obj in found.items() if key.kind in ROLES}
        self._rules: dict[Key, list[Object]] = {}
        self._by_subject: dict[str, list[Object]] = {}
        self._by_role: dict[Key, list[Object]] = {}
        for binding in (obj for key, obj in found.items() if key.kind in BINDINGS):
            self._by_role.setdefault(role_of(binding), []).append(binding)
            for subject in subjects(binding):
                self._by_subject.setdefault(subject, []).append(binding)
        self._aggregates = [key for key, role in self._roles.items() if "aggregationRule" in role]

    def bindings_of(self, account: Key, *, shared: bool = True) -> list[Object]:
        """The bindings that name the account or its groups. `shared` ones name everyone."""
        names = (*names_of(account), *(EVERYONE if shared else ()))
        return [binding for name in names for binding in self._by_subject.get(name, ())]

    def bindings_to(self, role: Key) -> list[Object]:
        """The bindings of the role, and of each ClusterRole that it is a part of."""
        wholes = [key for key in self._aggregates if role in self._parts(key)]
        return [binding for key in (role, *wholes) for binding in self._by_role.get(key, ())]

    def rules_of(self, account: Key) -> list[Object]:
        """The rules that hold for it in at least one namespace."""
        return [rule for each in self.bindings_of(account) for rule in self.rules(role_of(each))]

    def granted(self, bindings: Iterable[Object]) -> set[Right]:
        return {
            right
            for binding in bindings
            for right in rights(self.rules(role_of(binding)), objects.namespace(binding))
        }

    def rules(self, key: Key) -> list[Object]:
        """A role's rules. A controller replaces an aggregate's own with those of its parts."""
        if key not in self._rules:
            is_standard = not key.namespace and key.name in _STANDARD_WRITERS
            roles = [self._roles[k] for k in self._parts(key) or [key] if k in self._roles]
            listed = [rule for role in roles for rule in role.get("rules") or ()]
            self._rules[key] = [_EVERYTHING] if is_standard and not roles else listed
        return self._rules[key]

    def _parts(self, key: Key) -> set[Key]:
        """The plain ClusterRoles that an aggregate is made of, through others too."""
        found, waiting = {key}, [key]
        while waiting:
            picks = objects.dig(
                self._roles.get(waiting.pop()), "aggregationRule", "clusterRoleSelectors"
            )
            for selector in map(selectors.from_spec, picks or ()):
                parts = (
                    k
                    for k, r in self._roles.items()
                    if not k.namespace and selector.matches(objects.labels(r))
                )
                waiting += (new := set(parts) - found)
                found |= new
        return {part for part in found - {key} if "aggregationRule" not in self._roles[part]}


def account_of(workload: Object) -> Key:
    """The ServiceAccount that the workload's pods run as."""
    spec = podspecs.template(workload).get("spec") or {}
    return Key("", "ServiceAccount", objects.namespace(workload), account_in(spec))


def account_in(pod_spec: Object) -> str:
    return pod_spec.get("serviceAccountName") or pod_spec.get("serviceAccount") or "default"


def has_token(pod_spec: Object, account: Object | None) -> bool:
    """Whether the pod gets a token with which to call the API."""
    field, volumes = "automountServiceAccountToken", pod_spec.get("volumes") or ()
    sources = (s for volume in volumes for s in objects.dig(volume, "projected", "sources") or ())
    is_mounted = pod_spec.get(field, objects.dig(account, field)) is not False
    return is_mounted or any("serviceAccountToken" in source for source in sources)


def names_of(account: Key) -> tuple[str, str]:
    """Its name as a user, and the group of its namespace's accounts."""
    home = account.namespace
    return f"system:serviceaccount:{home}:{account.name}", f"system:serviceaccounts:{home}"


def subjects(binding: Object | None) -> set[str]:
    """The names of the users and groups that it binds."""
    home = objects.namespace(binding or {})
    return {
        f"system:serviceaccount:{each.get('namespace') or home}:{each.get('name')}"
        if each.get("kind") == "ServiceAccount"
        else str(each.get("name"))
        for each in objects.dig(binding, "subjects") or ()
    }


def role_of(binding: Object) -> Key:
    kind, name = (objects.dig(binding, "roleRef", field) for field in ("kind", "name"))
    return Key(GROUP, kind, objects.namespace(binding) if kind == "Role" else "", name)


def allows(rules: Collection[Object], verbs: Collection[str], group: str, resource: str) -> bool:
    """Whether any of the verbs is allowed on objects of any name."""
    return any(
        not rule.get("resourceNames")
        and not {"*", *verbs}.isdisjoint(rule.get("verbs") or ())
        and not {"*", group}.isdisjoint(rule.get("apiGroups") or ())
        and not {"*", resource}.isdisjoint(rule.get("resources") or ())
        for rule in rules
    )


def writes_workloads(rules: Collection[Object]) -> bool:
    """Whether the rules allow a write to a workload, or to make or delete a pod."""
    # Many databases label their own pods, so patching those says nothing.
    return allows(rules, ("create", "delete"), "", "pods") or any(
        allows(rules, WRITES, "apps", resources.guess_plural(kind)) for kind in kinds.ROLLING
    )


def rights(rules: Iterable[Object], namespace: str = "") -> Iterator[Right]:
    """What the rules allow, if they are bound in a namespace, or with "" in all."""
    for rule in rules:
        verbs, names = rule.get("verbs") or (), rule.get("resourceNames") or [""]
        for group, resource in product(rule.get("apiGroups") or (), rule.get("resources") or ()):
            spelled = _VERBS if "*" in verbs and resource not in _WITH_OWN_VERBS else ()
            own = [*spelled, *(verb for verb in verbs if not (spelled and verb == "*"))]
            for verb, name in product(own if resource != _REMOVED else (), names):
                yield Right(verb, group, resource, name, namespace)
        urls = () if namespace else rule.get("nonResourceURLs") or ()
        yield from (Right(verb, "/", url) for verb, url in product(verbs, urls))


def lacking(wanted: Set[Right], held: Set[Right]) -> set[Right]:
    """Those of the `wanted` rights that none of the `held` ones includes."""
    prefixes = [each for each in held if each.group == "/" and each.resource.endswith("*")]

    def is_held(right: Right) -> bool:
        verb, group, resource, name, namespace = right
        if group == "/":
            fitting = (each for each in prefixes if resource.startswith(each.resource[:-1]))
            return Right("*", "/", resource) in held or any(e.verb in ("*", verb) for e in fitting)
        _, slash, below = resource.partition("/")
        covering = (resource, "*", *([f"*/{below}"] if slash else []))
        return not held.isdisjoint(
            product((verb, "*"), (group, "*"), covering, (name, ""), (namespace, ""))
        )

    return {right for right in wanted - held if not is_held(right)}
