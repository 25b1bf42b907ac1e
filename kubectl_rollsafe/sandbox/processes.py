"""Child processes that log to a file and do not outlive their parent."""

import ctypes
import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_PR_SET_PDEATHSIG = 1
_OPEN_FILES = 4096
_TAIL_BYTES = 65_536
# How much of a log is kept.
_OUTPUT_BYTES, _OUTPUT_LINES = 8 << 20, 50_000
# FALLOC_FL_KEEP_SIZE and FALLOC_FL_PUNCH_HOLE.
_PUNCH_HOLE = 3
# Go's and Java's, which would push the error itself out of sight.
_STACK_FRAME = re.compile(r"^(?:\S.*\n\t\S+\.(?:go|s):\d+.*|\tat .*)$", re.MULTILINE)


class Child:
    """Start it from a thread that lasts: Linux ties the child's life to that thread."""

    def __init__(
        self,
        command: Sequence[str | Path],
        log: Path,
        env: Mapping[str, str] | None = None,
        keep: Sequence[int] = (),
    ) -> None:
        """`keep` are the file descriptors that it inherits."""
        self.name = Path(command[0]).name
        self._log, self._taken, self._freed = log, 0, 0
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=env or {},
                pass_fds=keep,
                process_group=0,
                preexec_fn=dying_with_parent(),
            )

    @property
    def pid(self) -> int:
        return self._process.pid

    def exit_code(self) -> int | None:
        """None while it runs. Each call also frees the part of its log that nobody will read."""
        if (code := self._process.poll()) is None:
            end = self._log.stat().st_size - _OUTPUT_BYTES
            if end - self._freed > _OUTPUT_BYTES // 8 and sys.platform == "linux":
                with self._log.open("r+b") as log:
                    span = ctypes.c_int64(0), ctypes.c_int64(end)
                    ctypes.CDLL(None).fallocate(log.fileno(), _PUNCH_HOLE, *span)
                self._freed = end
        return code

    def tail(self, lines: int) -> list[str]:
        with self._log.open("rb") as log:
            start = log.seek(max(0, self._log.stat().st_size - _TAIL_BYTES))
            text = _STACK_FRAME.sub("", log.read().decode(errors="replace")).splitlines()
        return [line for line in text[1 if start else 0 :] if line.strip()][-lines:]

    def take_output(self) -> list[str]:
        """The lines that it has printed since the last call. Of very many, the latest."""
        with self._log.open("rb") as log:
            start = log.seek(max(self._taken, self._log.stat().st_size - _OUTPUT_BYTES))
            # The first of these is all that is left out, or the rest of a line that is.
            first, *lines = log.read().rsplit(b"\n", _OUTPUT_LINES)
            skipped, self._taken = start - self._taken, log.tell()
        if skipped or b"\n" in first:
            first = f"({skipped + len(first)} bytes are left out)".encode()
        return b"\n".join([first, *lines]).decode(errors="replace").splitlines()

    def kill(self) -> None:
        """Ends its whole group at once. Nothing that it holds is worth a clean shutdown."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        self._process.wait()


def end_session(leader: int) -> None:
    """Kills whatever is left of the session that the process `leader` began, but for ourselves."""
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(ProcessLookupError, PermissionError):
            if int(entry.name) != os.getpid() and os.getsid(int(entry.name)) == leader:
                os.kill(int(entry.name), signal.SIGKILL)


def allow_many_files() -> None:
    """The relay holds two sockets for each of an operator's watches."""
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, _OPEN_FILES), hard))


@contextmanager
def exiting_on_signals() -> Iterator[None]:
    """Turns the first signal into an exit that runs `finally` blocks, and ignores the rest.

    Signals reach only the main thread, so in any other this does nothing.
    """

    def stop(number: int, _: object) -> None:
        for each in STOPS:
            signal.signal(each, signal.SIG_IGN)
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    heeded = [each for each in STOPS if each != signal.SIGHUP or _heeds_hangups()]
    is_main = threading.current_thread() is threading.main_thread()
    previous = {each: signal.signal(each, stop) for each in heeded if is_main}
    try:
        yield
    finally:
        for each, handler in previous.items():
            signal.signal(each, handler)


def _heeds_hangups() -> bool:
    return signal.getsignal(signal.SIGHUP) != signal.SIG_IGN  # as under nohup


def dying_with_parent() -> Callable[[], object] | None:
    if sys.platform != "linux":
        return None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
