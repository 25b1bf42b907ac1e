"""Whether a node can have a pod, by its labels and taints."""

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import objects, selectors
from kubectl_rollsafe.kube.objects import Object

_FIELDS = ("nodeName", "nodeSelector", "affinity", "tolerations")
# These pass with a node's trouble, and a DaemonSet's pods are given tolerations for them.
_OF_CONDITIONS = "node.kubernetes.io/"


def required_terms(spec: Object) -> list[Object]:
    required = ("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    return objects.dig(spec, *required, "nodeSelectorTerms") or []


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
