"""The live spelling of quantities and of empty structs."""

from collections.abc import Iterable

from kubectl_rollsafe.kube import objects, paths, podspecs, quantity
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators.fixes import Fix, Fixed


def restore(template: Object, changes: Iterable[Cause]) -> Fixed:
    """The template with the live spelling wherever `changes` only respell a value."""
    result, made = objects.clone(template), []
    for change in changes:
        if change.reason != Reason.RESPELLED or not change.path:
            continue
        parent, field = paths.get(result, change.path[:-1]), change.path[-1]
        if not isinstance(parent, dict) or objects.same(parent.get(field), change.before):
            continue
        own, live = parent.get(field), change.before
        if all(value is None or podspecs.is_hollow(field, value) for value in (own, live)):
            what = "left out an empty struct" if live is None else "restored an empty struct"
            made.append(Fix(change.path, f"{what}, as it is live"))
        elif quantity.is_respelled(own, live):
            made.append(Fix(change.path, f"spelled {own} as {live}, the same amount"))
        else:
            continue
        if live is None:
            del parent[field]
        else:
            parent[field] = live
    return result, made
