"""Silence is not safety: a workload is harmless only once the operator is shown to reach it."""

from dataclasses import replace
from enum import StrEnum

from kubectl_rollsafe.cluster import podowners
from kubectl_rollsafe.commands.rehearse import removals, subjects, writes
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact import hazards, podmatch
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.kube import objects, paths, podspecs
from kubectl_rollsafe.kube.causes import Cause
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.kube.verdicts import Finding, Severity
from kubectl_rollsafe.sandbox.plan import AuditedRequest, Ending, Run

_READ_THE_LOG = (
    "Read the end of its log. Check its flags, --env and --crds, give it longer with --settle, "
    "or leave out another operator's workloads with -l."
)
_ENDINGS = {
    Ending.FAILED: ("the operator failed before it was done", _READ_THE_LOG),
    Ending.TIMED_OUT: ("the operator was still at work at the timeout", "Raise --timeout."),
    Ending.NEVER_CONNECTED: (
        "the operator never contacted the sandbox",
        "Check that it reads KUBECONFIG; if it is slow to start, raise --settle.",
    ),
}


class Proof(StrEnum):
    WRITTEN = "written"
    RESTORED = "restored"
    NONE = "none"


class Coverage:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self.restorations = _restorations(recording)

    def prove(self, item: Item) -> Item:
        """The item with its proof in `details`, or `unknown` for want of one."""
        if item.disruptive:
            return _proven(item, Proof.WRITTEN)
        try:
            _require_complete(self._recording.upgrade)
            return self._late(item) or self._harmless(item)
        except UndecidedError as error:
            return _proven(item.undecided(error), Proof.NONE)

    def _late(self, item: Item) -> Item | None:
        """A disruption that came only in a later run."""
        recording, key, record = self._recording, item.key, self._recording.record
        run = record.retry if key in record.returned else record.probe
        if run is None or (key in record.removed and key not in record.returned):
            return None
        history = recording.history(key, run)
        before = recording.upgrade.state.get(key, recording.copy[key])
        late = writes.with_refusal(
            recording, writes.judge(recording, key, run, before), history.refused
        )
        keys = (key, *map(objects.key, recording.workloads[key]))
        deletes = any(write.removes for k in keys for write in recording.history(k, run).changes)
        if not (late.disruptive or deletes):
            return None
        if deletes or (record.removed and key not in record.returned):
            raise UndecidedError(
                "the operator disturbed it only later, which our own probing may have caused",
                "Rehearse with a longer --settle, or this workload alone with -l.",
            )
        note = "The operator did this only when it was started again."
        return _proven(late.noting(note), Proof.WRITTEN)

    def _harmless(self, item: Item) -> Item:
        recording, key = self._recording, item.key
        current = recording.upgrade.state.get(key, recording.copy[key])
        held_back = subjects.is_held_back(current)
        restoration = self.restorations.get(key)
        if restoration is None:
            if recording.history(key).written and not held_back:
                return _proven(item, Proof.WRITTEN)
            if recording.record.probe:
                _require_complete(recording.record.probe)
            reason = "the operator did not restore it when it was deleted from the copy"
            raise UndecidedError(reason, _READ_THE_LOG)
        found = podmatch.differing(current, restoration.result or {}, restoration.body)
        if held_back and (found or hazards.rollout_pending(current)):
            return _proven(_waiting(item, found), Proof.NONE)
        if found and recording.record.retry:
            _require_complete(recording.record.retry)
        return _proven(item.finding(*_dormant(found)), Proof.RESTORED)


def _restorations(recording: Recording) -> dict[Key, AuditedRequest]:
    """The request with which the operator brought back each subject that we deleted."""
    probe, removed = recording.record.probe, recording.record.removed
    if probe is None:
        return {}
    found = {
        # An apply in YAML is missing from the audit log, so the object stands for the request.
        key: next(
            iter(recording.history(key, probe).changes), AuditedRequest("create", "", 201, obj, obj)
        )
        for key in removed
        if key.group_kind != podspecs.POD and (obj := probe.state.get(key))
    }
    created = {objects.uid(w.result or {}): w for w in removals.created_pods(probe)}
    pods = [recording.copy[key] for key in removed if key.group_kind == podspecs.POD]
    pairs = podowners.successors(pods, [write.result or {} for write in created.values()])
    return found | {key: created[objects.uid(pod)] for key, pod in pairs.items()}


def _require_complete(run: Run) -> None:
    if not run.complete:
        raise UndecidedError(*_ENDINGS[run.ending])


def _proven(item: Item, proof: Proof) -> Item:
    return replace(item, details={**item.details, "reached": proof.value})


def _waiting(item: Item, found: list[Cause]) -> Item:
    what = "would make it differently now" if found else "has outdated pods to replace"
    return replace(item, causes=tuple(found)).undecided(
        UndecidedError(
            f"the operator {what}, and may only be waiting for a moment to delete pods",
            "Expect a restart, unless you know that it ignores this difference.",
        )
    )


def _dormant(found: list[Cause]) -> list[Finding]:
    if not found:
        return []
    message = (
        f"The operator leaves it alone, but would create it with another "
        f"{paths.render(found[0].path)}."
    )
    step = "Expect a roll when the operator next rewrites it, such as on an edit of its owner."
    return [Finding("render-differs", Severity.WARNING, message, step)]
