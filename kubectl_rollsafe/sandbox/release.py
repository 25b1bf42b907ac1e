"""A sandbox in which a release is installed, and its operators run as pods."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from types import MappingProxyType

from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.kube import objects, resources
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.sandbox.copy import copying, edits, installing
from kubectl_rollsafe.sandbox.plane import garbage
from kubectl_rollsafe.sandbox.plane.controlplane import STAND_IN
from kubectl_rollsafe.sandbox.pods.operators import Obstacle, Operators, Want
from kubectl_rollsafe.sandbox.record import waiting
from kubectl_rollsafe.sandbox.record.activity import Activity
from kubectl_rollsafe.sandbox.record.recorder import Recorder
from kubectl_rollsafe.sandbox.results import Ending, Installation, Installed, Program, Run
from kubectl_rollsafe.sandbox.sandbox import AFTER_RUN_SECONDS, LOAD_SECONDS, LOG_LINES, Sandbox

# Judgments. How long nothing may happen before a pod that lacks an object is given up,
# and the same if nothing runs that could make it:
_MISSING_SECONDS = 10
_HOPELESS_SECONDS = 2


class ReleaseSandbox(Sandbox):
    """Takes `load` and `install` once, and then `run`, `resave` and `remove`.

    Between steps the operators stay up, for their webhooks, but their writes are held back.
    """

    _installed: Operators | None = None
    _refused: Mapping[Key, Object] = MappingProxyType({})

    @property
    def _operators(self) -> Operators:
        assert self._installed, "no release is installed"
        return self._installed

    def install(self, installation: Installation) -> Installed:
        """Applies the release through the API server. Its operators start with the next `run`."""
        with self._step():
            record = self._recorder()
            installer = installing.Installer(
                self._plane.client(STAND_IN),
                self._store,
                self._mirror,
                lambda: self._let_controllers_finish(record, LOAD_SECONDS),
            )
            installer.apply(installation.stored, installation.deleted)
            self._kinds |= self._mirror.kinds()
            state = self._state() | installer.unconverted
            state |= {objects.key(o): o for o in installer.switch_on_webhooks(installation.stored)}
            self._catch_up(record)
            for obj in installer.unconverted.values():
                self._mirror.note(obj)
            self._kinds |= self._mirror.kinds()
            self._refused = installer.refused
            self._installed = Operators(installation, self._plane, self._store, self._mirror)
        return Installed(installer.refused, state)

    def run(
        self,
        program: Program | None,
        *,
        settle: float,
        timeout: float,
        awaited: frozenset[Key] = frozenset(),
    ) -> Run:
        """Starts the installed operators anew, and waits for `settle` seconds without progress."""
        assert program is None, "a release runs its own operators"
        with self._step():
            self._plane.threads += self._stand_ins.start_jobs()
            record = self._recorder()
            self._stop(record)
            record.activity = Activity(self._mirror.existing())
            self._operators.start()
            return self._watch(record, settle, timeout, awaited)

    def resave(self, keys: Sequence[Key], *, settle: float, timeout: float) -> Run:
        """Saves each with no edit, and if that changes any, waits for what follows as `run`."""
        with self._step():
            record = self._recorder()
            record.activity.note_contact()
            self._operators.gate.open()
            # One may have exited since the last step, and its webhook would refuse every save.
            ending = self._wait(record, lambda: self._once_ready(record, settle, timeout))
            if ending != Ending.QUIET:
                self._operators.gate.close()
                return self._result(record, ending, time.monotonic())
            api = self._plane.client(STAND_IN)
            answers = {
                key: edits.save(api, self._store.resource(key.group_kind), key) for key in keys
            }
            saved = {key: answer for key, answer in answers.items() if answer}
            record.activity.note_readiness()
            if not any(map(edits.has_changed, saved.values())):
                self._operators.gate.close()
                self._catch_up(record)
                # Unless an operator had writes waiting, which the controllers may answer.
                if not any(request.changed for request in record.requests()):
                    return replace(
                        self._result(record, Ending.QUIET, time.monotonic()), saved=saved
                    )
            return replace(self._watch(record, settle, timeout, frozenset()), saved=saved)

    def remove(self, keys: Sequence[Key], unready: Sequence[Object] = ()) -> None:
        """Stops the operators first."""
        with self._step():
            state = self._state() | self._store.read(self._mirror.kinds() - self._kinds)
            self._stop(self._recorder())
            self._take_out(keys, state, unready)

    def close(self) -> None:
        if self._installed:
            self._installed.stop()
        super().close()

    def _recorder(self) -> Recorder:
        sources = self._installed.by_source if self._installed else {}
        return Recorder(self._log, self._mirror, self._store, sources)

    def _stop(self, record: Recorder) -> None:
        self._operators.stop()
        self._catch_up(record)

    def _catch_up(self, record: Recorder) -> None:
        self._tick(record)
        while record.log.has_open_writes:
            self._tick(record)

    def _tick(self, record: Recorder) -> None:
        super()._tick(record)
        if self._installed:
            self._installed.tend(record)

    def _watch(
        self, record: Recorder, settle: float, timeout: float, awaited: frozenset[Key]
    ) -> Run:
        operators, activity = self._operators, record.activity
        operators.gate.open()
        ending = self._wait(record, lambda: self._ending(record, settle, timeout, awaited))
        ended = time.monotonic()
        # An operator that goes round in circles would never let the controllers rest.
        operators.gate.close()
        left = max(activity.started + timeout - ended, AFTER_RUN_SECONDS)
        is_quiet = self._let_controllers_finish(record, left)
        if ending == Ending.QUIET and operators.failure:
            ending = Ending.FAILED
        elif ending == Ending.QUIET and (operators.obstacle or not is_quiet):
            ending = Ending.TIMED_OUT
        elif ending == Ending.QUIET and activity.awaits_lease:
            ending = Ending.NEVER_LED
        return self._result(record, ending, ended)

    def _ending(
        self, record: Recorder, settle: float, timeout: float, awaited: frozenset[Key]
    ) -> Ending | None:
        operators, activity = self._operators, record.activity
        if operators.failure:
            return Ending.FAILED
        if not (obstacle := operators.obstacle):
            activity.excuse(operators.serving)
            return waiting.ending(
                activity,
                None,
                settle=settle,
                timeout=timeout,
                all_are_back=lambda: waiting.are_back(awaited, self._removed, record),
            )
        now = activity.known_until
        if (
            now - activity.progressed < self._patience(obstacle, settle)
            and now - activity.started < timeout
        ):
            return None
        # A missing right is the likelier cause, and the caller's to report.
        if obstacle.want == Want.CONTAINER or record.forbidden:
            return Ending.TIMED_OUT
        raise operators.error(obstacle, self._refused)

    def _once_ready(self, record: Recorder, settle: float, timeout: float) -> Ending | None:
        if self._operators.are_ready:
            return Ending.QUIET
        return self._ending(record, settle, timeout, frozenset())

    def _patience(self, obstacle: Obstacle, settle: float) -> float:
        if obstacle.want != Want.OBJECT:
            return max(waiting.STARTUP_SECONDS, settle)
        return _MISSING_SECONDS if self._operators.have_processes else _HOPELESS_SECONDS

    def _news(self, record: Recorder) -> str:
        obstacle = self._operators.obstacle
        return f"{obstacle.operator.key} is not ready" if obstacle else super()._news(record)

    def _result(self, record: Recorder, ending: Ending, ended: float) -> Run:
        operators = self._operators
        failure, obstacle = operators.failure, operators.obstacle
        log = operators.log(LOG_LINES)
        run = self._summary(record, ending, ended, operators.take_calls(), log)
        if failure:
            return replace(run, exit_code=failure.exit_code, trouble=failure.reason)
        return replace(run, trouble=str(obstacle or ""))

    def _state(self) -> dict[Key, Object]:
        """A kind whose conversion webhook is down is given as it was last seen."""
        converted = self._kinds & self._converted()
        state = self._store.read(self._kinds - converted)
        for kind in converted:
            found: Mapping[Key, Object] = {objects.key(o): o for o in self._mirror.of_kind(kind)}
            with suppress(SandboxError):
                found = self._store.read([kind])
            state |= found
        return state

    def _check_controllers(self) -> None:
        # An older garbage collector stands still while it cannot list some kind.
        is_served = self._installed and self._installed.are_ready
        if is_served or not self._converted():
            super()._check_controllers()

    def _ownerless(self) -> Object:
        return garbage.canary()

    def _converted(self) -> set[GroupKind]:
        crds = filter(copying.converts, self._mirror.of_kind(CRD))
        return {resources.from_crd(crd).group_kind for crd in crds}
