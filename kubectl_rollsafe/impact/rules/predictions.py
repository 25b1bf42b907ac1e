"""Holds what happened against a report of `preview` or `rehearse`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from kubectl_rollsafe.cluster import capture
from kubectl_rollsafe.cluster.live.local import LocalLive
from kubectl_rollsafe.errors import Gap, InputError
from kubectl_rollsafe.files import reports
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.rules.workloads import operators
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.objects import Key

_ROLLS = (Outcome.RESTART, Outcome.LOOP, Outcome.DEFERRED, Outcome.DELETE)


@dataclass(frozen=True)
class Prediction:
    """What a saved report expected of each object."""

    outcomes: Mapping[Key, Outcome]
    replaced: Mapping[Key, int]
    disruptive: frozenset[Key]
    operators: frozenset[Key]
    # The workloads that a rehearsal did not ask about, as `namespace/kind/name`.
    left_out: frozenset[str]


def read(path: str, source: str) -> Prediction:
    """The prediction in a saved report, for the cluster that the snapshot's `source` names."""
    saved = reports.read(path)
    items = [i for i in saved.items if i.context is None or source == f"context {i.context}"]
    if saved.items and not items:
        raise InputError(f"{path} is about other contexts than the snapshot, which is of {source}")
    return Prediction(
        {item.key: Outcome(item.outcome) for item in items},
        {item.key: item.replaced for item in items if item.replaced is not None},
        frozenset(item.key for item in items if item.disruptive),
        frozenset(item.key for item in items if item.is_operator),
        frozenset(saved.left_out),
    )


def hold(report: Report, prediction: Prediction, past: LocalLive) -> Report:
    """The report with a finding for each object that did not fare as predicted."""
    own = set(map(objects.key, operators.operators(past.everything)))
    items = tuple(_held(item, prediction, own) for item in report.items)
    verified = {item.key for item in items}
    step = "Check it by hand, and next time take the snapshot with no -l or names, or with -A."
    unchecked = tuple(
        Gap(str(key), f"{outcome} was predicted, and the snapshot lacks it", step)
        for key, outcome in prediction.outcomes.items()
        if outcome in _ROLLS and key.group_kind in capture.ROLLING and key not in verified
    )
    missed = any(
        item.has(Code.PREDICTION_MISSED) or item.has(Code.PREDICTION_UNMET) or item.undetermined
        for item in items
    )
    details = report.details | {"asPredicted": not (missed or unchecked)}
    return replace(report, items=items, unseen=report.unseen + unchecked, details=details)


def _held(item: Item, prediction: Prediction, operators: set[Key]) -> Item:
    expected = prediction.outcomes.get(item.key)
    item = item.detailed(expected=expected)
    if item.key in prediction.operators and item.outcome in (Outcome.NONE, Outcome.RESTART):
        return item.as_operator()  # a runbook may pause it, and so restart it anyway
    if item.outcome == Outcome.UNKNOWN:
        return item
    is_aside = item.key in operators or f"{item.key.namespace}/{item.key}" in prediction.left_out
    if expected is None and is_aside and item.outcome == Outcome.RESTART:
        note = "The prediction did not ask about it: an upgrade restarts the operator itself."
        return item.detailed(expected=item.outcome).noting(note)
    foreseen, happened = _weight(expected), _weight(item.outcome if item.disruptive else None)
    said = f"The prediction was {expected or 'silent about it'}"
    if item.key.group_kind in podspecs.CONFIG:
        # A Secret that was not part of the upgrade may be rotated at any time.
        is_surprise = expected == Outcome.NONE or (expected is None and item.findings)
        missed = is_surprise and item.outcome != Outcome.NONE
        return item.finding(_missed(f"{said}, and its content changed.")) if missed else item
    count, limit = item.pods.replaced if item.pods else 0, prediction.replaced.get(item.key)
    if happened > foreseen:
        return item.finding(_missed(f"{said}, and the outcome is {item.outcome}."))
    if item.disruptive and not happened and item.key not in prediction.disruptive:
        return item.finding(_missed(f"{said}, and it did not foresee the interruption."))
    if expected == Outcome.DEFERRED and not happened:
        return item.noting("The prediction was deferred: its pods are still to be replaced.")
    if happened < foreseen:
        message = f"{said}, and so far the outcome is {item.outcome}."
        step = "If the upgrade is still under way, verify again."
        return item.finding(Code.PREDICTION_UNMET(message, step))
    if happened and limit is not None and count > limit:
        return item.finding(_missed(f"{said} for {limit} of its pods, and {count} were replaced."))
    return item


def _weight(outcome: Outcome | None) -> int:
    """A refused write, like a harmless one, leaves the pods as they are."""
    order = (Outcome.DEFERRED, Outcome.RESTART, Outcome.LOOP, Outcome.DELETE)
    return order.index(outcome) + 1 if outcome in order else 0


def _missed(message: str) -> Finding:
    step = "Find out what else changed: a webhook, another writer, or the operator's options."
    return Code.PREDICTION_MISSED(message, step)
