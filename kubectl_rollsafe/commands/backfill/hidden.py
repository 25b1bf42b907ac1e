"""What a record of a manifest would pass off as already running."""

from kubectl_rollsafe.impact import changes, podmatch
from kubectl_rollsafe.kube import bookkeeping, fieldsets, objects, paths, podspecs, secrets
from kubectl_rollsafe.kube.causes import Cause, Reason, RefusedError, under
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.server import storage
from kubectl_rollsafe.operators import authorship, overlay
from kubectl_rollsafe.operators.locations import RecordLocation

_SERVER_SET = ("uid", "resourceVersion", "managedFields")


def causes(
    live: Object,
    manifest: Object,
    location: RecordLocation,
    *,
    minor: int | None,
    crd: Object | None,
) -> list[Cause]:
    """The differences between the live object and the manifest that a record would hide.

    Raises `RefusedError` for a manifest that the server would not take.
    """
    manifest = overlay.with_defaults(manifest, location.behaviour)
    asked = _as_stored(live, bookkeeping.without_server_fields(manifest), minor, crd)
    for path in location.behaviour.keep:
        asked = paths.graft(asked, live, path)
    running = storage.defaulted(live, minor=minor, crd=crd)
    authors = authorship.authors(live, location.behaviour.field_manager)
    return [
        cause
        for cause in changes.between(_unrecorded(running, location), _unrecorded(asked, location))
        if cause.reason != Reason.RESPELLED
        and (_is_declared(manifest, cause) or _was_declared(live, authors, cause, location))
    ]


def copied_from_live(manifest: Object) -> str | None:
    """What gives away a `kubectl get` of the object, which is no writer's render."""
    if found := [key for key in _SERVER_SET if objects.dig(manifest, "metadata", key)]:
        return f"metadata.{found[0]}"
    return podmatch.token_volume(manifest) if manifest["kind"] == "Pod" else None


def _as_stored(live: Object, manifest: Object, minor: int | None, crd: Object | None) -> Object:
    named = objects.with_value(manifest, ("metadata", "name"), objects.name(live))
    if objects.group_kind(live) == podspecs.POD:
        return podmatch.in_place_of(storage.create(named, minor=minor), live)
    try:
        # An update brings along what the server has allocated, such as a Service's addresses.
        stored = storage.update(live, named, minor=minor, crd=crd)
    except RefusedError:
        stored = storage.defaulted(named, minor=minor, crd=crd)
    return podmatch.in_place_of(stored, live)


def _unrecorded(obj: Object, location: RecordLocation) -> Object:
    # Some operators let their record leak into the pod template.
    if (at := podspecs.template_path(obj)) and location.keys[0] == "metadata":
        obj = objects.without(obj, *at, *location.keys)
    return bookkeeping.stripped(objects.without(obj, *location.keys))


def _is_declared(manifest: Object, cause: Cause) -> bool:
    if secrets.is_secret(manifest) and cause.path[0] == "data":
        return cause.after is not None
    declared = paths.get(manifest, cause.path)
    return declared is not None and (cause.reason == Reason.ADDED or declared not in ({}, []))


def _was_declared(live: Object, authors: set[str], cause: Cause, location: RecordLocation) -> bool:
    """Whether the running value came from the writer, whose manifest now leaves it out."""
    if cause.reason == Reason.ADDED or under([cause], location.behaviour.keep_if_unset):
        return False
    return not fieldsets.entries(live) or authorship.owns(live, authors, cause.path)
