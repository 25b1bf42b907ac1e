"""Getting the operator's own render of a workload, by deleting it from the copy."""

from collections.abc import Iterable
from itertools import takewhile

from kubectl_rollsafe.cluster import podowners
from kubectl_rollsafe.commands.rehearse import events
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.impact.timeline import FreshRender
from kubectl_rollsafe.kube import objects, owners, podspecs
from kubectl_rollsafe.kube.objects import GroupKind, Key
from kubectl_rollsafe.sandbox.results import Actor, AuditedRequest


def deletions(recording: Recording, workloads: Iterable[Key]) -> list[Key]:
    """Each workload and its owners but the topmost, from the top down.

    A pod that is restored from an old pod set says nothing of the new version, so the set goes too.
    """
    end = recording.end
    read = {read.kind for read in recording.reads}
    found: dict[Key, None] = {}
    for key in sorted(workloads):
        own = _own_chain(owners.keys(end, end.index[key])[1:], read)
        found |= dict.fromkeys(k for k in (*reversed(own[:-1]), key) if k in end.index)
    return list(found)


def renders(recording: Recording) -> dict[Key, FreshRender]:
    """What the operator made in place of each deleted workload, as it last wrote it."""
    requests = [
        request
        for request in (recording.probe.requests if recording.probe else ())
        if request.actor == Actor.OPERATOR and request.accepted and request.result
    ]
    found: dict[Key, FreshRender] = {}
    for request in requests:
        is_edit = request.key in found and request.changed and not request.removes
        is_asked = request.key in recording.probed and request.key.group_kind != podspecs.POD
        if is_asked and (events.is_creation(request) or (is_edit and not request.subresource)):
            found[request.key] = _render(request)
    return found | _of_pods(recording, requests)


def _of_pods(recording: Recording, requests: Iterable[AuditedRequest]) -> dict[Key, FreshRender]:
    made = [_render(r) for r in requests if r.key.kind == "Pod" and events.is_creation(r)]
    by_uid = {objects.uid(render.obj): render for render in made}
    pods = [recording.end.index[key] for key in sorted(recording.probed) if key.kind == "Pod"]
    pairs = podowners.successors(pods, [render.obj for render in reversed(made)])
    return {key: by_uid[objects.uid(pod)] for key, pod in pairs.items()}


def _render(request: AuditedRequest) -> FreshRender:
    result = request.result or {}
    is_whole = request.verb != "patch" or events.is_creation(request)
    return FreshRender(result, request.body if is_whole and request.body else result)


def _own_chain(above: list[Key], read: set[GroupKind]) -> list[Key]:
    """The owners, up to another project's resource that this operator never reads."""
    return list(takewhile(lambda k: k.group_kind in read or _domain(k) == _domain(above[0]), above))


def _domain(key: Key) -> list[str]:
    return key.group.split(".")[-2:]
