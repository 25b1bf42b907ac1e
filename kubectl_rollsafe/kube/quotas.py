"""ResourceQuotas, as the API server applies them to a new pod that has its defaults."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction

from kubectl_rollsafe.kube import objects, placement, podresources, podspecs, quantity
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.podresources import Amounts
from kubectl_rollsafe.kube.selectors import Requirement

_COUNTS = ("pods", "count/pods")
_OF_PODS = re.compile(
    r"(count/)?pods|(requests\.|limits\.)?(cpu|memory|ephemeral-storage)"
    r"|(requests\.)?hugepages-.+|requests\..+/.+"
)
# A quota on one of these takes no pod that has a container without it.
_COMPULSORY = ("cpu", "memory")


def hard(quota: Object) -> Amounts:
    """The quota's limits that pods count against."""
    limits = objects.dig(quota, "spec", "hard") or {}
    return quantity.amounts({name: limits[name] for name in filter(_OF_PODS.fullmatch, limits)})


def scopes(quota: Object) -> list[Requirement]:
    plain = objects.dig(quota, "spec", "scopes") or ()
    tests = objects.dig(quota, "spec", "scopeSelector", "matchExpressions") or ()
    return [
        *(Requirement(name, "Exists") for name in plain),
        *(Requirement(t["scopeName"], t["operator"], tuple(t.get("values") or ())) for t in tests),
    ]


def charge(quota: Object, spec: Object) -> Amounts:
    """What a pod takes of each limit. Nothing if it is outside the quota's scopes."""
    totals = {bound: podresources.total(spec, bound) for bound in podresources.BOUNDS}
    return {
        name: Fraction(1) if name in _COUNTS else totals[bound].get(resource, Fraction())
        for name, bound, resource in _limits_for(quota, spec)
    }


def violations(quotas: Sequence[Object], spec: Object) -> list[str]:
    """What the quotas refuse in a pod spec, however much room they have."""
    if any(podresources.written(spec, bound) for bound in podresources.BOUNDS):
        return []
    return [
        f"container {container['name']} has no {resource} {bound.removesuffix('s')}, "
        f"which the quota {objects.name(quota)} requires"
        for quota in quotas
        for _, bound, resource in _limits_for(quota, spec)
        for container in podspecs.containers(spec)
        if resource in _COMPULSORY and resource not in podresources.written(container, bound)
    ]


def _limits_for(quota: Object, spec: Object) -> Iterator[tuple[str, str, str]]:
    """Each limit that the pod counts against: its name, and the bound and resource that it sums."""
    if all(scope.matches(_traits(spec)) for scope in scopes(quota)):
        for name in hard(quota):
            bound = "limits" if name.startswith("limits.") else "requests"
            yield name, bound, name.removeprefix(f"{bound}.")


def _traits(spec: Object) -> dict[str, str]:
    """The scopes that a pod is in, as labels for a scope to select."""
    is_sized = any(
        podresources.of(holder, bound).get(resource)
        for holder in (spec, *podspecs.containers(spec))
        for bound in podresources.BOUNDS
        for resource in _COMPULSORY
    )
    found = {
        "NotBestEffort" if is_sized else "BestEffort": "",
        "NotTerminating" if spec.get("activeDeadlineSeconds") is None else "Terminating": "",
    }
    if name := spec.get("priorityClassName"):
        found["PriorityClass"] = name
    terms = placement.pod_affinity_terms(spec)
    if any(term.get("namespaces") or term.get("namespaceSelector") is not None for term in terms):
        found["CrossNamespacePodAffinity"] = ""
    return found
