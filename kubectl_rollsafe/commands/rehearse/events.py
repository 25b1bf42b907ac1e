"""The audit log, sorted into the events of each object."""

from collections import defaultdict
from collections.abc import Sequence

from kubectl_rollsafe.cluster import podowners
from kubectl_rollsafe.commands.rehearse import refusals
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.impact.timeline import (
    Created,
    Deleted,
    Event,
    PodDeleted,
    PodRefused,
    PodsHeld,
    Resaved,
    Stored,
    WriterRestarted,
)
from kubectl_rollsafe.kube import kinds, objects, owners, podspecs
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.sandbox.results import Actor, AuditedRequest

_HELD_BY_BUDGET = PodsHeld(
    "The operator evicts its pods, and a disruption budget holds them.", by_budget=True
)
_COLLECTED = "The garbage collector deletes it, since its owner is gone."
_HOUSEKEEPING = ("Endpoints", "EndpointSlice")


def of_each(recording: Recording) -> dict[Key, list[Event]]:
    """What befell each object. A bare pod's events include those of its replacements."""
    sorter = _Sorter(recording)
    if recording.upgrade_to:
        sorter.take(recording.loaded.requests, f"Kubernetes {recording.upgrade_to}")
    if recording.installed:
        sorter.take(recording.installed.requests, "its controller")
    for position, run in enumerate(recording.runs):
        for events in sorter.events.values() if position else ():
            events.append(WriterRestarted())
        sorter.take(run.requests, "its controller")
    if recording.resave:
        earlier = {key: len(events) for key, events in sorter.events.items()}
        sorter.take(recording.resave.requests, "its controller")
        for key, events in sorter.events.items():
            if len(events) > earlier.get(key, 0):
                events.insert(earlier.get(key, 0), Resaved())
    sorter.close()
    return {key: events for key, events in sorter.events.items() if events}


def is_creation(request: AuditedRequest) -> bool:
    creates = request.verb == "create" or request.code == 201
    return creates and request.accepted and not (request.subresource or request.removes)


