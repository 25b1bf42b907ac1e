"""Pods that go because an autoscaler's maximum falls below their number."""

import math

from kubectl_rollsafe.impact.changeset import Aftermath
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.kube import kinds, objects
from kubectl_rollsafe.kube.objects import Key, Object

_AUTOSCALER = ("autoscaling", "HorizontalPodAutoscaler")


def checked(aftermath: Aftermath, item: Item) -> Item:
    """Its controller enforces the maximum at once, whatever the metrics say."""
    if item.key.group_kind != _AUTOSCALER or not (after := item.timeline.after):
        return item
    before, target, most = item.timeline.before or {}, _target(after), _maximum(after)
    if _target(before) == target and _maximum(before) <= most:
        return item
    written = aftermath.items.get(target)
    if written and not (written.timeline.before and written.timeline.after):
        return item  # it comes or goes with these manifests
    if (workload := aftermath.stored(target)) is None:
        return item
    # A custom kind may keep its number of pods elsewhere.
    reported = objects.dig(before, "status", "currentReplicas") or 0
    replicas = kinds.replicas(workload) if "replicas" in (workload.get("spec") or {}) else reported
    if replicas <= most:
        return item
    message = f"It scales {target} down from {replicas} pods to its new maximum of {most}."
    step = "If that is not meant, keep maxReplicas at the live number of replicas or above."
    return item.finding(Code.PODS_DELETED(message, step))


def _maximum(autoscaler: Object) -> float:
    most = objects.dig(autoscaler, "spec", "maxReplicas")
    return most if isinstance(most, int) else math.inf


def _target(autoscaler: Object) -> Key:
    reference = objects.dig(autoscaler, "spec", "scaleTargetRef") or {}
    group_kind = objects.group_kind(reference)
    return Key(*group_kind, objects.namespace(autoscaler), reference.get("name", ""))
