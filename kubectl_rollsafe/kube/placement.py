"""Whether a node can have a pod, by its labels and taints."""

from collections.abc import Iterator

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import objects, quantity, selectors
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.podresources import Amounts

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
# These pass with a node's trouble, and a DaemonSet's pods are given tolerations for them.
_OF_CONDITIONS = {
    f"node.kubernetes.io/{condition}"
    for condition in (
        "not-ready",
        "unreachable",
        "unschedulable",
        "network-unavailable",
        "disk-pressure",
        "memory-pressure",
        "pid-pressure",
    )
}


def required_terms(spec: Object) -> list[Object]:
    return objects.dig(spec, "affinity", "nodeAffinity", _REQUIRED, "nodeSelectorTerms") or []


def pod_affinity_terms(spec: Object) -> Iterator[Object]:
    """The pod's affinity and anti-affinity terms, whether required or preferred."""
    for side in "podAffinity", "podAntiAffinity":
        rules = objects.dig(spec, "affinity", side) or {}
        yield from rules.get(_REQUIRED) or ()
        for weighted in rules.get("preferredDuringSchedulingIgnoredDuringExecution") or ():
            yield weighted.get("podAffinityTerm") or {}


def is_as_free(old: Object, new: Object) -> bool:
    """Whether the new pod spec is sure to fit each node that the old one does."""
    tolerated = all(each in (new.get("tolerations") or ()) for each in old.get("tolerations") or ())
    terms = required_terms(new)
    return (
        tolerated
        and new.get("nodeName") in (None, old.get("nodeName"))
        and (new.get("nodeSelector") or {}).items() <= (old.get("nodeSelector") or {}).items()
        and (not terms or terms == required_terms(old))
    )


def fits(node: Object, spec: Object) -> bool:
    """Whether a new pod can be put on the node. False also where that cannot be told."""
    return _is_picked(node, spec) and _bears(node, spec, ("NoSchedule", "NoExecute"))


def may_stay(node: Object, spec: Object) -> bool:
    """Whether a DaemonSet leaves its pod on the node."""
    return _is_picked(node, spec) and is_tolerated(node, spec)


def is_tolerated(node: Object, spec: Object) -> bool:
    """Whether no taint evicts a running pod, now or once its tolerationSeconds have passed."""
    lasting = [each for each in spec.get("tolerations") or () if "tolerationSeconds" not in each]
    return _bears(node, {"tolerations": lasting}, ("NoExecute",))


def evicting(node: Object) -> set[tuple[str, str]]:
    """The key and value of each taint that evicts."""
    taints = objects.dig(node, "spec", "taints") or ()
    return {
        (each["key"], each.get("value") or "") for each in taints if each["effect"] == "NoExecute"
    }


def shortage(node: Object, requests: Amounts) -> str | None:
    """A resource of which even the empty node has too little. None if it reports none at all."""
    offered = quantity.amounts(objects.dig(node, "status", "allocatable"))
    lacking = (name for name, amount in requests.items() if amount > offered.get(name, 0))
    told = (name for name in lacking if name in offered or "/" in name)
    return next(told, None) if offered else None


def _is_picked(node: Object, spec: Object) -> bool:
    terms = required_terms(spec)
    return (
        spec.get("nodeName") in (None, objects.name(node))
        and (spec.get("nodeSelector") or {}).items() <= objects.labels(node).items()
        and (not terms or any(_matches(term, node) for term in terms))
    )


def _bears(node: Object, spec: Object, effects: tuple[str, ...]) -> bool:
    return all(
        any(_tolerates(each, taint) for each in spec.get("tolerations") or ())
        for taint in objects.dig(node, "spec", "taints") or ()
        if taint["effect"] in effects and taint["key"] not in _OF_CONDITIONS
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
    """Whether the pod's anti-affinity keeps it off the other's node.

    A term with matchLabelKeys does not count: it is commonly kept to the pods of one revision.
    """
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
