"""The request that each write mode sends."""

from dataclasses import dataclass, replace
from typing import Literal

from kubectl_rollsafe.kube import (
    bookkeeping,
    fieldsets,
    gotypes,
    lastapplied,
    mergepatch,
    objects,
    roundtrip,
    strategic,
)
from kubectl_rollsafe.kube.causes import Cause, Reason, RefusedError
from kubectl_rollsafe.kube.gotypes import GoType
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.server.migration import Takeover
from kubectl_rollsafe.operators.profiles.model import WriteMode
from kubectl_rollsafe.operators.writers import Writer

_RECORD = ("metadata", "annotations", lastapplied.ANNOTATION)


@dataclass(frozen=True)
class Request:
    """What a writer sends to the API server for one object."""

    # strategic, merge or apply; None for a full update.
    patch_type: Literal["strategic", "merge", "apply"] | None
    body: Object
    manager: str | None = None
    force: bool = False
    strict: bool = False
    # For an apply, as in `Method`. There is a takeover only if the object has such a manager.
    takeover: Takeover | None = None
    tries_first: bool = False
    uses_kubectl: bool = True

    @property
    def is_empty(self) -> bool:
        """Whether the body is empty. Clients send no such patch."""
        return not self.body


def build(writer: Writer, live: Object, desired: Object) -> Request:
    """The request that turns `live` into `desired`, which may be `live` with edits on it.

    Raises `RefusedError` for a stale manifest, or a record that kubectl cannot read.
    """
    method = writer.method
    desired = method.prepared(desired, live)
    is_apply = writer.write in (WriteMode.CLIENT_APPLY, WriteMode.SERVER_APPLY)
    # An operator reads these afresh. A tool sends what the manifest has.
    if (is_apply or method.strict) and not objects.owner_reference(live):
        _check_preconditions(live, desired)
    body = bookkeeping.without_server_fields(desired)
    if writer.write == WriteMode.SERVER_APPLY:
        takes = method.takeover and any(map(method.takeover, fieldsets.entries(live)))
        return Request(
            "apply",
            body,
            method.manager,
            method.force,
            takeover=method.takeover if takes else None,
            tries_first=method.tries_first,
            uses_kubectl=method.uses_kubectl,
        )
    if writer.write == WriteMode.CLIENT_APPLY:
        return replace(_client_apply(writer, live, body), strict=method.strict)
    if writer.write == WriteMode.MERGE:
        edited = bool(writer.behaviour.sets)
        return Request("merge", _merge_from(live, desired) if edited else body, method.manager)
    return Request(None, body, method.manager, strict=method.strict)


def is_empty_apply(writer: Writer, live: Object, desired: Object, gotype: GoType) -> bool:
    """Whether a client-side apply surely has an empty patch, by one walk over the manifest."""
    sent = writer.method.prepared(desired, live)
    if not strategic.is_stored(sent, live, gotype):
        return False
    # Nothing is deleted if it is the manifest of last time.
    if writer.history.release:
        return writer.history.manifest == desired
    return bool(objects.dig(live, *_RECORD) == lastapplied.text(sent))


def _check_preconditions(live: Object, desired: Object) -> None:
    for field in "resourceVersion", "uid":
        held, given = (objects.dig(obj, "metadata", field) for obj in (live, desired))
        if held and given and held != given:
            note = "the manifest was saved from an earlier state; leave this field out"
            cause = Cause(("metadata", field), Reason.CONFLICT, held, given, note=note)
            raise RefusedError(f"metadata.{field} is not that of the live object", (cause,))


def merge_base(writer: Writer, live: Object) -> Object | None:
    """What the writer last asked for, as far as it is known."""
    recorded = None if writer.history.release else lastapplied.read(live)
    return writer.history.manifest if recorded is None else recorded


def _merge_from(live: Object, edited: Object) -> Object:
    if gotype := gotypes.of(live):
        live, edited = roundtrip.through(live, gotype), roundtrip.through(edited, gotype)
    return mergepatch.two_way(live, edited)


def _client_apply(writer: Writer, live: Object, desired: Object) -> Request:
    gotype, by_helm = gotypes.of(live), writer.history.release is not None
    try:
        original = merge_base(writer, live)
    except lastapplied.CorruptRecordError as error:
        message = f"kubectl apply stops at a last-applied annotation that it cannot read: {error}"
        raise RefusedError(message, (Cause(_RECORD, Reason.INVALID),)) from error
    if not by_helm:
        desired = objects.with_value(desired, _RECORD, lastapplied.text(desired))
    elif original is None and writer.history.known:
        # Helm adopts an object that its last release lacks by taking the render for the base.
        original = desired
    if gotype:
        return Request("strategic", strategic.three_way(original, desired, live, gotype))
    if by_helm:
        # Helm does not look at a live custom resource.
        return Request("merge", mergepatch.two_way(original or {}, desired))
    return Request("merge", mergepatch.three_way(original, desired, live))
