"""The judge's rules for an object that stays: what its controller makes of each new state."""

from dataclasses import replace
from functools import partial

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact import changes, hazards
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.impact.timeline import ConfigChanged, Known, Supplied, Timeline
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome, Pods, Verdict
from kubectl_rollsafe.kube import gotypes, kinds, objects, podspecs, rollouts
from kubectl_rollsafe.kube.causes import Cause, RefusedError
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.rollouts import Rollout
from kubectl_rollsafe.operators import known, podrecords, workloads
from kubectl_rollsafe.operators.profiles import catalog

_JOB_RUNS_AGAIN = "The Job is deleted and created again, so it runs again even if it had finished."


def verdict(before: Object, timeline: Timeline) -> Verdict:
    """The worst of the states that it went through: a change that is taken back has rolled."""
    each = [_of_state(before, state, timeline) for state in timeline.states or [before]]
    last, harmful = each[-1], [found for found in each if found.disruptive]
    worst = max(reversed(harmful or each), key=lambda found: found.rank)
    if len(harmful) > 1:
        causes = (c for found in (worst, *harmful) if not found.is_harmless for c in found.causes)
        findings = {finding.code: finding for found in harmful for finding in found.findings}
        worst = replace(worst, causes=changes.distinct(causes) or worst.causes)
        worst = replace(worst, findings=tuple(findings.values()))
    if worst.outcome == Outcome.DEFERRED and last.is_harmless and not worst.lost:
        worst = last  # it was undone while the pods still waited
    elif worst.disruptive and not last.disruptive:
        worst = worst.noting("A later write takes this back, but the pods have met it by then.")
    scaled_down = max(each, key=lambda found: found.lost)
    if scaled_down.lost > last.lost:
        worst = _scaled_back(worst, scaled_down, last)
    return replace(worst, findings=(*hazards.rollout_pending(before), *worst.findings))


def of_rollout(rollout: Rollout, every_change: tuple[Cause, ...]) -> Verdict:
    """The outcome that a controller's counts amount to."""
    total = rollout.total
    pods = None if total is None else Pods(total, rollout.replaced)
    found = Verdict(Outcome.IN_PLACE, pods, every_change, _findings(rollout), lost=rollout.removed)
    if total is None:
        found = found.noting("Neither its pods nor their count was seen.")
    elif rollout.waiting:
        found = found.noting(f"{rollout.waiting} of {total} pods wait: {rollout.hold}.")
    found = found.noting(*rollout.notes)
    if rollout.replaced:
        outcome = Outcome.LOOP if rollout.repeats else Outcome.RESTART
        return replace(found, outcome=outcome, causes=rollout.causes)
    if rollout.waiting:
        return replace(found, outcome=Outcome.DEFERRED, causes=rollout.causes)
    return found


def with_supplies(found: Verdict, timeline: Timeline) -> Verdict:
    """The verdict, as a restart if a stalled rollout gets what it lacked."""
    supplied = tuple(cause for event in timeline.each(Supplied) for cause in event.causes)
    before, after = timeline.before, timeline.after
    if not (
        supplied and before and after and found.is_harmless and (rule := rollouts.rule(before))
    ):
        return found
    change = rollouts.Change(
        before, after, found.causes, timeline.pods, timeline.revisions, supplied
    )
    rolled = of_rollout(rule(change), found.causes)
    if rolled.is_harmless:
        return found
    return replace(found, outcome=rolled.outcome, pods=rolled.pods, causes=rolled.causes)


def with_watched_config(found: Verdict, timeline: Timeline) -> Verdict:
    """The verdict with the restart that a config watcher causes by stamping the template."""
    changed, before, after = list(timeline.each(ConfigChanged)), timeline.before, timeline.after
    if not (changed and before and after) or found.outcome in ROLLED:
        return found
    if objects.group_kind(before) == ("batch", "Job"):
        total = kinds.reported_pods(before)
        rolled = Verdict(Outcome.RESTART, Pods(total, total), notes=(_JOB_RUNS_AGAIN,))
    elif at := podspecs.template_path(before):
        stamp = (*at, "metadata", "annotations", "rollsafe/config-changed")
        predicted = replace(timeline, proof=Known.WRITES)
        rolled = _of_state(before, objects.with_value(after, stamp, "true"), predicted)
    else:
        # A bare pod, or a workload whose template is in another object.
        total = pod_count(before, timeline) or 1
        rolled = Verdict(Outcome.RESTART, Pods(total, total))
    if rolled.is_harmless:
        return found
    kept = found.causes if found.disruptive else ()
    return replace(
        found.lacking(*rolled.gaps),
        outcome=max(found, rolled, key=lambda each: each.rank).outcome,
        pods=rolled.pods,
        causes=(*kept, *(cause for event in changed for cause in event.causes)),
        notes=tuple(dict.fromkeys((*found.notes, *rolled.notes))),
        secret_causes=any(event.is_secret for event in changed),
    )


