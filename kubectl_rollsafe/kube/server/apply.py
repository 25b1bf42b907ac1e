"""Server-side apply: merge a configuration, prune what its manager let go, and find conflicts."""

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import (
    bookkeeping,
    fieldsets,
    gojson,
    gotypes,
    lastapplied,
    objects,
    paths,
)
from kubectl_rollsafe.kube.causes import Cause, Reason, RefusedError
from kubectl_rollsafe.kube.fieldsets import Field, FieldSet
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.server import metadata, refusals, schemas, shapes, storage, structured
from kubectl_rollsafe.kube.server.shapes import Shape

# The one manager for which the server honours, and keeps up, the last-applied annotation.
KUBECTL = "kubectl"

NEVER_OWNED: FieldSet = {("f:apiVersion",), ("f:kind",), ("f:metadata",)} | {
    ("f:metadata", f"f:{name}")
    for name in (
        "name",
        "namespace",
        "creationTimestamp",
        "selfLink",
        "uid",
        "generation",
        "managedFields",
        "resourceVersion",
    )
}

_Ownership = list[tuple[Object, FieldSet]]


def merge(
    live: Object,
    config: Object,
    *,
    manager: str,
    force: bool,
    minor: int | None = None,
    crd: Object | None = None,
) -> Object:
    """The body that an apply hands on to `storage.update`, with its new managedFields."""
    if not fieldsets.entries(live) and not _is_bare(live, minor, crd):
        raise UndecidedError(
            "server-side apply depends on who owns each field, and the live object has no "
            "managedFields",
            "Save the live objects with `kubectl get -o yaml --show-managed-fields`.",
        )
    shape = shapes.of(live, minor, crd)
    _check(config, shape, minor, crd)
    sent = config
    if storage.keeps_status(live, minor=minor, crd=crd):
        config = objects.without(config, "status")
    before = bookkeeping.unmanaged(live)
    previous, others = _ownership(live, manager, shape if crd else None)

    applied = structured.fields(config, shape)
    after = structured.merge(before, config, shape)
    if not previous <= applied:
        wanted = applied.union(*(fields for _, fields in others))
        after = _pruned(after, previous, wanted, shape)

    written, removed = structured.compare(before, after, shape)
    if not force:
        contested = written - _client_side_fields(before, shape) if manager == KUBECTL else written
        _refuse_conflicts(before, after, contested, others)
    if not gotypes.of(live, minor) and (schema := schemas.of(live, crd)):
        nulls = schemas.stray_nulls(after, schema)
        refusals.refuse(refusals.invalid((at, "would be null") for at in nulls))

    own = {"manager": manager, "operation": "Apply", "apiVersion": config.get("apiVersion")}
    ownership = [(own, applied - NEVER_OWNED)]
    ownership += [(entry, fields - written - removed) for entry, fields in others]
    if manager == KUBECTL:
        after = _with_fresh_record(after, sent)
    records = [
        entry | {"fieldsType": "FieldsV1", "fieldsV1": fieldsets.encode(fields)}
        for entry, fields in ownership
        if fields
    ]
    return objects.with_value(after, ("metadata", "managedFields"), records)


def is_applier(entry: Object, manager: str) -> bool:
    """Whether a managedFields entry is the one that this manager's applies write."""
    identity = entry.get("manager"), entry.get("operation"), entry.get("subresource") or None
    return identity == (manager, "Apply", None)


def _is_bare(live: Object, minor: int | None, crd: Object | None) -> bool:
    """Whether there is nothing to own, as in most ServiceAccounts. Then no owner is recorded."""
    identity = {name: live[name] for name in ("apiVersion", "kind")}
    skeleton = identity | {"metadata": {"name": objects.name(live)}}
    try:
        emptied = storage.update(live, skeleton, minor=minor, crd=crd)
    except RefusedError:
        return False
    return objects.same(emptied, storage.update(live, live, minor=minor, crd=crd))


