"""How two states of an object differ, the books that servers and writers keep aside."""

from collections.abc import Iterable

from kubectl_rollsafe.kube import bookkeeping, differences, gotypes, objects, paths, podspecs
from kubectl_rollsafe.kube.causes import Cause
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators.profiles.model import Behaviour, Holder


def visible(obj: Object, behaviour: Behaviour) -> Object:
    """The object less the server's bookkeeping and the operator's."""
    place = behaviour.deciding_hash
    if place and place.holder == Holder.SELF and place.path[:2] == ("metadata", "annotations"):
        obj = paths.remove(obj, place.path)
    return bookkeeping.stripped(obj, filter(None, [behaviour.annotation]))


def between(before: Object, after: Object) -> list[Cause]:
    """Takes two states of one object, and gives a cause for each field that differs."""
    gotype, at = gotypes.of(before), podspecs.template_path(before)
    if gotype or not at or podspecs.template_path(after) != at:
        return differences.between(before, after, gotype)
    # A custom resource has no type here, but its pod template has.
    rest = differences.between(objects.without(before, *at), objects.without(after, *at), None)
    templates = podspecs.template(before), podspecs.template(after)
    return rest + differences.between(*templates, gotypes.named("PodTemplateSpec"), at)


def distinct(causes: Iterable[Cause]) -> tuple[Cause, ...]:
    """The first cause at each path."""
    found: dict[paths.Path, Cause] = {}
    for cause in causes:
        found.setdefault(cause.path, cause)
    return tuple(found.values())
