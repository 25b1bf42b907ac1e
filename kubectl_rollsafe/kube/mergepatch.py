"""JSON merge patches (RFC 7386) as Kubernetes makes and applies them. Lists are replaced whole.

Results may share their unchanged parts with the arguments.
"""

from typing import Any

from kubectl_rollsafe.kube import gojson
from kubectl_rollsafe.kube.objects import Object


def two_way(original: Object | None, modified: Object) -> Object:
    """The patch between the two, as controller-runtime makes it. To it, 2 is not 2.0."""
    original = original or {}
    patch: Object = {name: None for name in original if name not in modified}
    for name, value in modified.items():
        before = original.get(name)
        if isinstance(before, dict) and isinstance(value, dict):
            if nested := two_way(before, value):
                patch[name] = nested
        elif name not in original or not _identical(before, value):
            patch[name] = value
    return patch


def three_way(original: Object | None, modified: Object, current: Object) -> Object:
    """The patch that `kubectl apply` makes for a custom resource. Numbers are float64."""
    original, modified, current = gojson.through_float64([original, modified, current])
    deletions = _only(two_way(original, modified), nulls=True)
    changes = _only(two_way(current, modified), nulls=False)
    return apply(deletions, changes)


def apply(obj: Object, patch: Object) -> Object:
    """The object with the patch merged into it. A null in the patch deletes its field."""
    result = dict(obj)
    for name, value in patch.items():
        before = result.get(name)
        if value is None:
            result.pop(name, None)
        elif not isinstance(before, dict):
            result[name] = _without_nulls(value)
        else:
            result[name] = apply(before, value) if isinstance(value, dict) else value
    return result


def undoing(patch: Object, obj: Any) -> Object:
    """The patch that gives those same fields the values that `obj` has, and touches no other."""
    held = obj if isinstance(obj, dict) else {}
    return {
        name: undoing(value, held.get(name))
        if isinstance(value, dict) and value
        else held.get(name)
        for name, value in patch.items()
    }


def _identical(left: Any, right: Any) -> bool:
    if type(left) is not type(right) or left != right:
        return False
    if isinstance(left, dict):
        return all(_identical(member, right[name]) for name, member in left.items())
    return not isinstance(left, list) or all(map(_identical, left, right))


def _only(patch: Object, *, nulls: bool) -> Object:
    """The deletions of a patch, or all the rest."""
    result = {}
    for name, value in patch.items():
        if isinstance(value, dict) and value:
            if nested := _only(value, nulls=nulls):
                result[name] = nested
        elif (value is None) == nulls:
            result[name] = value
    return result


def _without_nulls(value: Any) -> Any:
    """The value less its null members. Beyond the RFC, Go also drops those in lists."""
    if isinstance(value, dict):
        return {name: _without_nulls(v) for name, v in value.items() if v is not None}
    return [_without_nulls(entry) for entry in value] if isinstance(value, list) else value
