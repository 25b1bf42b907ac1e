"""An item for every subject, and for every other object that the operator changed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kubectl_rollsafe.cluster.snapshots import Header
from kubectl_rollsafe.kube import bookkeeping, gotypes, objects, podspecs, secrets
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.verdicts import Finding, Outcome, Severity, UndecidedError
from kubectl_rollsafe.workflows import podowners, snapshot
from kubectl_rollsafe.workflows.preview import effects
from kubectl_rollsafe.workflows.rehearse import writes
from kubectl_rollsafe.workflows.rehearse.reach import Reach
from kubectl_rollsafe.workflows.rehearse.removals import Removals
from kubectl_rollsafe.workflows.rehearse.scene import Scene
from kubectl_rollsafe.workflows.results import Evidence, Item


class Verdicts:
    def __init__(self, scene: Scene, subjects: Sequence[Key], reach: Reach) -> None:
        self._scene = scene
        self._subjects = set(subjects)
        self._reach = reach
        self._removals = Removals(scene)

    def existing(self) -> Iterator[Item]:
        scene = self._scene
        touched = {key for key in scene.copy if self._is_touched(key)}
        # The pods of a workload are told with it.
        managed = {objects.key(p) for key, pods in scene.workloads.items() for p in pods}
        managed -= scene.workloads.keys()
        for key in (touched | scene.workloads.keys()) - self._told_elsewhere(managed):
            item = self._judge(key)
            if key in scene.workloads:
                item = self._removals.with_lost_pods(item)
            if key in self._subjects:
                yield self._reach.prove(item)
            elif item.outcome != Outcome.NONE:
                yield self._within_sight(item)

    def new(self, header: Header, *, allow_new: bool) -> Iterator[Item]:
        """What the operator made and kept, or was refused."""
        scene, replacements = self._scene, self._removals.replacements
        state = scene.upgrade.state
        for key, history in scene.upgrade.histories.items():
            if key in scene.copy or key in replacements:
                continue
            if (obj := state.get(key)) and history.written:
                if key.group_kind != podspecs.POD or podowners.topmost(obj, state) == key:
                    yield self._created(obj, header, allow_new)
            elif history.refused and history.refused.verb == "create":
                version = objects.dig(history.refused.body, "apiVersion") or ""
                about = Item(version, key, evidence=Evidence.REHEARSAL)
                yield writes.with_refusal(scene, about, history.refused)

    def dormant(self) -> Iterator[Item]:
        """Config that the operator rewrote only while it restored a workload."""
        scene, final = self._scene, self._scene.runs[-1].state
        used = {k for key in self._subjects for k in snapshot.config_keys(scene.copy.get(key, {}))}
        for key in used & scene.copy.keys():
            before, kept, after = (s.get(key, {}) for s in (scene.copy, scene.upgrade.state, final))
            if kept.get("data") != after.get("data") and self._judge(key).outcome == Outcome.NONE:
                message = "The operator leaves it alone, but rewrote it in restoring a workload."
                step = "Expect it to change at the next full reconcile."
                found = Finding("render-differs", Severity.WARNING, message, step)
                yield replace(scene.about(before), outcome=Outcome.NONE).finding(found)

    def _told_elsewhere(self, managed: set[Key]) -> set[Key]:
        """All but the pods that are edited where they run."""
        copy, state = self._scene.copy, self._scene.upgrade.state
        staying = {k for k in managed if objects.uid(state.get(k, {})) == objects.uid(copy[k])}
        edited = {k for k in staying if self._scene.history(k).changes}
        return managed - {key for key in edited if not self._removals.deletion(key)}

    def _is_touched(self, key: Key) -> bool:
        scene = self._scene
        before, after = scene.copy[key], scene.upgrade.state.get(key)
        if key in scene.upgrade.histories:
            return True
        if key.group_kind == podspecs.POD:
            return False
        # A write can miss the audit log, as an apply in YAML does.
        return after is None or not objects.same(*map(bookkeeping.stripped, (before, after)))

    def _judge(self, key: Key) -> Item:
        scene = self._scene
        before, refused = scene.copy[key], scene.history(key).refused
        if self._removals.deletion(key):
            item = self._removals.judge(key)
        elif key not in scene.upgrade.state:
            item = effects.deleted(scene.live, scene.about(before), before)
        else:
            known = scene.upgrade.state[key]
            before = secrets.reveal_equal(before, known) if secrets.is_secret(known) else before
            item = writes.judge(scene, key, scene.upgrade, before)
        is_eviction = refused and refused.subresource == "eviction"
        return item if is_eviction else writes.with_refusal(scene, item, refused)

    def _within_sight(self, item: Item) -> Item:
        """A change to a custom resource, or to a workload that only its operator rolls."""
        scene = self._scene
        beyond_metadata = any(cause.path[0] != "metadata" for cause in item.causes)
        if gotypes.of(scene.copy[item.key]) or item.outcome != Outcome.IN_PLACE:
            return item
        unasked = (key for key in scene.workloads if key not in self._subjects)
        if beyond_metadata and any(
            item.key in snapshot.lineage(scene.copy[key], scene.copy) for key in unasked
        ):
            reason = "it changes, and -l leaves out workloads that it owns"
            return item.undecided(UndecidedError(reason, "Rehearse without -l."))
        return item

    def _created(self, obj: Object, header: Header, allow_new: bool) -> Item:
        scene, key = self._scene, objects.key(obj)
        item = replace(scene.about(obj), outcome=Outcome.CREATE, after=bookkeeping.stripped(obj))
        if allow_new:
            return item
        if (
            key.namespace
            and header.namespaces is not None
            and key.namespace not in header.namespaces
        ):
            reason = f"namespace {key.namespace} was not copied, so it may exist there already"
            return item.undecided(UndecidedError(reason, "Rehearse with -A, or pass --allow-new."))
        resource = scene.live.resource_for(key.group_kind)
        # A kind that only --crds defines cannot have had objects.
        if resource and (
            gotypes.of(obj) or any(g.what == str(key.group_kind) for g in header.unseen)
        ):
            try:
                scene.live.get(resource, key.namespace, key.name)
            except UndecidedError as error:
                return item.undecided(
                    UndecidedError(str(error), f"{error.settle} Or pass --allow-new.")
                )
        return item
