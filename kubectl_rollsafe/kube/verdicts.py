"""The vocabulary of an answer: outcomes, their causes, and findings.

The string values are a contract with runbooks.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from kubectl_rollsafe.kube.paths import Path

# The path of a cause that is no difference at all: the object is replaced by its like.
IDENTITY: Path = ("metadata", "uid")


class Outcome(StrEnum):
    """Declared from harmless to worst."""

    NONE = "none"
    CREATE = "create"
    IN_PLACE = "in-place"
    UNKNOWN = "unknown"
    DELETE = "delete"
    DEFERRED = "deferred"
    REJECTED = "rejected"
    RESTART = "restart"
    LOOP = "loop"

    @property
    def rank(self) -> int:
        return list(Outcome).index(self)


class Reason(StrEnum):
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


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"


@dataclass(frozen=True)
class Cause:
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


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    message: str
    next: str


@dataclass(frozen=True)
class Pods:
    total: int
    replaced: int = 0


class RefusedError(Exception):
    """The API server does not accept a write. An answer, not a failure of ours."""

    def __init__(self, message: str, causes: tuple[Cause, ...] = ()) -> None:
        super().__init__(message)
        self.causes = causes


class UndecidedError(Exception):
    """The evidence for an answer is missing. `settle` says what would supply it."""

    def __init__(self, message: str, settle: str) -> None:
        super().__init__(message)
        self.settle = settle
