"""Replacement pods that admission would refuse, and whose write that is due to."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from kubectl_rollsafe.cluster.api import Client
from kubectl_rollsafe.impact import hazards, wording
from kubectl_rollsafe.impact.changeset import Aftermath
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.impact.fleets import Fleet
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.admission import limits
from kubectl_rollsafe.impact.rules.admission.checks import Policies
from kubectl_rollsafe.impact.rules.admission.limits import NAMESPACE, QUOTA, RANGE, Rules
from kubectl_rollsafe.impact.rules.admission.room import Room
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import limitranges, podresources
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.predict.writes import dryrun, newpods
from kubectl_rollsafe.predict.writes.newpods import Trial

# What a refusal says, and the kind of the missing object that it then names.
_MISSING = {
    "service ?account": "ServiceAccount",
    "PriorityClass": "PriorityClass",
    "RuntimeClass": "RuntimeClass",
}
# What a refusal says, and the kinds of rules that may mend it. Our models then take over.
_MODELLED = {
    "PodSecurity": (NAMESPACE,),
    "failed quota": (QUOTA, RANGE),
    "usage per|request ratio|equal to .* limit": (RANGE,),
}
_NO_WRITES: frozenset[Key] = frozenset()
_MORE_ROOM = "Raise the quota first, or make the pods smaller."


class _Level(IntEnum):
    NONE = 0
    STALL = 1
    REFUSAL = 2


class _Harm(NamedTuple):
    level: _Level = _Level.NONE
    reason: str = ""
    is_room: bool = False


class Admission:
    """A pod that the rules refuse today is its workload's doing. Otherwise it is a new rule's."""

    def __init__(self, aftermath: Aftermath, policies: Policies, client: Client | None) -> None:
        self._aftermath, self._policies = aftermath, policies
        self._trials = newpods.run(aftermath, client) if client else {}
        self._under = cache(self._room)

    def checked(self, item: Item) -> Item:
        if item.has(Code.PODS_REFUSED):
            return item
        if limits.may_be_tightened_by(item):
            return item.finding(*self._of_rule(item.key))
        return self._of_workload(item) if newpods.gets_new_pods(item) else item

    def _room(self, namespace: str, in_force: frozenset[Key]) -> Room:
        return Room(Rules(self._aftermath, namespace, in_force), self._trials)

    def _of_workload(self, item: Item) -> Item:
        fleet, trial = self._aftermath.fleet(item), self._trials.get(item.key, Trial())
        first = self._under(item.key.namespace, _NO_WRITES)
        if trial.error and not isinstance(trial.error, dryrun.UnavailableError):
            raise trial.error
        if trial.error:
            item = item.noting(f"Its new pod was not tried against admission: {trial.error}.")
        elif trial.refusal and not trial.excess:
            if not (mender := self._mender(fleet, trial.refusal, first.rules)):
                return item.finding(hazards.pods_refused(trial.refusal))
            item = item.noting(f"Its new pod cannot be tried in full until {mender} is written.")
        is_admitted = bool(trial.admitted or trial.excess)
        final = self._under(item.key.namespace, first.rules.writes)
        today, harm = (self._harm(each, fleet, is_admitted) for each in (first, final))
        if level := min(today.level, harm.level):
            return item.finding(_on_workload(harm._replace(level=level)))
        if trial.excess or _grows(fleet.former, fleet.template or {}):
            first.rules.require_sight(QUOTA)
        return item

    def _of_rule(self, key: Key) -> Iterator[Finding]:
        namespace = key.namespace or key.name
        writes = self._under(namespace, _NO_WRITES).rules.writes
        # Now, with this write alone, with all the others, and with all.
        states = (_NO_WRITES, frozenset([key]), writes - {key}, writes)
        rooms = [self._under(namespace, in_force) for in_force in states]
        harmed: dict[Key, _Harm] = {}
        for fleet in self._aftermath.fleets(namespace):
            today, alone, others, final = (self._harm(room, fleet) for room in rooms)
            is_cause = others.level < final.level or alone.level == final.level
            if today.level < final.level and is_cause:
                harmed[fleet.key] = final
        if harmed:
            yield _on_rule(harmed)
        # A namespace that is yet to be made has no pods that could have been missed.
        home = self._aftermath.items.get(Key("", NAMESPACE, "", namespace))
        is_new = home is not None and home.outcome == Outcome.CREATE
        if not is_new and all(harm.level < _Level.REFUSAL for harm in harmed.values()):
            self._aftermath.require_sight(namespace)
            rooms[0].rules.require_sight(*(() if key.kind == NAMESPACE else (RANGE, QUOTA)))

    def _harm(self, room: Room, fleet: Fleet, is_admitted: bool = False) -> _Harm:
        """With `is_admitted`, the server has shown that only room can be lacking."""
        if not fleet.template or fleet.is_scaled_to_zero:
            return _Harm()
        trial = self._trials.get(fleet.key, Trial())
        if not is_admitted and (found := room.rules.violations(fleet, trial)):
            return _Harm(_Level.REFUSAL, found[0])
        if shortage := room.shortage(fleet):
            level = _Level.STALL if shortage.spares_pods else _Level.REFUSAL
            return _Harm(level, shortage.limit, is_room=True)
        return _Harm()

    def _mender(self, fleet: Fleet, refusal: str, current: Rules) -> Key | None:
        """An object among the writes that may take the ground from this refusal."""
        words = re.split(r"[^-.\w]", refusal)
        supplied = (
            item.key
            for said, kind in _MISSING.items()
            if re.search(said, refusal)
            for item in self._aftermath.written(kind, current.namespace)
            if item.timeline.after and item.key.name in words
        )
        able = [
            kind for said, each in _MODELLED.items() if re.search(said, refusal) for kind in each
        ]
        changed = (key for key in sorted(current.writes) if key.kind in able)
        return next(supplied, None) or next(changed, None) or self._policies.mender(fleet, refusal)


def _grows(old: Object, new: Object) -> bool:
    before, after = (limitranges.defaulted((), each.get("spec") or {}) for each in (old, new))
    return any(
        amount > podresources.total(before, bound).get(name, 0)
        for bound in podresources.BOUNDS
        for name, amount in podresources.total(after, bound).items()
    )


def _on_workload(harm: _Harm) -> Finding:
    if harm.level == _Level.STALL:
        message = f"The old pods wait for a new one, which has no room: {harm.reason}."
        return Code.ROLLOUT_MAY_STALL(message, "Allow maxUnavailable: 1, or raise the quota.")
    if harm.is_room:
        return Code.PODS_REFUSED(f"Not all of its new pods have room: {harm.reason}.", _MORE_ROOM)
    return hazards.pods_refused(harm.reason)


def _on_rule(harmed: dict[Key, _Harm]) -> Finding:
    worst = max(harm.level for harm in harmed.values())
    keys = sorted(key for key, harm in harmed.items() if harm.level == worst)
    names, reason = wording.listed(keys), harmed[keys[0]].reason
    why = f". For {keys[0]}, {reason}." if keys[1:] else f": {reason}."
    if worst == _Level.STALL:
        step = "Let the roll finish before you make this change."
        return Code.ROLLOUT_MAY_STALL(f"With this change, the roll of {names} stalls{why}", step)
    step = "Running pods stay until they are deleted. Make them fit first, or loosen this change."
    return Code.PODS_REFUSED(f"With this change, new pods of {names} are refused{why}", step)
