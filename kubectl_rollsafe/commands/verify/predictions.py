"""Holds what happened against a report of `preview` or `rehearse`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from kubectl_rollsafe.commands import snapshot
from kubectl_rollsafe.files import reports
from kubectl_rollsafe.impact.results import Item, Report, Unseen
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.kube.verdicts import Finding, Outcome, Severity

_ROLLS = (Outcome.RESTART, Outcome.LOOP, Outcome.DEFERRED, Outcome.DELETE)


@dataclass(frozen=True)
class Prediction:
    outcomes: Mapping[Key, Outcome]
    replaced: Mapping[Key, int]
    disruptive: frozenset[Key]


def read(path: str) -> Prediction:
    items = reports.read(path).items
    return Prediction(
        {item.key: Outcome(item.outcome) for item in items},
        {item.key: item.replaced for item in items if item.replaced is not None},
        frozenset(item.key for item in items if item.disruptive),
    )


def hold(report: Report, prediction: Prediction) -> Report:
    items = tuple(_held(item, prediction) for item in report.items)
    verified = {item.key for item in items}
    unchecked = tuple(
        Unseen(
            str(key), f"{outcome} was predicted, and the snapshot lacks it", "Widen the snapshot."
        )
        for key, outcome in prediction.outcomes.items()
        if outcome in _ROLLS and key.group_kind in snapshot.ROLLING and key not in verified
    )
    missed = any(f.code.startswith("prediction-") for item in items for f in item.findings)
    details = {**report.details, "asPredicted": not (missed or unchecked)}
    return replace(report, items=items, unseen=report.unseen + unchecked, details=details)


def _held(item: Item, prediction: Prediction) -> Item:
    expected = prediction.outcomes.get(item.key)
    item = replace(item, details={**item.details, "expected": expected})
    if Outcome.UNKNOWN in (expected, item.outcome):
        return item
    foreseen, happened = _weight(expected), _weight(item.outcome if item.disruptive else None)
    said = f"The prediction was {expected or 'silent about it'}"
    if item.key.group_kind in snapshot.CONFIG:
        quiet = expected in (None, Outcome.NONE)
        if not quiet or item.outcome == Outcome.NONE:
            return item
        # A Secret that was not part of the upgrade may be rotated at any time.
        if expected is None and not item.findings:
            return item
        return item.finding(_missed(f"{said}, and its content changed."))
    count, limit = item.pods.replaced if item.pods else 0, prediction.replaced.get(item.key)
    if happened > foreseen:
        return item.finding(_missed(f"{said}, and the outcome is {item.outcome}."))
    if item.disruptive and not happened and item.key not in prediction.disruptive:
        return item.finding(_missed(f"{said}, with no interruption."))
    if happened < foreseen:
        message = f"{said}, and so far the outcome is {item.outcome}."
        step = "If the upgrade is still under way, verify again."
        return item.finding(Finding("prediction-unmet", Severity.WARNING, message, step))
    if happened and limit is not None and count > limit:
        return item.finding(_missed(f"{said} for {limit} pods, and it is {count}."))
    return item


def _weight(outcome: Outcome | None) -> int:
    """A refused write, like a harmless one, leaves the pods as they are."""
    order = (Outcome.DEFERRED, Outcome.RESTART, Outcome.LOOP, Outcome.DELETE)
    return order.index(outcome) + 1 if outcome in order else 0


def _missed(message: str) -> Finding:
    step = "Find out what else changed: a webhook, another writer, or the operator's settings."
    return Finding("prediction-missed", Severity.ERROR, message, step)
