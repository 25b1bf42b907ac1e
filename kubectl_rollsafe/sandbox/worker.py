"""One process that owns the sandbox, the operator and their files, and how to run it.

It is a process of its own so that it can live in other namespaces, and so that whichever of it
and its parent dies first, the other is left to clean up. The two exchange pickles over pipes.
"""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NoReturn

from kubectl_rollsafe import gcpause
from kubectl_rollsafe.errors import RollsafeError, SandboxError
from kubectl_rollsafe.sandbox import isolation, processes
from kubectl_rollsafe.sandbox.plan import Plan, Result
from kubectl_rollsafe.sandbox.stage import Sandbox

# In a frozen build `sys.executable` is the plugin itself, which takes these words for `serve`.
FROZEN_ARGUMENTS = ("rehearse", "--worker")
_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_CLEANUP_SECONDS = 15


def run(plan: Plan, wrapper: Sequence[str], progress: Callable[[str], None]) -> Result:
    """Carries out the plan in a worker, under `wrapper` from `isolation`, if there is one."""
    own = FROZEN_ARGUMENTS if getattr(sys, "frozen", False) else ("-P", "-m", __name__)
    with _exiting_on_signals(), _private_folder() as folder:
        errors = folder / "worker.log"
        with errors.open("wb") as stderr:
            worker = subprocess.Popen(
                [*wrapper, sys.executable, *own],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                start_new_session=True,
            )
        assert worker.stdin and worker.stdout
        try:
            _send(worker.stdin, (plan, folder, bool(wrapper)))
            while isinstance(message := pickle.load(worker.stdout), str):
                progress(message)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            said = errors.read_text(errors="replace").splitlines() if errors.exists() else []
            cause = said[-1] if said else "it was killed"
            raise SandboxError(f"the sandbox ended without a result: {cause}") from None
        finally:
            _dismiss(worker)
    if not isinstance(message, Result):
        raise message
    return message


def serve() -> NoReturn:
    """The worker's whole life."""
    gcpause.relax()
    plan, folder, isolated = pickle.load(sys.stdin.buffer)
    answer: Result | RollsafeError | None = None
    try:
        with _exiting_on_signals():
            threading.Thread(target=_stop_with_parent, daemon=True).start()
            if isolated:
                isolation.enter()
            answer = Sandbox(plan, folder, lambda text: _send(sys.stdout.buffer, text)).rehearse()
    except RollsafeError as error:
        answer = error
    except Exception as error:
        answer = SandboxError(f"the sandbox failed: {type(error).__name__}: {error}")
    finally:
        for stop in _STOPS:
            signal.signal(stop, signal.SIG_IGN)
        processes.end_session(os.getpid())
        _remove(folder)
        with suppress(BrokenPipeError):
            if answer:
                _send(sys.stdout.buffer, answer)
        os._exit(0)


def _stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


def _dismiss(worker: "subprocess.Popen[bytes]") -> None:
    for pipe in filter(None, (worker.stdin, worker.stdout)):
        with suppress(BrokenPipeError):
            pipe.close()
    with suppress(subprocess.TimeoutExpired):
        worker.wait(_CLEANUP_SECONDS)
    processes.end_session(worker.pid)
    worker.kill()
    worker.wait()


def _send(pipe: IO[bytes], message: Any) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


@contextmanager
def _private_folder() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="rollsafe-"))
    try:
        yield folder
    finally:
        _remove(folder)


def _remove(folder: Path) -> None:
    # `go run` and its like leave folders that even their owner may not write.
    for parent, children, _ in os.walk(folder):
        for child in (Path(parent, name) for name in children):
            with suppress(OSError):
                if not child.is_symlink():
                    child.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """Turns the first signal into an exit that runs `finally` blocks, and ignores the rest."""

    def stop(number: int, _: object) -> None:
        for each in _STOPS:
            signal.signal(each, signal.SIG_IGN)
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    heeded = [each for each in _STOPS if each != signal.SIGHUP or _heeds_hangups()]
    previous = {each: signal.signal(each, stop) for each in heeded}
    try:
        yield
    finally:
        for each, handler in previous.items():
            signal.signal(each, handler)


def _heeds_hangups() -> bool:
    return signal.getsignal(signal.SIGHUP) != signal.SIG_IGN  # as under nohup


if __name__ == "__main__":
    serve()
