"""Replacement pods that admission would refuse, and whose write that is due to."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from enum import IntEnum
from typing import NamedTuple

from kubectl_rollsafe.impact import hazards, wording
from kubectl_rollsafe.impact.case import PodDryRun
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.impact.podsets import PodSet
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.admission import checks, limits, quotaroom
from kubectl_rollsafe.impact.rules.admission.limits import NAMESPACE, QUOTA, RANGE, Limits
from kubectl_rollsafe.impact.rules.admission.quotaroom import QuotaRoom
from kubectl_rollsafe.impact.rules.rule import CREATION, DELETION, Answer, Rule
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import limitranges, podresources, podsecurity, podspecs, sight
from kubectl_rollsafe.kube.objects import Key, Object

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


def is_tried(change: ChangeSet, workload: Key) -> bool:
    """Whether the server has answered a dry-run of the workload's next pod."""
    dry_run = change.dry_runs.get(workload, PodDryRun())
    return bool(dry_run.admitted or dry_run.refusal)


def _check(change: ChangeSet, item: Item) -> Iterator[Answer]:
    """The refusals of pods that a write causes, as a tighter rule or as a new template."""
    if item.has(Code.PODS_REFUSED):
        return
    if limits.may_be_tightened_by(item):
        yield from _of_rule(change, item.key)
    elif podspecs.template_path(item.timeline.after or {}) and change.podset(item).is_renewed:
        yield from _of_workload(change, change.podset(item))


@sight.cached
def _room(change: ChangeSet, namespace: str, in_force: frozenset[Key]) -> QuotaRoom:
    return QuotaRoom(Limits(change, namespace, in_force), change.dry_runs)


def _of_workload(change: ChangeSet, podset: PodSet) -> Iterator[Answer]:
    dry_run, home = change.dry_runs.get(podset.key, PodDryRun()), podset.key.namespace
    writes, excess = Limits(change, home).writes, quotaroom.excess(dry_run)
    if dry_run.failure:
        yield dry_run.failure
        return
    if dry_run.declined:
        yield f"Its new pod was not tried against admission: {dry_run.declined}."
    elif dry_run.refusal and not excess:
        if not (write := _lifting_write(change, podset, dry_run.refusal, writes)):
            yield hazards.pods_refused(dry_run.refusal)
            return
        yield f"Its new pod cannot be tried in full until {write} is written."
    is_admitted = bool(dry_run.admitted or excess)
    with _needed_sight(change, podset, dry_run):
        today, final = (
            _harm(change, _room(change, home, each), podset, is_admitted)
            for each in (_NO_WRITES, writes)
        )
    # A refusal that only a new rule brings is that rule's finding. A stall holds up this roll too.
    if level := final.level if final.level == _Level.STALL else min(today.level, final.level):
        yield _on_workload(final._replace(level=level))


def _needed_sight(
    change: ChangeSet, podset: PodSet, dry_run: PodDryRun
) -> AbstractContextManager[None]:
    """How much it matters if the namespace's rules cannot be read."""
    grows = _grows(podset.former, podset.template or {}) or podset.final_size > podset.size
    if dry_run.admitted and not grows:
        return sight.glancing()  # there is room for one pod more, and no pod takes more than today
    strictest = {"metadata": {"labels": {podsecurity.ENFORCE: "restricted"}}}
    old, new = (
        set(podsecurity.violations(strictest, each or {}, change.live.minor))
        for each in (podset.former, podset.template)
    )
    return sight.taking_files_as_whole(when=not grows and new <= old)


def _of_rule(change: ChangeSet, key: Key) -> Iterator[Finding]:
    namespace = key.namespace or key.name
    # A namespace that is yet to be made has no pods that could have been missed.
    home = change.items.get(Key("", NAMESPACE, "", namespace))
    is_new = home is not None and home.outcome == Outcome.CREATE
    writes = Limits(change, namespace).writes
    # Now, with this write alone, with all the others, and with all.
    states = (_NO_WRITES, frozenset([key]), writes - {key}, writes)
    harmed: dict[Key, _Harm] = {}
    with sight.glancing() if is_new else sight.taking_files_as_whole():
        rooms = [_room(change, namespace, in_force) for in_force in states]
        for podset in change.podsets(namespace):
            today, alone, others, final = (_harm(change, each, podset) for each in rooms)
            is_cause = others.level < final.level or alone.level == final.level
            if today.level < final.level and is_cause:
                harmed[podset.key] = final
    if harmed:
        yield _on_rule(harmed)


def _harm(change: ChangeSet, under: QuotaRoom, podset: PodSet, is_admitted: bool = False) -> _Harm:
    """How badly admission refuses the pod set's pods. With `is_admitted`, only room can lack."""
    if not podset.template or podset.is_scaled_to_zero:
        return _Harm()
    dry_run = change.dry_runs.get(podset.key, PodDryRun())
    if not is_admitted and (found := under.rules.violations(podset, dry_run)):
        return _Harm(_Level.REFUSAL, found[0])
    if shortage := under.shortage(podset):
        level = _Level.STALL if shortage.spares_pods else _Level.REFUSAL
        return _Harm(level, shortage.limit, is_room=True)
    return _Harm()


def _lifting_write(
    change: ChangeSet, podset: PodSet, refusal: str, writes: frozenset[Key]
) -> Key | None:
    """The written object, if any, that brings what the refusal misses or changes its rule."""
    words = re.split(r"[^-.\w]", refusal)
    supplied = (
        item.key
        for said, kind in _MISSING.items()
        if re.search(said, refusal)
        for item in change.written(kind)
        if item.timeline.after and item.key.name in words
        if item.key.namespace in ("", podset.key.namespace)
    )
    able = [kind for said, each in _MODELLED.items() if re.search(said, refusal) for kind in each]
    changed = (key for key in sorted(writes) if key.kind in able)
    return (
        next(supplied, None) or next(changed, None) or checks.lifting_write(change, podset, refusal)
    )


def _grows(old: Object, new: Object) -> bool:
    before, after = (limitranges.defaulted((), each.get("spec") or {}) for each in (old, new))
    return any(podresources.grows(before, after, bound) for bound in podresources.BOUNDS)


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


RULE = Rule(
    "whether new pods are admitted",
    _check,
    claims=dict.fromkeys((RANGE, QUOTA), ("spec", CREATION, DELETION)),
    predicts=True,
)
