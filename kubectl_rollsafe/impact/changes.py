"""How two states of an object differ, apart from what servers and writers record in it."""

from collections.abc import Iterable

from kubectl_rollsafe.kube import bookkeeping, differences, gotypes, objects, paths, podspecs
from kubectl_rollsafe.kube.causes import Cause, Reason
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


def comes_with_any_release(cause: Cause) -> bool:
    """Whether it is a version label or a CRD's description, which nobody needs to review."""
    match cause.path:
        case (*_, "metadata", "labels" | "annotations", str(name)):
            is_plain = cause.reason in (Reason.CHANGED, Reason.ADDED, Reason.REMOVED)
            return is_plain and podspecs.is_version_label(name)
    return is_description(cause)


def is_description(cause: Cause) -> bool:
    """Whether it is the text for people in a CRD's schema."""
    match cause.path:
        case ("spec", "versions", _, "schema", "openAPIV3Schema", *inner, "description"):
            is_text = all(isinstance(each, str | None) for each in (cause.before, cause.after))
            return is_text and "default" not in inner and "enum" not in inner
    return False
