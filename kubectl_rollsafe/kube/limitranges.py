"""LimitRanges, as the API server applies them to a new pod."""

from collections.abc import Iterator, Sequence

from kubectl_rollsafe.kube import objects, podresources, podspecs, quantity
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.podresources import BOUNDS, Amounts


def defaulted(ranges: Sequence[Object], spec: Object) -> Object:
    """Takes a namespace's stored LimitRanges and a pod spec, and gives the spec of the pod."""
    defaults: list[Object] = [
        {"resources": {"requests": rule.get("defaultRequest"), "limits": rule.get("default")}}
        for rule in _rules(ranges)
        if rule.get("type") == "Container"
    ]

    def sized(container: Object) -> Object:
        # Its own limit stands for a missing request before any default does.
        own = {"resources": {"requests": podresources.written(container, "limits")}}
        for each in own, *defaults:
            container = podresources.with_defaults(container, each)
        return container

    return spec | {f: list(map(sized, spec.get(f) or ())) for f in podspecs.CONTAINER_LISTS}


def violations(ranges: Sequence[Object], spec: Object) -> list[str]:
    """What the LimitRanges refuse in a pod spec that is `defaulted`."""
    if not (rules := _rules(ranges)):
        return []
    sizes = [
        (container["name"], *(podresources.of(container, bound) for bound in BOUNDS))
        for container in podspecs.containers(spec)
    ]
    found = [
        f"container {container} requests more {name} than its limit"
        for container, requests, limits in sizes
        for name in requests.keys() & limits.keys()
        if requests[name] > limits[name]
    ]
    for rule in rules:
        if rule.get("type") == "Container":
            for container, requests, limits in sizes:
                broken = _broken(rule, requests, limits)
                found += (f"container {container} {what}" for what in broken)
        elif rule.get("type") == "Pod" and not spec.get("resources"):
            requests, limits = (podresources.peak(spec, bound) for bound in BOUNDS)
            found += (f"the pod {what}" for what in _broken(rule, requests, limits))
    return list(dict.fromkeys(found))


def _rules(ranges: Sequence[Object]) -> list[Object]:
    return [rule for each in ranges for rule in objects.dig(each, "spec", "limits") or ()]


def _broken(rule: Object, requests: Amounts, limits: Amounts) -> Iterator[str]:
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
