"""One process that owns the sandbox, the operator and their files, and how to run it.

It is a process of its own so that it can live in other namespaces, and so that whichever of it
and its parent dies first, the other is left to clean up. The two exchange pickles over pipes.
Its files are in memory, so nothing is left of them even if both are killed.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NoReturn, cast

from kubectl_rollsafe import gcpause
from kubectl_rollsafe.errors import RollsafeError, SandboxError
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.sandbox import engine, processes
from kubectl_rollsafe.sandbox.copy.copying import Copy
from kubectl_rollsafe.sandbox.network import isolation
from kubectl_rollsafe.sandbox.plane.binaries import Binaries
from kubectl_rollsafe.sandbox.results import (
    Installation,
    Installed,
    Loaded,
    Run,
    Saved,
    StartError,
    Watch,
)
from kubectl_rollsafe.sandbox.standins.slowpods import Group

# In a frozen build `sys.executable` is the plugin itself, which takes these words for `serve`.
FROZEN_ARGUMENTS = ("rehearse", "--worker")
_CLEANUP_SECONDS = 15


class Worker:
    """The parent's handle on a `Sandbox` in a worker, with the same steps.

    A step that raises has ended the worker.
    """

    def __init__(
        self, process: "subprocess.Popen[bytes]", errors: IO[bytes], progress: Callable[[str], None]
    ) -> None:
        assert process.stdin and process.stdout
        self._questions = process.stdin
        self._answers = pickle.Unpickler(process.stdout)
        self._errors = errors
        self._progress = progress

    def load(self, copy: Copy) -> Loaded:
        return cast(Loaded, self._ask("load", copy=copy))

    def install(self, installation: Installation) -> Installed:
        return cast(Installed, self._ask("install", installation=installation))

    def run(self, watch: Watch) -> Run:
        return cast(Run, self._ask("run", watch=watch))

    def save(self, patches: Mapping[Key, Object], watch: Watch) -> Run:
        return cast(Run, self._ask("save", patches=dict(patches), watch=watch))

    def admit(self, pods: Mapping[Key, Object]) -> dict[Key, Saved]:
        return cast(dict[Key, Saved], self._ask("admit", pods=dict(pods)))

    def keep_pending(self) -> None:
        self._ask("keep_pending")

    def hold_status(self, owners: Sequence[Object]) -> None:
        self._ask("hold_status", owners=list(owners))

    def remove(self, keys: Sequence[Key], unready: Sequence[Object] = ()) -> None:
        self._ask("remove", keys=list(keys), unready=list(unready))

    def slow_down(self, groups: Mapping[Group, Group], seconds: float) -> None:
        self._ask("slow_down", groups=groups, seconds=seconds)

    def _ask(self, step: str, **arguments: object) -> object:
        try:
            _send(self._questions, (step, arguments))
            while isinstance(message := self._answers.load(), str):
                self._progress(message)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            self._errors.seek(0)
            said = self._errors.read().decode(errors="replace")
            cause = (said.splitlines() or ["it was killed"])[-1]
            raise SandboxError(f"the sandbox ended without a result: {cause}") from None
        if isinstance(message, RollsafeError):
            raise message
        return message


class Workers:
    """Opens sandboxes, from any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: dict[Path, subprocess.Popen[bytes]] = {}
        self._is_closed = False

    @contextmanager
    def opened(self, binaries: Binaries, progress: Callable[[str], None]) -> Iterator[Worker]:
        """An empty sandbox. Several may be open at once, and share nothing."""
        with ExitStack() as stack:
            with self._lock:
                if self._is_closed:
                    raise SandboxError("the rehearsal was stopped")
                errors = stack.enter_context(tempfile.TemporaryFile())
                stack.callback(_remove, folder := Path(tempfile.mkdtemp(prefix="rollsafe-")))
                process = self._open[folder] = _start(binaries, folder, errors)
            stack.callback(self._open.pop, folder)
            stack.callback(_end, process, folder)
            yield Worker(process, errors, progress)

    def close(self) -> None:
        """Ends the sandboxes that are open, and refuses new ones."""
        with self._lock:
            self._is_closed = True
        for folder, process in self._open.copy().items():
            _end(process, folder)


