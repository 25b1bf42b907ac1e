"""The object that would take a deleted one's place, as it would stand once admitted and running."""

from dataclasses import replace

from kubectl_rollsafe.impact import podmatch
from kubectl_rollsafe.impact.results import Evidence
from kubectl_rollsafe.kube import (
    bookkeeping,
    differences,
    fieldsets,
    gotypes,
    objects,
    paths,
    podspecs,
)
from kubectl_rollsafe.kube.causes import Cause, Reason, RefusedError
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.server import storage
from kubectl_rollsafe.operators import authorship
from kubectl_rollsafe.operators.comparisons import Decision
from kubectl_rollsafe.operators.profiles.model import Behaviour
from kubectl_rollsafe.predict.writes.attempt import Attempt
from kubectl_rollsafe.predict.writes.store import Answer


def successor(attempt: Attempt, decision: Decision) -> Answer:
    current, body = attempt.current, bookkeeping.without_server_fields(decision.fresh)
    # An operator's record need not name the namespace, which its request has in the URL.
    body = paths.graft(body, current, ("metadata", "namespace"))
    method = attempt.writer.method
    body = method.prepared(body, current)
    strict = method.refuses_unknown
    born = attempt.store.create(attempt.resource, body, beside_original=True, strict=strict)
    if born.obj is None:
        return born
    obj = podmatch.in_place_of(born.obj, current)
    if born.evidence == Evidence.CLIENT and objects.group_kind(current) == podspecs.POD:
        obj = _readmitted(obj, current, decision.record, attempt.behaviour)
    return replace(born, obj=obj)


def _drift(current: Object, record: Object) -> list[Cause]:
    """How a live pod differs from what the operator asked for, later edits aside."""
    typed = {"apiVersion": current["apiVersion"], "kind": current["kind"], **record}
    typed = objects.with_value(typed, ("metadata", "name"), objects.name(current))
    try:
        asked = podmatch.in_place_of(storage.create(typed), current)
    except RefusedError:
        return []
    return [c for c in _between(asked, current) if not authorship.editors(current, c.path)]


def _between(before: Object, after: Object) -> list[Cause]:
    before, after = bookkeeping.stripped(before), bookkeeping.stripped(after)
    return differences.between(before, after, gotypes.of(after))


def _readmitted(
    born: Object, current: Object, record: Object | None, behaviour: Behaviour
) -> Object:
    """The new pod with the edits that admission made to the live one, for want of a server."""
    edits = _drift(current, record) if record else _unowned(born, current)
    for edit in edits:
        own_record = edit.path == ("metadata", "annotations", behaviour.annotation)
        if not own_record and not _may_be_later_edit(edit, current):
            born = _repeated(edit, born, current)
    return born


def _unowned(born: Object, current: Object) -> list[Cause]:
    added = (c for c in _between(born, current) if c.reason == Reason.ADDED)
    return [cause for cause in added if authorship.is_injected(current, cause.path)]


def _may_be_later_edit(edit: Cause, current: Object) -> bool:
    """Whether the edit may have come after admission, when most of a pod is immutable."""
    editable = edit.path[0] == "metadata" or edit.path[-1] == "image"
    if edit.reason == Reason.REMOVED:
        return editable  # whoever removes a field leaves no trace
    return editable and not fieldsets.entries(current)


def _repeated(edit: Cause, born: Object, current: Object) -> Object:
    own = paths.get(born, edit.path)
    if edit.reason != Reason.REORDERED and all(isinstance(v, list) for v in (own, edit.after)):
        # The operator's entries may have changed since; only the injected ones come back.
        declared = set(map(differences.identity, [*(edit.before or ()), *own]))
        injected = [entry for entry in edit.after if differences.identity(entry) not in declared]
        born = objects.clone(born)
        paths.get(born, edit.path).extend(injected)
        return born
    if edit.reason == Reason.REORDERED:
        return born
    return dict(paths.graft(born, current, edit.path))
