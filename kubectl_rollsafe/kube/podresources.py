"""What a pod and its containers request, and what they are limited to."""

from fractions import Fraction

from kubectl_rollsafe.kube import objects, podspecs, quantity
from kubectl_rollsafe.kube.objects import Object

Amounts = dict[str, Fraction]
BOUNDS = ("requests", "limits")


def written(holder: Object, bound: str) -> Object:
    """The requests or the limits of a container or a pod spec, as they are spelled."""
    return objects.dig(holder, "resources", bound) or {}


def of(holder: Object, bound: str) -> Amounts:
    return quantity.amounts(written(holder, bound))


def with_defaults(container: Object, defaults: Object) -> Object:
    """The container with those of another one's requests and limits that it lacks."""
    both = {bound: written(defaults, bound) | written(container, bound) for bound in BOUNDS}
    return container | {"resources": both}


def peak(spec: Object, bound: str) -> Amounts:
    """The most that the containers take at any one time. Sidecars keep running."""
    running: Amounts = {}
    most: Amounts = {}
    initial = len(spec.get("initContainers") or ())
    for position, container in enumerate(podspecs.containers(spec)):
        for name, amount in of(container, bound).items():
            total = running.get(name, 0) + amount
            most[name] = max(most.get(name, total), total)
            if position >= initial or container.get("restartPolicy") == "Always":
                running[name] = total
    return most


def total(spec: Object, bound: str) -> Amounts:
    """What the whole pod counts for: its own figures or its containers', and its overhead."""
    # A pod's own limit stands for a request that neither it nor a container makes.
    implied = of(spec, "limits") if bound == "requests" else {}
    found = implied | peak(spec, bound) | of(spec, bound)
    for name, amount in quantity.amounts(spec.get("overhead")).items():
        if bound == "requests" or found.get(name):
            found[name] = found.get(name, 0) + amount
    return found


def grows(old: Object, new: Object, bound: str) -> bool:
    """Whether the new pod spec counts for more of any resource than the old one."""
    before = total(old, bound)
    return any(amount > before.get(name, 0) for name, amount in total(new, bound).items())
