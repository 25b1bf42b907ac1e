"""Hooks, which a deployment tool leaves alone, or deletes and creates apart from the rest."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.impact import evidence
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.impact.timeline import Deleted, Refused
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.causes import IDENTITY
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators import helm
from kubectl_rollsafe.operators.methods import Hook
from kubectl_rollsafe.operators.profiles.model import WriteMode
from kubectl_rollsafe.predict.pairing import Pair


def one_per_object(pairs: Sequence[Pair]) -> list[Pair]:
    """The pairs, with one standing for both where a hook shares another manifest's name."""
    found: dict[Key | int, Pair] = {}
    for position, pair in enumerate(pairs):
        key = objects.key(pair.desired) if objects.name(pair.desired) else position
        found[key] = _combined(found[key], pair) if key in found else pair
    return list(found.values())


def _combined(*both: Pair) -> Pair:
    first, second = sorted(both, key=lambda pair: bool(helm.hook_events(pair.desired)))
    if not (second.hook and second.hook.runs):
        return first
    if first.hook or second.hook.is_late or not second.hook.deleted_before:
        return first if first.hook and first.hook.runs and first.hook.is_late else second
    # The hook takes the object's place, and the ordinary manifest is then written over it.
    return replace(first, hook=replace(second.hook, deleted_after=False))


def item_for(
    live: Live,
    pair: Pair,
    hook: Hook,
    create: Callable[[Pair], Item],
    write: Callable[[Pair, WriteMode | None], Item],
) -> Item:
    """The verdict on a hook. `create` and `write` judge a new object and an existing one."""
    if not hook.runs:
        return evidence.untouched(pair.desired, "hook, not run by an upgrade")
    if pair.live is None or (hook.deleted_before and _is_spent(pair.live)):
        return _rerun(create(pair))
    start = evidence.start(live, pair.live)
    if not (hook.deleted_before or hook.applies):
        message = "the hook already exists, and its delete policy lacks before-hook-creation"
        item = Item.about(pair.live, evidence=Evidence.CLIENT, remark="hook, already exists")
        return item.judged(start.then(Refused(message)))
    item = _rerun(write(pair, WriteMode.RECREATE)) if hook.deleted_before else write(pair, None)
    if not hook.deleted_after or item.outcome == Outcome.REJECTED:
        return item
    gone = Deleted(note="Its delete policy removes this hook once it has run.")
    return replace(item.judged(start.then(gone)), remark="hook, deleted once it has run")


def is_task(pair: Pair) -> bool:
    """Whether it is a hook that runs to an end and replaces its last run, if there is one."""
    is_replacing = bool(pair.hook and pair.hook.deleted_before)
    return is_replacing and objects.group_kind(pair.desired) in (podspecs.POD, ("batch", "Job"))


def _is_spent(live: Object) -> bool:
    """Whether it is a task that has ended, so that nothing is lost with it."""
    if objects.group_kind(live) == podspecs.POD:
        return not podspecs.is_active(live)
    is_job = objects.group_kind(live) == ("batch", "Job")
    return is_job and not objects.dig(live, "status", "active")


def _rerun(item: Item) -> Item:
    """The item of a hook that is made anew, with only its real changes as causes."""
    causes = (cause for cause in item.causes if cause.path != IDENTITY)
    return replace(item.explained(*causes), remark="hook, made anew by every upgrade")
