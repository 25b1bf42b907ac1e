"""The vocabulary of an answer: outcomes, their causes, and findings.

The string values are a contract with runbooks.
"""

from dataclasses import dataclass
from enum import StrEnum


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


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"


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
