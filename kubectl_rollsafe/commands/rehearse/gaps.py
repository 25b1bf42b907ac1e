"""Why a rehearsal that shows no harm to an object would not prove that there is none."""

from collections.abc import Collection, Iterator
from functools import cached_property

from kubectl_rollsafe.commands.rehearse import events, readiness
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.rules.config import watching
from kubectl_rollsafe.kube import (
    differences,
    gotypes,
    kinds,
    objects,
    owners,
    paths,
    podspecs,
    secrets,
    services,
)
from kubectl_rollsafe.kube.causes import Reason
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.operators.profiles.model import Behaviour
from kubectl_rollsafe.sandbox.results import Actor, Call, Ending, Run

_READ_THE_LOG = (
    "Read the end of its log. Check its arguments and settings, give it longer with --settle, "
    "or leave out another operator's workloads with -l."
)
_ENDINGS = {
    Ending.FAILED: ("the operator failed before it was done", _READ_THE_LOG),
    Ending.TIMED_OUT: ("the operator was still at work at the timeout", "Raise --timeout."),
    Ending.NEVER_LED: ("the operator never got its lease", _READ_THE_LOG),
    Ending.NEVER_CONNECTED: (
        "the operator never contacted the sandbox",
        "Check that it uses its in-cluster config; if it is slow to start, raise --settle.",
    ),
}
_NO_CONTROLLERS = "Pass --download, or put kube-controller-manager beside kube-apiserver."
_APPROVE = "approve the outcome unknown with --accept"


