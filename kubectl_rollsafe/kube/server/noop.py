"""Quick proofs that a write to a built-in object changes nothing.

Where a proof fails, the write may still be idle.
"""

from typing import Any

from kubectl_rollsafe.kube import fieldsets, gotypes, lastapplied, objects, roundtrip, strategic
from kubectl_rollsafe.kube.causes import RefusedError
from kubectl_rollsafe.kube.gotypes import GoField, GoType
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.server import apply, defaults, shapes, storage, structured


def is_proven(live: Object, config: Object, *, manager: str, minor: int | None = None) -> bool:
    """Whether the manager applies just the fields that it alone owns, with their stored values."""
    gotype = gotypes.of(live, minor)
    # kubectl may yet migrate an object that has its annotation.
    if gotype is None or lastapplied.ANNOTATION in objects.annotations(live):
        return False
    if not _members_are_stored(config, live, gotype):
        return False
    applied = structured.fields(config, shapes.of(live, minor, None)) - apply.NEVER_OWNED
    owners = [(entry, fieldsets.decode(entry)) for entry in fieldsets.entries(live)]
    own = [fields for entry, fields in owners if apply.is_applier(entry, manager)]
    return own == [applied] and sum(not applied.isdisjoint(fields) for _, fields in owners) == 1


def restates(live: Object, patch: Object, minor: int | None) -> bool:
    """Whether a strategic patch gives the stored object again, once that has its defaults.

    kubectl sends such a patch each time for a list that is written whole and then defaulted, such
    as volumeClaimTemplates.
    """
    gotype = gotypes.of(live, minor)
    if gotype is None or gotype.minor != minor:
        return False
    try:
        patched = strategic.apply(live, patch, gotype)
        # A changed manifest shows at once in its record, which spares the defaults.
        is_recorded = objects.annotations(patched) == objects.annotations(live)
        return is_recorded and objects.same(storage.defaulted(patched, minor=minor), live)
    except (strategic.PatchError, RefusedError):
        return False


def _members_are_stored(config: Any, stored: Any, gotype: GoType) -> bool:
    if not (isinstance(config, dict) and isinstance(stored, dict)):
        return False
    if gotype.kind == "map":
        return all(_equals(value, stored.get(key), gotype.elem) for key, value in config.items())
    fields = gotype.fields
    return all(
        name in fields and _is_stored(value, stored.get(name), fields[name])
        for name, value in config.items()
    )


def _is_stored(value: Any, stored: Any, field: GoField) -> bool:
    if type(value) is str and value == stored:
        return True
    gotype = field.type.target
    if stored is None:
        # Go leaves out a zero value, unless a pointer leads to it.
        is_zero = not value and field.type.kind != "pointer"
        return value is None or (is_zero and _decoded(value, gotype) is not None)
    if gotype.kind in ("struct", "map") and not field.atomic:
        return _members_are_stored(value, stored, gotype)
    if gotype.kind == "slice" and field.list_type == "map":
        return (
            isinstance(value, list)
            and len(value) == len(stored)
            and not gotype.elem.target.atomic
            and all(
                _members_are_stored(*pair, gotype.elem.target)
                for pair in zip(value, stored, strict=True)
            )
        )
    return _equals(value, stored, gotype)


def _equals(value: Any, stored: Any, gotype: GoType) -> bool:
    """Whether a value that an apply replaces whole is as stored, once it has its defaults."""
    if value is None or stored is None:
        return False
    if objects.same(value, stored):
        return True
    if (decoded := _decoded(value, gotype)) is None:
        return False
    defaults.fill(decoded, gotype)
    return objects.same(decoded, stored)


def _decoded(value: Any, gotype: GoType) -> Any:
    try:
        return roundtrip.through(value, gotype)
    except roundtrip.DecodeError:
        return None
