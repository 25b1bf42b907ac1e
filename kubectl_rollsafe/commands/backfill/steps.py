"""One object's part in a backfill or in its undoing."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact.results import ExitCode, Item, Report, Unseen
from kubectl_rollsafe.kube import objects, paths
from kubectl_rollsafe.kube.causes import Cause
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.resources import Resource
from kubectl_rollsafe.kube.verdicts import Finding, Severity
from kubectl_rollsafe.operators.locations import RecordLocation


class Action(StrEnum):
    """The values are a contract with runbooks."""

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


@dataclass(frozen=True)
class Edit:
    """One value to set, or with None to remove, on an object as it was read."""

    resource: Resource
    holder: Object
    keys: tuple[str, ...]
    value: str | None


@dataclass(frozen=True)
class Step:
    item: Item
    # None when there is nothing to write.
    edit: Edit | None = None


class ObstacleError(Exception):
    """A reason not to write one object. The others go ahead."""

    def __init__(self, code: str, message: str, step: str, causes: Iterable[Cause] = ()) -> None:
        super().__init__(message)
        self.finding = Finding(code, Severity.ERROR, message, step)
        self.causes = tuple(causes)


class BackfillReport(Report):
    @classmethod
    def of(
        cls, source: str, items: Sequence[Item], unseen: Sequence[Unseen] = (), **details: object
    ) -> "BackfillReport":
        own = {"summary": dict(Counter(str(action(item)) for item in items)), **details}
        return cls("Backfill", source, tuple(items), tuple(unseen), details=own)

    @property
    def exit_code(self) -> ExitCode:
        failed = any(action(item) == Action.FAILED for item in self.items)
        return ExitCode.FAILED if failed else super().exit_code


def action(item: Item) -> Action:
    return Action(item.details["action"])


def detailed(item: Item, **details: object) -> Item:
    return replace(item, details={**item.details, **details})


def ended(item: Item, outcome: Action, note: str | None = None) -> Item:
    return detailed(item, action=outcome).noting(note)


def refused(item: Item, obstacle: ObstacleError, outcome: Action = Action.REFUSED) -> Item:
    item = replace(item, causes=obstacle.causes or item.causes, patch=None)
    return ended(replace(item, findings=(obstacle.finding, *item.findings)), outcome)


def undecided(item: Item, error: UndecidedError) -> Item:
    return ended(item.undecided(error), Action.UNKNOWN)


def place(keys: tuple[str, ...], holder: Object) -> Object:
    return {"location": paths.render(keys), "holder": f"{holder['kind']}/{objects.name(holder)}"}


def located(item: Item, location: RecordLocation, holder: Object) -> Item:
    record = {"format": location.form, **place(location.keys, holder)}
    return detailed(replace(item, compare=location.behaviour.compare), record=record)
