"""Why two objects differ, or why the API server refuses one.

The string values are a contract with runbooks.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from kubectl_rollsafe.kube import paths
from kubectl_rollsafe.kube.paths import Path

# The path of a cause that is no difference at all: the object is replaced by its like.
IDENTITY: Path = ("metadata", "uid")


class Reason(StrEnum):
    """How a field differs, or why it is refused."""

    CHANGED = "changed"
    ADDED = "added"
    REMOVED = "removed"
    REORDERED = "reordered"
    RESPELLED = "respelled"
    FOREIGN = "foreign"
    RECORD_MISSING = "record-missing"
    IMMUTABLE = "immutable"
    CONFLICT = "conflict"
    INVALID = "invalid"


@dataclass(frozen=True)
class Cause:
    """One field that differs or is refused, with its value before and after."""

    path: Path
    reason: Reason
    before: Any = None
    after: Any = None
    # The pods would run the same without this change.
    avoidable: bool = False
    # The other party in a `foreign` or `conflict` cause, where known.
    manager: str | None = None
    # A sentence for people. It must not quote a Secret value: only before and after are masked.
    note: str | None = None


def under(causes: Iterable[Cause], prefixes: Sequence[Path]) -> tuple[Cause, ...]:
    """The causes at or below any of these paths."""
    return tuple(c for c in causes if any(paths.covers(prefix, c.path) for prefix in prefixes))


class RefusedError(Exception):
    """The API server does not accept a write. An answer, not a failure of ours."""

    def __init__(self, message: str, causes: tuple[Cause, ...] = ()) -> None:
        super().__init__(message)
        self.causes = causes
