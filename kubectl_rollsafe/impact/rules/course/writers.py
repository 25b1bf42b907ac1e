"""The rule for what keeps an object's writer from working as it should."""

from collections.abc import Iterator

from kubectl_rollsafe.impact import hazards, wording
from kubectl_rollsafe.impact.findings import Code, Finding, Severity
from kubectl_rollsafe.impact.timeline import (
    BadRecord,
    Broken,
    Forbidden,
    HashPruned,
    HoldFailed,
    Timeline,
)
from kubectl_rollsafe.impact.verdicts import Verdict
from kubectl_rollsafe.kube import lastapplied, paths
from kubectl_rollsafe.kube.causes import Reason


def with_troubles(found: Verdict, timeline: Timeline) -> Verdict:
    record = timeline.bad_record
    return found.finding(*_of_events(timeline), _of_record(record, found) if record else None)


def _of_events(timeline: Timeline) -> Iterator[Finding]:
    for pruned in timeline.each(HashPruned):
        yield Code.HASH_PRUNED(
            f"The CRD {pruned.crd} prunes {paths.render(pruned.path)}: no hash can be kept.",
            "Upgrade the CRD before the operator, and then backfill the hash.",
        )
    for broken in timeline.each(Broken):
        yield Code.RESOURCE_BROKEN(
            f"The new release {broken.how.removesuffix('.')}. The installed one does not.",
            "Mend the resource first, or stay on the installed release.",
        )
    for failed in timeline.each(HoldFailed):
        yield Code.HOLD_FAILS(
            f"The profile's hold fails: {failed.how.removesuffix('.')}.",
            "Do not use that hold. Correct it in a --profile, or upgrade without a plan.",
        )
    for refused in timeline.each(Forbidden):
        yield Code.OPERATOR_FORBIDDEN(
            f"The release's own rights do not let it {wording.listed(refused.requests)}.",
            "Add that to its Role or ClusterRole, or check that -f has all of the release.",
            None if refused.is_grave else Severity.WARNING,
        )


def _of_record(record: BadRecord, found: Verdict) -> Finding:
    behaviour = record.behaviour
    annotation = (behaviour.annotation or "") if behaviour else lastapplied.ANNOTATION
    if record.problem:
        return hazards.record_corrupt(annotation, record.problem, record.write)
    if behaviour is None:
        return hazards.last_applied_missing(annotation)
    restarts = any(cause.reason == Reason.RECORD_MISSING for cause in found.causes)
    return hazards.record_missing(behaviour, restarts=restarts)
