"""Deleting an object and creating it again: whether that happens once, or for ever."""

from dataclasses import replace

from kubectl_rollsafe.cluster import owners
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.kube import gotypes, objects, paths
from kubectl_rollsafe.kube.causes import IDENTITY, Cause, Reason
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.server import storage
from kubectl_rollsafe.kube.verdicts import Finding, Outcome, Pods, Severity
from kubectl_rollsafe.operators import comparisons
from kubectl_rollsafe.operators.comparisons import Decision
from kubectl_rollsafe.operators.profiles.model import Compare, Holder, WriteMode
from kubectl_rollsafe.predict import effects, replacement
from kubectl_rollsafe.predict.attempt import Attempt
from kubectl_rollsafe.predict.settings import DryRun


def judge(attempt: Attempt, item: Item, decision: Decision) -> Item:
    """`item` carries the refusal's causes, if a refusal led here."""
    current = attempt.current
    born = replacement.successor(attempt, decision)
    item = replace(item, evidence=born.evidence).noting(born.note)
    if born.obj is None:
        causes = born.refusal.causes if born.refusal else ()
        gone = effects.deleted(attempt.live, item, current)
        return replace(gone, outcome=Outcome.REJECTED, causes=causes).noting(
            f"It is deleted, and its replacement is refused: {born.refusal}"
        )
    before, after = (effects.visible(obj, attempt.behaviour) for obj in (current, born.obj))
    changes = effects.causes_between(before, after)
    causes = attempt.attributed(_causes(attempt, item, decision, changes), decision)
    item = replace(item, causes=causes, before=before, after=after)
    total = effects.pod_count(attempt.live, current)
    if not effects.runs_pods(current) or total == 0:
        return _without_pods(attempt, item)
    item = replace(
        item, outcome=Outcome.RESTART, pods=None if total is None else Pods(total, total)
    )
    return _with_recurrence(attempt, item, decision, born.obj)


def _causes(
    attempt: Attempt, item: Item, decision: Decision, changes: list[Cause]
) -> tuple[Cause, ...]:
    real = tuple(effects.under(changes, [("spec",), ("data",)]))
    place = attempt.behaviour.deciding_hash
    if decision.patch is None and place:
        # The refused fields are beside the point: the hash decided.
        note = "the hash moves, though the pod would be the same"
        moved = Cause(place.path, Reason.CHANGED, None, decision.hash, avoidable=True, note=note)
        return (*decision.causes, *real) or (moved,)
    if decision.record_missing and attempt.behaviour.compare == Compare.INTENT:
        return (*decision.causes, *real)
    if attempt.behaviour.compare == Compare.INTENT and not decision.corrupt:
        return tuple(_unless_inert(cause, changes) for cause in decision.causes)
    if item.causes:
        return tuple(map(_as_difference, item.causes))
    always = Cause(IDENTITY, Reason.CHANGED, avoidable=True, note="it is always recreated")
    return decision.causes or tuple(changes) or (always,)


def _as_difference(refused: Cause) -> Cause:
    if refused.reason != Reason.IMMUTABLE or refused.after not in (None, {}):
        return refused
    return replace(refused, reason=Reason.REMOVED)


def _unless_inert(cause: Cause, changes: list[Cause]) -> Cause:
    """A render that only spells out a default differs from its record, and not from the pod."""
    related = (
        paths.covers(c.path, cause.path) or paths.covers(cause.path, c.path) for c in changes
    )
    if any(related) or cause.reason not in (Reason.ADDED, Reason.REMOVED):
        return cause
    return replace(cause, reason=Reason.RESPELLED, avoidable=True)


def _without_pods(attempt: Attempt, item: Item) -> Item:
    current = attempt.current
    item = item.noting("It is deleted and created again.")
    if not gotypes.of(current):
        reason = f"what recreating a {current['kind']} does to pods is up to its operator"
        return item.undecided(UndecidedError(reason, effects.REHEARSE))
    gone = effects.deleted(attempt.live, item, current)
    # A new ConfigMap or Secret brings its data along; a new claim does not.
    lost = gone.destructive and current["kind"] not in ("ConfigMap", "Secret")
    return gone if lost else replace(item, outcome=Outcome.IN_PLACE, pods=gone.pods)


def _with_recurrence(attempt: Attempt, item: Item, decision: Decision, born: Object) -> Item:
    pruned = _prunes_hash(attempt, decision)
    if pruned:
        item = item.finding(pruned)
    returning = _returning(replace(attempt, current=born), None if pruned else decision.hash)
    if returning is None:
        return item
    causes = tuple(_looping(cause, returning) for cause in item.causes)
    inferred = item.evidence == Evidence.CLIENT and not pruned
    return replace(item, outcome=Outcome.LOOP, causes=causes).noting(
        "The new pod differs in the same way, so it is deleted again."
        if not inferred
        else "If admission treats the new pod as it did this one, that is deleted again."
    )


def _returning(again: Attempt, stored_hash: str | None) -> tuple[Cause, ...] | None:
    """What makes the operator delete the new object too, or None if it leaves it be."""
    behaviour = again.behaviour
    decision = comparisons.decide(behaviour, again.current, again.render, stored_hash)
    if not decision.acts:
        return None
    if again.writer.write == WriteMode.RECREATE:
        # With no comparison, it is one deletion for each time that someone asks.
        return None if behaviour.compare == Compare.ALWAYS else decision.causes
    # The new object does not exist, so the server cannot try an update of it.
    offline = replace(again, store=replace(again.store, mode=DryRun.CLIENT))
    retried = offline.write(Item.about(again.current), decision)
    return retried.causes if retried.outcome == Outcome.REJECTED else None


def _looping(cause: Cause, returning: tuple[Cause, ...]) -> Cause:
    """Undoing an edit that admission repeats gives the same pod again."""
    returns = any(other.path == cause.path for other in returning)
    if not returns or cause.reason not in (Reason.FOREIGN, Reason.REMOVED):
        return cause
    return replace(
        cause, reason=Reason.FOREIGN, avoidable=True, manager=cause.manager or "admission"
    )


def _prunes_hash(attempt: Attempt, decision: Decision) -> Finding | None:
    place = attempt.behaviour.deciding_hash
    if not (place and place.holder == Holder.OWNER and decision.record_missing):
        return None
    owner = owners.hash_holder(attempt.live, attempt.current)
    resource = attempt.live.resource_for(objects.group_kind(owner))
    crd = attempt.store.crd(resource) if resource else None
    holding = objects.with_value(owner, [str(step) for step in place.path], decision.hash)
    if crd is None or paths.get(storage.defaulted(holding, crd=crd), place.path):
        return None
    message = f"The CRD {objects.name(crd)} prunes {paths.render(place.path)}: no hash can be kept."
    step = "Upgrade the CRD before the operator, and then backfill the hash."
    return Finding("hash-pruned", Severity.ERROR, message, step)
