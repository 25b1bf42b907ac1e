"""How operators built on k8s-objectmatcher decide that an object has changed.

Each comparison gives a patch, and `{}` means no change. Without a Go type the object is
unstructured, and the patch is a JSON merge patch. Where the operator's own comparison would fail,
these raise `lastapplied.CorruptRecordError`, `strategic.PatchError` or `roundtrip.DecodeError`.
"""

from collections.abc import Callable, Sequence
from functools import reduce

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import gojson, mergepatch, objects, paths, strategic
from kubectl_rollsafe.kube.gotypes import GoType
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators import records

_Pair = tuple[Object, Object]
_Option = Callable[[Object, Object], _Pair]
_IGNORE_FIELD = "IgnoreField:"


def calculate(
    current: Object,
    modified: Object,
    *,
    annotation: str,
    gotype: GoType | None,
    options: Sequence[str] = (),
) -> Object:
    """The library's `Calculate`: what a three-way patch would change in the live object."""
    # The record is used as stored: neither the options nor the cleaning touch it.
    original = _record(current, annotation)
    pair = records.serialized(current, gotype), records.serialized(modified, gotype)
    for name in options:
        pair = _option(name)(*pair)
    current, modified = map(records.cleaned, pair)
    if gotype:
        return _effect(strategic.three_way(original, modified, current, gotype), current, gotype)
    return _effect(mergepatch.three_way(original, modified, current), current, None)


def intent(
    current: Object,
    modified: Object,
    *,
    annotation: str,
    gotype: GoType | None,
    ignored: Sequence[paths.Path] = (),
) -> Object:
    """What the operator wants now against what it recorded. Drift on the live object is unseen."""
    original = reduce(paths.remove, ignored, _record(current, annotation))
    modified = reduce(paths.remove, ignored, records.cleaned(records.serialized(modified, gotype)))
    if gotype:
        return _effect(strategic.two_way(original, modified, gotype), original, gotype)
    return mergepatch.two_way(gojson.through_float64(original), modified)


def merge_tolerations(desired: Object, current: Object) -> Object:
    """A pod that declares tolerations, with the live pod's added and repeats dropped.

    Go compares `tolerationSeconds` by pointer, so a toleration that has it is never a repeat.
    """
    declared = objects.dig(desired, "spec", "tolerations")
    if not declared:
        return desired
    merged: list[Object] = []
    for entry in declared + (objects.dig(current, "spec", "tolerations") or []):
        toleration = records.cleaned(entry or {})
        if "tolerationSeconds" in toleration or toleration not in merged:
            merged.append(toleration)
    return objects.with_value(desired, ("spec", "tolerations"), merged)


def check_option(name: str) -> None:
    """Raises InputError unless `calculate` takes this option."""
    _option(name)


def _record(current: Object, annotation: str) -> Object:
    return records.decode(objects.annotations(current).get(annotation)) or {}


def _effect(patch: Object, obj: Object, gotype: GoType | None) -> Object:
    """The patch less what does nothing to this object, found by applying it and comparing."""
    if not patch:
        return patch
    if gotype:
        return strategic.two_way(obj, strategic.apply(obj, patch, gotype), gotype)
    return mergepatch.two_way(obj, mergepatch.apply(obj, patch))


def _option(name: str) -> _Option:
    if name.startswith(_IGNORE_FIELD) and name != _IGNORE_FIELD:
        return _ignoring(name.removeprefix(_IGNORE_FIELD))
    if name not in _PLAIN_OPTIONS:
        raise InputError(f"unknown comparison option {name!r}; choose from {', '.join(OPTIONS)}")
    return _PLAIN_OPTIONS[name]


def _ignoring(*keys: str) -> _Option:
    return lambda left, right: (objects.without(left, *keys), objects.without(right, *keys))


def _with_blank_claim_templates(obj: Object) -> Object:
    templates = objects.dig(obj, "spec", "volumeClaimTemplates")
    if not isinstance(templates, list):
        return obj
    blanks = {"apiVersion": "", "kind": "", "status": {"phase": "Pending"}}
    blanked = [entry | blanks if isinstance(entry, dict) else entry for entry in templates]
    return objects.with_value(obj, ("spec", "volumeClaimTemplates"), blanked)


def _ignore_equal_budget_selectors(current: Object, modified: Object) -> _Pair:
    pair = current, modified
    budgets = all(objects.group_kind(obj) == ("policy", "PodDisruptionBudget") for obj in pair)
    if budgets and objects.same(*(objects.dig(obj, "spec", "selector") for obj in pair)):
        return _ignoring("spec", "selector")(*pair)
    return pair


_PLAIN_OPTIONS: dict[str, _Option] = {
    "IgnoreStatusFields": _ignoring("status"),
    "IgnoreVolumeClaimTemplateTypeMetaAndStatus": lambda current, modified: (
        _with_blank_claim_templates(current),
        _with_blank_claim_templates(modified),
    ),
    "IgnorePDBSelector": _ignore_equal_budget_selectors,
}
OPTIONS = (*_PLAIN_OPTIONS, f"{_IGNORE_FIELD}NAME")
