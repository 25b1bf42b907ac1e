"""The operator's renders: the bodies that it sent, for `preview`, `stabilize` and `backfill`."""

from collections.abc import Container, Sequence

from kubectl_rollsafe.cluster.live.local import LocalLive
from kubectl_rollsafe.commands.rehearse import events
from kubectl_rollsafe.commands.rehearse.items import Items
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.impact import evidence
from kubectl_rollsafe.kube import bookkeeping, gotypes, objects, podspecs, secretparts, secrets
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.secretfilter import SecretFilter
from kubectl_rollsafe.operators import renders
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.sandbox.results import AuditedRequest


def collect(
    recording: Recording, items: Items, left_out: Container[Key], *, with_secrets: bool
) -> list[Object]:
    end = recording.end.index
    found = {
        key: _marked(body, end[key], recording.end, items.profiles)
        for key, requests in recording.writes.items()
        if key in end and (body := _sent(recording, end[key], requests))
    }
    for key, render in items.renders.items():
        found[key] = _marked(render.sent, render.obj, recording.after_probe(key), items.profiles)
    return [
        obj
        for key, obj in sorted(found.items())
        if key not in left_out and (with_secrets or key.group_kind != secrets.SECRET)
    ]


def with_new_secrets(recording: Recording, renders: Sequence[Object]) -> set[Key]:
    """The renders that hold a Secret's value which their live object does not show in clear."""
    # A path or a host in a Secret's file is no reason to lose a render.
    names = (key.name for key in recording.start.index)
    known = SecretFilter(recording.known_values, names, secretparts.credentials)
    return {
        objects.key(render)
        for render in renders
        if known.found(render) - known.found(recording.given.get(objects.key(render)))
    }


def _sent(
    recording: Recording, stored: Object, requests: Sequence[AuditedRequest]
) -> Object | None:
    """The object as the operator sent it. None for one that it only annotates, or a spent task."""
    own = [r for r in requests if not (r.subresource or r.removes) and r.code not in (404, 409)]
    if objects.group_kind(stored) == podspecs.POD:
        # What a pod gains on the way is not a render.
        made = [request.body for request in own if events.is_creation(request)]
        return made[-1] if made and podspecs.is_active(stored) else None
    is_new = objects.key(stored) not in recording.start.index
    if not (gotypes.of(stored) or objects.owner_reference(stored) or is_new):
        return None
    for request in reversed(own):
        if _is_whole(request, stored):
            return dict(request.body)
        if request.changed:
            return stored  # a patch builds on the live object
    return None


def _is_whole(request: AuditedRequest, stored: Object) -> bool:
    if request.patch_type == "apply":
        return podspecs.runs_pods(request.body or {}) or not podspecs.runs_pods(stored)
    return request.verb != "patch" and isinstance(request.body, dict)


def _marked(body: Object, stored: Object, state: LocalLive, profiles: ProfileResolver) -> Object:
    render = bookkeeping.without_server_fields(body)
    if namespace := objects.namespace(stored):
        render = objects.with_value(render, ("metadata", "namespace"), namespace)
    stored = state.index.get(objects.key(stored), stored)
    found = evidence.stored_hash(state, stored, profiles.behaviour(stored))
    return renders.mark(render, None if found is None else str(found))
