"""LimitRanges, as the API server applies them to a new pod."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from kubectl_rollsafe.kube import objects, podspecs, quantity
from kubectl_rollsafe.kube.objects import Object

_Amounts = dict[str, Fraction]


def violations(ranges: Sequence[Object], spec: Object) -> list[str]:
    """Takes a namespace's stored LimitRanges and a pod spec, and gives what they refuse in it."""
    rules = [rule for each in ranges for rule in objects.dig(each, "spec", "limits") or ()]
    if not rules:
        return []
    try:
        sizes = [(c, *_sized(c, rules)) for c in podspecs.containers(spec)]
    except ValueError:  # only a custom workload's template is stored unchecked
        return ["a container has a request or limit that is no quantity"]
    found = [
        f"container {container['name']} requests more {name} than its limit"
        for container, requests, limits in sizes
        for name in requests.keys() & limits.keys()
        if requests[name] > limits[name]
    ]
    for rule in rules:
        if rule.get("type") == "Container":
            for container, requests, limits in sizes:
                broken = _broken(rule, requests, limits)
                found += (f"container {container['name']} {what}" for what in broken)
        elif rule.get("type") == "Pod" and not spec.get("resources"):
            count = len(spec.get("initContainers") or ())
            requests = _peak([(c, own) for c, own, _ in sizes], count)
            limits = _peak([(c, own) for c, _, own in sizes], count)
            found += (f"the pod {what}" for what in _broken(rule, requests, limits))
    return list(dict.fromkeys(found))


def _sized(container: Object, rules: Sequence[Object]) -> tuple[_Amounts, _Amounts]:
    """Its requests and limits. Its own limit stands for a missing request before any default."""
    limits = quantity.amounts(objects.dig(container, "resources", "limits"))
    requests = limits | quantity.amounts(objects.dig(container, "resources", "requests"))
    for rule in (rule for rule in rules if rule.get("type") == "Container"):
        limits = quantity.amounts(rule.get("default")) | limits
        requests = quantity.amounts(rule.get("defaultRequest")) | requests
    return requests, limits


def _peak(containers: Sequence[tuple[Object, _Amounts]], initial: int) -> _Amounts:
    """The most that they take at any one time. The first `initial` are init containers."""
    running: _Amounts = {}
    peak: _Amounts = {}
    for position, (container, amounts) in enumerate(containers):
        for name, amount in amounts.items():
            total = running.get(name, 0) + amount
            peak[name] = max(peak.get(name, total), total)
            if position >= initial or container.get("restartPolicy") == "Always":
                running[name] = total
    return peak


def _broken(rule: Object, requests: _Amounts, limits: _Amounts) -> Iterator[str]:
    for name, least in quantity.amounts(rule.get("min")).items():
        if name not in requests or min(requests[name], limits.get(name, least)) < least:
            yield f"is below the {name} minimum of {rule['min'][name]}"
    for name, most in quantity.amounts(rule.get("max")).items():
        if name not in limits or max(limits[name], requests.get(name, most)) > most:
            yield f"has no {name} limit within the maximum of {rule['max'][name]}"
    for name, ratio in quantity.amounts(rule.get("maxLimitRequestRatio")).items():
        if not (requests.get(name) and limits.get(name)) or limits[name] > ratio * requests[name]:
            allowed = rule["maxLimitRequestRatio"][name]
            yield f"has no {name} limit within {allowed} times its request"
