"""The last line of a terminal, which shows the step of long work and the time so far."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

_SECONDS_BETWEEN = 1.0


@dataclass
class _Line:
    step: str = ""
    is_drawn: bool = False
    ended: threading.Event = field(default_factory=threading.Event)


_lock = threading.RLock()
_line: _Line | None = None


def step(text: str) -> None:
    """Names what is being done. Only a terminal shows it, and only once a second has passed."""
    global _line
    with _lock:
        if _line is None and sys.stderr and sys.stderr.isatty():
            _line = _Line()
            if os.environ.get("TERM") != "dumb":
                threading.Thread(target=_tick, args=[_line], daemon=True).start()
        if _line:
            _line.step = "".join(filter(str.isprintable, text))


@contextmanager
def paused() -> Iterator[None]:
    """Leaves the terminal to others, for a message or for a prompt."""
    with _lock:
        if _line and _line.is_drawn:
            _draw(_line, "")
        yield


def end() -> None:
    """Erases the line for good."""
    with paused():
        if _line:
            _line.ended.set()


def _tick(line: _Line) -> None:
    started = time.monotonic()
    while not line.ended.wait(_SECONDS_BETWEEN):
        with _lock:
            minutes, seconds = divmod(round(time.monotonic() - started), 60)
            if not line.ended.is_set():
                _draw(line, f"[{minutes}:{seconds:02}] {line.step}")


def _draw(line: _Line, text: str) -> None:
    line.is_drawn = bool(text)
    with suppress(OSError):
        # A line that wraps could not be erased.
        room = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1
        os.write(sys.stderr.fileno(), f"\r{text[:room]}\x1b[K".encode())
