"""Deleting an object and creating it again: whether that happens once, or for ever."""

from dataclasses import replace

from kubectl_rollsafe.impact import changes, evidence
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.impact.timeline import Created, Deleted, HashPruned, Refused, Repeated
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import objects, owners, paths
from kubectl_rollsafe.kube.causes import Cause, Reason, under
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.server import storage
from kubectl_rollsafe.operators import attribution, comparisons
from kubectl_rollsafe.operators.comparisons import Decision
from kubectl_rollsafe.operators.profiles.model import Compare, Holder, WriteMode
from kubectl_rollsafe.predict.settings import DryRun
from kubectl_rollsafe.predict.writes import replacement
from kubectl_rollsafe.predict.writes.attempt import Attempt


def item_for(attempt: Attempt, item: Item, decision: Decision) -> Item:
    """The item for a deletion and a creation. `item` has the refusal that led here, if any."""
    current = attempt.current
    born = replacement.successor(attempt, decision)
    item = born.shown_on(item)
    if born.obj is None:
        refusal = Refused(str(born.refusal), born.refusal.causes if born.refusal else ())
        deleted = Deleted(note="It is deleted, and its replacement is refused.")
        return attempt.after(item, deleted, refusal)
    intent = attempt.intent(decision)
    reasons = attribution.attribute(_reasons(attempt, item, decision, born.obj), current, intent)
    start = evidence.start(attempt.live, current, attempt.behaviour)
    start = replace(start, intent=intent, is_untried=born.evidence == Evidence.CLIENT)
    item = item.judged(start.then(Deleted(reasons=reasons), Created(born.obj)))
    # A deployment tool goes by the manifest, which the new object fits.
    if item.outcome != Outcome.RESTART or attempt.writer.method.tool:
        return item
    pruned = _prunes_hash(attempt, decision)
    start = start.then(*filter(None, [pruned]))
    item = item.judged(item.timeline.then(pruned)) if pruned else item
    returning = _returning(replace(attempt, current=born.obj), None if pruned else decision.hash)
    if returning is None:
        return item
    note = (
        "If admission treats the new pod as it did this one, that is deleted again."
        if item.evidence == Evidence.CLIENT and not pruned
        else "The new pod differs in the same way, so it is deleted again."
    )
    reasons = tuple(_looping(cause, returning) for cause in reasons)
    return item.judged(start.then(Deleted(reasons=reasons), Created(born.obj), Repeated(note)))


def _reasons(attempt: Attempt, item: Item, decision: Decision, born: Object) -> tuple[Cause, ...]:
    """What the writer's comparison goes by. None for a writer that compares nothing."""
    behaviour = attempt.behaviour
    found = changes.between(*(changes.visible(obj, behaviour) for obj in (attempt.current, born)))
    real = under(found, [("spec",), ("data",)])
    if decision.patch is None and (place := behaviour.deciding_hash):
        # The refused fields are beside the point: the hash decided.
        return (*decision.causes, *real) or (evidence.moved_hash(place, decision.hash),)
    if decision.record_missing and behaviour.compare == Compare.INTENT:
        return (*decision.causes, *real)
    if behaviour.compare == Compare.INTENT and not decision.corrupt:
        return tuple(_unless_inert(cause, found) for cause in decision.causes)
    return tuple(map(_as_difference, item.causes)) or decision.causes


def _as_difference(refused: Cause) -> Cause:
    if refused.reason != Reason.IMMUTABLE or refused.after not in (None, {}):
        return refused
    return replace(refused, reason=Reason.REMOVED)


def _unless_inert(cause: Cause, found: list[Cause]) -> Cause:
    """The cause, marked avoidable if it differs from the record and not from the pod."""
    related = (paths.covers(c.path, cause.path) or paths.covers(cause.path, c.path) for c in found)
    if any(related) or cause.reason not in (Reason.ADDED, Reason.REMOVED):
        return cause
    return replace(cause, reason=Reason.RESPELLED, avoidable=True)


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
    """The cause, marked as another's edit if admission makes that again in the new pod."""
    returns = any(other.path == cause.path for other in returning)
    if not returns or cause.reason not in (Reason.FOREIGN, Reason.REMOVED):
        return cause
    return replace(
        cause, reason=Reason.FOREIGN, avoidable=True, manager=cause.manager or "admission"
    )


def _prunes_hash(attempt: Attempt, decision: Decision) -> HashPruned | None:
    place = attempt.behaviour.deciding_hash
    if not (place and place.holder == Holder.OWNER and decision.record_missing):
        return None
    owner = owners.hash_holder(attempt.live, attempt.current)
    resource = attempt.live.resource_for(objects.group_kind(owner))
    crd = attempt.store.crd(resource) if resource else None
    holding = objects.with_value(owner, [str(step) for step in place.path], decision.hash)
    if crd is None or paths.get(storage.defaulted(holding, crd=crd), place.path):
        return None
    return HashPruned(objects.name(crd), place.path)