def _check(config: Object, shape: Shape, minor: int | None, crd: Object | None) -> None:
    problems: list[refusals.Problem] = []
    if objects.dig(config, "metadata", "managedFields") is not None:
        problems.append((("metadata", "managedFields"), "must not be set in an apply"))
    for field in structured.ambiguous(config, shape):
        path, _ = fieldsets.located(config, field)
        problems.append((path, "an apply needs a distinct key in each entry of this list"))
    if not gotypes.of(config, minor) and (schema := schemas.of(config, crd)):
        problems += [(at, "is not in the schema") for at in schemas.undeclared(config, schema)]
    refusals.refuse(refusals.invalid(problems))


def _ownership(live: Object, manager: str, refit: Shape | None) -> tuple[FieldSet, _Ownership]:
    """What the manager applied last time, and what everybody else owns."""
    previous: FieldSet = set()
    others: _Ownership = []
    for entry in fieldsets.entries(live):
        fields = fieldsets.decode(entry)
        if refit:
            fields = {structured.fitted(field, refit) for field in fields}
        if is_applier(entry, manager):
            previous = fields
        else:
            others.append((entry, fields))
    return previous, others


def _pruned(merged: Object, previous: FieldSet, wanted: FieldSet, shape: Shape) -> Object:
    """Remove what the manager applied before and nobody wants now.

    Unowned fields, defaults among them, go only with a struct or entry that is itself removed.
    """

    def present(value: Object) -> FieldSet:
        return structured.with_structs(structured.fields(value, shape), shape)

    previous = structured.with_structs(previous, shape)
    everything = present(merged)
    untouched = present(structured.remove(merged, previous, shape))
    unwanted = everything - untouched - structured.with_structs(wanted, shape)
    lost = everything - present(structured.remove(merged, unwanted, shape))
    pruned: Object = structured.remove(merged, lost & previous, shape)
    return pruned


def _refuse_conflicts(before: Object, after: Object, written: FieldSet, others: _Ownership) -> None:
    causes = tuple(
        _conflict(before, after, field, entry)
        for entry, fields in others
        for field in sorted(fields & written)
    )
    if causes:
        named = ", ".join(f"{paths.render(c.path)} ({c.manager})" for c in causes[:3])
        more = f" and {len(causes) - 3} more" if len(causes) > 3 else ""
        raise RefusedError(f"the apply conflicts with other managers: {named}{more}", causes)


def _conflict(before: Object, after: Object, field: Field, entry: Object) -> Cause:
    path, new = fieldsets.located(after, field)
    owner = entry.get("manager", "")
    through = f" through the {entry['subresource']} subresource" if entry.get("subresource") else ""
    old = fieldsets.located(before, field)[1]
    return Cause(path, Reason.CONFLICT, old, new, manager=owner, note=f"set by {owner}{through}")


def _client_side_fields(live: Object, shape: Shape) -> FieldSet:
    """Fields that still hold what `kubectl apply` last wrote. kubectl may take those over."""
    try:
        record = lastapplied.read(live)
    except lastapplied.CorruptRecordError:
        return set()
    if not record or record.get("apiVersion") != live.get("apiVersion"):
        return set()
    if any(structured.ambiguous(record, shape)):
        return set()
    written, removed = structured.compare(record, live, shape)
    return structured.fields(record, shape) - written - removed


def _with_fresh_record(merged: Object, config: Object) -> Object:
    if not objects.annotations(merged).get(lastapplied.ANNOTATION):
        return merged
    at = ("metadata", "annotations", lastapplied.ANNOTATION)
    record = gojson.dumps(objects.without(config, *at)) + "\n"
    updated = objects.with_value(merged, at, record)
    # The server would rather drop the record than refuse the apply over its size.
    fits = metadata.annotations_fit(objects.annotations(updated))
    return updated if fits else objects.without(merged, *at)
