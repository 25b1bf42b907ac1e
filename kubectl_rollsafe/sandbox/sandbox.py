"""A throwaway cluster, driven step by step: load a copy, run a program, remove objects."""

import socket
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from kubectl_rollsafe.errors import ClusterError
from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.sandbox import programs
from kubectl_rollsafe.sandbox.copy import edits, loading
from kubectl_rollsafe.sandbox.copy.copying import Copy
from kubectl_rollsafe.sandbox.network import relay
from kubectl_rollsafe.sandbox.network.calls import CallWatch
from kubectl_rollsafe.sandbox.plane import garbage
from kubectl_rollsafe.sandbox.plane.binaries import Binaries
from kubectl_rollsafe.sandbox.plane.controlplane import ADMIN, OPERATOR, STAND_IN, ControlPlane
from kubectl_rollsafe.sandbox.plane.etcd import Etcd
from kubectl_rollsafe.sandbox.processes import Child
from kubectl_rollsafe.sandbox.record import waiting
from kubectl_rollsafe.sandbox.record.auditlog import AuditLog
from kubectl_rollsafe.sandbox.record.mirror import Mirror
from kubectl_rollsafe.sandbox.record.recorder import Recorder
from kubectl_rollsafe.sandbox.results import Actor, Call, Ending, Loaded, Program, Run
from kubectl_rollsafe.sandbox.standins import runner
from kubectl_rollsafe.sandbox.standins.slowpods import Group

# What the controllers make for workloads, whether or not the copy has any.
_DEPENDENTS = (
    podspecs.POD,
    runner.CLAIM,
    GroupKind("apps", "ReplicaSet"),
    GroupKind("apps", "ControllerRevision"),
)
LOG_LINES = 15
_POLL_SECONDS = 0.05
_PROGRESS_SECONDS = 10
# How long the controllers get for a copy, and at least for what a program has left them.
LOAD_SECONDS = 300
AFTER_RUN_SECONDS = 15


