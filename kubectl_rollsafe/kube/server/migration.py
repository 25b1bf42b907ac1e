"""An applier's takeover of other managers' fields, as in a move to server-side apply.

An apply alone removes no field that another manager owns. So a client rewrites managedFields, and
its apply then removes what its manifest lacks. No dry run shows that, not even `kubectl diff`.
"""

from collections.abc import Callable

from kubectl_rollsafe.kube import fieldsets, lastapplied, objects
from kubectl_rollsafe.kube.causes import RefusedError
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.server import apply, storage

_RECORD = ("f:metadata", "f:annotations", f"f:{lastapplied.ANNOTATION}")

# Whether an applier takes over the fields of this managedFields entry.
Takeover = Callable[[Object], bool]


def updates_of(*managers: str) -> Takeover:
    return lambda entry: _is_update(entry) and entry.get("manager") in managers


def handed_over(obj: Object, manager: str, takes: Takeover) -> Object:
    """The object with those entries merged into the applier's; itself if there are none."""
    entries = fieldsets.entries(obj)
    if not any(map(takes, entries)):
        return obj
    kept, taken = [], set()
    for entry in entries:
        if not takes(entry) and not apply.is_applier(entry, manager):
            kept.append(entry)
        elif entry.get("apiVersion") == obj.get("apiVersion"):
            taken |= fieldsets.decode(entry)
    return _with_entries(obj, *kept, _applier(manager, taken, obj))


def reapplied(
    obj: Object, config: Object, *, manager: str, minor: int | None, crd: Object | None
) -> Object:
    body = apply.merge(obj, config, manager=manager, force=True, minor=minor, crd=crd)
    return storage.update(obj, body, minor=minor, crd=crd)


def finish(
    stored: Object,
    config: Object,
    *,
    manager: str,
    minor: int | None = None,
    crd: Object | None = None,
) -> Object:
    """The object once kubectl is done, given what its first apply stored, managedFields included.

    `stored` may come from a server dry-run or from `storage.update`. It is returned as it is when
    there is nothing to migrate.
    """
    if lastapplied.ANNOTATION not in objects.annotations(stored):
        return stored
    recorders = [e for e in fieldsets.entries(stored) if _RECORD in fieldsets.decode(e)]
    client_side = (entry.get("manager", "") for entry in recorders if _is_update(entry))
    migrated = handed_over(stored, manager, updates_of(*client_side))
    if migrated is stored:
        return stored
    # Under another manager's name the server would not keep the record up, so it goes too.
    if manager == apply.KUBECTL and all(entry.get("operation") != "Apply" for entry in recorders):
        keeper = _applier("kubectl-last-applied", {_RECORD}, stored)
        migrated = _with_entries(migrated, *fieldsets.entries(migrated), keeper)
    try:
        return reapplied(migrated, config, manager=manager, minor=minor, crd=crd)
    except RefusedError:
        # kubectl only warns, and the first apply stands.
        return migrated


def _with_entries(obj: Object, *entries: Object) -> Object:
    return objects.with_value(obj, ("metadata", "managedFields"), list(entries))


def _is_update(entry: Object) -> bool:
    return entry.get("operation") == "Update" and not entry.get("subresource")


def _applier(manager: str, fields: fieldsets.FieldSet, obj: Object) -> Object:
    return {
        "manager": manager,
        "operation": "Apply",
        "apiVersion": obj.get("apiVersion"),
        "fieldsType": "FieldsV1",
        "fieldsV1": fieldsets.encode(fields),
    }
