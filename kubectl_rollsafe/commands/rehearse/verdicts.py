"""An item for every subject, and for every other object that the operator changed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kubectl_rollsafe.cluster import podowners
from kubectl_rollsafe.commands import snapshot
from kubectl_rollsafe.commands.rehearse import writes
from kubectl_rollsafe.commands.rehearse.coverage import Coverage
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.removals import Removals
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.files.snapshots import Header
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.kube import bookkeeping, gotypes, objects, podspecs, secrets
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.verdicts import Finding, Outcome, Severity
from kubectl_rollsafe.predict import effects


class Verdicts:
    def __init__(self, recording: Recording, subjects: Sequence[Key], reach: Coverage) -> None:
        self._recording = recording
        self._subjects = set(subjects)
        self._reach = reach
        self._removals = Removals(recording)

    def existing(self) -> Iterator[Item]:
        recording = self._recording
        touched = {key for key in recording.copy if self._is_touched(key)}
        # The pods of a workload are told with it.
        managed = {objects.key(p) for key, pods in recording.workloads.items() for p in pods}
        managed -= recording.workloads.keys()
        for key in (touched | recording.workloads.keys()) - self._told_elsewhere(managed):
            item = self._judge(key)
            if key in recording.workloads:
                item = self._removals.with_lost_pods(item)
            if key in self._subjects:
                yield self._reach.prove(item)
            elif item.outcome != Outcome.NONE:
                yield self._within_sight(item)

    def new(self, header: Header, *, allow_new: bool) -> Iterator[Item]:
        """What the operator made and kept, or was refused."""
        recording, replacements = self._recording, self._removals.replacements
        state = recording.upgrade.state
        for key, history in recording.upgrade.histories.items():
            if key in recording.copy or key in replacements:
                continue
            if (obj := state.get(key)) and history.written:
                if key.group_kind != podspecs.POD or podowners.topmost(obj, state) == key:
                    yield self._created(obj, header, allow_new)
            elif history.refused and history.refused.verb == "create":
                version = objects.dig(history.refused.body, "apiVersion") or ""
                about = Item(version, key, evidence=Evidence.REHEARSAL)
                yield writes.with_refusal(recording, about, history.refused)

    def dormant(self) -> Iterator[Item]:
        """Config that the operator rewrote only while it restored a workload."""
        recording, final = self._recording, self._recording.runs[-1].state
        used = {
            k for key in self._subjects for k in snapshot.config_keys(recording.copy.get(key, {}))
        }
        for key in used & recording.copy.keys():
            before, kept, after = (
                s.get(key, {}) for s in (recording.copy, recording.upgrade.state, final)
            )
            if kept.get("data") != after.get("data") and self._judge(key).outcome == Outcome.NONE:
                message = "The operator leaves it alone, but rewrote it in restoring a workload."
                step = "Expect it to change at the next full reconcile."
                found = Finding("render-differs", Severity.WARNING, message, step)
                yield replace(recording.about(before), outcome=Outcome.NONE).finding(found)

    def _told_elsewhere(self, managed: set[Key]) -> set[Key]:
        """All but the pods that are edited where they run."""
        copy, state = self._recording.copy, self._recording.upgrade.state
        staying = {k for k in managed if objects.uid(state.get(k, {})) == objects.uid(copy[k])}
        edited = {k for k in staying if self._recording.history(k).changes}
        return managed - {key for key in edited if not self._removals.deletion(key)}

    def _is_touched(self, key: Key) -> bool:
        recording = self._recording
        before, after = recording.copy[key], recording.upgrade.state.get(key)
        if key in recording.upgrade.histories:
            return True
        if key.group_kind == podspecs.POD:
            return False
        # A write can miss the audit log, as an apply in YAML does.
        return after is None or not objects.same(*map(bookkeeping.stripped, (before, after)))

    def _judge(self, key: Key) -> Item:
        recording = self._recording
        before, refused = recording.copy[key], recording.history(key).refused
        if self._removals.deletion(key):
            item = self._removals.judge(key)
        elif key not in recording.upgrade.state:
            item = effects.deleted(recording.live, recording.about(before), before)
        else:
            known = recording.upgrade.state[key]
            before = secrets.reveal_equal(before, known) if secrets.is_secret(known) else before
            item = writes.judge(recording, key, recording.upgrade, before)
        is_eviction = refused and refused.subresource == "eviction"
        return item if is_eviction else writes.with_refusal(recording, item, refused)

    def _within_sight(self, item: Item) -> Item:
        """A change to a custom resource, or to a workload that only its operator rolls."""
        recording = self._recording
        beyond_metadata = any(cause.path[0] != "metadata" for cause in item.causes)
        if gotypes.of(recording.copy[item.key]) or item.outcome != Outcome.IN_PLACE:
            return item
        unasked = (key for key in recording.workloads if key not in self._subjects)
        if beyond_metadata and any(
            item.key in snapshot.lineage(recording.copy[key], recording.copy) for key in unasked
        ):
            reason = "it changes, and -l leaves out workloads that it owns"
            return item.undecided(UndecidedError(reason, "Rehearse without -l."))
        return item

    def _created(self, obj: Object, header: Header, allow_new: bool) -> Item:
        recording, key = self._recording, objects.key(obj)
        item = replace(
            recording.about(obj), outcome=Outcome.CREATE, after=bookkeeping.stripped(obj)
        )
        if allow_new:
            return item
        if (
            key.namespace
            and header.namespaces is not None
            and key.namespace not in header.namespaces
        ):
            reason = f"namespace {key.namespace} was not copied, so it may exist there already"
            return item.undecided(UndecidedError(reason, "Rehearse with -A, or pass --allow-new."))
        resource = recording.live.resource_for(key.group_kind)
        # A kind that only --crds defines cannot have had objects.
        if resource and (
            gotypes.of(obj) or any(g.what == str(key.group_kind) for g in header.unseen)
        ):
            try:
                recording.live.get(resource, key.namespace, key.name)
            except UndecidedError as error:
                return item.undecided(
                    UndecidedError(str(error), f"{error.next_step} Or pass --allow-new.")
                )
        return item
