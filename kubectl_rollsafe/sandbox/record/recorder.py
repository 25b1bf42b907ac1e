"""Sorts the audit log of one step into requests, reads, calls and signs of activity."""

import time
from collections import Counter
from collections.abc import Hashable, Mapping
from typing import cast

from kubectl_rollsafe.kube import addresses, objects, podspecs
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.resources import CRD, Resource
from kubectl_rollsafe.sandbox.network import relay
from kubectl_rollsafe.sandbox.plane import garbage
from kubectl_rollsafe.sandbox.plane.controlplane import CONTROLLERS, STAND_IN
from kubectl_rollsafe.sandbox.plane.etcd import Etcd
from kubectl_rollsafe.sandbox.record import activity, auditlog, writes
from kubectl_rollsafe.sandbox.record.auditlog import OPERATOR, AuditLog, Event
from kubectl_rollsafe.sandbox.record.mirror import Mirror
from kubectl_rollsafe.sandbox.record.writes import LoggedWrite
from kubectl_rollsafe.sandbox.results import AuditedRequest, Call, Forbidden, Read, Via

# An endless loop must not fill the memory. Of like requests, this many are kept, and the last.
_LIKE_CHANGES = 200
_LIKE_FUTILE = 10


class Recorder:
    """Reads one step's part of `log`, and keeps `mirror` up to date.

    `operators` has each one by the address that their requests come from.
    """

    def __init__(
        self, log: AuditLog, mirror: Mirror, store: Etcd, operators: Mapping[str, Key]
    ) -> None:
        self.log = log
        self.mirror = mirror
        self.activity = activity.Activity(mirror.existing())
        self.calls: set[Call] = set()
        self.forbidden: set[Forbidden] = set()
        # The locks that an operator has tried to write, and its address.
        self.locks: dict[Key, str] = {}
        # Each object that an operator has sent a write for.
        self.written: set[Key] = set()
        self.versions: set[tuple[GroupKind, str]] = set()
        self.new_pods: Counter[Hashable] = Counter()
        self.became_ready: dict[str, float] = {}
        self._store = store
        self._operators = operators
        self._started = time.time()
        self._initial = set(map(objects.key, mirror.existing()))
        self._reads: set[Read] = set()
        self._kept: dict[Hashable, tuple[int, AuditedRequest]] = {}
        self._counts: Counter[Hashable] = Counter()

    def advance(self) -> None:
        """Takes in what was logged since the last call."""
        self.activity.known_until = time.monotonic()
        for event in self.log.events():
            resource = self._store.resource_of(event.group, event.plural)
            # Operators probe for other platforms' APIs, and take any error for "not there".
            if (
                event.is_forbidden
                and event.source in self._operators
                and (resource or event.is_review)
            ):
                self._note_forbidden(event)
            if event.user == OPERATOR and not event.is_review:
                self._note_request(event, resource)
            if event.is_write and resource:
                for write in writes.of(event, resource, self.mirror, self._store, self._started):
                    self._note_write(event, write)

    def requests(self) -> list[AuditedRequest]:
        """The writes so far, in the order of their arrival."""
        return [request for _, request in sorted(self._kept.values(), key=lambda kept: kept[0])]

    def reads(self) -> frozenset[Read]:
        return frozenset(
            read
            for read in self._reads
            if Key(*read.kind, read.namespace or "", read.name or "") not in self.locks
        )

    def _note_forbidden(self, event: Event) -> None:
        resource = ".".join(filter(None, [event.plural, event.group]))
        resource = "/".join(filter(None, [resource, event.subresource]))
        operator, place = self._operators[event.source], (event.namespace, event.name)
        self.forbidden.add(Forbidden(operator, event.verb, resource, *place, event.is_write))

    def _note_request(self, event: Event, resource: Resource | None) -> None:
        self.activity.note_contact(event.source)
        kind = resource.group_kind if resource else GroupKind(event.group, event.plural)
        key = Key(*kind, event.namespace, event.name)
        self.versions.add((kind, event.version))
        if event.subresource in auditlog.CONNECTIONS:
            self._note_call(event, key)
        elif kind == activity.LEASE and event.name:
            # A look at a node's heartbeat, or the clearing away of a lease, is no candidacy.
            if event.namespace != "kube-node-lease" and event.verb != "delete":
                self.activity.note_lock(event.source, held=False)
            return
        elif event.plural and not event.is_write:
            is_filter = event.verb != "get" and bool(event.name)
            found = event.code != 404 and not (is_filter and self.mirror.get(key) is None)
            labels = event.query.get("labelSelector", "")
            place, is_whole = (
                (event.namespace or None, event.name or None),
                relay.METADATA_ONLY not in event.query,
            )
            self._reads.add(Read(kind, *place, labels, found, event.is_forbidden, is_whole))
        # Asking about objects with ever new names must not keep a run alive.
        if not event.name or key in self._initial:
            self.activity.note_question((event.source, event.verb, event.path, event.name))

    def _note_call(self, event: Event, key: Key) -> None:
        # A proxy's target is [scheme:]name[:port].
        parts = key.name.split(":")
        name, port = parts[-2:] if len(parts) > 1 else (key.name, event.query.get("ports", ""))
        key = key._replace(name=name)
        if key.kind != "Node" and (target := self.mirror.last(key)):
            address = next(iter(addresses.of(target)), "")
            number = int(port) if port.isdecimal() else None
            via, digest = cast(Via, event.subresource), event.query.get(relay.INPUT, "")
            self.calls.add(Call(key, address, number, via, event.command, digest))
            self.activity.called = time.monotonic()

    def _note_write(self, event: Event, write: LoggedWrite) -> None:
        request = write.request
        if request.key == garbage.CANARY:
            return
        subject = request.result or (request.body if isinstance(request.body, dict) else {})
        if request.key.group_kind == activity.LEASE or self._is_lock(request.key, subject):
            if event.user == OPERATOR and not request.removes:
                self.locks[request.key] = event.source
                self.activity.note_lock(
                    event.source, held=request.accepted and activity.is_held(subject)
                )
            return
        is_news = self._update_mirror(event, write)
        if event.user == OPERATOR:
            self.written.add(request.key)
        if event.user != OPERATOR:
            if is_news or write.ends:
                self.activity.note_reaction()
        elif request.changed:
            self.activity.note_change(request)
        if event.user == OPERATOR or (event.user == CONTROLLERS and _deletes_or_starts(request)):
            self._keep(event.began, write)

    def _is_lock(self, key: Key, subject: Object) -> bool:
        return key in self.locks or (
            key.group_kind in activity.LOCK_KINDS and activity.is_lock(subject)
        )

    def _update_mirror(self, event: Event, write: LoggedWrite) -> bool:
        request, result = write.request, write.request.result
        if result is None:
            return False
        if write.ends:
            self.mirror.note_gone(result)
        if request.key.group_kind == CRD and not request.removes and "spec" in result:
            self._store.learn(result)
        if _creates_pod(request):
            self.new_pods[pod_role(result)] += 1
        elif event.user == STAND_IN and _readies_pod(request):
            self.became_ready.setdefault(objects.uid(result), request.seconds)
        return self.mirror.note(result, event.ended)

    def _keep(self, line: int, write: LoggedWrite) -> None:
        request = write.request
        likeness: Hashable
        if request.changed:
            subject = activity.family(request.result or {})
            in_spec = objects.dig(write.before, "spec") != objects.dig(request.result, "spec")
            likeness, limit = (subject, in_spec), _LIKE_CHANGES * self.activity.peers(subject)
        else:
            causes = objects.dig(request.refusal, "details", "causes") or ()
            fields = frozenset((cause.get("reason"), cause.get("field")) for cause in causes)
            reason = objects.dig(request.refusal, "reason")
            likeness, limit = (request.key, request.code, reason, fields), _LIKE_FUTILE
        group = (request.actor, request.verb, request.subresource, likeness)
        self._kept[group, min(self._counts[group], limit)] = (line, request)
        self._counts[group] += 1


def pod_role(pod: Object) -> Hashable:
    """What a pod with a generated name has in common with its replacement."""
    owner = objects.owner_reference(pod) or {}
    return activity.family(pod), owner.get("kind"), owner.get("name")


def _creates_pod(request: AuditedRequest) -> bool:
    is_create = (request.verb, request.subresource) == ("create", "")
    return is_create and request.key.group_kind == podspecs.POD


def _readies_pod(request: AuditedRequest) -> bool:
    is_of_pod = (request.key.group_kind, request.subresource) == (podspecs.POD, "status")
    return is_of_pod and podspecs.is_ready(request.body)


def _deletes_or_starts(request: AuditedRequest) -> bool:
    if not request.removes:
        return _creates_pod(request)
    # The collector's stale precondition is refused before the policy is asked.
    lost_race = request.code in (404, 409)
    message = objects.dig(request.refusal, "message") or ""
    return not (lost_race or garbage.is_its_refusal(message))
