"""Doing the same for many objects, with a bound on the requests in flight."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from kubectl_rollsafe.cluster.live import Live

T = TypeVar("T")
R = TypeVar("R")

# A judgment: enough to hide a network's latency, few enough not to crowd a busy API server.
_IN_FLIGHT = 8
# Handing a subject to a thread can cost more than the work on it, so many go in batches.
_BATCHES = 128


def each(live: Live, work: Callable[[T], R], subjects: Sequence[T]) -> list[R]:
    """Gives `work`'s result for each subject, in order. Only a cluster is worth threads."""
    if live.client is None or len(subjects) < 2:
        return [work(subject) for subject in subjects]
    size = math.ceil(len(subjects) / _BATCHES)
    batches = (subjects[start : start + size] for start in range(0, len(subjects), size))
    pool = ThreadPoolExecutor(_IN_FLIGHT)
    try:
        done = pool.map(lambda batch: list(map(work, batch)), batches)
        return [result for results in done for result in results]
    finally:
        pool.shutdown(cancel_futures=True)
