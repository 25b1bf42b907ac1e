"""How many pods stay ready while a controller replaces them, if each new one is slow to start."""

import math
from dataclasses import dataclass
from typing import Any

from kubectl_rollsafe.kube import kinds, objects
from kubectl_rollsafe.kube.objects import Object


@dataclass(frozen=True)
class Availability:
    """How a roll goes, in the terms of a report's `availability`."""

    # The ready pods before the roll, the fewest during it, and the steps that it takes.
    desired: int
    lowest: int
    steps: int


@dataclass(frozen=True)
class Roll:
    """The pods of one workload, as a write meets them."""

    total: int
    ready: int
    replaced: int
    # Deleted and not replaced.
    removed: int = 0

    @property
    def spared(self) -> int:
        """The ready pods that are sure to be left alone."""
        return max(0, self.ready - self.replaced - self.removed)

    def at(self, lowest: int, at_once: int) -> Availability:
        lowest = min(self.ready, max(lowest, self.spared))
        return Availability(self.ready, lowest, math.ceil(self.replaced / max(at_once, 1)))

    def in_steps(self, size: int) -> Availability:
        """The availability if `size` pods stop together, and the next ones wait for those."""
        return self.at(self.ready - self.removed - size, size)


def of(workload: Object, roll: Roll) -> Availability | None:
    """The availability under the stored `workload`. None if its controller deletes no pod."""
    row = kinds.of(workload)
    if row is None or row.rule not in _RULES or kinds.is_on_delete(workload):
        return None
    return _RULES[row.rule](workload, roll)


def waits_for_new_pods(workload: Object) -> bool:
    """Whether it is a Deployment that deletes no old pod until a new one is ready."""
    is_rolling = objects.dig(workload, "spec", "strategy", "type") == "RollingUpdate"
    return workload["kind"] == "Deployment" and is_rolling and _bounds(workload)[1] == 0


def _deployment(deployment: Object, roll: Roll) -> Availability:
    if objects.dig(deployment, "spec", "strategy", "type") == "Recreate":
        return roll.in_steps(roll.replaced)
    surge, unavailable = _bounds(deployment)
    return roll.at(kinds.replicas(deployment) - unavailable, surge + unavailable)


def _bounds(deployment: Object) -> tuple[int, int]:
    bounds = objects.dig(deployment, "spec", "strategy", "rollingUpdate") or {}
    replicas = kinds.replicas(deployment)
    surge = math.ceil(_scaled(bounds.get("maxSurge", "25%"), replicas))
    unavailable = math.floor(_scaled(bounds.get("maxUnavailable", "25%"), replicas))
    return surge, unavailable if surge or unavailable else 1


def _statefulset(statefulset: Object, roll: Roll) -> Availability:
    """Its availability. If it grows, it first makes the added pods and waits for them."""
    replicas = kinds.replicas(statefulset)
    allowed = objects.dig(statefulset, "spec", "updateStrategy", "rollingUpdate", "maxUnavailable")
    size = min(max(math.floor(_scaled(allowed or 1, replicas)), 1), roll.replaced)
    lowest = replicas - (roll.total - roll.ready) - size
    if objects.dig(statefulset, "spec", "podManagementPolicy") == "Parallel":
        lowest = min(lowest, roll.ready - roll.removed)
    return roll.at(lowest, size)


def _daemonset(daemonset: Object, roll: Roll) -> Availability:
    bounds = objects.dig(daemonset, "spec", "updateStrategy", "rollingUpdate") or {}
    if surge := math.ceil(_scaled(bounds.get("maxSurge", 0), roll.total)):
        return roll.at(roll.ready, surge)
    unavailable = max(math.ceil(_scaled(bounds.get("maxUnavailable", 1), roll.total)), 1)
    return roll.at(roll.total - unavailable, unavailable)


def _scaled(amount: Any, total: int) -> float:
    return int(amount[:-1]) * total / 100 if isinstance(amount, str) else int(amount)


_RULES = {"deployment": _deployment, "statefulset": _statefulset, "daemonset": _daemonset}
