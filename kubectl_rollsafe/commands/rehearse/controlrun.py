"""Runs the installed release on a second copy, beside the new release's probes."""

import threading
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from queue import SimpleQueue

from kubectl_rollsafe.commands.rehearse import coverage, gaps
from kubectl_rollsafe.commands.rehearse.control import installed
from kubectl_rollsafe.commands.rehearse.control.comparison import Control
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.release.operators import Index
from kubectl_rollsafe.commands.rehearse.release.plan import Release
from kubectl_rollsafe.commands.rehearse.steps import RehearsalOptions, Steps, items_of
from kubectl_rollsafe.errors import Gap, SandboxError, UndecidedError
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.rules.rule import APPROVE
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.sandbox.worker import Worker

_READ_THE_LOG = f"See why with --save-log, or {APPROVE}."


@dataclass
class ControlRun:
    """Nothing runs until `start`. `opened` gives a sandbox with the copy in it."""

    release: Release
    cluster: Index
    next_pods: Mapping[Key, Object]
    options: RehearsalOptions
    opened: Callable[[], AbstractContextManager[tuple[Worker, Recording]]]
    progress: Callable[[str], None]
    # As far as it has come, also if it failed.
    steps: Steps | None = None
    # Its thread takes each set of workloads to render, and answers with the control so far.
    _asked: SimpleQueue[frozenset[Key] | None] = field(default_factory=SimpleQueue)
    _answers: SimpleQueue[Control | Exception] = field(default_factory=SimpleQueue)
    _is_started: bool = False

    def start(self) -> None:
        """Starts it, unless that was done or the release is its own control."""
        if not (self._is_started or self._is_same):
            self._is_started = True
            # A daemon, so that a failure of the rehearsal itself need not wait for it.
            threading.Thread(target=self._work, name="control", daemon=True).start()

    def result(self, recording: Recording) -> Control:
        """Waits for it. `recording` is the new release's."""
        if not self._is_started:
            return Control(recording if self._is_same else None)
        control = self._next()
        if control.recording and (doubted := items_of(recording, self.options, control).doubted()):
            count = wording.counted(len(doubted), "workload")
            self.progress(f"getting the installed release's render of {count}")
            self._asked.put(doubted)
            return self._next()
        return control

    def close(self) -> None:
        self._asked.put(None)

    @property
    def _is_same(self) -> bool:
        assert self.options.images
        return installed.is_same(self.release, self.cluster, self.options.images)

    def _next(self) -> Control:
        if isinstance(answer := self._answers.get(), Exception):
            raise answer
        return answer

    def _work(self) -> None:
        try:
            self._run()
        except UndecidedError as error:
            self._answers.put(Control(lack=error.gap()))
        except SandboxError as error:
            said = str(error).partition("; ")[0]
            self._answers.put(Control(lack=Gap("", f"it failed ({said})", _READ_THE_LOG)))
        except Exception as error:
            self._answers.put(error)

    def _run(self) -> None:
        assert self.options.images
        release = installed.prepare(self.release, self.cluster, self.options.images)
        self.progress("running the installed release on a second copy, to compare")
        with self.opened() as (sandbox, recording):
            options = replace(self.options, release=release)
            steps = self.steps = Steps(sandbox, recording, release, options, lambda _: None)
            steps.upgrade(self.next_pods)
            steps.resave()
            self._answers.put(_control(steps))
            if workloads := self._asked.get():
                steps.render(workloads & steps.quiet())
                self._answers.put(_control(steps))


def _control(steps: Steps) -> Control:
    if trouble := next(filter(None, map(gaps.of_ending, steps.recording.every_run)), None):
        return Control(lack=trouble)
    return Control(steps.recording, images=coverage.images(steps.release))
