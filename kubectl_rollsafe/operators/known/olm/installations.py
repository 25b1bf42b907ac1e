"""How the cluster has an operator installed: by a Subscription, or by a ClusterExtension."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import objects, rbac
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object

GROUP = "operators.coreos.com"
_SUBSCRIPTION = GroupKind(GROUP, "Subscription")
_OPERATOR_GROUP = GroupKind(GROUP, "OperatorGroup")
_EXTENSION = GroupKind("olm.operatorframework.io", "ClusterExtension")
_PROXY = Key("config.openshift.io", "Proxy", "", "cluster")
_PROXY_FIELDS = {"HTTP_PROXY": "httpProxy", "HTTPS_PROXY": "httpsProxy", "NO_PROXY": "noProxy"}
# The kinds on which an operator's settings depend.
INPUTS = (_SUBSCRIPTION, _OPERATOR_GROUP, _EXTENSION, _PROXY.group_kind)

Index = Mapping[Key, Object]


@dataclass(frozen=True)
class Installed:
    home: str
    # The namespaces that it watches. The empty name stands for all.
    targets: Sequence[str]
    # What is added to its Deployments.
    config: Object
    # The rights that go with the installed version.
    retired: Sequence[Key]
    # None under OLM v1, which has neither groups nor conditions, and stores no bundle's version.
    operator_group: str | None


def find(version: Object, live: Index, namespace: str | None) -> Installed:
    """What is installed of a ClusterServiceVersion's package. `namespace` overrides its home."""
    stem = _stem(objects.name(version))
    found = [
        obj
        for key, obj in live.items()
        if key.group_kind in (_SUBSCRIPTION, _EXTENSION)
        if stem in _packages(obj) and namespace in (None, _home_of(obj))
    ]
    if len(found) > 1:
        homes = ", ".join(sorted(map(_home_of, found)))
        raise InputError(f"{stem} is subscribed to in several namespaces: {homes}; choose with -n")
    if found and objects.group_kind(found[0]) == _EXTENSION:
        return _by_extension(found[0], live)
    subscription = found[0] if found else {}
    home = namespace or objects.namespace(subscription) or _home_by_name(version, live)
    return _by_subscription(subscription, home, live)


def _by_subscription(subscription: Object, home: str, live: Index) -> Installed:
    groups = (o for k, o in live.items() if (k.group_kind, k.namespace) == (_OPERATOR_GROUP, home))
    group: Object = next(groups, {})
    named = objects.dig(group, "spec", "targetNamespaces")
    targets = objects.dig(group, "status", "namespaces") or named or [""]
    config = objects.dig(subscription, "spec", "config") or {}
    own = config.get("env") or []
    # One of these in the Subscription keeps all three of the cluster's out.
    if _PROXY_FIELDS.keys().isdisjoint(variable.get("name") for variable in own):
        proxy = objects.dig(live.get(_PROXY), "status") or {}
        added = ({"name": n, "value": proxy[f]} for n, f in _PROXY_FIELDS.items() if proxy.get(f))
        config = config | {"env": [*own, *added]}
    installed = objects.dig(subscription, "status", "installedCSV")
    retired = [
        key
        for key in _bindings(live, "olm.owner", installed)
        if objects.labels(live[key]).get("olm.owner.namespace") in (home, key.namespace)
    ]
    return Installed(home, targets, config, retired, objects.name(group))


def _by_extension(extension: Object, live: Index) -> Installed:
    given = objects.dig(extension, "spec", "config", "inline") or {}
    retired = _bindings(live, f"{_EXTENSION.group}/owner-name", objects.name(extension))
    targets, config = [given.get("watchNamespace") or ""], given.get("deploymentConfig") or {}
    return Installed(_home_of(extension), targets, config, retired, None)


def _bindings(live: Index, label: str, owner: str | None) -> list[Key]:
    bindings = (key for key in live if key.group == rbac.GROUP and key.kind in rbac.BINDINGS)
    return [key for key in bindings if owner and objects.labels(live[key]).get(label) == owner]


def _packages(obj: Object) -> set[str]:
    """Its package's name, and that of its installed version but for the number."""
    return {
        objects.dig(obj, "spec", "name"),
        objects.dig(obj, "spec", "source", "catalog", "packageName"),
        _stem(objects.dig(obj, "status", "installedCSV") or ""),
        _stem(objects.dig(obj, "status", "install", "bundle", "name") or ""),
    }


def _stem(name: str) -> str:
    return name.partition(".")[0]


def _home_of(obj: Object) -> str:
    return objects.namespace(obj) or objects.dig(obj, "spec", "namespace") or ""


def _home_by_name(version: Object, live: Index) -> str:
    names = {spec.get("name") for spec in version["spec"]["install"]["spec"]["deployments"]}
    homes = {key.namespace for key in live if key.kind == "Deployment" and key.name in names}
    if len(homes) != 1:
        raise InputError("no Subscription shows where this bundle is installed; name it with -n")
    return homes.pop()
