"""Jobs and CronJobs never replace a running pod, but a Job can be told to delete some."""

from kubectl_rollsafe.kube import kinds
from kubectl_rollsafe.kube.rollouts import change as rules
from kubectl_rollsafe.kube.rollouts.change import Change, Rollout


def roll_job(change: Change) -> Rollout:
    total = max(len(change.pods), kinds.reported_pods(change.live))
    spec = change.stored.get("spec") or {}
    allowed = 0 if spec.get("suspend") else spec.get("parallelism", total)
    expires = bool(total) and rules.sets_deadline(change)
    return Rollout(total, removed=max(0, total - allowed), expires=expires)


def roll_cron_job(change: Change) -> Rollout:
    total = max(len(change.pods), kinds.reported_pods(change.live))
    edited = change.causes_under(("spec", "jobTemplate"))
    notes = ("Only Jobs that start later use the new template.",) if edited else ()
    return Rollout(total, notes=notes)
