"""The operator's renders: the bodies that it sent, for `preview`, `stabilize` and `backfill`."""

from collections.abc import Container, Iterator, Mapping

from kubectl_rollsafe.commands import snapshot
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.kube import bookkeeping, gotypes, objects, podspecs, secrets
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators import renders
from kubectl_rollsafe.sandbox.plan import AuditedRequest, Run


def collect(
    recording: Recording,
    restorations: Mapping[Key, AuditedRequest],
    doubtful: Container[Key],
    *,
    with_secrets: bool,
) -> list[Object]:
    found = dict(_sent(recording))
    if probe := recording.record.probe:
        for key, write in restorations.items():
            found[key] = _marked(recording, probe, write.body, write.result or {})
    return [
        obj
        for key, obj in sorted(found.items())
        if key not in doubtful and (with_secrets or key.group_kind != secrets.SECRET)
    ]


def _sent(recording: Recording) -> Iterator[tuple[Key, Object]]:
    run = recording.upgrade
    for key, history in run.histories.items():
        stored = run.state.get(key)
        if stored is None or not _is_rendered(recording, stored):
            continue
        refused = history.refused if history.refused and history.refused.verb == "update" else None
        if whole := refused or history.render:
            is_last = refused or not history.changes or history.changes[-1].verb != "patch"
            if is_last or whole.verb == "patch":
                yield key, _marked(recording, run, whole.body, stored)
                continue
        # Patches build on the live object, and what a pod gains on the way is not a render.
        if history.changes and key.group_kind != podspecs.POD:
            yield key, _marked(recording, run, stored, stored)


def _is_rendered(recording: Recording, obj: Object) -> bool:
    """As against the user's own resources, which it only annotates, and its finished tasks."""
    key = objects.key(obj)
    if key.group_kind == podspecs.POD:
        changes = recording.history(key).changes
        return podspecs.is_active(obj) and any(write.code == 201 for write in changes)
    return bool(gotypes.of(obj) or objects.owner_reference(obj)) or key not in recording.copy


def _marked(recording: Recording, run: Run, body: Object, stored: Object) -> Object:
    render = bookkeeping.without_server_fields(body)
    if namespace := objects.namespace(stored):
        render = objects.with_value(render, ("metadata", "namespace"), namespace)
    stored = run.state.get(objects.key(stored), stored)
    place = recording.behaviour(stored).deciding_hash
    owners = (run.state.get(key) for key in snapshot.lineage(stored, run.state)[1:])
    found = place.read(stored, next(owners, None)) if place else None
    return renders.mark(render, None if found is None else str(found))
