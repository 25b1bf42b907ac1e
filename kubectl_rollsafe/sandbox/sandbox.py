"""A throwaway cluster, driven step by step: load a copy, install a release, run its operators."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from kubectl_rollsafe.errors import ClusterError, SandboxError
from kubectl_rollsafe.kube import addresses, objects, paths, podspecs, resources
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.sandbox.copy import copying, edits, installing, loading
from kubectl_rollsafe.sandbox.copy.copying import Copy
from kubectl_rollsafe.sandbox.plane import garbage
from kubectl_rollsafe.sandbox.plane.binaries import Binaries
from kubectl_rollsafe.sandbox.plane.controlplane import CONTROLLERS, STAND_IN, ControlPlane
from kubectl_rollsafe.sandbox.plane.etcd import Etcd
from kubectl_rollsafe.sandbox.pods.operators import Operators
from kubectl_rollsafe.sandbox.record import waiting
from kubectl_rollsafe.sandbox.record.activity import Activity
from kubectl_rollsafe.sandbox.record.auditlog import AuditLog
from kubectl_rollsafe.sandbox.record.mirror import Mirror
from kubectl_rollsafe.sandbox.record.recorder import Recorder
from kubectl_rollsafe.sandbox.results import (
    Actor,
    Ending,
    Installation,
    Installed,
    Loaded,
    Run,
    Saved,
    Watch,
)
from kubectl_rollsafe.sandbox.standins import runner
from kubectl_rollsafe.sandbox.standins.slowpods import Group

# What the controllers make for workloads, whether or not the copy has any.
_DEPENDENTS = (
    podspecs.POD,
    runner.CLAIM,
    GroupKind("apps", "ReplicaSet"),
    GroupKind("apps", "ControllerRevision"),
)
_LOG_LINES = 15
_POLL_SECONDS = 0.05
_PROGRESS_SECONDS = 10
# How long the controllers get for a copy or a release, and at least for what an operator left.
_LOAD_SECONDS = 300
_AFTER_RUN_SECONDS = 15


class Sandbox:
    """One cluster. Call `load` and `install` once each, and then the other steps in any order.

    Between steps the operators stay up, for their webhooks, but their writes are held back.
    It needs a process of its own, in namespaces from `isolation`: `worker` provides that.
    `folder` is private, and the caller's to remove. A step raises SandboxError if any part of the
    cluster has died.
    """

    # From `load` on.
    _stand_ins: runner.StandIns

    def __init__(self, binaries: Binaries, folder: Path, progress: Callable[[str], None]) -> None:
        self._plane = ControlPlane(binaries, folder)
        self._has_controllers = binaries.controller_manager is not None
        self._progress = progress
        self._store = Etcd(self._plane)
        self._log = AuditLog(self._plane.audit_log, self._store.parts)
        self._mirror = Mirror()
        self._operators = Operators(self._plane, self._store, self._mirror)
        self._kinds = set(_DEPENDENTS)
        self._copied: set[str] = set()
        self._removed: dict[Key, Object] = {}
        self._stuck: set[tuple[str, int]] = set()

    def load(self, copy: Copy) -> Loaded:
        """The copy as the cluster serves it, and what the controllers then do to it."""
        version = self._plane.binaries.dotted
        self._progress(f"starting Kubernetes {version} with {len(copy.objects)} objects")
        with self._step():
            loading.serve(self._plane, self._store, copy)
            self._kinds.update(map(objects.group_kind, copy.objects))
            served = self._store.read(self._kinds)
            self._copied = set(map(objects.uid, served.values()))
            for obj in served.values():
                self._mirror.note(obj)
            record = self._recorder()
            api, families = self._plane.client(STAND_IN), copy.traits.families
            self._stand_ins = runner.StandIns(api, served.values(), families)
            self._plane.threads += self._stand_ins.start()
            if self._has_controllers:
                self._plane.start_controllers(loading.CONTROLLER_NAMES)
            is_quiet = self._let_controllers_finish(record, _LOAD_SECONDS)
            state = self._state()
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

    def install(self, installation: Installation) -> Installed:
        """The copy with the release applied to it. Its operators start with the next `run`."""
        with self._step():
            record = self._recorder()
            installer = installing.Installer(
                self._plane.client(STAND_IN),
                self._store,
                self._mirror,
                lambda: self._let_controllers_finish(record, _LOAD_SECONDS),
            )
            installer.apply(installation.stored, installation.deleted)
            self._kinds |= self._mirror.kinds()
            state = self._state() | installer.unconverted
            state |= {objects.key(o): o for o in installer.switch_on_webhooks(installation.stored)}
            self._catch_up(record)
            for obj in installer.unconverted.values():
                self._mirror.note(obj)
            self._kinds |= self._mirror.kinds()
            self._operators.install(installation, installer.refused, self._copied)
        return Installed(installer.refused, record.requests(), state)

    def run(self, watch: Watch) -> Run:
        """What the operators do, each in a new pod."""
        with self._step():
            self._plane.threads += self._stand_ins.start_jobs()
            record = self._recorder()
            self._stop(record)
            record.activity = Activity(self._mirror.existing())
            self._operators.start()
            return self._watch(record, watch)

    def save(self, patches: Mapping[Key, Object], watch: Watch) -> Run:
        """What follows when each object gets its merge patch, while the operators run on."""
        with self._step():
            operators, record = self._operators, self._recorder()
            record.activity.note_contact()
            operators.gate.open()
            # One may have exited since the last step, and its webhook would refuse every save.
            ending = self._wait(record, lambda: operators.once_ready(record, watch))
            if ending != Ending.QUIET:
                operators.gate.close()
                return self._result(record, ending, time.monotonic())
            api = self._plane.client(STAND_IN)
            answers = {
                k: edits.save(api, self._store.resource(k.group_kind), k, p)
                for k, p in patches.items()
            }
            saved = {key: answer for key, answer in answers.items() if answer}
            record.activity.note_readiness()
            if not any(map(edits.has_changed, saved.values())):
                operators.gate.close()
                self._catch_up(record)
                # Unless an operator had writes waiting, which the controllers may answer.
                if not any(request.changed for request in record.requests()):
                    return replace(self._result(record, ending, time.monotonic()), saved=saved)
            return replace(self._watch(record, watch), saved=saved)

    def remove(self, keys: Sequence[Key], unready: Sequence[Object] = ()) -> None:
        """Stops the operators, and deletes the objects past finalizers. What they own stays.

        From now on, a new pod with the same owner as one of the `unready` pods is never ready.
        """
        with self._step():
            state = self._state() | self._store.read(self._mirror.kinds() - self._kinds)
            self._stop(self._recorder())
            self._stand_ins.keep_unready(unready)
            doomed = {key: state[key] for key in keys if key in state}
            for orphan in edits.remove(self._store, list(doomed.values()), state.values()):
                self._mirror.note(orphan)
            for obj in doomed.values():
                self._mirror.note_gone(obj)
            self._removed |= doomed
            self._check_controllers()

    def admit(self, pods: Mapping[Key, Object]) -> dict[Key, Saved]:
        """What the webhooks make of each pod in a dry-run. Only right after a complete run."""
        with self._step():
            api = self._plane.client(CONTROLLERS)  # as they would, and with their exemptions
            return {key: edits.try_pod(api, pod) for key, pod in pods.items()}

    def keep_pending(self) -> None:
        """From now on no new pod starts, but for the operators' own."""
        running = filter(None, map(self._mirror.get, self._operators.by_source.values()))
        self._stand_ins.start_only(running)

    def hold_status(self, owners: Sequence[Object]) -> None:
        """Gives each resource this status again. From now on, no write to that takes effect."""
        with self._step():
            self._stop(self._recorder())
            held = set()
            for obj in owners:
                key = objects.key(obj)
                if current := self._mirror.get(key):
                    self._store.put([paths.graft(current, obj, ("status",))])
                    plural = self._store.resource(key.group_kind).plural
                    held.add((key.group, key.namespace, plural, key.name))
            self._operators.gate.held = frozenset(held)

    def slow_down(self, groups: Mapping[Group, Group], seconds: float) -> None:
        """From now on these pods take `seconds` to end, and as long again to get ready."""
        self._stand_ins.slow_down(groups, seconds)

    def close(self) -> None:
        self._operators.stop()
        self._plane.stop()

    @contextmanager
    def _step(self) -> Iterator[None]:
        try:
            yield
        except (ClusterError, OSError):
            self._plane.check()  # a server's death is the better explanation
            raise
        self._plane.check()

    def _recorder(self) -> Recorder:
        return Recorder(self._log, self._mirror, self._store, self._operators.by_source)

    def _stop(self, record: Recorder) -> None:
        self._operators.stop()
        self._catch_up(record)

    def _watch(self, record: Recorder, watch: Watch) -> Run:
        operators = self._operators
        operators.gate.open()
        ending = self._wait(record, lambda: operators.ending(record, watch, self._removed))
        unreached = waiting.unreached(record, watch)
        ended = time.monotonic()
        # An operator that goes round in circles would never let the controllers rest.
        operators.gate.close()
        left = max(record.activity.started + watch.timeout - ended, _AFTER_RUN_SECONDS)
        is_quiet = self._let_controllers_finish(record, left)
        if ending in (Ending.QUIET, Ending.EXITED):
            if operators.failure:
                ending = Ending.FAILED
            elif operators.obstacle or not is_quiet:
                ending = Ending.TIMED_OUT
            elif record.activity.awaits_lease:
                ending = Ending.NEVER_LED
        return replace(self._result(record, ending, ended), unreached=unreached)

    def _wait(self, record: Recorder, ending_now: Callable[[], Ending | None]) -> Ending:
        started = record.activity.started
        told, provided = started, {""}
        while True:
            self._tick(record)
            # A snapshot may lack the namespace in which the operator keeps its lease.
            for namespace in {key.namespace for key in record.locks} - provided:
                provided.add(namespace)
                self._store.provide_namespace(namespace)
            if ending := ending_now():
                return ending
            if time.monotonic() - told >= _PROGRESS_SECONDS:
                told = time.monotonic()
                self._progress(f"still running after {told - started:.0f}s: {self._news(record)}")

    def _news(self, record: Recorder) -> str:
        if obstacle := self._operators.obstacle:
            return f"{obstacle.operator.key} is not ready"
        if record.activity.awaits_lease:
            return "it has no lease yet"
        changed = {r.key for r in record.requests() if r.changed and r.actor == Actor.OPERATOR}
        return f"objects changed so far: {len(changed)}"

    def _result(self, record: Recorder, ending: Ending, ended: float) -> Run:
        operators, activity, requests = self._operators, record.activity, record.requests()
        failure, (dialled, saw_all) = operators.failure, operators.take_calls()
        self._kinds.update(r.key.group_kind for r in requests if r.actor == Actor.OPERATOR)
        last_step = activity.progressed if ending == Ending.QUIET else ended
        return Run(
            ending=ending,
            exit_code=failure.exit_code if failure else 0 if operators.have_finished else None,
            requests=requests,
            reads=record.reads(),
            versions=frozenset(record.versions),
            calls=frozenset(record.calls | dialled),
            calls_watched=saw_all,
            state=self._state(),
            log=operators.log(_LOG_LINES),
            seconds=last_step - activity.started,
            watched=max(0.0, ended - (activity.led or activity.connected or ended)),
            became_ready=dict(record.became_ready),
            forbidden=frozenset(record.forbidden),
            whole_log=operators.take_log(),
            addresses=frozenset(each for pod in operators.pods for each in addresses.of(pod)),
            trouble=failure.reason if failure else str(operators.obstacle or ""),
        )

    def _state(self) -> dict[Key, Object]:
        """Every object now. A kind whose conversion webhook is down is as it was last seen."""
        converted = self._kinds & self._converted()
        state = self._store.read(self._kinds - converted)
        for kind in converted:
            found: Mapping[Key, Object] = {objects.key(o): o for o in self._mirror.of_kind(kind)}
            with suppress(SandboxError):
                found = self._store.read([kind])
            state |= found
        return state

    def _converted(self) -> set[GroupKind]:
        crds = filter(copying.converts, self._mirror.of_kind(CRD))
        return {resources.from_crd(crd).group_kind for crd in crds}

    def _tick(self, record: Recorder) -> None:
        time.sleep(_POLL_SECONDS)
        self._plane.check()
        record.advance()
        self._operators.tend(record)

    def _catch_up(self, record: Recorder) -> None:
        self._tick(record)
        while record.log.has_open_writes:
            self._tick(record)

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
        """Returns once the controllers prove alive, by collecting an ownerless object."""
        # An older garbage collector stands still while it cannot list some kind.
        if self._has_controllers and (self._operators.are_ready or not self._converted()):
            self._store.put([garbage.canary()])
            self._plane.wait_for(
                lambda: not self._store.get(garbage.CANARY), "its garbage collector"
            )