class _Sorter:
    def __init__(self, recording: Recording) -> None:
        self.events: dict[Key, list[Event]] = defaultdict(list)
        self._recording = recording
        self._originals = {
            objects.uid(pod): key for key, pods in recording.workloads.items() for pod in pods
        }
        self._places = _places(recording)
        self._deleted: set[str] = set()
        self._refused_pods: dict[Key, PodRefused] = {}

    def take(self, requests: Sequence[AuditedRequest], controller: str) -> None:
        for request in requests:
            if request.key.group_kind == podspecs.POD and (workload := self._runner(request)):
                self._of_managed_pod(workload, request, controller)
            elif request.actor == Actor.OPERATOR:
                self._of_object(self._places.get(request.key, request.key), request)
            elif request.removes and request.accepted and not self._is_housekeeping(request):
                self._delete(request.key, request.result or {}, Deleted(note=_COLLECTED))

    def close(self) -> None:
        """Adds what only the last state shows."""
        recording = self._recording
        for key, refused in self._refused_pods.items():
            if self.events[key] or key in recording.wrote:  # or the pod was missing all along
                self.events[key].append(refused)
        for key in recording.workloads:
            before, after = recording.start.index[key], recording.end.index.get(key)
            if after is None:
                self._delete(key, before, Deleted())
            elif kinds.outdated_pods(after) > kinds.outdated_pods(before):
                note = f"{kinds.outdated_pods(after)} of its pods now count as outdated."
                self.events[key].append(PodsHeld(note))

    def _of_object(self, key: Key, request: AuditedRequest) -> None:
        events, result = self.events[key], request.result or {}
        if not request.accepted:
            if _is_held_by_budget(request):
                events.append(_HELD_BY_BUDGET)
            elif refused := refusals.event(self._recording, request):
                events.append(refused)
        elif request.removes:
            orphans = request.orphans and key.group_kind != podspecs.POD
            self._delete(key, result, Deleted(orphans))
        elif is_creation(request):
            events.append(Created(result, request.body))
        elif request.changed and request.subresource != "status" and request.key == key:
            # What is on its way out is still written to, as its finalizers go.
            events += [] if objects.uid(result) in self._deleted else [Stored(result)]

    def _delete(self, key: Key, obj: Object, deletion: Deleted) -> None:
        if not self._is_first_deletion(obj):
            return
        events, original = self.events[key], self._recording.start.index.get(key, {})
        # The operator may make a pod's successor first.
        is_original = objects.uid(obj) == objects.uid(original)
        early = (i for i, e in enumerate(events) if is_original and isinstance(e, Created))
        events.insert(next(early, len(events)), deletion)

    def _of_managed_pod(self, workload: Key, request: AuditedRequest, controller: str) -> None:
        pod, by_operator = request.result or {}, request.actor == Actor.OPERATOR
        if _is_held_by_budget(request):
            self.events[workload].append(_HELD_BY_BUDGET)
        elif request.removes and request.accepted:
            is_original = objects.uid(pod) in self._originals
            copied = self._recording.start.index.get(request.key, {})
            had_ended = not is_original and objects.uid(pod) == objects.uid(copied)
            if self._is_first_deletion(pod) and not had_ended:
                who = "the operator" if by_operator else controller
                how = f"{who} {'evicts' if request.subresource else 'deletes'}"
                deleted = PodDeleted(request.key.name, how, not is_original, by_operator)
                self.events[workload].append(deleted)
        elif request.verb != "create" or request.subresource:
            # An edit of a running pod is that pod's own story.
            if request.key in self._recording.start.index and self._is_original(request):
                self._of_object(request.key, request)
        elif request.accepted:
            self._refused_pods.pop(workload, None)
        elif refused := refusals.event(self._recording, request):
            self._refused_pods[workload] = PodRefused(refused.message)

    def _is_original(self, request: AuditedRequest) -> bool:
        return not request.accepted or objects.uid(request.result or {}) in self._originals

    def _runner(self, request: AuditedRequest) -> Key | None:
        """The workload whose pod the request is about. None for a bare pod."""
        recording = self._recording
        sent = request.body if request.verb == "create" and not request.subresource else None
        known = recording.start.index.get(request.key) or recording.end.index.get(request.key)
        pod = request.result or sent or known or {}
        pod = objects.with_value(pod, ("metadata", "namespace"), request.key.namespace)
        workload = self._originals.get(objects.uid(pod)) or owners.workload_key(pod)
        if workload is None and kinds.of(objects.owner_reference(pod) or {}):
            workload = owners.keys(recording.end, pod)[1]
        return workload if workload and workload.group_kind != podspecs.POD else None

    def _is_housekeeping(self, request: AuditedRequest) -> bool:
        """Whether it is about a controller's own revisions, pods or endpoints."""
        owner = objects.owner_reference(request.result or {}) or {}
        return request.key.kind in _HOUSEKEEPING or kinds.of(owner) is not None

    def _is_first_deletion(self, obj: Object) -> bool:
        """Whether it deletes an object that was not going already."""
        is_first = objects.uid(obj) not in self._deleted
        self._deleted.add(objects.uid(obj))
        return is_first


def _is_held_by_budget(request: AuditedRequest) -> bool:
    return (request.subresource, request.code) == ("eviction", 429)


def _places(recording: Recording) -> dict[Key, Key]:
    """For each new pod that takes a deleted bare pod's place, the key of that one."""
    requests = [r for key, each in recording.writes.items() if key.kind == "Pod" for r in each]
    gone = {request.key for request in requests if request.removes and request.accepted}
    lost = [recording.start.index[key] for key in sorted(gone & recording.workloads.keys())]
    made = {
        request.key: objects.with_value(
            request.result or request.body or {}, ("metadata", "namespace"), request.key.namespace
        )
        for request in requests
        if request.key not in recording.start.index
        if is_creation(request) or request.verb == "create"
    }
    stored = (pod for pod in made.values() if objects.uid(pod))
    first = {objects.key(new): old for old, new in podowners.successors(lost, stored).items()}
    lost_in = defaultdict(list)
    for pod in lost:
        lost_in[podowners.place(pod)].append(pod)
    later = {k: podowners.predecessor(p, lost_in[podowners.place(p)]) for k, p in made.items()}
    return {key: old for key, old in (later | first).items() if old}