class Gaps:
    """Finds them in `recording`. `unasked` are the workloads that it does not answer for."""

    def __init__(self, recording: Recording, unasked: Collection[Key]) -> None:
        self._recording = recording
        self._unasked = unasked

    def of_subject(self, key: Key, behaviour: Behaviour, *, rendered: bool) -> list[Gap]:
        """For a workload that is asked about."""
        recording = self._recording
        found = [*self._of_copy(key), *self._of_upgrade(key)]
        if not recording.runs:
            return found
        for run in recording.evidence:
            if not run.complete:
                return [*_of_ending(key, run), *found]
        if behaviour.restarts_by and key not in recording.probed:
            return found  # it was disturbed, whatever the database would have said
        if behaviour.restarts_by and rendered:
            return [*found, *self._of_config(key, behaviour)]
        if key in recording.probed and recording.probe and not rendered:
            found += _of_ending(key, recording.probe) or [self._unrestored(key)]
        return [*found, *self._of_calls(key, behaviour), *self._of_owners(key)]

    def unanswered(self, key: Key, behaviour: Behaviour) -> list[Call]:
        """The calls to the workload's pods or Services that may decide something."""
        harmless = set(behaviour.harmless_calls)
        return [c for c in self._calls.get(key, ()) if harmless.isdisjoint((c.port, c.via))]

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
        return [Gap(str(key), reason, f"Rehearse their operator too, or {_APPROVE}.")]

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
            found.append(Gap(what, "it did not run to the end", "Read the end of its log."))
        return found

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
            yield Gap(str(key), reason, f"Check that it is healthy in the cluster, or {_APPROVE}.")
        elif row.revisions and kinds.pod_count(workload) and not is_whole:
            reason = "the copy lacks its pods or its revisions, which a new controller compares"
            yield Gap(str(key), reason, "Rehearse on the cluster, or on a snapshot of it.")

    def _unrestored(self, key: Key) -> Gap:
        reason = "the operator did not make it again when it was deleted from the copy"
        if not (tried := self._tried_in.get(key.namespace)):
            return Gap(str(key), reason, _READ_THE_LOG)
        return Gap(
            str(key),
            f"{reason}. It may reach this workload only after its database answers, and nothing "
            f"does in a rehearsal: it tried {tried}",
            f"Leave it out with -l, or {_APPROVE}.",
        )

    def _of_config(self, key: Key, behaviour: Behaviour) -> Iterator[Gap]:
        """An operator that stopped at an unanswered call may not have come to this config."""
        for used, files in self._recording.rewritten_config(key).items():
            if watching.restarts(behaviour.config, used, files):
                reason = f"the operator rewrote {used} in restoring it, and restarts pods for that"
                yield Gap(str(key), reason, f"Expect a restart, or {_APPROVE}.")

    def _of_calls(self, key: Key, behaviour: Behaviour) -> Iterator[Gap]:
        calls = self.unanswered(key, behaviour)
        saw_all = all(run.calls_watched for run in self._recording.evidence)
        if not saw_all:
            reason = "the operator's connections could not all be watched"
            yield Gap(
                str(key), reason, f"Rehearse again, on a machine that is less busy, or {_APPROVE}."
            )
        if calls:
            tried = wording.listed(sorted(set(map(_described, calls))), 3)
            names = ", ".join(sorted({str(c.port if c.via == "tcp" else c.via) for c in calls}))
            yield Gap(
                str(key),
                f"the operator tried {tried}, and nothing answered; it may act on the answer",
                f"If those calls decide no restart, put `harmlessCalls: [{names}]` in a "
                f"--profile, or {_APPROVE}.",
            )

    @cached_property
    def _calls(self) -> dict[Key, list[Call]]:
        """For each workload, the calls to its pods, or to a Service in front of them."""
        calls = {call for run in self._recording.evidence for call in run.calls}
        behind = {target: self._behind(target) for target in {call.key for call in calls}}
        found: dict[Key, list[Call]] = {}
        for call in calls:
            for workload in behind[call.key]:
                found.setdefault(workload, []).append(call)
        return found

    def _behind(self, called: Key) -> list[Key]:
        """The workloads that a Pod or a Service belongs to."""
        start, end = self._recording.start, self._recording.end
        if (target := start.index.get(called) or end.index.get(called)) is None:
            return []
        if called.group_kind == podspecs.POD:
            return owners.keys(start if called in start.index else end, target)
        workloads = self._recording.workloads
        near = [key for key in workloads if key.namespace == called.namespace]
        selected = [key for key in near if services.selects(target, workloads[key])]
        # Its operator may fill in the endpoints, or label the pods, only later.
        top = owners.top_owner(end, target)
        return selected or [
            k for k in near if top in (None, owners.top_owner(start, start.index[k]))
        ]

    @cached_property
    def _tried_in(self) -> dict[str, str]:
        """For each namespace, the first few of the calls into it."""
        found: dict[str, set[str]] = {}
        for call in (call for run in self._recording.every_run for call in run.calls):
            found.setdefault(call.key.namespace, set()).add(_described(call))
        return {namespace: wording.listed(sorted(calls), 2) for namespace, calls in found.items()}

    @cached_property
    def _above_unasked(self) -> set[Key]:
        start = self._recording.start
        return {key for each in self._unasked for key in owners.keys(start, start.index[each])}

    def _of_owners(self, key: Key) -> Iterator[Gap]:
        start, state = self._recording.start, self._recording.runs[0].state
        for owner in owners.keys(start, start.index[key])[1:]:
            before, after = start.index.get(owner), state.get(owner)
            if before and after and (sign := readiness.decline(before, after, self._shown)):
                reason = f"the operator left {owner} less ready, so it may not be done: {sign}"
                step = f"Read the end of its log for what it lacks, or {_APPROVE}."
                yield Gap(str(key), self._recording.secret_filter.text(reason), step)

    def _shown(self, value: object) -> object:
        return self._recording.secret_filter.value(value)

    @cached_property
    def reconciled_kinds(self) -> set[GroupKind]:
        """The kinds that are this operator's: it reports on them, or makes what they own."""
        requests = [r for run in self._recording.every_run for r in run.requests if r.accepted]
        requests = [request for request in requests if request.actor == Actor.OPERATOR]
        made: list[Object] = [r.result or {} for r in requests if events.is_creation(r)]
        return {r.key.group_kind for r in requests if r.subresource == "status"} | {
            objects.group_kind(objects.owner_reference(obj) or {}) for obj in made
        }


def _of_ending(key: Key, run: Run) -> list[Gap]:
    if run.complete:
        return []
    reason, step = _ENDINGS[run.ending]
    return [Gap(str(key), f"{reason}: {run.trouble}" if run.trouble else reason, step)]


def _described(call: Call) -> str:
    if call.via == "tcp":
        address = f"[{call.address}]" if ":" in call.address else call.address
        return f"{address}:{call.port} ({call.key})"
    return f"to look up {call.address}" if call.via == "dns" else f"{call.via} on {call.key}"
