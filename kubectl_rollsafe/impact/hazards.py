"""The findings about records, hashes and config as they stand, for any command to report."""

from collections.abc import Iterable

from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.findings import Code, Finding, Severity
from kubectl_rollsafe.kube import kinds, objects, paths
from kubectl_rollsafe.kube.causes import Cause
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators import podrecords
from kubectl_rollsafe.operators.profiles.model import Behaviour, WriteMode
from kubectl_rollsafe.operators.profiles.restarts import Content, PodRecord

REHEARSE = "Run its operator on a copy of the cluster: `kubectl rollsafe rehearse -f RELEASE`."

_BACKFILL = "Give the running version's manifests to `kubectl rollsafe backfill -f` first."


def record_missing(behaviour: Behaviour, *, restarts: bool) -> Finding:
    if place := behaviour.deciding_hash:
        return hash_missing(paths.render(place.path), restarts=restarts)
    return last_applied_missing(behaviour.annotation or "", restarts=restarts)


def hash_missing(location: str, *, restarts: bool) -> Finding:
    effect = ", and that alone restarts pods" if restarts else ""
    message = f"No hash is stored at {location}{effect}."
    return Code.HASH_MISSING(message, _BACKFILL, Severity.ERROR if restarts else None)


def last_applied_missing(annotation: str, *, restarts: bool = False) -> Finding:
    kept = "so a field that the new manifest drops will stay"
    effect = "and that alone restarts pods" if restarts else kept
    message = f"There is no {annotation} annotation, {effect}."
    return Code.LAST_APPLIED_MISSING(message, _BACKFILL, Severity.ERROR if restarts else None)


def record_corrupt(annotation: str, problem: str, write: WriteMode | None) -> Finding:
    effect = {
        WriteMode.RECREATE: "the operator deletes and recreates the object",
        WriteMode.CLIENT_APPLY: "kubectl apply fails",
    }.get(write or WriteMode.REPLACE, "the operator cannot tell what changed, and writes or stops")
    return Code.LAST_APPLIED_CORRUPT(
        f"{annotation} cannot be used ({problem}), so {effect}.",
        "Give the running version's manifests to `kubectl rollsafe backfill --overwrite -f`.",
    )


def pod_record(record: PodRecord, pod: Object) -> Finding | None:
    """The finding for a pod whose record is missing or corrupt."""
    if podrecords.read(record, pod) is not None:
        return None
    place, effect = paths.render(record.path), f"so the operator {podrecords.consequence(record)}"
    step = "Let the operator replace the pod before the upgrade, so that it gets a record."
    severity = Severity.WARNING if record.without_record else Severity.ERROR
    if paths.get(pod, record.path):
        return Code.LAST_APPLIED_CORRUPT(f"{place} cannot be read, {effect}.", step, severity)
    code = Code.HASH_MISSING if record.holds == Content.VALUE else Code.LAST_APPLIED_MISSING
    return code(f"The pod has no {place}, {effect}.", step, severity)


def rollout_pending(workload: Object) -> list[Finding]:
    count = kinds.outdated_pods(workload)
    return [outdated(count, kinds.reported_pods(workload))] if count else []


def outdated(count: int, total: int) -> Finding:
    return Code.ROLLOUT_PENDING(
        f"{count} of {total} pods do not run the current template yet.",
        "Finish or undo that rollout before the upgrade, or its restarts will mix with it.",
    )


def defaults_not_stored(causes: Iterable[Cause]) -> Finding:
    fields = wording.listed(paths.render(cause.path) for cause in causes)
    return Code.DEFAULTS_NOT_STORED(
        f"The new webhook changes this resource at its next save: {fields}.",
        "The operator may rely on those. Plan a save of the resource with the upgrade.",
    )


def pods_refused(problem: str) -> Finding:
    message = f"A deleted pod cannot be created again: {problem.removesuffix('.')}."
    return Code.PODS_REFUSED(message, "Mend the pod template first.")


def admission_fight(causes: Iterable[Cause]) -> Finding:
    where = ", ".join(paths.render(cause.path) for cause in causes)
    return Code.ADMISSION_FIGHT(
        f"The operator restarts pods to undo an edit that its record lacks: {where}.",
        "Exempt these pods from that edit, or have the operator render it too.",
    )


def hash_moves(recipe: str | None, location: str | None) -> Finding:
    return Code.HASH_MOVES(
        f"The {recipe} hash at {location} moves, and that restarts pods.",
        "Plan for the restart, or leave what it covers as it is.",
    )


def sections_gone(sections: Iterable[str], files: Iterable[str]) -> Finding:
    return Code.CONFIG_SECTION_LOST(
        f"No {', '.join(sections)} is left in {', '.join(files)}, which pods read at start.",
        "Have the operator restore it before any pod restarts.",
    )


def downtime_ahead(workload: Object, pods: int) -> Finding:
    if objects.dig(workload, "spec", "strategy", "type") == "Recreate":
        why, remedy = "its strategy is Recreate", "drop that strategy"
    elif pods == 1:
        why, remedy = "its only pod stops before the next one starts", "run more pods"
    else:
        why, remedy = "its maxUnavailable lets all its pods stop together", "lower that"
    step = f"Plan a window for each upgrade, or {remedy}."
    return Code.DOWNTIME(f"It is down at its next roll, since {why}.", step)
