"""What really happened to a case, read from the cluster alone, and how the preview compares."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kubectl_rollsafe.kube import gotypes, objects
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.server import semantic
from tests.differential.cases import Case

_BOOKKEEPING = (
    "kubectl.kubernetes.io/last-applied-configuration",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
)


class Verdict(NamedTuple):
    outcome: str
    replaced: int
    # Pods were scaled away, or containers restarted in place.
    disturbed: bool

    @property
    def safe(self) -> bool:
        return self.outcome in ("none", "in-place") and not self.disturbed


@dataclass(frozen=True)
class Result:
    case: Case
    predicted: Verdict
    observed: Verdict
    # From the workload alone. With less to go on it may be inexact, but must not be falsely safe.
    sparse: Verdict
    # The fewest ready pods. The preview may leave that open.
    lowest_said: int | None = None
    lowest_seen: int = 0

    @property
    def rolls(self) -> bool:
        return self.observed.outcome == "restart"

    @property
    def too_high(self) -> bool:
        return (self.lowest_said or 0) > self.lowest_seen

    @property
    def is_flawless(self) -> bool:
        is_paced = not self.rolls or self.lowest_said == self.lowest_seen
        return is_paced and self.predicted == self.observed == self.sparse

    @property
    def exact(self) -> bool:
        return self.predicted == self.observed

    @property
    def falsely_safe(self) -> bool:
        return (self.predicted.safe or self.sparse.safe) and not self.observed.safe


def predicted(item: Object) -> Verdict:
    codes = {finding["code"] for finding in item.get("findings") or ()}
    disturbed = not codes.isdisjoint({"pods-deleted", "container-restart"})
    return Verdict(item["outcome"], objects.dig(item, "pods", "replaced") or 0, disturbed)


def observed(
    case: Case, before: Sequence[Object], after: Sequence[Object], accepted: bool
) -> Verdict:
    (old, old_pods), (new, new_pods) = family(case, before), family(case, after)
    survivors = {objects.uid(pod) for pod in new_pods}
    deleted = [pod for pod in old_pods if objects.uid(pod) not in survivors]
    if case.writer.mode == "recreate":
        outcome = "rejected" if not accepted else "restart" if deleted else "in-place"
        return Verdict(outcome, len(deleted), disturbed=False)
    if case.kind == "StatefulSet":
        removed = sum(not _is_wanted(pod, new) for pod in deleted)
    else:
        removed = max(len(old_pods) - len(new_pods), 0)
    replaced = len(deleted) - removed
    kept = [pod for pod in old_pods if objects.uid(pod) in survivors]
    if not accepted:
        outcome = "rejected"
    elif replaced:
        outcome = "restart"
    elif _has_new_template(old, new) and _waiting(new, kept):
        outcome = "deferred"
    else:
        outcome = "none" if _declared(old) == _declared(new) else "in-place"
    return Verdict(outcome, replaced, bool(removed) or _restarts(new_pods) > _restarts(old_pods))


def family(case: Case, found: Sequence[Object]) -> tuple[Object, list[Object]]:
    named = (obj for obj in found if obj["kind"] == case.kind and objects.name(obj) == case.name)
    pods = [o for o in found if o["kind"] == "Pod" and objects.labels(o).get("app") == case.name]
    return next(named, {}), pods


def _is_wanted(pod: Object, stateful_set: Object) -> bool:
    start = objects.dig(stateful_set, "spec", "ordinals", "start") or 0
    ordinal = int(objects.name(pod).rpartition("-")[2])
    return bool(start <= ordinal < start + stateful_set["spec"]["replicas"])


def _has_new_template(old: Object, new: Object) -> bool:
    """By the controller's own mark, where it leaves one."""
    if old["kind"] == "StatefulSet":
        return bool(old["status"]["updateRevision"] != new["status"]["updateRevision"])
    if old["kind"] == "DaemonSet":
        return (
            objects.annotations(old)[_BOOKKEEPING[2]] != objects.annotations(new)[_BOOKKEEPING[2]]
        )
    templates = [objects.dig(obj, "spec", "template") for obj in (old, new)]
    return not semantic.equal(templates[0], templates[1], gotypes.named("PodTemplateSpec"))


def _waiting(workload: Object, kept: list[Object]) -> bool:
    """Whether the controller counts as outdated a pod that was there before the write."""
    status = workload["status"]
    if workload["kind"] == "StatefulSet":
        revisions = (objects.labels(pod)["controller-revision-hash"] for pod in kept)
        return any(revision != status["updateRevision"] for revision in revisions)
    if workload["kind"] == "DaemonSet":
        return bool(status.get("updatedNumberScheduled", 0) < status["currentNumberScheduled"])
    return bool(kept and status.get("updatedReplicas", 0) < status.get("replicas", 0))


def _declared(obj: Object) -> tuple[object, ...]:
    annotations = {k: v for k, v in objects.annotations(obj).items() if k not in _BOOKKEEPING}
    return obj["spec"], objects.labels(obj), annotations


def _restarts(pods: list[Object]) -> int:
    lists = ("containerStatuses", "initContainerStatuses")
    return sum(s["restartCount"] for p in pods for name in lists for s in p["status"].get(name, ()))
