"""The JSON keys that a command adds to its items and to its report.

Most are printed as they are, and so hold no Secret value. report/schema.json describes each.
"""

from enum import StrEnum
from typing import TypedDict

from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube.objects import Object


class Action(StrEnum):
    """What a backfill did about one object."""

    # It has a record, or in an undo, one that is no longer ours.
    KEPT = "kept"
    # It needs none, or does not exist.
    SKIPPED = "skipped"
    # It needs one, and there is no render.
    MISSING = "missing"
    PLANNED = "planned"
    WRITTEN = "written"
    RESTORED = "restored"
    REFUSED = "refused"
    FAILED = "failed"
    UNKNOWN = "unknown"


class Reached(StrEnum):
    """What a rehearsal's verdict on a workload rests on."""

    WRITTEN = "written"
    RESTORED = "restored"
    # By Kubernetes' own controller, where no operator runs.
    RECONCILED = "reconciled"
    NONE = "none"


class ItemDetails(TypedDict, total=False):
    # inspect, hash and backfill
    managers: list[str]
    record: Object | None
    pause: str | None
    hashes: list[Object]
    action: Action
    preview: Object
    # rehearse
    reached: Reached
    # The step of the ladder that gave its render.
    probe: str
    # Also in verify: the object is the release's own operator.
    operator: bool
    # verify
    generation: Object
    revision: Object
    podsGone: list[str]
    containerRestarts: dict[str, int]
    identical: bool | None
    # Only as false, on an object that is neither a workload nor config.
    workload: bool
    expected: Outcome | None


class OperatorDetails(TypedDict):
    ending: str
    exitCode: int | None
    seconds: float
    watched: float
    images: list[Object]
    log: list[str]


class HeldSetting(TypedDict):
    object: str
    container: str | None
    # argument, variable or key
    type: str
    name: str
    # Each is None where the setting is left out.
    value: str | None
    shipped: str | None
    chartValue: str | None
    # The pods of each workload.
    saves: dict[str, int]
    # The images, or else the paths, that stay as they are.
    putsOff: list[str]


class Avoidance(TypedDict):
    candidates: int
    rehearsals: int
    # False if the search stopped at its limit.
    complete: bool
    restarts: int
    restartsLeft: int
    settings: list[HeldSetting]
    # Of the saved workloads, those that still restart later.
    deferred: list[str]
    unproven: list[str]


class PlanDetails(TypedDict):
    waves: list[list[str]]
    warnings: list[str]


class ReportDetails(TypedDict, total=False):
    # With --contexts: each cluster's own details.
    contexts: dict[str, Object]
    # backfill
    summary: dict[str, int]
    applied: bool
    undoFile: str | None
    undoes: str
    # rehearse
    coverage: Object
    operator: OperatorDetails | None
    sandbox: Object
    suggestedProfile: str
    avoid: Avoidance
    # None where none could be made.
    plan: PlanDetails | None
    # snapshot
    file: str
    objects: int
    # verify
    since: str
    asPredicted: bool
