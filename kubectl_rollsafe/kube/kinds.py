"""Kubernetes' own workload kinds, one row each. Code asks this table, and names no kind."""

from dataclasses import dataclass

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import GroupKind, Object

_TEMPLATE = ("spec", "template")
_REPLICAS = ("spec", "replicas")


@dataclass(frozen=True)
class WorkloadKind:
    group: str
    kind: str
    # Its rule's name in `kube.rollouts`.
    rule: str
    # The map with its pods' metadata and spec. A Pod is its own.
    template: tuple[str, ...] = _TEMPLATE
    replicas: tuple[str, ...] | None = None
    # The status fields whose sum is the number of its pods, and the one that counts current pods.
    counts: tuple[str, ...] = ()
    updated: str | None = None
    # The kind that keeps its earlier templates. Only a kind that has one replaces its own pods.
    revisions: str | None = None
    # The kind that stands between it and its pods.
    through: str | None = None
    # The strategy whose type OnDelete leaves outdated pods for someone else to delete.
    strategy: tuple[str, ...] | None = None
    # Its pods run to an end.
    is_task: bool = False

    @property
    def group_kind(self) -> GroupKind:
        return GroupKind(self.group, self.kind)


_ROWS = (
    WorkloadKind(
        "apps",
        "Deployment",
        "deployment",
        replicas=_REPLICAS,
        counts=("replicas",),
        updated="updatedReplicas",
        revisions="ReplicaSet",
        through="ReplicaSet",
    ),
    WorkloadKind(
        "apps",
        "StatefulSet",
        "statefulset",
        replicas=_REPLICAS,
        counts=("replicas",),
        updated="updatedReplicas",
        revisions="ControllerRevision",
        strategy=("spec", "updateStrategy"),
    ),
    WorkloadKind(
        "apps",
        "DaemonSet",
        "daemonset",
        counts=("currentNumberScheduled", "numberMisscheduled"),
        updated="updatedNumberScheduled",
        revisions="ControllerRevision",
        strategy=("spec", "updateStrategy"),
    ),
    WorkloadKind("apps", "ReplicaSet", "replicaset", replicas=_REPLICAS, counts=("replicas",)),
    WorkloadKind(
        "", "ReplicationController", "replicaset", replicas=_REPLICAS, counts=("replicas",)
    ),
    WorkloadKind("batch", "Job", "job", counts=("active",), is_task=True),
    WorkloadKind(
        "batch",
        "CronJob",
        "cronjob",
        template=("spec", "jobTemplate", *_TEMPLATE),
        counts=("active",),
        through="Job",
        is_task=True,
    ),
    WorkloadKind("", "Pod", "pod", template=()),
)

WORKLOADS = {row.group_kind: row for row in _ROWS}
# The names of the kinds that replace their own pods.
ROLLING = tuple(row.kind for row in _ROWS if row.revisions)
# Where a custom kind may keep its pod template.
TEMPLATE_PATHS = tuple(dict.fromkeys(row.template for row in _ROWS if row.template))


def of(obj: Object) -> WorkloadKind | None:
    """The row for an object or an owner reference. None for any other kind, custom ones too."""
    return WORKLOADS.get(objects.group_kind(obj))


def is_on_delete(workload: Object) -> bool:
    row = of(workload)
    return bool(row and row.strategy and objects.dig(workload, *row.strategy, "type") == "OnDelete")


def replicas(workload: Object) -> int:
    wanted = objects.dig(workload, *_REPLICAS)
    return wanted if isinstance(wanted, int) else 1


def reported_pods(workload: Object) -> int:
    """The number of pods in its status."""
    row, status = of(workload), workload.get("status") or {}
    values = [status.get(field) or 0 for field in (row.counts if row else ("replicas",))]
    return sum(len(value) if isinstance(value, list) else int(value) for value in values)


def pod_count(workload: Object) -> int | None:
    """How many pods the object runs by its own account, erring high. None if it cannot tell."""
    row, reported = of(workload), reported_pods(workload)
    if row is None or row.replicas:
        return reported or replicas(workload)
    if not row.counts:
        return 1
    observed = objects.dig(workload, "status", "observedGeneration")
    return reported if reported or observed or row.is_task else None


def outdated_pods(workload: Object) -> int:
    """How many of its pods do not run its template, going by a status that a controller wrote."""
    row, status = of(workload), workload.get("status") or {}
    if not (row and row.updated and status.get("observedGeneration")):
        return 0
    return max(0, reported_pods(workload) - int(status.get(row.updated, 0)))
