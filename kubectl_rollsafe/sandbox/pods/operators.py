"""Keeps all the operators of a release running, and says when a run of them is over."""

import ipaddress
import socket
import time
from collections.abc import Container, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from kubectl_rollsafe.kube import objects, podspecs, secrets
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.secretfilter import SecretFilter
from kubectl_rollsafe.sandbox.copy import loading
from kubectl_rollsafe.sandbox.network import relay
from kubectl_rollsafe.sandbox.plane.controlplane import ControlPlane
from kubectl_rollsafe.sandbox.plane.etcd import Etcd
from kubectl_rollsafe.sandbox.pods import services, webhooks
from kubectl_rollsafe.sandbox.pods.environment import MissingError
from kubectl_rollsafe.sandbox.pods.operator import Operator
from kubectl_rollsafe.sandbox.pods.pod import Pod
from kubectl_rollsafe.sandbox.record import waiting
from kubectl_rollsafe.sandbox.record.mirror import Mirror
from kubectl_rollsafe.sandbox.record.recorder import Recorder
from kubectl_rollsafe.sandbox.results import Call, Ending, Installation, StartError, Watch

_FIRST_SOURCE = ipaddress.IPv4Address("127.0.2.1")
_TEND_SECONDS = 0.2
# Judgments. How long nothing may happen before a pod that lacks an object is given up,
# and the same if nothing runs that could make it:
_MISSING_SECONDS = 10
_HOPELESS_SECONDS = 2
_QUOTED_LINES = 3
_QUOTED_CHARACTERS = 600


class Want(Enum):
    """What a pod that is not ready waits for. The first is the most telling."""

    OBJECT = auto()
    WEBHOOK = auto()
    CONTAINER = auto()


@dataclass(frozen=True)
class Obstacle:
    want: Want
    operator: Operator
    reason: str

    def __str__(self) -> str:
        verb = " is missing" if self.want == Want.OBJECT else ""
        return f"{self.operator.key}: {self.reason}{verb}"


class Failure(NamedTuple):
    reason: str
    exit_code: int


