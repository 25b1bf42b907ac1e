"""One reconcile of one object by one writer: compare, write, store, roll."""

from dataclasses import dataclass, replace
from typing import Any

from kubectl_rollsafe.cluster import owners
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact.results import Evidence, Item, Patch
from kubectl_rollsafe.kube import lastapplied, objects
from kubectl_rollsafe.kube.causes import Cause, RefusedError
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.resources import Resource
from kubectl_rollsafe.kube.server import storage
from kubectl_rollsafe.operators import attribution, comparisons, requests, triggers
from kubectl_rollsafe.operators.comparisons import Decision
from kubectl_rollsafe.operators.profiles.model import (
    Behaviour,
    Compare,
    Holder,
    Triggers,
    WriteMode,
)
from kubectl_rollsafe.operators.renders import Render
from kubectl_rollsafe.operators.writers import Writer
from kubectl_rollsafe.predict import effects
from kubectl_rollsafe.predict.store import Store, Stored


@dataclass(frozen=True)
class Attempt:
    store: Store
    resource: Resource
    current: Object
    render: Render
    writer: Writer
    assumed_hash: str | None = None

    @property
    def live(self) -> Live:
        return self.store.live

    @property
    def behaviour(self) -> Behaviour:
        return self.writer.behaviour

    def stored_hash(self) -> Any:
        place = self.behaviour.deciding_hash
        if place is None or self.assumed_hash:
            return self.assumed_hash
        return place.read(
            self.current,
            owners.hash_holder(self.live, self.current) if place.holder == Holder.OWNER else None,
        )

    def decide(self, stored_hash: Any) -> Decision:
        decision = comparisons.decide(self.behaviour, self.current, self.render, stored_hash)
        if decision.acts or self.behaviour.recreate_when == Triggers():
            return decision
        try:
            owner = self.live.owner(self.current)
        except UndecidedError:
            owner = None
        fired = triggers.fired(self.behaviour.recreate_when, self.current, owner)
        return replace(decision, acts=bool(fired), causes=fired)

    def write(self, item: Item, decision: Decision) -> Item:
        """Send the request. A refusal is the outcome `rejected`."""
        try:
            request = requests.build(self.writer, self.current, decision.update)
        except RefusedError as refusal:
            return self._refused(item, refusal)
        if request.patch_type:
            item = replace(
                item, patch=Patch(request.patch_type, not request.is_empty, request.body)
            )
        shortcut = self.store.shortcut
        if request.is_empty or (shortcut and shortcut.fits(self.resource, self.current, request)):
            return effects.unchanged(self.live, item, self.current)
        stored = self.store.update(self.resource, self.current, request)
        item = replace(item, evidence=stored.evidence).noting(stored.note)
        if stored.refusal:
            item = replace(item, patch=item.patch or self._equivalent(request.body))
            return self._refused(item, stored.refusal)
        return self._written(item, stored, decision)

    def attributed(self, causes: tuple[Cause, ...], decision: Decision) -> tuple[Cause, ...]:
        if not causes:
            return causes
        recorded, wanted = self.intentions(decision)
        return attribution.attribute(causes, self.current, recorded=recorded, wanted=wanted)

    def intentions(self, decision: Decision) -> tuple[Object | None, Object]:
        """What the writer asked for last time, where known, and what it asks for now."""
        recorded = self._decoded(decision.record or self._merge_base())
        return recorded, self._decoded(self.render.obj) or self.render.obj

    def _written(self, item: Item, stored: Stored, decision: Decision) -> Item:
        current, after = self.current, stored.obj or {}
        if stored.evidence == Evidence.CLIENT:
            # Both sides pass through the same model, so a gap in it cannot look like a change.
            current = storage.defaulted(
                current, minor=self.live.minor, crd=self.store.crd(self.resource)
            )
        judged = effects.judge(self.live, item, current, after, self.behaviour)
        if judged.before and judged.after and self._is_blind_to(judged.before, judged.after):
            return effects.unchanged(self.live, item, current)
        patch = item.patch or self._equivalent(after)
        return replace(judged, patch=patch, causes=self.attributed(judged.causes, decision))

    def _is_blind_to(self, before: Object, after: Object) -> bool:
        """An operator that ignores paths does compare, and is idle if only they differ."""
        if self.behaviour.compare != Compare.ALWAYS or not self.behaviour.ignore:
            return False
        sides = (comparisons.without_ignored(obj, self.behaviour) for obj in (before, after))
        return not effects.causes_between(*map(objects.without_empty_maps, sides))

    def _refused(self, item: Item, refusal: RefusedError) -> Item:
        causes = refusal.causes
        ignored = effects.under(causes, self.behaviour.ignore)
        if self.behaviour.compare == Compare.ALWAYS and causes and len(ignored) == len(causes):
            return effects.unchanged(self.live, item, self.current)
        return effects.refused(self.live, item, self.current, refusal)

    def _equivalent(self, after: Object) -> Patch:
        """The patch that does what a full update does."""
        before, after = (effects.visible(obj, self.behaviour) for obj in (self.current, after))
        return effects.equivalent_patch(before, after)

    def _merge_base(self) -> Object | None:
        if self.writer.write not in (WriteMode.CLIENT_APPLY, WriteMode.SERVER_APPLY):
            return None
        try:
            return requests.merge_base(self.writer, self.current)
        except lastapplied.CorruptRecordError:
            return None

    def _decoded(self, manifest: Object | None) -> Object | None:
        """With defaults and canonical spellings, so that two manifests compare by meaning."""
        if manifest is None:
            return None
        typed = {**manifest, "apiVersion": self.current["apiVersion"], "kind": self.current["kind"]}
        try:
            return storage.defaulted({"metadata": {}, **typed}, minor=self.live.minor)
        except RefusedError:
            return None
