"""The record of what could not be read.

A read that fails puts its own gap here before it returns or raises, so catching the error hides
nothing. Only the two blocks below drop a gap, and each use of them says why that is safe.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

from kubectl_rollsafe.errors import Gap, Lack, UndecidedError

F = TypeVar("F", bound=Callable[..., Any])

# A dict keeps the order, and each gap once.
_open: ContextVar[dict[Gap, None] | None] = ContextVar("gaps", default=None)


def record(*gaps: Gap) -> None:
    if (found := _open.get()) is not None:
        found.update(dict.fromkeys(gaps))


def failed(gap: Gap) -> UndecidedError:
    """The error for a read that failed, with its gap on record."""
    record(gap)
    return UndecidedError(gap.reason, gap.next, gap.lack)


@contextmanager
def recording() -> Iterator[dict[Gap, None]]:
    """Gives the gaps of the reads that fail inside the block, to the code that answers for them."""
    found: dict[Gap, None] = {}
    token = _open.set(found)
    try:
        yield found
    finally:
        _open.reset(token)


@contextmanager
def glancing() -> Iterator[None]:
    """Drops the block's gaps: for reads that only word a report, or worsen it by failing."""
    with recording():
        yield


@contextmanager
def taking_files_as_whole(when: bool = True) -> Iterator[None]:
    """Takes it that there is no object of a kind which the output of `kubectl get` lacks.

    This is for a kind that could bear on any change, such as a quota. Otherwise such files could
    pass nothing. A read that was refused still counts.
    """
    try:
        with recording() as found:
            yield
    finally:
        assumed = {Lack.LISTING: Lack.ASSUMED} if when else {}
        record(*(gap._replace(lack=assumed.get(gap.lack, gap.lack)) for gap in found))


def cached(work: F) -> F:
    """Like `functools.cache`, kept on the first argument. Each caller gets the gaps of the work."""

    @wraps(work)
    def remembered(holder: object, *args: Hashable) -> Any:
        answers = vars(holder).setdefault("_answers_and_gaps", {})
        if (work, args) not in answers:
            with recording() as found:
                try:
                    answer = work(holder, *args)
                except UndecidedError as error:
                    answer = error
            answers[work, args] = answer, tuple(found)
        answer, gaps = answers[work, args]
        record(*gaps)
        if isinstance(answer, UndecidedError):
            raise answer.with_traceback(None)
        return answer

    return cast(F, remembered)
