"""Silence is not safety: a workload is harmless only once the operator is shown to reach it."""

from dataclasses import replace
from enum import StrEnum

from kubectl_rollsafe.cluster.sandbox.plan import Ending, Run, Write
from kubectl_rollsafe.kube import objects, paths, podspecs
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.kube.verdicts import Cause, Finding, Severity, UndecidedError
from kubectl_rollsafe.workflows import hazards, podmatch, podowners
from kubectl_rollsafe.workflows.rehearse import removals, subjects, writes
from kubectl_rollsafe.workflows.rehearse.scene import Scene
from kubectl_rollsafe.workflows.results import Item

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


class Reach:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.restorations = _restorations(scene)

    def prove(self, item: Item) -> Item:
        """The item with its proof in `details`, or `unknown` for want of one."""
        if item.disruptive:
            return _proven(item, Proof.WRITTEN)
        try:
            _require_complete(self._scene.upgrade)
            return self._late(item) or self._harmless(item)
        except UndecidedError as error:
            return _proven(item.undecided(error), Proof.NONE)

    def _late(self, item: Item) -> Item | None:
        """A disruption that came only in a later run."""
        scene, key, record = self._scene, item.key, self._scene.record
        run = record.retry if key in record.returned else record.probe
        if run is None or (key in record.removed and key not in record.returned):
            return None
        history = scene.history(key, run)
        before = scene.upgrade.state.get(key, scene.copy[key])
        late = writes.with_refusal(scene, writes.judge(scene, key, run, before), history.refused)
        keys = (key, *map(objects.key, scene.workloads[key]))
        deletes = any(write.removes for k in keys for write in scene.history(k, run).changes)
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
        scene, key = self._scene, item.key
        current = scene.upgrade.state.get(key, scene.copy[key])
        held_back = subjects.is_held_back(current)
        restoration = self.restorations.get(key)
        if restoration is None:
            if scene.history(key).written and not held_back:
                return _proven(item, Proof.WRITTEN)
            if scene.record.probe:
                _require_complete(scene.record.probe)
            reason = "the operator did not restore it when it was deleted from the copy"
            raise UndecidedError(reason, _READ_THE_LOG)
        found = podmatch.differing(current, restoration.result or {}, restoration.body)
        if held_back and (found or hazards.rollout_pending(current)):
            return _proven(_waiting(item, found), Proof.NONE)
        if found and scene.record.retry:
            _require_complete(scene.record.retry)
        return _proven(item.finding(*_dormant(found)), Proof.RESTORED)


def _restorations(scene: Scene) -> dict[Key, Write]:
    """The request with which the operator brought back each subject that we deleted."""
    probe, removed = scene.record.probe, scene.record.removed
    if probe is None:
        return {}
    found = {
        # An apply in YAML is missing from the audit log, so the object stands for the request.
        key: next(iter(scene.history(key, probe).changes), Write("create", "", 201, obj, obj))
        for key in removed
        if key.group_kind != podspecs.POD and (obj := probe.state.get(key))
    }
    created = {objects.uid(w.result or {}): w for w in removals.created_pods(probe)}
    pods = [scene.copy[key] for key in removed if key.group_kind == podspecs.POD]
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
