"""Tells whether an operator is getting on or only repeats itself, and whether it leads."""

import json
import time
from collections import Counter
from collections.abc import Hashable, Iterable

from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.sandbox.results import AuditedRequest

LEASE = GroupKind("coordination.k8s.io", "Lease")
# Where a leader is elected. Older operators use the last two.
LOCK_KINDS = (LEASE, GroupKind("", "ConfigMap"), GroupKind("", "Endpoints"))
_LEADER_ANNOTATION = "control-plane.alpha.kubernetes.io/leader"
# A judgment: an object changed more often than this is going round in circles, and waiting for
# it to go quiet would only run into the timeout.
_PATIENCE = 8


class Activity:
    """What has moved in one step. Times are `time.monotonic`'s, and None until they come."""

    def __init__(self, contents: Iterable[Object]) -> None:
        self.started = time.monotonic()
        self.connected: float | None = None
        self.led: float | None = None
        # Its last try at a pod or a Service.
        self.called: float | None = None
        # The last step forward, and the last change of any kind.
        self.progressed = self.changed = self.started
        # Reading a long log takes time, in which more may have happened.
        self.known_until = self.started
        self._peers = Counter(map(family, contents))
        self._asked: set[Hashable] = set()
        self._changes: Counter[Hashable] = Counter()
        self._feeds_loop = False
        # Operators, by the address that their requests come from.
        self._silent: set[str] = set()
        self._candidates: set[str] = set()
        self._leaders: set[str] = set()

    @property
    def awaits_lease(self) -> bool:
        return not self._candidates <= self._leaders

    @property
    def awaits_contact(self) -> bool:
        return self.connected is None or bool(self._silent)

    def excuse(self, sources: Iterable[str]) -> None:
        """Stops waiting to hear from these: a server of webhooks may have nothing to ask."""
        self._silent.difference_update(sources)

    def note_start(self, source: str) -> None:
        """Counts a new process, which has to connect, lead and ask its questions again."""
        self._silent.add(source)
        self._leaders.discard(source)
        self._asked.clear()
        self.progressed = time.monotonic()

    def note_readiness(self) -> None:
        """Starts the quiet that ends a watch anew."""
        self.progressed = time.monotonic()

    def peers(self, of: Key) -> int:
        return max(1, self._peers[of])

    def note_contact(self, source: str = "") -> None:
        if self.connected is None or source in self._silent:
            self._silent.discard(source)
            self.progressed = time.monotonic()
            self.connected = self.connected or self.progressed

    def note_question(self, question: Hashable) -> None:
        if question not in self._asked:
            self._asked.add(question)
            self.progressed = time.monotonic()

    def note_lock(self, source: str, *, held: bool) -> None:
        self._candidates.add(source)
        if held and source not in self._leaders:
            self._leaders.add(source)
            self.led = self.progressed = time.monotonic()

    def note_change(self, request: AuditedRequest) -> None:
        """Counts a change by the operator. One that goes in circles is no progress."""
        subject, of_status = family(request.result or {}), request.subresource == "status"
        self._changes[subject, of_status] += 1
        circles = self._changes[subject, of_status] > _PATIENCE * self.peers(subject)
        if request.removes or (_wakes_controllers(request) and not of_status):
            self._feeds_loop = circles
        self.changed = time.monotonic()
        if not circles:
            self.progressed = self.changed

    def note_reaction(self) -> None:
        """A controller or a stand-in has changed something, which the operator may answer."""
        self.changed = time.monotonic()
        if not self._feeds_loop:
            self.progressed = self.changed


def family(obj: Object) -> Key:
    """A key that an object shares with its replacements under generated names."""
    key = objects.key(obj)
    return key._replace(name=objects.dig(obj, "metadata", "generateName") or key.name)


def is_lock(obj: Object) -> bool:
    return objects.group_kind(obj) == LEASE or _LEADER_ANNOTATION in objects.annotations(obj)


def is_held(lock: Object) -> bool:
    """Whether the lock names a holder, or is renewed as a heartbeat."""
    record = lock.get("spec")
    if objects.group_kind(lock) != LEASE:
        try:
            record = json.loads(objects.annotations(lock).get(_LEADER_ANNOTATION, ""))
        except ValueError:
            return False
    return any(objects.dig(record, field) for field in ("holderIdentity", "renewTime"))


def _wakes_controllers(request: AuditedRequest) -> bool:
    kinds = ("Service", "PersistentVolumeClaim", "PodDisruptionBudget", "Namespace", "ClusterRole")
    return request.key.kind in kinds or podspecs.template_path(request.result or {}) is not None
