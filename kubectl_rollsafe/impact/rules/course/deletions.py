"""The judge's rules for an object that is deleted, for good or to be made again."""

from dataclasses import replace

from kubectl_rollsafe.errors import Gap, Lack
from kubectl_rollsafe.impact import changes, hazards, podmatch
from kubectl_rollsafe.impact.rules.course import edits
from kubectl_rollsafe.impact.timeline import Created, Deleted, Known, Timeline
from kubectl_rollsafe.impact.verdicts import Outcome, Pods, Verdict
from kubectl_rollsafe.kube import bookkeeping, objects, podspecs
from kubectl_rollsafe.kube.causes import IDENTITY, Cause, Reason, under
from kubectl_rollsafe.kube.objects import Object

_HOLDS_DATA = ("Namespace", "PersistentVolume", "PersistentVolumeClaim", "CustomResourceDefinition")
_AGAIN = "It is deleted and created again."


def verdict(before: Object, deletion: Deleted, timeline: Timeline) -> Verdict:
    gone = _gone(before, timeline)
    successor = next(timeline.each(Created), None)
    if successor is None:
        return replace(gone, destructive=gone.destructive and not deletion.is_unused).noting(
            deletion.note
        )
    if deletion.orphans:
        return edits.verdict(before, timeline).noting(_AGAIN, deletion.note)
    found = _replaced(before, deletion, successor, timeline)
    if gone.destructive and (gone.pods or podspecs.runs_pods(before)):
        found = replace(found, outcome=Outcome.RESTART, pods=gone.pods)
    elif edits.may_have_pods(before, timeline) and timeline.proof == Known.WRITES:
        reason = f"what recreating this {before['kind']} does to pods is up to its operator"
        found = found.lacking(Gap("", reason, hazards.REHEARSE, lack=Lack.RULE)).noting(_AGAIN)
    elif before["kind"] in _HOLDS_DATA:
        # A new ConfigMap or Secret brings its data along; a new claim does not.
        found = replace(found, outcome=Outcome.DELETE, destructive=True).noting(_AGAIN)
    else:
        found = replace(found, pods=gone.pods).noting(_AGAIN)
    if timeline.after is None:
        found = found.noting("Its replacement is deleted too.")
    return found.noting(deletion.note)


def _gone(before: Object, timeline: Timeline) -> Verdict:
    has_ended = objects.group_kind(before) == podspecs.POD and not podspecs.is_active(before)
    total = 0 if has_ended and timeline.proof != Known.WRITES else edits.pod_count(before, timeline)
    holds_data = before["kind"] in _HOLDS_DATA or before.get("data") or before.get("binaryData")
    # What hangs on a custom resource, or on a workload that cannot count its pods, is not known.
    is_uncounted = total is None and podspecs.runs_pods(before)
    unknowable = is_uncounted or edits.may_have_pods(before, timeline)
    return Verdict(
        Outcome.DELETE,
        pods=None if total is None else Pods(total, total),
        before=bookkeeping.stripped(before),
        lost=total or 0,
        destructive=bool(total or holds_data or unknowable),
    )


def _replaced(before: Object, deletion: Deleted, successor: Created, timeline: Timeline) -> Verdict:
    """The old object beside the new one, and the differences that account for the exchange."""
    born = podmatch.in_place_of(successor.obj, before, successor.sent)
    old, new = (changes.visible(obj, timeline.behaviour) for obj in (before, born))
    if deletion.reasons:
        causes = deletion.reasons
    elif objects.group_kind(before) == podspecs.POD:
        causes = podmatch.pod_causes(before, born, successor.sent)
        causes = causes or podmatch.dropped_marks(before, timeline.after or born)
    else:
        causes = tuple(changes.between(old, new))
    if podspecs.runs_pods(before) and under(causes, [("spec",)]):
        # Labels and annotations would only repeat what the spec shows.
        causes = tuple(cause for cause in causes if not _is_plain_mark(cause))
    same = Cause(IDENTITY, Reason.CHANGED, avoidable=True, note="it is made again as it was")
    return Verdict(Outcome.IN_PLACE, causes=causes or (same,), before=old, after=new)


def _is_plain_mark(cause: Cause) -> bool:
    is_record = cause.reason in (Reason.RECORD_MISSING, Reason.INVALID)
    return cause.path[:1] == ("metadata",) and not is_record
