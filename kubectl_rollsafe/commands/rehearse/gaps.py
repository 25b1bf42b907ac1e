"""Why a rehearsal that shows no harm to an object would not prove that there is none."""

from collections.abc import Collection, Iterator
from functools import cached_property

from kubectl_rollsafe.commands.rehearse import events, pruning
from kubectl_rollsafe.commands.rehearse.control.comparison import Control
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.kube import (
    differences,
    gotypes,
    kinds,
    objects,
    owners,
    paths,
    podspecs,
    secrets,
)
from kubectl_rollsafe.kube.causes import Reason
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.sandbox.results import Actor, Ending, Run

APPROVE = "approve the outcome unknown with --accept"
READ_THE_LOG = (
    "Read its log, which --save-log keeps. Check its arguments and settings, give it longer with "
    "--settle, or leave out another operator's workloads with -l."
)
_ENDINGS = {
    Ending.FAILED: ("the operator failed before it was done", READ_THE_LOG),
    Ending.TIMED_OUT: ("the operator was still at work after {}", "Raise --timeout."),
    Ending.NEVER_LED: ("the operator had no lease after {}", READ_THE_LOG),
    Ending.NEVER_CONNECTED: (
        "the operator had not contacted the sandbox after {}",
        "Check that it uses its in-cluster config; if it is slow to start, raise --settle.",
    ),
}
_NO_CONTROLLERS = "Pass --download, or put kube-controller-manager beside kube-apiserver."


def of_ending(run: Run) -> Gap | None:
    """None for a run in which the operator was done."""
    if run.complete:
        return None
    reason, step = _ENDINGS[run.ending]
    reason = reason.format(f"{run.seconds:.0f}s")
    return Gap("", f"{reason}: {run.trouble}" if run.trouble else reason, step)


