"""Pods that go because an autoscaler's maximum falls below their number."""

import math
from collections.abc import Iterator

from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.rule import CREATION, Answer, Lost, Rule
from kubectl_rollsafe.kube import kinds, objects
from kubectl_rollsafe.kube.objects import Key, Object

_AUTOSCALER = ("autoscaling", "HorizontalPodAutoscaler")


def _check(change: ChangeSet, item: Item) -> Iterator[Answer]:
    """The pods lost to a lower maximum, which the controller enforces whatever the load."""
    if item.key.group_kind != _AUTOSCALER or not (after := item.timeline.after):
        return
    before, target, most = item.timeline.before or {}, _target(after), _maximum(after)
    if _target(before) == target and _maximum(before) <= most:
        return
    written = change.items.get(target)
    if written and written.is_write and not (written.timeline.before and written.timeline.after):
        return  # it comes or goes with these manifests
    if (workload := change.stored(target)) is None:
        return
    # A custom kind may keep its number of pods elsewhere.
    reported = objects.dig(before, "status", "currentReplicas") or 0
    replicas = kinds.replicas(workload) if "replicas" in (workload.get("spec") or {}) else reported
    if replicas > most:
        message = f"It scales {target} down from {replicas} pods to its new maximum of {most}."
        step = "If that is not meant, keep maxReplicas at the live number of replicas or above."
        yield Code.PODS_DELETED(message, step)
        yield Lost(target, replicas - int(most), replicas)


def _maximum(autoscaler: Object) -> float:
    most = objects.dig(autoscaler, "spec", "maxReplicas")
    return most if isinstance(most, int) else math.inf


def _target(autoscaler: Object) -> Key:
    reference = objects.dig(autoscaler, "spec", "scaleTargetRef") or {}
    group_kind = objects.group_kind(reference)
    return Key(*group_kind, objects.namespace(autoscaler), reference.get("name", ""))


RULE = Rule(
    "whether it deletes pods",
    _check,
    claims={_AUTOSCALER[1]: ("spec.maxReplicas", "spec.scaleTargetRef", CREATION)},
    predicts=True,
)
