"""Whether a node can have a pod, by its labels and taints."""

from collections.abc import Iterator

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import objects, selectors
from kubectl_rollsafe.kube.objects import Object

_FIELDS = ("nodeName", "nodeSelector", "affinity", "tolerations")
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
# These pass with a node's trouble, and a DaemonSet's pods are given tolerations for them.
_OF_CONDITIONS = "node.kubernetes.io/"


def required_terms(spec: Object) -> list[Object]:
    return objects.dig(spec, "affinity", "nodeAffinity", _REQUIRED, "nodeSelectorTerms") or []


def pod_affinity_terms(spec: Object) -> Iterator[Object]:
    """Those that draw a pod to others or keep it from them, whether required or preferred."""
    for side in "podAffinity", "podAntiAffinity":
        rules = objects.dig(spec, "affinity", side) or {}
        yield from rules.get(_REQUIRED) or ()
        for weighted in rules.get("preferredDuringSchedulingIgnoredDuringExecution") or ():
            yield weighted.get("podAffinityTerm") or {}


def is_same(old: Object, new: Object) -> bool:
    """Whether two pod specs ask the same of their node."""
    return all(old.get(field) == new.get(field) for field in _FIELDS)


def fits(node: Object, spec: Object) -> bool:
    """False also where that cannot be told."""
    terms, tolerations = required_terms(spec), spec.get("tolerations") or ()
    taints = (
        taint
        for taint in objects.dig(node, "spec", "taints") or ()
        if taint["effect"] != "PreferNoSchedule" and not taint["key"].startswith(_OF_CONDITIONS)
    )
    return (
        spec.get("nodeName") in (None, objects.name(node))
        and (spec.get("nodeSelector") or {}).items() <= objects.labels(node).items()
        and (not terms or any(_matches(term, node) for term in terms))
        and all(any(_tolerates(each, taint) for each in tolerations) for taint in taints)
    )


def cannot_share_a_node(old: Object, new: Object) -> bool:
    """Whether the pods of two templates take the same host port, or one shuns the other's node."""
    shares_port = not _host_ports(old["spec"]).isdisjoint(_host_ports(new["spec"]))
    return shares_port or _shuns(old, new) or _shuns(new, old)


def _host_ports(spec: Object) -> set[tuple[int, str]]:
    field = "containerPort" if spec.get("hostNetwork") else "hostPort"
    ports = (port for container in spec["containers"] for port in container.get("ports") or ())
    return {(port[field], port.get("protocol") or "TCP") for port in ports if port.get(field)}


def _shuns(pod: Object, other: Object) -> bool:
    """With matchLabelKeys, a term is commonly kept to the pods of one revision."""
    terms = objects.dig(pod, "spec", "affinity", "podAntiAffinity", _REQUIRED) or ()
    return any(
        term.get("topologyKey") == "kubernetes.io/hostname"
        and not term.get("matchLabelKeys")
        and selectors.from_spec(term.get("labelSelector")).matches(objects.labels(other))
        for term in terms
    )


def _matches(term: Object, node: Object) -> bool:
    held = {
        "matchExpressions": objects.labels(node),
        "matchFields": {"metadata.name": objects.name(node)},
    }
    try:
        return any(map(term.get, held)) and all(
            selectors.from_spec({"matchExpressions": term[field]}).matches(values)
            for field, values in held.items()
            if term.get(field)
        )
    except InputError:
        return False


def _tolerates(toleration: Object, taint: Object) -> bool:
    has_value = (toleration.get("value") or "") == (taint.get("value") or "")
    return (
        toleration.get("key") in (None, "", taint["key"])
        and toleration.get("effect") in (None, "", taint["effect"])
        and (toleration.get("operator") == "Exists" or has_value)
    )