@contextmanager
def supervised() -> Iterator[Workers]:
    """Workers that cannot outlast the block, even on a signal. Only for the main thread."""
    with processes.exiting_on_signals(), closing(Workers()) as workers:
        yield workers


def _start(binaries: Binaries, folder: Path, errors: IO[bytes]) -> "subprocess.Popen[bytes]":
    own: Sequence[str | Path] = (sys.executable, "-P", "-m", __name__)
    if engine.is_used():
        own, folder = (engine.PROGRAMS / "kubectl-rollsafe", *FROZEN_ARGUMENTS), engine.EMPTY_FOLDER
    elif getattr(sys, "frozen", False):
        own = (sys.executable, *FROZEN_ARGUMENTS)
    process = subprocess.Popen(
        [*isolation.wrapper(), *own],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=errors,
        start_new_session=True,
    )
    assert process.stdin
    with suppress(BrokenPipeError):  # the first step reports it
        _send(process.stdin, (binaries, folder))
    return process


def serve() -> NoReturn:
    """Runs the worker: takes steps from stdin, answers on stdout, and exits."""
    gcpause.relax()
    binaries, folder = pickle.load(sys.stdin.buffer)
    # One pickler for all answers, so that an object goes over once, however many states hold it.
    answers = pickle.Pickler(sys.stdout.buffer)

    def answer(message: object) -> None:
        answers.dump(message)
        sys.stdout.buffer.flush()

    failure: RollsafeError | None = None
    try:
        with processes.exiting_on_signals():
            _take_steps(binaries, folder, answer)
    except RollsafeError as error:
        # Not every subclass survives pickling.
        failure = error if isinstance(error, StartError) else SandboxError(str(error))
    except Exception as error:
        failure = SandboxError(f"the sandbox failed: {type(error).__name__}: {error}")
    finally:
        for stop in processes.STOPS:
            signal.signal(stop, signal.SIG_IGN)
        processes.end_session(os.getpid())
        _remove(folder)
        with suppress(BrokenPipeError):
            if failure:
                answer(failure)
        os._exit(0)


def _take_steps(binaries: Binaries, folder: Path, answer: Callable[[object], None]) -> NoReturn:
    # The parent has no use for the servers' side.
    from kubectl_rollsafe.sandbox.sandbox import Sandbox

    steps: queue.SimpleQueue[tuple[str, dict[str, Any]]] = queue.SimpleQueue()
    threading.Thread(target=_listen_to_parent, args=[steps.put], daemon=True).start()
    # Before anything can fail, or the parent would find a closed pipe in place of the reason.
    step, arguments = _next(steps)
    processes.allow_many_files()
    isolation.enter()
    with isolation.in_memory(folder), closing(Sandbox(binaries, folder, answer)) as sandbox:
        while True:
            result = getattr(sandbox, step)(**arguments)
            isolation.require_room(folder)
            answer(result)
            step, arguments = _next(steps)


def _next(steps: "queue.SimpleQueue[tuple[str, dict[str, Any]]]") -> tuple[str, dict[str, Any]]:
    """The next step. It polls, since a signal just before an endless wait would be lost."""
    while True:
        with suppress(queue.Empty):
            return steps.get(timeout=1)


def _listen_to_parent(take: Callable[[Any], None]) -> None:
    """Hands on each step. The end of the pipe stops the worker, even within a step."""
    try:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                take(pickle.load(sys.stdin.buffer))
    finally:
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def _end(worker: "subprocess.Popen[bytes]", folder: Path) -> None:
    for pipe in filter(None, (worker.stdin, worker.stdout)):
        with suppress(BrokenPipeError):
            pipe.close()
    with suppress(subprocess.TimeoutExpired):
        worker.wait(_CLEANUP_SECONDS)
    processes.end_session(worker.pid)
    worker.kill()
    worker.wait()
    _remove(folder)


def _send(pipe: IO[bytes], message: Any) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _remove(folder: Path) -> None:
    """Removes the worker's folder, which is only a mount point, and so empty."""
    with suppress(OSError):
        folder.rmdir()


if __name__ == "__main__":
    serve()
