"""What the rehearsal's worker is told, and what it hands back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.sandbox.binaries import Binaries


@dataclass(frozen=True)
class Plan:
    binaries: Binaries
    # Stored as they are. Each is of a built-in kind, or of one whose CRD is among them.
    objects: Sequence[Object]
    # Applied through the API, as an upgrade would.
    crds: Sequence[Object]
    command: Sequence[str]
    env: Mapping[str, str]
    namespace: str
    # The workloads and bare pods whose fate is asked.
    subjects: Sequence[Key]
    # Those among them that a write alone does not prove reached.
    must_restore: frozenset[Key]
    settle: float
    timeout: float


@dataclass(frozen=True)
class AuditedRequest:
    """One request of the operator's, as the audit log has it."""

    verb: str  # create, update, patch or delete
    subresource: str
    code: int
    body: Any
    # What the server stored, or last held for a delete.
    result: Object | None = None
    # The server's Status, for a refusal.
    refusal: Object | None = None

    @property
    def accepted(self) -> bool:
        return self.code < 300

    @property
    def removes(self) -> bool:
        return self.verb == "delete"


@dataclass
class ObjectLog:
    """What the operator did to one object during one run."""

    # The writes that changed it. A long series keeps its start and its end.
    changes: list[AuditedRequest] = field(default_factory=list)
    # The last accepted write that carried its pod template, or the whole of it.
    render: AuditedRequest | None = None
    written: bool = False
    # Its last write, if the server refused that.
    refused: AuditedRequest | None = None


class Ending(Enum):
    QUIET = auto()
    EXITED = auto()
    FAILED = auto()
    TIMED_OUT = auto()
    NEVER_CONNECTED = auto()


@dataclass(frozen=True)
class Run:
    """One start of the operator."""

    ending: Ending
    exit_code: int | None
    histories: Mapping[Key, ObjectLog]
    # Every object in the sandbox when the run ended.
    state: Mapping[Key, Object]
    # The kinds that it asked for.
    read: frozenset[GroupKind]
    log: Sequence[str]
    # From its start to its last step.
    seconds: float

    @property
    def complete(self) -> bool:
        return self.ending in (Ending.QUIET, Ending.EXITED)


@dataclass(frozen=True)
class Result:
    # The copy as the sandbox serves it, so that its own defaults are not taken for changes.
    copy: Mapping[Key, Object]
    upgrade: Run
    # The subjects that were then deleted, to see whether the operator restores them.
    removed: frozenset[Key] = frozenset()
    # A second start, after that deletion. It also shows whether a render stays the same.
    probe: Run | None = None
    # A third, with the originals back in place of workloads that were restored differently.
    retry: Run | None = None
    returned: frozenset[Key] = frozenset()