def pod_count(obj: Object, timeline: Timeline) -> int | None:
    """How many pods it has. None if it runs none, or does not say."""
    if kinds.of(obj):
        return kinds.pod_count(obj)
    if catalog.workload(obj, timeline.behaviour):
        return len(timeline.pods) or kinds.pod_count(obj)
    return (len(timeline.pods) or kinds.replicas(obj)) if podspecs.runs_pods(obj) else None


def may_have_pods(obj: Object, timeline: Timeline) -> bool:
    """Whether it is a custom resource that an operator may run pods for."""
    return not (gotypes.of(obj) or catalog.has_no_pods(obj, timeline.behaviour))


def _of_state(before: Object, state: Object, timeline: Timeline) -> Verdict:
    total = pod_count(before, timeline)
    unchanged = Verdict(Outcome.NONE, None if total is None else Pods(total))
    if state is before:
        return unchanged
    old, new = (changes.visible(obj, timeline.behaviour) for obj in (before, state))
    if not (causes := tuple(changes.between(old, new))):
        return unchanged
    found = Verdict(Outcome.IN_PLACE, causes=causes, before=old, after=new)
    predicts = timeline.proof == Known.WRITES
    rule = rollouts.rule(before)
    if predicts and podspecs.runs_pods(before):
        rule = known.rollout_rule(timeline.behaviour.rollout) or rule
    if predicts and not rule and (declared := catalog.workload(before, timeline.behaviour)):
        rule = partial(workloads.roll, declared)
    record, held_at = timeline.behaviour.pod_record, timeline.behaviour.holds_pods
    if predicts and record and held_at:
        rule = partial(podrecords.roll, record, held_at)
    if rule is None:
        return found
    try:
        rollout = rule(rollouts.Change(before, state, causes, timeline.pods, timeline.revisions))
    except UndecidedError as error:
        return found.undecided(error.gap())
    except RefusedError as refusal:
        found = replace(found, outcome=Outcome.REJECTED, pods=unchanged.pods, causes=refusal.causes)
        return found.noting(f"Refused: {refusal}")
    if timeline.behaviour.deletes_outdated and kinds.is_on_delete(state) and rollout.waiting:
        notes = (
            *rollout.notes,
            "The strategy is OnDelete, and the operator is expected to delete the outdated pods.",
        )
        rollout = replace(rollout, replaced=rollout.waiting, waiting=0, notes=notes)
    return replace(of_rollout(rollout, causes), before=old, after=new)


def _scaled_back(worst: Verdict, scaled_down: Verdict, last: Verdict) -> Verdict:
    """A restart of the pods that a scale-down deletes and a scale-up brings back."""
    pods = worst.pods or Pods(scaled_down.lost)
    kept = () if worst.is_harmless else worst.causes
    findings = [f for f in worst.findings if f.code != Code.PODS_DELETED]
    return replace(
        worst,
        outcome=worst.outcome if worst.outcome in ROLLED else Outcome.RESTART,
        pods=Pods(pods.total, max(pods.replaced, scaled_down.lost - last.lost)),
        causes=changes.distinct((*kept, *scaled_down.causes)),
        findings=(*findings, *(f for f in last.findings if f.code == Code.PODS_DELETED)),
        lost=last.lost,
    )


def _findings(rollout: Rollout) -> tuple[Finding, ...]:
    found = []
    if rollout.removed:
        message = f"{rollout.removed} of {rollout.total} pods are deleted and not replaced."
        step = "If that is not meant, keep the live number of replicas in the manifest."
        found.append(Code.PODS_DELETED(message, step))
    if rollout.pending:
        found.append(hazards.outdated(rollout.pending, rollout.total or 0))
    if rollout.restarted:
        message = f"These containers restart inside their pods: {', '.join(rollout.restarted)}."
        step = "Plan for the interruption, or keep the running image and resources."
        found.append(Code.CONTAINER_RESTART(message, step))
    if rollout.expires:
        message = "Its pods are stopped when the new activeDeadlineSeconds runs out."
        found.append(
            Code.PODS_DELETED(message, "Leave the deadline out unless it is meant to end.")
        )
    if rollout.refusal:
        found.append(hazards.pods_refused(rollout.refusal))
    return tuple(found)
