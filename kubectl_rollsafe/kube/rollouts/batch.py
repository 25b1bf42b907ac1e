"""Jobs and CronJobs never replace a running pod, but a Job can be told to delete some."""

from kubectl_rollsafe.kube.rollouts import change as rules
from kubectl_rollsafe.kube.rollouts.change import Change, Rollout
from kubectl_rollsafe.kube.verdicts import Outcome, Pods


def roll_job(change: Change) -> Rollout:
    total = max(len(change.pods), rules.pod_count(change.live) or 0)
    spec = change.stored.get("spec") or {}
    allowed = 0 if spec.get("suspend") else spec.get("parallelism", total)
    findings = rules.scale_down(total - allowed, total) + (rules.deadline(change) if total else ())
    return Rollout(Outcome.IN_PLACE, Pods(total), tuple(change.causes), findings)


def roll_cron_job(change: Change) -> Rollout:
    total = max(len(change.pods), rules.pod_count(change.live) or 0)
    edited = change.causes_under(("spec", "jobTemplate"))
    note = "Only Jobs that start later use the new template." if edited else None
    return Rollout(Outcome.IN_PLACE, Pods(total), tuple(change.causes), note=note)