class Operators:
    """The release's operators. There are none until `install`."""

    def __init__(self, plane: ControlPlane, store: Etcd, mirror: Mirror) -> None:
        self.gate = relay.Gate()
        # None while all is ready, as of the last `tend`.
        self.obstacle: Obstacle | None = None
        # The sources of those that serve a webhook.
        self._serving: set[str] = set()
        self._plane, self._store, self._mirror = plane, store, mirror
        self._all: list[Operator] = []
        self._refused: Mapping[Key, Object] = {}
        self._are_started = False
        # The locks that each source has written.
        self._locks: dict[Key, str] = {}
        self._tended = 0.0
        self._routes: dict[tuple[str, int], tuple[Pod, int]] = {}
        self._answering: set[webhooks.Webhook] = set()
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(loading.TUNNEL.replace("@", "\0"))
        listener.listen()
        plane.threads.append(services.serve_tunnels(listener, self._dial))

    def install(
        self, installation: Installation, refused: Mapping[Key, Object], copied: Container[str]
    ) -> None:
        """Adds the operators. `refused` has the Status of each write that was refused."""
        cluster = self._plane, self._store, self._mirror
        self._all = [
            Operator(each, str(_FIRST_SOURCE + n), installation.runtime, cluster, self.gate, copied)
            for n, each in enumerate(installation.operators)
        ]
        self._refused = refused

    @property
    def by_source(self) -> dict[str, Key]:
        return {operator.source: operator.key for operator in self._all}

    @property
    def are_ready(self) -> bool:
        return self._are_started and self.obstacle is None

    @property
    def have_finished(self) -> bool:
        return all(each.pod and each.pod.has_finished for each in self._all)

    def start(self) -> None:
        """Lets the operators start, at the next `tend`."""
        self._are_started, self._tended = True, 0

    def stop(self) -> None:
        self._are_started, self._routes = False, {}
        self.gate.close()
        for operator in self._all:
            operator.stop()
        self.gate.drop_connections()

    def tend(self, record: Recorder) -> None:
        """Takes each operator one step on. Call it whenever `record` has advanced."""
        self._locks |= record.locks
        if not self._are_started or time.monotonic() - self._tended < _TEND_SECONDS:
            return
        obstacles = []
        for operator in self._all:
            if called := operator.last_call:
                record.activity.called = max(called, record.activity.called or 0)
            try:
                if reason := operator.tend(partial(self._note_start, record, operator)):
                    obstacles.append(Obstacle(Want.CONTAINER, operator, reason))
            except MissingError as error:
                obstacles.append(Obstacle(Want.OBJECT, operator, str(error)))
        self._routes = {k: v for each in self._all for k, v in each.routes(self._dial).items()}
        obstacles += filter(None, map(self._check, webhooks.in_force(self._mirror)))
        if self.obstacle and not obstacles:
            record.activity.note_readiness()
        self.obstacle = min(obstacles, key=lambda each: each.want.value, default=None)
        self._tended = time.monotonic()

    def ending(
        self, record: Recorder, watch: Watch, removed: Mapping[Key, Object]
    ) -> Ending | None:
        """How the run ends if it ends now, or None if it goes on. Raises if none can start."""
        activity, obstacle = record.activity, self.obstacle
        if self.failure:
            return Ending.FAILED
        if self.have_finished:
            return Ending.EXITED
        if not obstacle:
            activity.excuse(self._serving)
            return waiting.ending(record, watch, removed)
        now, patience = activity.known_until, self._patience(obstacle, watch)
        if now - activity.progressed < patience and now - activity.started < watch.timeout:
            return None
        # A missing right is the likelier cause, and the caller's to report.
        if obstacle.want == Want.CONTAINER or record.forbidden:
            return Ending.TIMED_OUT
        error = StartError(self._explained(obstacle))
        error.log = self.take_log()
        raise error

    def once_ready(self, record: Recorder, watch: Watch) -> Ending | None:
        """As `ending`, but QUIET as soon as all are ready."""
        return Ending.QUIET if self.are_ready else self.ending(record, watch, {})

    @property
    def failure(self) -> Failure | None:
        """The first container that has exited for good."""
        for operator in self._all:
            if operator.pod and (failed := operator.pod.failed) and failed.child:
                code = failed.child.exit_code() or 0
                exits = "keeps exiting" if failed.starts > 1 else "exited"
                reason = f"container {failed.name} {exits} with status {code}"
                return Failure(f"{operator.key}: {reason}", code)
        return None

    def log(self, lines: int) -> list[str]:
        """The last lines of the pod that is in trouble, or else of each."""
        pods = [each.pod for each in self._all if each.pod]
        troubled = [pod for pod in pods if pod.failed]
        if not troubled and self.obstacle and self.obstacle.operator.pod:
            troubled = [self.obstacle.operator.pod]
        shown = troubled[:1] or pods
        return [line for pod in shown for line in pod.log(max(1, lines // len(shown)))]

    def take_calls(self) -> tuple[set[Call], bool]:
        taken = [operator.take_calls() for operator in self._all]
        return {call for calls, _ in taken for call in calls}, all(whole for _, whole in taken)

    def take_log(self) -> list[str]:
        """What all containers have printed since the last call."""
        return [line for each in self._all if each.pod for line in each.pod.take_log()]

    @property
    def pods(self) -> list[Object]:
        return [each.pod.obj for each in self._all if each.pod]

    def _patience(self, obstacle: Obstacle, watch: Watch) -> float:
        if obstacle.want != Want.OBJECT:
            return watch.timeout
        have_processes = any(each.pod and each.pod.has_processes for each in self._all)
        return _MISSING_SECONDS if have_processes else _HOPELESS_SECONDS

    def _explained(self, obstacle: Obstacle) -> str:
        """The error's text, once the wait for a missing object or a webhook is over."""
        key, pod = obstacle.operator.key, obstacle.operator.pod
        for needed in podspecs.config_keys(pod.obj) if pod else ():
            if status := self._refused.get(needed):
                said = status["message"][:_QUOTED_CHARACTERS]
                return (
                    f"the API server refuses {needed}, which {key} needs: {said}; "
                    "correct it in the release"
                )
        if obstacle.want == Want.OBJECT:
            return (
                f"{obstacle.reason} is missing in namespace {key.namespace}, so {key} cannot "
                "start; add it to the release with another -f, or create it in the cluster"
            )
        held = self._mirror.of_kind(secrets.SECRET)
        said = " | ".join(SecretFilter(secrets.values_in(held)).log(self.log(_QUOTED_LINES)))
        return (
            f"{obstacle.reason}; check the arguments, ports and certificate of {key}, or raise "
            f"--timeout (its log ends: {said[-_QUOTED_CHARACTERS:] or 'it printed nothing'})"
        )

    def _note_start(self, record: Recorder, operator: Operator, is_main: bool) -> None:
        self._answering.clear()
        if is_main:
            record.activity.note_start(operator.source)
            # Or it would sit out its own earlier lease.
            held = [key for key, source in self._locks.items() if source == operator.source]
            self._store.erase([key for key in held if key.name])

    def _check(self, hook: webhooks.Webhook) -> Obstacle | None:
        if hook in self._answering or not (service := self._mirror.get(hook.service)):
            return None
        for operator in self._all:
            if operator.pod and services.selects(service, operator.pod.obj):
                self._serving.add(operator.source)
                reason: str | None = f"{objects.key(service)} leads nowhere from port {hook.port}"
                if port := services.targets(service, operator.pod.obj).get(hook.port):
                    reason = webhooks.failure(hook, port, operator.pod.connect)
                if reason:
                    return Obstacle(Want.WEBHOOK, operator, f"{hook.title} never came up: {reason}")
                self._answering.add(hook)
        return None

    def _dial(self, address: str, port: int) -> socket.socket:
        if not (route := self._routes.get((address, port))):
            raise ConnectionRefusedError
        pod, target = route
        return pod.connect(target)
