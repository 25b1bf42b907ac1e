"""Why a rehearsal that shows no harm to an object would not prove that there is none."""

from collections.abc import Collection, Iterator
from functools import cached_property

from kubectl_rollsafe.commands.rehearse import conversions, events, pruning, unseensecrets
from kubectl_rollsafe.commands.rehearse.control.comparison import Control
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.release.plan import Release
from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.rules.rule import APPROVE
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
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.sandbox.copy import apis
from kubectl_rollsafe.sandbox.results import Actor, Ending, Run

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


def of_ending(run: Run) -> Gap | None:
    """A gap if the run ended before the operator was done."""
    if run.complete:
        return None
    reason, step = _ENDINGS[run.ending]
    reason = reason.format(f"{run.seconds:.0f}s")
    return Gap("", f"{reason}: {run.trouble}" if run.trouble else reason, step)


class Gaps:
    """Those that lie in the copy and the sandbox. `unasked` are workloads that get no answer."""

    def __init__(
        self,
        recording: Recording,
        unasked: Collection[Key],
        control: Control,
        release: Release | None = None,
    ) -> None:
        self._release = release
        self._recording = recording
        self._unasked = unasked
        self._control = control
        self._way_to_programs = f"{recording.way_to_programs}."

    def of_subject(self, key: Key) -> list[Gap]:
        """The gaps of a workload that is asked about."""
        unfinished = filter(None, map(of_ending, self._recording.evidence))
        return [*[*unfinished][:1], *self._of_copy(key), *self._of_upgrade(key), *self._of_secrets]

    def of_controllers(self, key: Key) -> list[Gap]:
        """A gap for an edit whose effect only Kubernetes' own controllers would show."""
        recording = self._recording
        if recording.loaded.has_controllers or key not in recording.workloads:
            return []
        edit = next(self._edits(key), None)
        reason = f"{edit}, and no kube-controller-manager ran to show what follows"
        return [Gap(str(key), reason, self._way_to_programs)] if edit else []

    def of_resource(self, key: Key) -> list[Gap]:
        """A gap if a custom resource changes while workloads under it are not asked about."""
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

    def withheld(self, before: Object | None) -> Gap | None:
        return unseensecrets.doubt(self._of_secrets, before)

    @cached_property
    def _of_secrets(self) -> list[Gap]:
        return unseensecrets.gaps(self._recording, self._release)

    def unseen(self) -> list[Gap]:
        """What hides workloads, what the operator ran into, and what it had left to do."""
        recording = self._recording
        found = [*self._of_unlisted(), *self._of_made_up_owners(), *conversions.gaps(recording)]
        if not all(run.complete for run in recording.evidence):
            what = "whatever the operator had left to do"
            found.append(
                Gap(what, "it did not run to the end", "Read its log, which --save-log keeps.")
            )
        return [*found, *self._of_schemas()]

    def _of_unlisted(self) -> Iterator[Gap]:
        header, read = self._recording.header, {read.kind for read in self._recording.reads}
        # Secrets have gaps of their own, and discovery shows which APIServices there are.
        read -= {secrets.SECRET, *([apis.API_SERVICE] if header.served else [])}
        relevant, groups = set(map(str, read | kinds.WORKLOADS.keys())), {k.group for k in read}
        for gap in header.unseen:
            if gap.what in relevant:
                yield gap._replace(next="Run as a user who may list them.")
            elif "/" in gap.what and gap.what.partition("/")[0] in groups:
                yield gap._replace(next="Run again once that API answers.")
        # The plural stands for the kind where the sandbox does not serve it.
        for name in sorted({str(r) for r in header.served if (r.group, r.plural) in read}):
            reason = "the operator asks for them, and only the cluster serves them"
            subject = Key(*CRD, "", name)
            yield Gap(
                name, reason, f"If no pod depends on them, approve {subject} as unknown.", subject
            )

    def _of_made_up_owners(self) -> Iterator[Gap]:
        """A gap for each owner's kind whose CRD, with its defaults, the copy may lack."""
        recording, start = self._recording, self._recording.start
        if recording.runs and not recording.header.lists(CRD, None):
            asked = (start.index[key] for key in recording.workloads if key not in self._unasked)
            above = {key.group_kind for obj in asked for key in owners.keys(start, obj)}
            for kind in sorted(recording.copy.made_up & above):
                yield Gap(str(kind), "their CRD is not in the copy", "Pass it with --crds.")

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
            step = f"Rehearse on the cluster's own version. {self._way_to_programs}"
            yield Gap(str(key), reason, step)

    def _of_upgrade(self, key: Key) -> Iterator[Gap]:
        recording, version = self._recording, self._recording.upgrade_to
        if version is None:
            return
        workload, row = recording.start.index[key], kinds.WORKLOADS[key.group_kind]
        is_whole = recording.workloads[key] and owners.revisions(recording.start, workload)
        if not recording.loaded.has_controllers:
            yield Gap(str(key), f"no kube-controller-manager {version} ran", self._way_to_programs)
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
