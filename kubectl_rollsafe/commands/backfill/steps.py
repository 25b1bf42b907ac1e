"""One object's part in a backfill or in its undoing."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Unpack

from kubectl_rollsafe.errors import Gap, UndecidedError
from kubectl_rollsafe.impact.details import Action, ReportDetails
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import ExitCode, Item, Report
from kubectl_rollsafe.kube import objects, paths
from kubectl_rollsafe.kube.causes import Cause
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.resources import Resource
from kubectl_rollsafe.operators.locations import RecordLocation


@dataclass(frozen=True)
class Edit:
    """One value to set, or with None to remove, on an object as it was read."""

    resource: Resource
    holder: Object
    keys: tuple[str, ...]
    value: str | None


@dataclass(frozen=True)
class Step:
    """What the report says of one object, and the write that goes with it."""

    item: Item
    # None when there is nothing to write.
    edit: Edit | None = None


class ObstacleError(Exception):
    """A reason not to write one object. The others go ahead."""

    def __init__(self, code: Code, message: str, step: str, causes: Iterable[Cause] = ()) -> None:
        super().__init__(message)
        self.finding = code(message, step)
        self.causes = tuple(causes)


class BackfillReport(Report):
    """A report in which a failed write gives exit code 2."""

    @classmethod
    def of(
        cls,
        source: str,
        items: Sequence[Item],
        unseen: Sequence[Gap] = (),
        **details: Unpack[ReportDetails],
    ) -> "BackfillReport":
        own = ReportDetails(summary=dict(Counter(str(action(item)) for item in items))) | details
        return cls("Backfill", source, tuple(items), tuple(unseen), details=own)

    @property
    def exit_code(self) -> ExitCode:
        failed = any(action(item) == Action.FAILED for item in self.items)
        return ExitCode.FAILED if failed else super().exit_code


def action(item: Item) -> Action:
    return item.details["action"]


def ended(item: Item, outcome: Action, note: str | None = None) -> Item:
    """The item with what became of its record."""
    return item.detailed(action=outcome).noting(note)


def refused(item: Item, obstacle: ObstacleError, outcome: Action = Action.REFUSED) -> Item:
    """The item with the obstacle as its first finding, and no patch."""
    item = replace(item, own_findings=(obstacle.finding, *item.own_findings), patch=None)
    return ended(item.explained(*obstacle.causes or item.causes), outcome)


def undecided(item: Item, error: UndecidedError) -> Item:
    return ended(item.undecided(error), Action.UNKNOWN)


def place(keys: tuple[str, ...], holder: Object) -> Object:
    return {"location": paths.render(keys), "holder": f"{holder['kind']}/{objects.name(holder)}"}


def located(item: Item, location: RecordLocation, holder: Object) -> Item:
    """The item with the place and format of its record."""
    record = {"format": location.form, **place(location.keys, holder)}
    return replace(item, compare=location.behaviour.compare).detailed(record=record)
