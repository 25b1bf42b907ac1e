"""`--fail-on`: which restarts fail a run. Nothing but a plain restart is ever let through."""

from dataclasses import replace
from enum import StrEnum

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.impact.findings import Code, Severity
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.verdicts import Outcome

_RESTARTS = (Outcome.RESTART, Outcome.DEFERRED)


class FailOn(StrEnum):
    RESTART = "restart"
    AVOIDABLE = "avoidable"
    DOWNTIME = "downtime"


def parse(text: str) -> frozenset[FailOn]:
    """The words of a comma-separated list. Raises `InputError` for one that is not known."""
    words = [word.strip() for word in text.split(",")]
    for word in words:
        if word not in list(FailOn):
            raise InputError(f"--fail-on has {word!r}; valid words: {', '.join(FailOn)}")
    return frozenset(map(FailOn, words))


def applied(report: Report, fail_on: frozenset[FailOn]) -> Report:
    """The same report, with each restart that `fail_on` lets pass marked as accepted."""
    if FailOn.RESTART in fail_on:
        return report
    return replace(report, items=tuple(_held(item, fail_on) for item in report.items))


def _held(item: Item, fail_on: frozenset[FailOn]) -> Item:
    if item.accepted or not _is_only_a_restart(item):
        return item
    if FailOn.AVOIDABLE in fail_on and all(cause.avoidable for cause in item.causes):
        return item.noting("Not accepted: the restart is avoidable.")
    if FailOn.DOWNTIME in fail_on and item.availability is None:
        return item.noting("Not accepted: its pace is not known, which counts as downtime.")
    if FailOn.DOWNTIME in fail_on and item.has(Code.DOWNTIME):
        return item.noting("Not accepted: it causes downtime.")
    if gaps := item.timeline.gaps:
        return item.noting(f"Not accepted: evidence is missing. {gaps[0].next}".strip())
    return replace(item, accepted=True).noting(
        f"Accepted by --fail-on {','.join(sorted(fail_on))}."
    )


def _is_only_a_restart(item: Item) -> bool:
    """Missing evidence, or another plausible writer, could make it worse."""
    others = (each.outcome for each in item.alternatives if each.binding)
    return (
        item.outcome in _RESTARTS
        and not any(f.severity == Severity.ERROR or f.code == Code.NOT_SEEN for f in item.findings)
        and all(other in _RESTARTS or other.rank < Outcome.UNKNOWN.rank for other in others)
    )
