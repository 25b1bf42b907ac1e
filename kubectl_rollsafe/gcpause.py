"""Pausing the garbage collector while JSON data is built.

Such data has no cycles, and scanning it again and again as it grows doubles the time of a read.
"""

import contextlib
import gc
from collections.abc import Iterator


def relax() -> None:
    """For a whole process: its modules and data hold next to no cyclic garbage."""
    gc.set_threshold(1_000_000)


def skip_last_collection() -> None:
    """Python would scan all that is left before it exits."""
    gc.freeze()


@contextlib.contextmanager
def paused() -> Iterator[None]:
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()
