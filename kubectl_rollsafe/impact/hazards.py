"""Findings about a live object that more than one command reports."""

from kubectl_rollsafe.kube import objects, paths
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.rollouts import change
from kubectl_rollsafe.kube.verdicts import Finding, Severity
from kubectl_rollsafe.operators.profiles.model import Behaviour, WriteMode

_BACKFILL = "Store it first: `kubectl rollsafe backfill -f` with the running version's render."


def record_missing(behaviour: Behaviour, *, restarts: bool) -> Finding:
    severity = Severity.ERROR if restarts else Severity.WARNING
    if place := behaviour.deciding_hash:
        effect = "restarts pods" if restarts else "causes a write"
        message = f"No hash is stored at {paths.render(place.path)}, and that alone {effect}."
        return Finding("hash-missing", severity, message, _BACKFILL)
    return last_applied_missing(behaviour.annotation or "", severity)


def last_applied_missing(annotation: str, severity: Severity = Severity.WARNING) -> Finding:
    effect = (
        "and that alone restarts pods"
        if severity == Severity.ERROR
        else "so a field that the render drops is not removed"
    )
    message = f"There is no {annotation} annotation, {effect}."
    return Finding("last-applied-missing", severity, message, _BACKFILL)


def record_corrupt(annotation: str, problem: str, write: WriteMode | None) -> Finding:
    effect = {
        WriteMode.RECREATE: "the operator deletes and recreates the object",
        WriteMode.CLIENT_APPLY: "kubectl apply fails",
    }.get(write or WriteMode.REPLACE, "the operator cannot tell what changed, and writes or stops")
    return Finding(
        "last-applied-corrupt",
        Severity.ERROR,
        f"{annotation} cannot be used ({problem}), so {effect}.",
        "Replace it: `kubectl rollsafe backfill --overwrite -f` with the running version's render.",
    )


def rollout_pending(workload: Object) -> Finding | None:
    status, kind = workload.get("status") or {}, workload["kind"]
    if not status.get("observedGeneration") or objects.group_kind(workload).group != "apps":
        return None
    total = change.pod_count(workload) or 0
    if kind == "DaemonSet":
        outdated = total - status.get("updatedNumberScheduled", 0)
    elif kind in ("Deployment", "StatefulSet"):
        outdated = status.get("replicas", 0) - status.get("updatedReplicas", 0)
    else:
        return None
    if outdated <= 0:
        return None
    return Finding(
        "rollout-pending",
        Severity.WARNING,
        f"{outdated} of {total} pods do not run the current template yet.",
        "Finish or undo that rollout before the upgrade, or its restarts will mix with it.",
    )
