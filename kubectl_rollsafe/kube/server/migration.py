"""What `kubectl apply --server-side` does after its apply, to an object once applied client-side.

The apply alone removes nothing, for the old fields belong to the client-side manager. So kubectl
hands that manager's fields to its own and applies a second time. It skips this in a dry run, and
`kubectl diff --server-side` therefore misses the removals.
"""

from kubectl_rollsafe.kube import fieldsets, lastapplied, objects
from kubectl_rollsafe.kube.causes import RefusedError
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.server import apply, storage

_RECORD = ("f:metadata", "f:annotations", f"f:{lastapplied.ANNOTATION}")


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
    entries = fieldsets.entries(stored)
    recorders = [entry for entry in entries if _RECORD in fieldsets.decode(entry)]
    client_side = {entry.get("manager") for entry in recorders if _is_update(entry)}
    if not client_side:
        return stored

    kept, taken = [], set()
    for entry in entries:
        migrates = _is_update(entry) and entry.get("manager") in client_side
        if not migrates and not apply.is_applier(entry, manager):
            kept.append(entry)
        elif entry.get("apiVersion") == stored.get("apiVersion"):
            taken |= fieldsets.decode(entry)
    kept.append(_applier(manager, taken, stored))
    # Under another manager's name the server would not keep the record up, so it goes too.
    if manager == apply.KUBECTL and all(entry.get("operation") != "Apply" for entry in recorders):
        kept.append(_applier("kubectl-last-applied", {_RECORD}, stored))

    migrated = objects.with_value(stored, ("metadata", "managedFields"), kept)
    try:
        body = apply.merge(migrated, config, manager=manager, force=True, minor=minor, crd=crd)
        return storage.update(migrated, body, minor=minor, crd=crd)
    except RefusedError:
        # kubectl only warns, and the first apply stands.
        return migrated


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
