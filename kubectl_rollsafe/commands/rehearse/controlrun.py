"""Runs the installed release on a second copy, beside the new release's probes."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from kubectl_rollsafe.commands.rehearse import coverage, gaps
from kubectl_rollsafe.commands.rehearse.control import installed
from kubectl_rollsafe.commands.rehearse.control.comparison import Control
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.release.operators import Index
from kubectl_rollsafe.commands.rehearse.release.plan import Release
from kubectl_rollsafe.commands.rehearse.steps import RehearsalOptions, Steps
from kubectl_rollsafe.errors import Gap, SandboxError, UndecidedError
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.sandbox.worker import Worker

_READ_THE_LOG = "See why with --save-log, or approve the outcome unknown with --accept."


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
    _result: Future[Control] | None = None

    def start(self, workloads: frozenset[Key]) -> None:
        """Starts it, unless that was done. It is asked for a render of these workloads."""
        if self._result or installed.is_same(self.release, self.cluster):
            return
        result = self._result = Future[Control]()

        def work() -> None:
            try:
                result.set_result(self._run(workloads))
            except UndecidedError as error:
                result.set_result(Control(lack=error.gap()))
            except SandboxError as error:
                said = str(error).partition("; ")[0]
                result.set_result(Control(lack=Gap("", f"it failed ({said})", _READ_THE_LOG)))
            except Exception as error:
                result.set_exception(error)

        # A daemon, so that a failure of the rehearsal itself need not wait for it.
        threading.Thread(target=work, name="control", daemon=True).start()

    def result(self, recording: Recording) -> Control:
        """Waits for it. `recording` is the new release's."""
        if installed.is_same(self.release, self.cluster):
            return Control(recording)
        if self._result and not self._result.done():
            self.progress("waiting for the installed release's run")
        return self._result.result() if self._result else Control()

    def _run(self, workloads: frozenset[Key]) -> Control:
        assert self.options.images
        release = installed.prepare(self.release, self.cluster, self.options.images)
        self.progress("running the installed release on a second copy, to compare")
        with self.opened() as (sandbox, recording):
            options = replace(self.options, release=release)
            steps = self.steps = Steps(sandbox, recording, release, options, lambda _: None)
            steps.upgrade(self.next_pods)
            steps.resave()
            steps.render(workloads & steps.quiet())
        for run in steps.recording.every_run:
            if trouble := gaps.of_ending(run):
                return Control(lack=trouble)
        return Control(steps.recording, images=coverage.images(release))
