"""How a workload or pod made afresh differs from the live one, admission's additions aside."""

from contextlib import suppress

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
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators import records


def differing(live: Object, fresh: Object, sent: Object) -> list[Cause]:
    """`fresh` is what a server without webhooks stored for the request `sent`."""
    if at := podspecs.template_path(live):
        templates = podspecs.template(live), podspecs.template(fresh)
        found = differences.between(*templates, gotypes.named("PodTemplateSpec"), at)
        return [cause for cause in found if not _is_unclaimed(cause, live, sent)]
    specs = comparable(live, sent), comparable(fresh, sent)
    found = differences.between(*specs, gotypes.named("PodSpec"), ("spec",))
    recorded = _has_same_record(live, fresh)
    in_spec = [
        cause
        for cause in found
        if not (_is_unclaimed(cause, live, sent) or (recorded and _only_takes_away(cause)))
    ]
    # Hashes and records in the metadata would only repeat what the spec shows.
    return in_spec or _metadata(live, fresh)


def comparable(pod: Object, sent: Object | None = None) -> Object:
    """Its spec without what differs between any two pods, or any two clusters."""
    asked = objects.dig(sent, "spec") or {}
    spec = objects.clone(pod["spec"])
    for field in ("ephemeralContainers", "nodeName"):
        if field not in asked:
            spec.pop(field, None)
    for holder, field in (
        (spec, "volumes"),
        *((c, "volumeMounts") for c in podspecs.containers(spec)),
    ):
        kept = [
            v
            for v in holder.get(field) or ()
            if not v["name"].startswith(wellknown.TOKEN_VOLUME_PREFIX)
        ]
        holder[field] = kept or None
    added = set(wellknown.TOLERATED_TAINTS) - {t.get("key") for t in asked.get("tolerations") or ()}
    spec["tolerations"] = [t for t in spec.get("tolerations") or () if t.get("key") not in added]
    return {field: value for field, value in spec.items() if value not in (None, [])}


def _is_unclaimed(cause: Cause, live: Object, sent: Object) -> bool:
    """Nobody asked for the field, then or now. Without managedFields there is no telling."""
    tracked = any(not entry.get("subresource") for entry in fieldsets.entries(live))
    asked = paths.get(sent, cause.path) not in (None, {})
    return tracked and not asked and not fieldsets.managers(live, cause.path)


def _only_takes_away(cause: Cause) -> bool:
    if isinstance(cause.before, list) and isinstance(cause.after, list):
        return cause.reason == Reason.CHANGED and all(e in cause.before for e in cause.after)
    return cause.reason == Reason.REMOVED


def _metadata(live: Object, fresh: Object) -> list[Cause]:
    """Much is added to a running pod, so only what the new one has and the old lacks counts."""
    found = []
    for field in ("labels", "annotations"):
        old = objects.dig(live, "metadata", field) or {}
        for name, value in (objects.dig(fresh, "metadata", field) or {}).items():
            path, record = ("metadata", field, name), _record(value)
            reason = Reason.CHANGED if name in old else Reason.ADDED
            if record and record != _record(old.get(name)):
                found.append(Cause(path, reason if name in old else Reason.RECORD_MISSING))
            elif not record and value != old.get(name):
                found.append(Cause(path, reason, old.get(name), value))
    return found


def _has_same_record(live: Object, fresh: Object) -> bool:
    """Then the operator asked for the same both times, and the rest is someone else's."""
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
