"""How a workload or pod made afresh differs from the live one, others' additions aside."""

from contextlib import suppress

from kubectl_rollsafe.impact.timeline import FreshRender
from kubectl_rollsafe.kube import (
    differences,
    fieldsets,
    gotypes,
    lastapplied,
    objects,
    paths,
    podspecs,
    wellknown,
)
from kubectl_rollsafe.kube.causes import Cause, Reason, RefusedError
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.server import storage
from kubectl_rollsafe.operators import authorship, records
from kubectl_rollsafe.operators.profiles.model import Behaviour

_MARKS = ("labels", "annotations")


def in_place_of(born: Object, current: Object, sent: Object | None = None) -> Object:
    """The `born` object with the names, node and token of the live one, which always differ.

    `sent` is the request, if another cluster's server stored `born`.
    """
    for path in ("metadata", "name"), ("metadata", "generateName"), ("status",):
        born = paths.graft(born, current, path)
    if objects.group_kind(current) != podspecs.POD:
        return born
    for field in "nodeName", "ephemeralContainers":
        if not objects.dig(born, "spec", field):
            born = paths.graft(born, current, ("spec", field))
    born = _with_token_of(current, born)
    return born if sent is None else _with_tolerations_of(current, born, sent)


def token_volume(pod: Object) -> str | None:
    names = (volume.get("name", "") for volume in objects.dig(pod, "spec", "volumes") or ())
    return next((name for name in names if name.startswith(wellknown.TOKEN_VOLUME_PREFIX)), None)


def pod_causes(live: Object, born: Object, sent: Object | None) -> tuple[Cause, ...]:
    """The differences of the spec, or failing those, of the labels, annotations and records.

    `born` has been through `in_place_of`. With `sent`, it has met no webhook.
    """
    found = differences.between(live["spec"], born["spec"], gotypes.named("PodSpec"), ("spec",))
    if sent is not None:
        recorded = _has_same_record(live, born)
        found = [
            cause
            for cause in found
            if not (_is_unclaimed(cause, live, sent) or (recorded and _only_takes_away(cause)))
        ]
    return tuple(found) or _new_marks(live, born)


def dropped_marks(live: Object, born: Object) -> tuple[Cause, ...]:
    """The labels and annotations that the old pod's writer set, and that the new pod lacks."""
    return tuple(
        Cause(path, Reason.REMOVED, value)
        for field in _MARKS
        for name, value in (objects.dig(live, "metadata", field) or {}).items()
        if paths.get(born, path := ("metadata", field, name)) is None and not _record(value)
        if fieldsets.managers(live, path) and not authorship.editors(live, path)
    )


def render_causes(
    copied: Object, current: Object, render: FreshRender, behaviour: Behaviour
) -> tuple[Cause, ...]:
    """Where the operator's own render departs from `current`.

    Who owns which field is read from the `copied` object, on which the cluster's managers stand.
    """
    at = podspecs.template_path(current)
    if not at:
        born = in_place_of(render.obj, current, render.sent)
        found = pod_causes(current, born, render.sent)
    else:
        templates = podspecs.template(current), podspecs.template(render.obj)
        found = tuple(differences.between(*templates, gotypes.named("PodTemplateSpec"), at))
    return tuple(
        cause
        for cause in found
        if not _is_restart_stamp(cause, behaviour)
        and not _is_anothers(cause, copied, render.obj)
        and not (at and _is_unclaimed(cause, current, render.sent))
    )


def _is_restart_stamp(cause: Cause, behaviour: Behaviour) -> bool:
    """Whether it is a restart stamp, which an operator keeps and cannot render anew."""
    match cause.path:
        case (*_, "metadata", "annotations", str(name)):
            named = name in (wellknown.RESTARTED_AT, *behaviour.restart_stamps)
            return named or (cause.after is None and podspecs.is_restart_stamp(name))
    return False


def _is_anothers(cause: Cause, live: Object, fresh: Object) -> bool:
    """Whether another manager holds the field, and the render has no value of its own for it."""
    if not authorship.editors(live, cause.path):
        return False
    if _only_takes_away(cause):
        return True
    with suppress(RefusedError):
        default = paths.get(storage.defaulted(paths.remove(fresh, cause.path)), cause.path)
        return objects.same(default, cause.after)
    return False


def _is_unclaimed(cause: Cause, live: Object, sent: Object) -> bool:
    """Whether nobody asked for the field, then or now."""
    return paths.get(sent, cause.path) in (None, {}) and authorship.is_unclaimed(live, cause.path)


def _only_takes_away(cause: Cause) -> bool:
    if isinstance(cause.before, list) and isinstance(cause.after, list):
        return cause.reason == Reason.CHANGED and all(e in cause.before for e in cause.after)
    return cause.reason == Reason.REMOVED


def _with_token_of(current: Object, born: Object) -> Object:
    drawn, running = token_volume(born), token_volume(current)
    if drawn is None:
        return born
    born = objects.clone(born)
    spec = born["spec"]
    for holder, field in (
        (spec, "volumes"),
        *((c, "volumeMounts") for c in podspecs.containers(spec)),
    ):
        kept = [entry for entry in holder.pop(field, ()) if running or entry["name"] != drawn]
        if kept:
            holder[field] = [e | {"name": running} if e["name"] == drawn else e for e in kept]
    # Clusters differ in what they project beside the token.
    path = ("spec", "volumes", paths.Match("name", running or ""))
    return dict(paths.graft(born, current, path))


def _with_tolerations_of(current: Object, born: Object, sent: Object) -> Object:
    """The pod with the live one's default tolerations, whose figures differ by cluster."""
    asked, running, drawn = (
        objects.dig(pod, "spec", "tolerations") or [] for pod in (sent, current, born)
    )
    added = set(wellknown.TOLERATED_TAINTS) - {entry.get("key") for entry in asked}
    own = [entry for entry in drawn if entry.get("key") not in added]
    if own == [entry for entry in running if entry.get("key") not in added]:
        return dict(paths.graft(born, current, ("spec", "tolerations")))
    kept = [entry for entry in running if entry.get("key") in added]
    return objects.with_value(born, ("spec", "tolerations"), own + kept or None)


def _new_marks(live: Object, born: Object) -> tuple[Cause, ...]:
    """The labels and annotations that the new pod's writer sets, and the live pod differs in."""
    plain, recorded = [], []
    for field in _MARKS:
        old = objects.dig(live, "metadata", field) or {}
        for name, value in (objects.dig(born, "metadata", field) or {}).items():
            path, record = ("metadata", field, name), _record(value)
            reason = Reason.CHANGED if name in old else Reason.ADDED
            if record and record != _record(old.get(name)):
                recorded.append(Cause(path, reason if name in old else Reason.RECORD_MISSING))
            elif not record and value != old.get(name) and not authorship.editors(born, path):
                plain.append(Cause(path, reason, old.get(name), value))
    return tuple(plain or recorded)


def _has_same_record(live: Object, fresh: Object) -> bool:
    """Whether both pods have the same record, so that the operator asked for the same."""
    old = objects.annotations(live)
    return any(
        (record := _record(text)) and record == _record(old.get(name))
        for name, text in objects.annotations(fresh).items()
    )


def _record(text: str | None) -> Object | None:
    with suppress(lastapplied.CorruptRecordError):
        decoded = records.decode(text)
        return decoded if objects.dig(decoded, "spec", "containers") else None
    return None
