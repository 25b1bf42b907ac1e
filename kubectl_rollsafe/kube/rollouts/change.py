"""What a rollout rule is asked and what it answers, and the reasoning that rules share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kubectl_rollsafe.kube import differences, gotypes, objects, paths
from kubectl_rollsafe.kube.causes import Cause, Reason, under
from kubectl_rollsafe.kube.objects import Object

TEMPLATE = ("spec", "template")
STRATEGY = ("spec", "updateStrategy")
_MIN_READY = ("spec", "minReadySeconds")


@dataclass(frozen=True)
class Change:
    """A live object, what the server would store in its place, and what the object owns."""

    live: Object
    stored: Object
    # Every difference between the two, bookkeeping aside.
    causes: Sequence[Cause]
    # Running or starting pods. Empty also where they were not seen: then the status counts.
    pods: Sequence[Object] = ()
    # ReplicaSets or ControllerRevisions, as far as they were seen.
    revisions: Sequence[Object] = ()
    # Writes to other objects that give its new pods what they have lacked.
    supplied: tuple[Cause, ...] = ()

    def causes_under(self, *prefixes: paths.Path) -> tuple[Cause, ...]:
        return under(self.causes, prefixes)


@dataclass(frozen=True)
class Rollout:
    """What a controller does about a change, in numbers of pods."""

    # None where neither the pods nor their count was seen. One pod then stands for all below.
    total: int | None
    replaced: int = 0
    # Outdated, and left running for the reason in `hold`.
    waiting: int = 0
    hold: str = ""
    # The changes for which pods are replaced or wait.
    causes: tuple[Cause, ...] = ()
    # Deleted and not replaced.
    removed: int = 0
    # Due to be replaced with or without the change, where the status does not show that.
    pending: int = 0
    # The containers that restart inside their pods.
    restarted: tuple[str, ...] = ()
    # The pods are stopped when a new deadline runs out.
    expires: bool = False
    # Why the server would refuse a new pod.
    refusal: str | None = None
    # Each new pod is replaced in its turn.
    repeats: bool = False
    notes: tuple[str, ...] = ()


Rule = Callable[[Change], Rollout]


class PodState(NamedTuple):
    """One pod, before and after the write."""

    outdated: bool
    was_held: bool
    held: bool
    removed: bool = False


def meaningful(causes: Iterable[Cause]) -> tuple[Cause, ...]:
    """The causes, less the quantities spelled another way, which Go takes for equal."""
    return tuple(c for c in causes if c.reason != Reason.RESPELLED or _is_struct(c))


def _is_struct(cause: Cause) -> bool:
    return isinstance(cause.before, dict) or isinstance(cause.after, dict)


def template_causes(running: Object, workload: Object) -> list[Cause]:
    wanted = objects.dig(workload, *TEMPLATE)
    return differences.between(running, wanted, gotypes.named("PodTemplateSpec"), TEMPLATE)


def revision_template(revision: Object) -> Object:
    return objects.without(objects.dig(revision, "data", *TEMPLATE) or {}, "$patch")


def is_reusable(revision: Object, revisions: Sequence[Object], statefulset: Object) -> bool:
    """Whether a StatefulSet's controller can go back to this revision.

    Up to 1.33 a template is encoded with a null creationTimestamp. A later controller finds no
    such bytes, and compares only the newest revision by meaning.
    """

    def is_old_form(template: Object | None) -> bool:
        return "creationTimestamp" in (objects.dig(template, "metadata") or {})

    if is_old_form(objects.dig(statefulset, *TEMPLATE)):
        return True
    newest = max(other.get("revision") or 0 for other in revisions)
    return not is_old_form(revision_template(revision)) or revision.get("revision") == newest


def releases(change: Change, *pace: paths.Path) -> tuple[Cause, ...]:
    """What can set a stalled rollout going: another pace, or something that new pods lacked."""
    if not objects.dig(change.live, "status", "observedGeneration"):
        return ()
    was, wait = (objects.dig(obj, *_MIN_READY) or 0 for obj in (change.live, change.stored))
    return (*change.causes_under(*pace, *([_MIN_READY] if wait < was else [])), *change.supplied)


def sets_deadline(change: Change) -> bool:
    return any(cause.after for cause in change.causes_under(("spec", "activeDeadlineSeconds")))


def conclude(
    change: Change,
    states: Sequence[PodState],
    *,
    edits: tuple[Cause, ...],
    gate: paths.Path,
    hold: str,
) -> Rollout:
    """The rollout of a controller that replaces outdated pods unless something holds them.

    `edits` are the template changes that this controller notices, `gate` is the field that holds
    pods back, and `hold` says so in words. A rollout that is already under way and that the write
    leaves alone is not the write's doing.
    """
    staying = [state for state in states if not state.removed]
    outdated = [state for state in staying if state.outdated]
    replaced = sum(not state.held and (bool(edits) or state.was_held) for state in outdated)
    waiting = sum(state.held for state in outdated) if edits else 0
    causes = edits or change.causes_under(gate) or releases(change)
    return Rollout(len(states), replaced, waiting, hold, causes, len(states) - len(staying))
