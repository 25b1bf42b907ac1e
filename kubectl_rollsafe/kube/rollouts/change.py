"""What a rollout rule is asked and what it answers, and the reasoning that rules share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kubectl_rollsafe.kube import differences, gotypes, objects, paths
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.verdicts import Finding, Outcome, Pods, Severity

TEMPLATE = ("spec", "template")
STRATEGY = ("spec", "updateStrategy")


@dataclass(frozen=True)
class Change:
    """A live object, what the server would store in its place, and what the object owns."""

    live: Object
    stored: Object
    # Every difference between the two, bookkeeping aside. Never empty.
    causes: Sequence[Cause]
    # Running or starting pods. Empty also where they were not seen: then the status counts.
    pods: Sequence[Object] = ()
    # ReplicaSets or ControllerRevisions, as far as they were seen.
    revisions: Sequence[Object] = ()

    def causes_under(self, *prefixes: paths.Path) -> tuple[Cause, ...]:
        return tuple(c for c in self.causes if any(paths.covers(p, c.path) for p in prefixes))


@dataclass(frozen=True)
class Rollout:
    outcome: Outcome
    pods: Pods | None
    causes: tuple[Cause, ...]
    findings: tuple[Finding, ...] = ()
    # Why pods wait, or anything else that the outcome alone does not say.
    note: str | None = None


Rule = Callable[[Change], Rollout]


class PodState(NamedTuple):
    """One pod, before and after the write."""

    outdated: bool
    was_held: bool
    held: bool
    removed: bool = False


def pod_count(workload: Object) -> int | None:
    """How many pods the object runs by its own account, erring high. None if it cannot tell."""
    status, kind = workload.get("status") or {}, workload["kind"]
    if kind == "Pod":
        return 1
    if kind == "CronJob":
        return len(status.get("active") or ())
    if kind == "Job":
        return int(status.get("active") or 0)
    if kind == "DaemonSet":
        scheduled = status.get("currentNumberScheduled", 0) + status.get("numberMisscheduled", 0)
        return int(scheduled) if status.get("observedGeneration") or scheduled else None
    return int(status.get("replicas") or replicas(workload))


def replicas(workload: Object) -> int:
    wanted = objects.dig(workload, "spec", "replicas")
    return wanted if isinstance(wanted, int) else 1


def is_on_delete(workload: Object) -> bool:
    return bool(objects.dig(workload, *STRATEGY, "type") == "OnDelete")


def meaningful(causes: Iterable[Cause]) -> tuple[Cause, ...]:
    """Less the quantities spelled another way, which Go's semantic equality does not see."""
    return tuple(c for c in causes if c.reason != Reason.RESPELLED or _is_struct(c))


def _is_struct(cause: Cause) -> bool:
    return isinstance(cause.before, dict) or isinstance(cause.after, dict)


def template_causes(running: Object, workload: Object) -> list[Cause]:
    wanted = objects.dig(workload, *TEMPLATE)
    return differences.between(running, wanted, gotypes.named("PodTemplateSpec"), TEMPLATE)


def revision_template(revision: Object) -> Object:
    return objects.without(objects.dig(revision, "data", *TEMPLATE) or {}, "$patch")


def repaces(change: Change, strategy: paths.Path) -> bool:
    """Whether the write alters the pace of rollouts, which can set a stalled one going again."""
    observed = objects.dig(change.live, "status", "observedGeneration")
    return bool(observed and change.causes_under(strategy))


def deadline(change: Change) -> tuple[Finding, ...]:
    if not any(cause.after for cause in change.causes_under(("spec", "activeDeadlineSeconds"))):
        return ()
    message = f"The {change.live['kind']} is stopped when its new activeDeadlineSeconds runs out."
    step = "Leave the deadline out unless it is meant to end."
    return (Finding("pods-deleted", Severity.ERROR, message, step),)


def scale_down(count: int, total: int) -> tuple[Finding, ...]:
    if count <= 0:
        return ()
    message = f"{count} of {total} pods are deleted and not replaced."
    step = "If that is not meant, render the live size, or leave it to whoever scales this."
    return (Finding("pods-deleted", Severity.ERROR, message, step),)


def conclude(
    change: Change,
    states: Sequence[PodState],
    *,
    edits: tuple[Cause, ...],
    gate: paths.Path,
    hold: str,
) -> Rollout:
    """The outcome for a controller that replaces outdated pods unless something holds them.

    `edits` are the template changes that this controller notices, `gate` is the field that holds
    pods back, and `hold` says so in words. A rollout that is already under way and that the write
    leaves alone is not the write's doing.
    """
    staying = [state for state in states if not state.removed]
    outdated = [state for state in staying if state.outdated]
    replaced = sum(not state.held and (bool(edits) or state.was_held) for state in outdated)
    waiting = sum(state.held for state in outdated) if edits else 0
    findings = scale_down(len(states) - len(staying), len(states))
    pods = Pods(len(states), replaced)
    note = f"{waiting} of {len(states)} pods wait: {hold}." if waiting else None
    if replaced:
        return Rollout(Outcome.RESTART, pods, edits or change.causes_under(gate), findings, note)
    if waiting:
        return Rollout(Outcome.DEFERRED, pods, edits, findings, note)
    return Rollout(Outcome.IN_PLACE, pods, tuple(change.causes), findings)
