"""What each of Kubernetes' own controllers does to pods when its object changes.

A rule counts pods. Which outcome follows from the counts is the judge's to say.
"""

from kubectl_rollsafe.kube import kinds
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.rollouts import batch, daemonset, deployment, pod, statefulset
from kubectl_rollsafe.kube.rollouts.change import Change, Rollout, Rule

__all__ = ["Change", "Rollout", "Rule", "rule"]

_RULES: dict[str, Rule] = {
    "deployment": deployment.roll,
    "statefulset": statefulset.roll,
    "daemonset": daemonset.roll,
    "replicaset": deployment.roll_replica_set,
    "job": batch.roll_job,
    "cronjob": batch.roll_cron_job,
    "pod": pod.roll,
}


def rule(workload: Object) -> Rule | None:
    """The rule of the workload's controller; None for a kind that is not Kubernetes' own."""
    row = kinds.of(workload)
    return _RULES[row.rule] if row else None
