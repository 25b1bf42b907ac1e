"""Whether a namespace's quotas have room for all the pods that the writes replace.

The rolls are played pod by pod, in the order that leaves most room. So one that gets stuck here
would get stuck in any order, or make another do so.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from kubectl_rollsafe.impact.case import PodDryRun
from kubectl_rollsafe.impact.podsets import PodSet
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.admission.limits import Limits
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome
from kubectl_rollsafe.kube import kinds, limitranges, objects, quantity, quotas
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.podresources import Amounts
from kubectl_rollsafe.kube.rollouts import pace

# Amounts by the name of a quota and of its limit.
Load = dict[tuple[str, str], Fraction]
# The most that Kubernetes supports in one cluster.
_MOST_PODS = 150_000
_EXCEEDED = re.compile(r"exceeded quota: \S+, requested: (\S+),")


def excess(dry_run: PodDryRun) -> Amounts:
    """What a refused pod asks of the limits that have no room for it. Quotas are checked last."""
    said = _EXCEEDED.search(dry_run.refusal)
    return quantity.amounts(dict(re.findall("([^,=]+)=([^,]+)", said[1] if said else "")))


class Shortage(NamedTuple):
    """The limit that has no room for a workload's next pod, in words."""

    limit: str
    # No old pod has gone, and one that did could come back. So the roll only stalls.
    spares_pods: bool = False


@dataclass
class _Roll:
    """One workload's pods: those still to go, and the number still to come."""

    key: Key
    old: list[Load]
    new: Load
    missing: int
    present: int
    # Old pods go as long as more than this many are present.
    floor: int
    # With fewer than this many, it has lost a pod.
    whole: int

    @property
    def grows(self) -> bool:
        return any(
            amount * self.missing > sum(load.get(limit, 0) for load in self.old)
            for limit, amount in self.new.items()
        )


class QuotaRoom:
    """Plays the writes to a namespace's workloads under one state of its rules."""

    def __init__(self, rules: Limits, dry_runs: Mapping[Key, PodDryRun]) -> None:
        self.rules, self._change, self._dry_runs = rules, rules.change, dry_runs
        self._hard = {
            (objects.name(quota), name): amount
            for quota in rules.quotas
            for name, amount in quotas.hard(quota).items()
        }
        self._used = self._in_use()
        self._stuck = self._played() if self._hard else {}

    def shortage(self, podset: PodSet) -> Shortage | None:
        """What stops its roll. If it does not roll, what keeps a deleted pod from coming back."""
        if not self._hard or podset.key in self._rolled or not (podset.size and podset.template):
            return self._stuck.get(podset.key)
        freed, new = self._running(podset)[0], self._next(podset)
        return self._lack(new, freed)

    def _played(self) -> dict[Key, Shortage]:
        rolls = sorted(self._rolls(), key=lambda roll: (not roll.old, roll.grows))
        while sum(map(self._advance, rolls)):
            pass
        return {
            roll.key: found._replace(spares_pods=self._spares_pods(roll))
            for roll in rolls
            if roll.key in self._rolled and roll.missing and (found := self._lack(roll.new))
        }

    def _spares_pods(self, roll: _Roll) -> bool:
        return roll.present >= roll.whole and not any(self._lack(pod, pod) for pod in roll.old)

    def _advance(self, roll: _Roll) -> bool:
        """Takes the roll as far as it goes. True if it moved."""
        start = len(roll.old), roll.missing
        while True:
            if roll.old and roll.present > roll.floor:
                self._add(roll.old.pop(), -1)
                roll.present -= 1
            elif roll.missing and not self._lack(roll.new):
                self._add(roll.new, 1)
                roll.present, roll.missing = roll.present + 1, roll.missing - 1
            else:
                return start != (len(roll.old), roll.missing)

    def _add(self, load: Load, times: int) -> None:
        for limit, amount in load.items():
            self._used[limit] += times * amount

    def _lack(self, new: Load, freed: Load | None = None) -> Shortage | None:
        for limit, amount in new.items():
            used = self._used[limit] - (freed or {}).get(limit, 0)
            if amount and used + amount > self._hard[limit]:
                quota, name = limit
                spec = next(q for q in self.rules.quotas if objects.name(q) == quota)["spec"]
                return Shortage(f"the quota {quota} allows only {spec['hard'][name]} of {name}")
        return None

    @cached_property
    def _written(self) -> Sequence[Item]:
        return self._change.written_workloads(self.rules.namespace)

    @cached_property
    def _rolled(self) -> set[Key]:
        return {item.key for item in self._written if item.outcome in (*ROLLED, Outcome.DEFERRED)}

    def _rolls(self) -> Iterator[_Roll]:
        for item in self._written:
            podset = self._change.podset(item)
            row = kinds.WORKLOADS.get(item.key.group_kind)
            # A custom kind may run its pods through another workload, which counts them.
            if row.is_task if row else not podset.seen:
                continue
            now, wanted = self._running(podset), min(podset.final_size, _MOST_PODS)
            whole = min(len(now), wanted)
            kept = max(whole - _replaced(item, whole), 0)
            floor = _floor(item, wanted, whole)
            new = self._next(podset) if wanted else {}
            yield _Roll(item.key, now[kept:], new, wanted - kept, len(now), floor, whole)

    def _in_use(self) -> Load:
        """What each quota has used: by its status, or else as the sum over the pods."""
        counted: Load = {}
        for quota in self.rules.quotas:
            for live in self.rules.current.quotas:
                is_same = objects.key(live) == objects.key(quota)
                if is_same and quotas.scopes(live) == quotas.scopes(quota):
                    used = quantity.amounts(objects.dig(live, "status", "used"))
                    counted |= {(objects.name(quota), name): used[name] for name in used}
        summed = {limit: Fraction() for limit in self._hard if limit not in counted}
        for podset in self._change.podsets(self.rules.namespace) if summed else ():
            for load in self._running(podset):
                for limit in summed.keys() & load.keys():
                    summed[limit] += load[limit]
        return counted | summed

    def _running(self, podset: PodSet) -> list[Load]:
        """What each of its pods takes now. Its template stands for those that were not seen."""
        seen = [self._charge(limitranges.defaulted((), pod["spec"])) for pod in podset.seen]
        if (unseen := min(podset.size, _MOST_PODS) - len(seen)) <= 0:
            return seen
        spec = limitranges.defaulted(self.rules.current.ranges, podset.former.get("spec") or {})
        return seen + [self._charge(spec)] * unseen

    def _next(self, podset: PodSet) -> Load:
        dry_run = self._dry_runs.get(podset.key, PodDryRun())
        found = self._charge(self.rules.next_spec(podset, dry_run))
        said = excess(dry_run) if self.rules.keeps_ranges else {}
        return {(quota, name): said.get(name, amount) for (quota, name), amount in found.items()}

    def _charge(self, spec: Object) -> Load:
        return {
            (objects.name(quota), name): amount
            for quota in self.rules.quotas
            for name, amount in quotas.charge(quota, spec).items()
        }


def _floor(item: Item, wanted: int, whole: int) -> int:
    """The fewest pods that stay up in a roll. If its pace is unknown, one goes at a time."""
    if (found := item.availability) is None:
        return whole - 1
    # A workload that also grows may wait for more pods than it has today.
    if found.lowest == found.desired < wanted:
        found = pace.of(item.timeline.after or {}, pace.Roll(wanted, wanted, wanted)) or found
    return found.lowest


def _replaced(item: Item, pods: int) -> int:
    if item.outcome in ROLLED and item.pods:
        return item.pods.replaced
    return pods if item.outcome == Outcome.DEFERRED else 0
