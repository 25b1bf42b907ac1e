"""The request that each write mode sends."""

from dataclasses import dataclass
from typing import Literal

from kubectl_rollsafe.kube import (
    bookkeeping,
    gotypes,
    lastapplied,
    mergepatch,
    objects,
    roundtrip,
    strategic,
)
from kubectl_rollsafe.kube.causes import Cause, Reason, RefusedError
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators import helm
from kubectl_rollsafe.operators.profiles.model import WriteMode
from kubectl_rollsafe.operators.writers import Writer

_RECORD = ("metadata", "annotations", lastapplied.ANNOTATION)


@dataclass(frozen=True)
class Request:
    # strategic, merge or apply; None for a full update.
    patch_type: Literal["strategic", "merge", "apply"] | None
    body: Object
    manager: str | None = None
    force: bool = False

    @property
    def is_empty(self) -> bool:
        """Clients do not send an empty patch."""
        return not self.body


def build(writer: Writer, live: Object, desired: Object) -> Request:
    """`desired` may be the live object with the operator's edits on it."""
    if release := writer.history.release:
        desired = helm.stamped(desired, release)
    edited = bool(writer.behaviour.sets)
    if writer.write == WriteMode.SERVER_APPLY:
        body = bookkeeping.without_server_fields(desired)
        return Request("apply", body, writer.manager, writer.force)
    if writer.write == WriteMode.CLIENT_APPLY:
        return _client_apply(writer, live, bookkeeping.without_server_fields(desired))
    if writer.write == WriteMode.MERGE:
        body = _merge_from(live, desired) if edited else bookkeeping.without_server_fields(desired)
        return Request("merge", body, writer.manager)
    return Request(None, bookkeeping.without_server_fields(desired), writer.manager)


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
