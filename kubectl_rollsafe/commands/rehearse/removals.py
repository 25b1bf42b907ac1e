"""What the operator's deletions and evictions do to pods."""

from collections import Counter
from dataclasses import replace

from kubectl_rollsafe.cluster import podowners
from kubectl_rollsafe.commands import snapshot
from kubectl_rollsafe.commands.rehearse import writes
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.impact import podmatch
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.kube import objects, podspecs, rollouts
from kubectl_rollsafe.kube.causes import IDENTITY, Cause, Reason
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.verdicts import Outcome, Pods
from kubectl_rollsafe.operators.profiles import model
from kubectl_rollsafe.predict import effects
from kubectl_rollsafe.sandbox.plan import AuditedRequest, Run

# A judgment: an upgrade may restart a pod twice, but a third time is a habit.
_ENDLESS = 3


class Removals:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._runner = {
            objects.key(pod): key for key, pods in recording.workloads.items() for pod in pods
        }
        lost = [recording.copy[key] for key in self._runner if self.deletion(key)]
        bare = [pod for pod in lost if objects.key(pod) in recording.workloads]
        self._successors = podowners.successors(bare, map(_stored, created_pods(recording.upgrade)))
        self._requests = {objects.uid(_stored(w)): w.body for w in created_pods(recording.upgrade)}
        self._times = self._count_deletions(lost)

    @property
    def replacements(self) -> set[Key]:
        """New bare pods that only stand where an old one stood."""
        old = [self._recording.copy[key] for key in self._successors]
        new = map(_stored, created_pods(self._recording.upgrade))
        return {objects.key(pod) for pod in new if podowners.predecessor(pod, old)}

    def deletion(self, key: Key) -> AuditedRequest | None:
        return next(
            (write for write in self._recording.history(key).changes if write.removes), None
        )

    def judge(self, key: Key) -> Item:
        """For an object of the copy that the operator deleted."""
        recording = self._recording
        before, after = recording.copy[key], recording.upgrade.state.get(key)
        if key.group_kind == podspecs.POD:
            return self._pod(before)
        gone = effects.deleted(recording.live, recording.about(before), before)
        if after is None or objects.uid(after) == objects.uid(before):
            return gone
        item = replace(
            writes.judge(recording, key, recording.upgrade, before), write=model.WriteMode.RECREATE
        )
        item = item.noting("It is deleted and created again.")
        if key.kind in ("PersistentVolume", "PersistentVolumeClaim"):
            return gone
        if key.group_kind not in rollouts.RULES or self._orphans(key) or not gone.destructive:
            return item
        outcome = Outcome.LOOP if self._deletions(key) >= _ENDLESS else Outcome.RESTART
        cause = Cause(
            IDENTITY, Reason.CHANGED, avoidable=True, note="it is created again unchanged"
        )
        return replace(item, outcome=outcome, pods=gone.pods, causes=item.causes or (cause,))

    def with_lost_pods(self, item: Item) -> Item:
        """Adds the pods that the operator deletes itself, or that go with a deleted owner."""
        recording, pods = self._recording, self._recording.workloads[item.key]
        if item.outcome == Outcome.DELETE:
            return item
        if owner := self._deleted_owner(item.key):
            return self._cascaded(item, owner)
        if any(_is_blocked(recording.history(objects.key(pod)).refused) for pod in pods):
            outcome = max(item.outcome or Outcome.NONE, Outcome.DEFERRED, key=lambda o: o.rank)
            note = "The operator evicts its pods, and a disruption budget holds them."
            item = replace(item, outcome=outcome).noting(note)
        lost = {objects.key(pod): how for pod in pods if (how := self._how_lost(pod, item.key))}
        if not lost or item.key in lost:
            return item
        replaced = max(len(lost), item.pods.replaced if item.pods else 0)
        note = f"the operator {min(lost.values())} {', '.join(sorted(k.name for k in lost)[:6])}"
        edits = item.causes if item.disruptive else ()
        item = replace(
            item,
            outcome=Outcome.LOOP if item.outcome == Outcome.LOOP else Outcome.RESTART,
            pods=Pods(max(len(pods), replaced), replaced),
            causes=edits or (Cause(IDENTITY, Reason.CHANGED, note=note),),
            notes=() if item.outcome == Outcome.DEFERRED else item.notes,
        )
        return self._with_recurrence(item.noting(f"T{note[1:]}." if edits else None), len(lost))

    def _how_lost(self, pod: Object, workload: Key) -> str | None:
        """Its ReplicaSet may be deleted in its stead."""
        key = objects.key(pod)
        chain = snapshot.lineage(pod, self._recording.copy)
        for link in chain[: chain.index(workload)] or [key]:
            if (write := self.deletion(link)) and (link == key or not self._orphans(link)):
                return "evicts" if write.subresource else "deletes"
        return None

    def _pod(self, pod: Object) -> Item:
        recording, key = self._recording, objects.key(pod)
        about = replace(recording.about(pod), write=model.WriteMode.RECREATE)
        if not podspecs.is_active(pod):
            return replace(about, outcome=Outcome.DELETE)
        item = replace(about, outcome=Outcome.RESTART, pods=Pods(1, 1))
        born = self._successors.get(key)
        if born is None:
            cause = Cause(
                IDENTITY, Reason.CHANGED, note="the operator deletes it; no new pod was seen"
            )
            return self._with_recurrence(replace(item, causes=(cause,)), 1)
        sent = self._requests[objects.uid(born)]
        found = podmatch.differing(pod, born, sent)
        same = Cause(IDENTITY, Reason.CHANGED, avoidable=True, note="the new pod is the same")
        causes = found or [same]
        before, after = (
            {
                **effects.visible(obj, recording.behaviour(pod)),
                "spec": podmatch.comparable(obj, sent),
            }
            for obj in (pod, born)
        )
        item = replace(item, causes=tuple(causes), before=before, after=after)
        return self._with_recurrence(
            replace(item, patch=effects.equivalent_patch(before, after)), 1
        )

    def _with_recurrence(self, item: Item, lost: int) -> Item:
        if self._times[item.key] < _ENDLESS * lost:
            return item
        note = "The replacement is deleted in turn, again and again."
        return replace(item, outcome=Outcome.LOOP).noting(note)

    def _count_deletions(self, lost: list[Object]) -> Counter[Key]:
        """For each workload or bare pod, over all runs, with the replacements' deletions."""
        stems = {
            (objects.namespace(pod), objects.dig(pod, "metadata", "generateName")): objects.key(pod)
            for pod in lost
        }
        times: Counter[Key] = Counter()
        for run in self._recording.runs:
            for key, history in run.histories.items():
                deleted = [w.result or {} for w in history.changes if w.removes]
                if key.group_kind != podspecs.POD or not deleted:
                    continue
                origin = key if key in self._runner else podowners.predecessor(deleted[0], lost)
                # An eviction names only the pod, and a generated name ends in five characters.
                origin = origin or stems.get((key.namespace, key.name[:-5]))
                if origin:
                    times[self._runner[origin]] += _distinct(deleted)
        return times

    def _deletions(self, key: Key) -> int:
        changes = (
            w for run in self._recording.runs for w in self._recording.history(key, run).changes
        )
        return _distinct([write.result or {} for write in changes if write.removes])

    def _orphans(self, key: Key) -> bool:
        write = self.deletion(key)
        options = write.body if write and isinstance(write.body, dict) else {}
        return options.get("propagationPolicy") == "Orphan" or bool(options.get("orphanDependents"))

    def _deleted_owner(self, key: Key) -> Key | None:
        """Unless the operator has handed the object to a new owner meanwhile."""
        recording = self._recording
        now = recording.upgrade.state.get(key, recording.copy[key])
        if objects.owner_reference(now) != objects.owner_reference(recording.copy[key]):
            return None
        owners = snapshot.lineage(now, recording.copy)[1:]
        return next((k for k in owners if self.deletion(k) and not self._orphans(k)), None)

    def _cascaded(self, item: Item, owner: Key) -> Item:
        gone = effects.deleted(self._recording.live, item, self._recording.copy[item.key])
        reborn = owner in self._recording.upgrade.state and gone.destructive
        return replace(gone, outcome=Outcome.RESTART if reborn else Outcome.DELETE).noting(
            f"The operator deletes its owner {owner}, and the garbage collector follows."
        )


def created_pods(run: Run) -> list[AuditedRequest]:
    return [
        write
        for key, history in run.histories.items()
        if key.group_kind == podspecs.POD
        for write in history.changes
        if write.verb == "create" or (write.verb == "patch" and write.code == 201)
    ]


def _stored(write: AuditedRequest) -> Object:
    return write.result or {}


def _is_blocked(refused: AuditedRequest | None) -> bool:
    return refused is not None and refused.subresource == "eviction"


def _distinct(deleted: list[Object]) -> int:
    """A pod that is already going may be told to again."""
    return len({objects.uid(obj) or position for position, obj in enumerate(deleted)})