class Sandbox:
    """Takes `load` once, then `run` and `remove` in any order. It lasts as long as its process.

    `folder` is private, and the caller's to remove. `isolated` says that this process is in
    namespaces from `isolation`. A step raises SandboxError if any part of the cluster has died.
    """

    # From `load` on.
    _stand_ins: runner.StandIns

    def __init__(
        self, binaries: Binaries, folder: Path, progress: Callable[[str], None], *, isolated: bool
    ) -> None:
        self._plane = ControlPlane(binaries, folder)
        self._has_controllers = binaries.controller_manager is not None
        self._progress = progress
        self._isolated = isolated
        self._store = Etcd(self._plane)
        self._log = AuditLog(self._plane.audit_log, self._store.parts)
        self._mirror = Mirror(())
        self._kinds = set(_DEPENDENTS)
        self._calls: CallWatch | None = None
        self._relay_port = 0
        self._removed: dict[Key, Object] = {}
        self._stuck: set[tuple[str, int]] = set()

    def load(self, copy: Copy) -> Loaded:
        """Starts the cluster with the copy in it, and lets the controllers go through it."""
        version = self._plane.binaries.dotted
        self._progress(f"starting Kubernetes {version} with {len(copy.objects)} objects")
        with self._step():
            loading.serve(self._plane, self._store, copy)
            self._kinds.update(map(objects.group_kind, copy.objects))
            served = self._store.read(self._kinds)
            self._mirror = Mirror(served.values())
            record = Recorder(self._log, self._mirror, self._store)
            self._start_helpers(list(served.values()))
            if self._has_controllers:
                self._plane.start_controllers(loading.CONTROLLER_NAMES)
            is_quiet = self._let_controllers_finish(record, LOAD_SECONDS)
            state = self._store.read(self._kinds)
        originals = {objects.key(obj): obj for obj in copy.objects}
        workloads = (key for key in state if key.group_kind in waiting.CONTROLLED and key in served)
        reconciled = frozenset(key for key in workloads if waiting.is_observed(state[key]))
        return Loaded(
            served={key: loading.as_copied(obj, originals.get(key)) for key, obj in served.items()},
            requests=record.requests(),
            state=state,
            reconciled=reconciled if is_quiet and self._has_controllers else frozenset(),
            has_controllers=self._has_controllers,
        )

    def run(
        self,
        program: Program | None,
        *,
        settle: float,
        timeout: float,
        awaited: frozenset[Key] = frozenset(),
    ) -> Run:
        """Starts the program, waits for `settle` seconds without progress, and stops it.

        Once everything `awaited` exists again, a shorter quiet will do.
        """
        assert program, "no release is installed"
        with self._step():
            self._plane.threads += self._stand_ins.start_jobs()
            record = Recorder(self._log, self._mirror, self._store)
            activity = record.activity
            operator = self._start(program)
            try:
                ending = self._wait(
                    record,
                    lambda: waiting.ending(
                        activity,
                        operator.exit_code(),
                        settle=settle,
                        timeout=timeout,
                        all_are_back=lambda: waiting.are_back(awaited, self._removed, record),
                    ),
                )
                exit_code, ended = operator.exit_code(), time.monotonic()
            finally:
                operator.kill()
            left = max(activity.started + timeout - ended, AFTER_RUN_SECONDS)
            is_quiet = self._let_controllers_finish(record, left)
            if ending in (Ending.QUIET, Ending.EXITED) and (activity.awaits_lease or not is_quiet):
                ending = Ending.NEVER_LED if activity.awaits_lease else Ending.TIMED_OUT
            # Or its next start would sit out this one's lease.
            self._store.erase([key for key in record.locks if key.name])
            calls = self._calls.take(self._mirror.holders) if self._calls else (set(), False)
            run = self._summary(record, ending, ended, calls, operator.tail(LOG_LINES))
            return replace(run, exit_code=exit_code)

    def remove(self, keys: Sequence[Key], unready: Sequence[Object] = ()) -> None:
        """Deletes them, in order and past finalizers, and leaves what they own in place.

        From now on, a new pod with the same owner as one of the `unready` pods is never ready.
        """
        with self._step():
            self._take_out(keys, self._store.read(self._kinds | self._mirror.kinds()), unready)

    def slow_down(self, groups: frozenset[Group], seconds: float) -> None:
        """From now on these pods take `seconds` to end, and as long again to get ready."""
        self._stand_ins.slow_down(groups, seconds)

    def close(self) -> None:
        self._plane.stop()

    @contextmanager
    def _step(self) -> Iterator[None]:
        try:
            yield
        except (ClusterError, OSError):
            self._plane.check()  # a server's death is the better explanation
            raise
        self._plane.check()

    def _start_helpers(self, served: Sequence[Object]) -> None:
        plane = self._plane
        self._stand_ins = runner.StandIns(plane.client(STAND_IN), served, isolated=self._isolated)
        plane.threads += self._stand_ins.start()
        listener = socket.create_server(("127.0.0.1", 0))
        self._relay_port = listener.getsockname()[1]
        plane.threads.append(relay.start(listener, plane.port, plane.authority, plane.serving_key))
        if self._isolated:
            with suppress(OSError):
                ports = (plane.port, plane.etcd_port, self._relay_port)
                self._calls = CallWatch(plane.client(ADMIN), plane.folder, ports)
                plane.threads += self._calls.threads

    def _start(self, program: Program) -> Child:
        if self._calls:
            self._calls.begin(program.namespace)
        kubeconfig = self._plane.kubeconfig(OPERATOR, program.namespace, self._relay_port)
        return programs.start(program, self._plane.folder, kubeconfig)

    def _wait(self, record: Recorder, ending_now: Callable[[], Ending | None]) -> Ending:
        started = record.activity.started
        told, provided = started, {""}
        while True:
            self._tick(record)
            # The operator's own namespace is often outside the copy, and its lease with it.
            for namespace in {key.namespace for key in record.locks} - provided:
                provided.add(namespace)
                self._store.provide_namespace(namespace)
            if ending := ending_now():
                return ending
            if time.monotonic() - told >= _PROGRESS_SECONDS:
                told = time.monotonic()
                self._progress(f"still running after {told - started:.0f}s: {self._news(record)}")

    def _news(self, record: Recorder) -> str:
        changed = {r.key for r in record.requests() if r.changed and r.actor == Actor.OPERATOR}
        if record.activity.awaits_lease:
            return "it has no lease yet"
        return f"objects changed so far: {len(changed)}"

    def _summary(
        self,
        record: Recorder,
        ending: Ending,
        ended: float,
        calls: tuple[set[Call], bool],
        log: Sequence[str],
    ) -> Run:
        activity, requests, (dialled, saw_all) = record.activity, record.requests(), calls
        self._kinds.update(r.key.group_kind for r in requests if r.actor == Actor.OPERATOR)
        last_step = activity.progressed if ending == Ending.QUIET else ended
        return Run(
            ending=ending,
            exit_code=None,
            requests=requests,
            reads=record.reads(),
            calls=frozenset(record.calls | dialled),
            calls_watched=saw_all,
            state=self._state(),
            log=log,
            seconds=last_step - activity.started,
            watched=max(0.0, ended - (activity.led or activity.connected or ended)),
            became_ready=dict(record.became_ready),
            forbidden=frozenset(record.forbidden),
        )

    def _state(self) -> dict[Key, Object]:
        return self._store.read(self._kinds)

    def _take_out(
        self, keys: Sequence[Key], state: Mapping[Key, Object], unready: Sequence[Object]
    ) -> None:
        self._stand_ins.keep_unready(unready)
        doomed = {key: state[key] for key in keys if key in state}
        for orphan in edits.remove(self._store, list(doomed.values()), state.values()):
            self._mirror.note(orphan)
        for obj in doomed.values():
            self._mirror.note_gone(obj)
        self._removed |= doomed
        self._check_controllers()

    def _tick(self, record: Recorder) -> None:
        time.sleep(_POLL_SECONDS)
        self._plane.check()
        record.advance()

    def _let_controllers_finish(self, record: Recorder, seconds: float) -> bool:
        self._check_controllers()
        is_quiet = waiting.until_controllers_rest(
            record,
            lambda: self._tick(record),
            self._stuck if self._has_controllers else None,
            seconds,
        )
        self._stuck = waiting.unobserved(self._mirror.existing())
        # A dead controller manager is quiet too.
        self._check_controllers()
        record.advance()
        return is_quiet

    def _check_controllers(self) -> None:
        """Returns once they have collected an object whose owner does not exist."""
        if self._has_controllers:
            canary = self._ownerless()
            self._store.put([canary])
            key = objects.key(canary)
            self._plane.wait_for(lambda: not self._store.get(key), "its garbage collector")

    def _ownerless(self) -> Object:
        return garbage.ownerless_lease("rollsafe-ownerless")
