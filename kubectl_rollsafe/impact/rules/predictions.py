"""Holds what happened against a report of `preview` or `rehearse`."""

from collections.abc import Sequence

from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact.case import Prediction
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import kinds, podspecs

_ROLLS = (Outcome.RESTART, Outcome.LOOP, Outcome.DEFERRED, Outcome.DELETE)


def unverified(prediction: Prediction, items: Sequence[Item]) -> list[Gap]:
    """A gap for each predicted roll of an object that the snapshot lacks."""
    verified = {item.key for item in items}
    step = "Check it by hand, and next time take the snapshot with no -l or names, or with -A."
    return [
        Gap(str(key), f"{outcome} was predicted, and the snapshot lacks it", step)
        for key, outcome in prediction.outcomes.items()
        if outcome in _ROLLS and key not in verified
        if key.group_kind in (*kinds.WORKLOADS, *podspecs.CONFIG)
    ]


def held(item: Item, prediction: Prediction) -> Item:
    """The item, with a finding if it did not fare as predicted."""
    expected = prediction.outcomes.get(item.key)
    item = item.detailed(expected=expected)
    if prediction.is_plan and expected and item.key in prediction.disruptive:
        item = item.changed(planned=(expected, *prediction.findings.get(item.key, ())))
    # A runbook may pause the operator, and so restart it anyway.
    if item.is_operator or item.outcome == Outcome.UNKNOWN:
        return item
    if expected is None and item.key in prediction.left_aside and item.outcome == Outcome.RESTART:
        note = "The prediction did not ask about it: an upgrade restarts the operator itself."
        return item.detailed(expected=item.outcome).noting(note)
    foreseen, happened = _weight(expected), _weight(item.outcome if item.disruptive else None)
    if item.outcome == expected == Outcome.DELETE:
        return item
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
    """How bad an outcome is for pods. A refused write leaves them alone, and so weighs 0."""
    order = (Outcome.DEFERRED, Outcome.RESTART, Outcome.LOOP, Outcome.DELETE)
    return order.index(outcome) + 1 if outcome in order else 0


def _missed(message: str) -> Finding:
    step = "Find out what else changed: a webhook, another writer, or the operator's options."
    return Code.PREDICTION_MISSED(message, step)
