"""What each of Kubernetes' own controllers does to pods when its object changes."""

from kubectl_rollsafe.kube.objects import GroupKind
from kubectl_rollsafe.kube.rollouts import batch, daemonset, deployment, pod, statefulset
from kubectl_rollsafe.kube.rollouts.change import Change, Rollout, Rule

__all__ = ["RULES", "Change", "Rollout", "Rule"]

RULES: dict[GroupKind, Rule] = {
    GroupKind("apps", "Deployment"): deployment.roll,
    GroupKind("apps", "StatefulSet"): statefulset.roll,
    GroupKind("apps", "DaemonSet"): daemonset.roll,
    GroupKind("apps", "ReplicaSet"): deployment.roll_replica_set,
    GroupKind("", "ReplicationController"): deployment.roll_replica_set,
    GroupKind("batch", "Job"): batch.roll_job,
    GroupKind("batch", "CronJob"): batch.roll_cron_job,
    GroupKind("", "Pod"): pod.roll,
}