class Gaps:
    """Those that lie in the copy and the sandbox. `unasked` are workloads that get no answer."""

    def __init__(self, recording: Recording, unasked: Collection[Key], control: Control) -> None:
        self._recording = recording
        self._unasked = unasked
        self._control = control

    def of_subject(self, key: Key) -> list[Gap]:
        """For a workload that is asked about."""
        unfinished = filter(None, map(of_ending, self._recording.evidence))
        return [*[*unfinished][:1], *self._of_copy(key), *self._of_upgrade(key)]

    def of_controllers(self, key: Key) -> list[Gap]:
        """A gap for an edit whose effect only Kubernetes' own controllers would show."""
        recording = self._recording
        if recording.loaded.has_controllers or key not in recording.workloads:
            return []
        reason = "{}, and no kube-controller-manager ran to show what follows"
        return [Gap(str(key), reason.format(e), _NO_CONTROLLERS) for e in self._edits(key)][:1]

    def of_resource(self, key: Key) -> list[Gap]:
        """For a custom resource that changes, while workloads under it are not asked about."""
        start, end = self._recording.start, self._recording.end
        before, after = start.index[key], end.index.get(key, {})
        if key not in self._above_unasked:
            return []
        only_metadata = all(
            objects.same(before.get(field), after.get(field))
            for field in {*before, *after} - {"metadata", "status"}
        )
        if only_metadata and key.group_kind in self.reconciled_kinds:
            return []
        reason = "it changes, and the workloads that it owns were not asked about"
        return [Gap(str(key), reason, f"Rehearse their operator too, or {APPROVE}.")]

    @cached_property
    def withheld(self) -> Gap | None:
        recording = self._recording
        hidden = any(gap.what == str(secrets.SECRET) for gap in recording.header.unseen)
        is_read = any(read.kind == secrets.SECRET for read in recording.reads)
        if not (is_read and (hidden or any(map(secrets.is_withheld, recording.copy.objects)))):
            return None
        return Gap(
            str(secrets.SECRET),
            "the operator read Secrets whose values are withheld, which may explain this",
            "Rehearse as a user who may list Secrets, or on a snapshot taken --with-secrets.",
        )

    def unseen(self) -> list[Gap]:
        """What hides workloads, what the operator ran into, and what it had left to do."""
        recording = self._recording
        relevant = set(map(str, {read.kind for read in recording.reads} | kinds.WORKLOADS.keys()))
        step = "Run as a user who may list them."
        found = [gap._replace(next=step) for gap in recording.header.unseen if gap.what in relevant]
        owning = {
            objects.group_kind(objects.owner_reference(o) or {}) for o in recording.copy.objects
        }
        found += [
            Gap(str(kind), "their CRD is not in the copy", "Pass it with --crds.")
            for kind in sorted(recording.copy.undefined & owning)
            if recording.runs
        ]
        if not all(run.complete for run in recording.evidence):
            what = "whatever the operator had left to do"
            found.append(
                Gap(what, "it did not run to the end", "Read its log, which --save-log keeps.")
            )
        return [*found, *self._of_schemas()]

    def _of_schemas(self) -> Iterator[Gap]:
        control = self._control.recording
        usual = pruning.by_definition(control) if control else {}
        for crd, dropped in sorted(pruning.by_definition(self._recording).items()):
            if new := sorted(map(paths.render, dropped - usual.get(crd, set()))):
                yield Gap(
                    f"what the operator does under its new {crd}",
                    f"it writes {wording.listed(new, 3)}, which the installed CRD drops",
                    "Pass the new CRDs too, with another -f.",
                    crd,
                )

    def _edits(self, key: Key) -> Iterator[str]:
        start, end = self._recording.start, self._recording.end.index
        for obj in start.index[key], *self._recording.workloads[key]:
            own, *above = owners.keys(start, obj)
            for field in ("ownerReferences",) if own == key else ("ownerReferences", "labels"):
                was, now = (objects.dig(o, "metadata", field) for o in (obj, end.get(own, obj)))
                if was != now:
                    yield f"the operator changes the {field} of {own}"
            for owner in (each for each in above if each in start.index):
                if objects.uid(start.index[owner]) != objects.uid(end.get(owner, {})):
                    yield f"{owner} is deleted"

    def _of_copy(self, key: Key) -> Iterator[Gap]:
        given, served = self._recording.given.get(key), self._recording.loaded.served.get(key)
        if not (given and served):
            return
        found = differences.between(given, {**given, "spec": served["spec"]}, gotypes.of(given))
        if lost := next((c for c in found if c.reason == Reason.REMOVED and c.before), None):
            reason = f"the sandbox's Kubernetes does not know {paths.render(lost.path)}"
            step = "Rehearse on the cluster's own version: --download, or KUBEBUILDER_ASSETS."
            yield Gap(str(key), reason, step)

    def _of_upgrade(self, key: Key) -> Iterator[Gap]:
        recording, version = self._recording, self._recording.upgrade_to
        if version is None:
            return
        workload, row = recording.start.index[key], kinds.WORKLOADS[key.group_kind]
        is_whole = recording.workloads[key] and owners.revisions(recording.start, workload)
        if not recording.loaded.has_controllers:
            yield Gap(str(key), f"no kube-controller-manager {version} ran", _NO_CONTROLLERS)
        elif key.group_kind != podspecs.POD and key not in recording.loaded.reconciled:
            reason = f"the controller of Kubernetes {version} did not finish reconciling it"
            yield Gap(str(key), reason, f"Check that it is healthy in the cluster, or {APPROVE}.")
        elif row.revisions and kinds.pod_count(workload) and not is_whole:
            reason = "the copy lacks its pods or its revisions, which a new controller compares"
            yield Gap(str(key), reason, "Rehearse on the cluster, or on a snapshot of it.")

    @cached_property
    def _above_unasked(self) -> set[Key]:
        start = self._recording.start
        return {key for each in self._unasked for key in owners.keys(start, start.index[each])}

    @cached_property
    def reconciled_kinds(self) -> set[GroupKind]:
        """The kinds that are this operator's: it reports on them, or makes what they own."""
        requests = [r for run in self._recording.every_run for r in run.requests if r.accepted]
        requests = [request for request in requests if request.actor == Actor.OPERATOR]
        made: list[Object] = [r.result or {} for r in requests if events.is_creation(r)]
        return {r.key.group_kind for r in requests if r.subresource == "status"} | {
            objects.group_kind(objects.owner_reference(obj) or {}) for obj in made
        }
