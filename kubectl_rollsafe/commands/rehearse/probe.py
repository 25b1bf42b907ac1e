"""Getting the operator's own render of a workload, by deleting it from the copy."""

from collections.abc import Iterable
from itertools import takewhile

from kubectl_rollsafe.cluster import podowners
from kubectl_rollsafe.commands.rehearse import events
from kubectl_rollsafe.commands.rehearse.recording import Probe, Recording
from kubectl_rollsafe.impact.timeline import FreshRender
from kubectl_rollsafe.kube import objects, owners, podspecs
from kubectl_rollsafe.kube.objects import GroupKind, Key
from kubectl_rollsafe.sandbox.results import Actor, AuditedRequest, Ending


def deletions(recording: Recording, workloads: Iterable[Key]) -> list[Key]:
    """Each workload and its middle owners, from the top down."""
    read = {read.kind for read in recording.reads}
    chains = ((*_middle_owners(recording, key, read), key) for key in sorted(workloads))
    return list(dict.fromkeys(key for chain in chains for key in chain))


def renders(recording: Recording) -> dict[Key, FreshRender]:
    """What the operator made in place of each deleted workload, as it last wrote it."""
    found: dict[Key, FreshRender] = {}
    # One that was still at work may have had more to write.
    for probe in (each for each in recording.probes if each.run.ending != Ending.TIMED_OUT):
        requests = [
            request
            for request in probe.run.requests
            if request.actor == Actor.OPERATOR and request.accepted and request.result
        ]
        made = _of_workloads(probe, requests) | _of_pods(recording, probe, requests)
        found |= {key: render for key, render in made.items() if _is_whole(recording, probe, key)}
    return found


def _middle_owners(recording: Recording, workload: Key, read: set[GroupKind]) -> list[Key]:
    """Its owners but the topmost, from the top down.

    A pod that is restored from an old pod set says nothing of the new version, so the set goes too.
    One that the new version has rewritten stays: it may hold what no fresh one would get.
    """
    start, end = recording.start.index, recording.end
    own = _own_chain(owners.keys(end, end.index[workload])[1:], read)[:-1]
    present = (key for key in own if key in end.index)
    old = takewhile(lambda k: start.get(k, {}).get("spec") == end.index[k].get("spec"), present)
    return list(old)[::-1]


def _is_whole(recording: Recording, probe: Probe, workload: Key) -> bool:
    """Whether every deleted owner came back. If not, the pod came from a memory of it."""
    above = owners.keys(recording.end, recording.end.index[workload])[1:]
    return all(key in probe.run.state for key in above if key in probe.deleted)


def _of_workloads(probe: Probe, requests: Iterable[AuditedRequest]) -> dict[Key, FreshRender]:
    found: dict[Key, FreshRender] = {}
    for request in requests:
        is_edit = request.key in found and request.changed and not request.removes
        is_asked = request.key in probe.asked and request.key.group_kind != podspecs.POD
        if is_asked and (events.is_creation(request) or (is_edit and not request.subresource)):
            found[request.key] = _render(request)
    return found


def _of_pods(
    recording: Recording, probe: Probe, requests: Iterable[AuditedRequest]
) -> dict[Key, FreshRender]:
    made = [_render(r) for r in requests if r.key.kind == "Pod" and events.is_creation(r)]
    by_uid = {objects.uid(render.obj): render for render in made}
    pods = [recording.end.index[key] for key in sorted(probe.asked) if key.kind == "Pod"]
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
