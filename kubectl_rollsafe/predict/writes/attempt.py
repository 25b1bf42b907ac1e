"""One reconcile of one object by one writer: compare, write, store, roll."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.impact import changes, evidence
from kubectl_rollsafe.impact.results import Evidence, Item, Patch
from kubectl_rollsafe.impact.timeline import Event, Refused, Stored
from kubectl_rollsafe.kube import gotypes, lastapplied, objects, owners
from kubectl_rollsafe.kube.causes import RefusedError, under
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.resources import Resource
from kubectl_rollsafe.kube.server import storage, unknown
from kubectl_rollsafe.operators import comparisons, requests, triggers
from kubectl_rollsafe.operators.attribution import Intent
from kubectl_rollsafe.operators.comparisons import Decision
from kubectl_rollsafe.operators.profiles.model import (
    PLAIN,
    Behaviour,
    Compare,
    Holder,
    RecreateWhen,
    WriteMode,
)
from kubectl_rollsafe.operators.renders import Render
from kubectl_rollsafe.operators.writers import Writer
from kubectl_rollsafe.predict.writes.store import Answer, Store


@dataclass(frozen=True)
class Attempt:
    """One writer's reconcile of the live object `current` towards `render`."""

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
        """Whether the writer's comparison makes it write, and what it then sends."""
        decision = comparisons.decide(self.behaviour, self.current, self.render, stored_hash)
        if decision.acts or self.behaviour.recreate_when == RecreateWhen():
            return decision
        when = self.behaviour.recreate_when
        owner = self.live.owner(self.current) if when.owner_selector or when.owner_state else None
        fired = triggers.fired(when, self.current, owner)
        return replace(decision, acts=bool(fired), causes=fired)

    def idle_patch(self) -> Patch | None:
        """The patch of a plain apply that changes nothing, as most do. None if that is not sure."""
        current, desired, method = self.current, self.render.obj, self.writer.method
        is_plain = self.behaviour is PLAIN and not (method.is_typed or method.skips_unchanged)
        if not (is_plain and (gotype := gotypes.of(current))):
            return None
        if method.write == WriteMode.CLIENT_APPLY:
            is_empty = requests.is_empty_apply(self.writer, current, desired, gotype)
            return Patch("strategic", False, {}) if is_empty else None
        if method.write == WriteMode.SERVER_APPLY and self.store.noop:
            with suppress(RefusedError):
                request = requests.build(self.writer, current, desired)
                if self.store.noop.fits(self.resource, current, request):
                    return Patch("apply", True, request.body)
        return None

    def write(self, item: Item, decision: Decision) -> Item:
        """Sends the request, and has the judge say what follows from the answer."""
        try:
            request = requests.build(self.writer, self.current, self._decoded(decision.update))
        except RefusedError as refusal:
            return self._refused(item, refusal)
        if request.patch_type:
            item = replace(
                item, patch=Patch(request.patch_type, not request.is_empty, request.body)
            )
        noop = self.store.noop
        if request.is_empty or (noop and noop.fits(self.resource, self.current, request)):
            return self.after(item)
        stored = self.store.update(self.resource, self.current, request)
        item = stored.shown_on(item)
        if stored.refusal:
            item = replace(item, patch=item.patch or self._equivalent(request.body))
            return self._refused(item, stored.refusal)
        return stored.marked(self._written(item, stored, decision))

    def after(self, item: Item, *events: Event) -> Item:
        """The item judged on these events. With none, the writer leaves the object alone."""
        return item.judged(evidence.start(self.live, self.current, self.behaviour).then(*events))

    def intent(self, decision: Decision) -> Intent:
        return Intent(self.render.obj, decision.record or self._merge_base(), self.live.minor)

    def _decoded(self, manifest: Object) -> Object:
        """The manifest without the fields that a typed tool drops because it does not know them."""
        if not (self.writer.method.is_typed and self.live.minor in gotypes.MINORS):
            return manifest
        return unknown.dropped(manifest, unknown.beyond_table(manifest, self.current, None))

    def _written(self, item: Item, answer: Answer, decision: Decision) -> Item:
        current, after = self.current, answer.obj or {}
        if answer.evidence == Evidence.CLIENT:
            # Both sides pass through the same model, so a gap in it cannot look like a change.
            current = storage.defaulted(
                current, minor=self.live.minor, crd=self.store.crd(self.resource)
            )
        old, new = (changes.visible(obj, self.behaviour) for obj in (current, after))
        if objects.same(old, new):
            return replace(self.after(item), patch=item.patch or self._equivalent(after))
        if self._is_blind_to(old, new):
            return self.after(item)
        timeline = evidence.with_pods(self.live, evidence.start(self.live, current, self.behaviour))
        item = item.judged(replace(timeline, intent=self.intent(decision)).then(Stored(after)))
        return replace(item, patch=item.patch or self._equivalent(after))

    def _is_blind_to(self, before: Object, after: Object) -> bool:
        """Whether they differ only in paths that the operator ignores, and so does not write."""
        if self.behaviour.compare != Compare.ALWAYS or not self.behaviour.ignore:
            return False
        sides = (comparisons.without_ignored(obj, self.behaviour) for obj in (before, after))
        return not changes.between(*map(objects.without_empty_maps, sides))

    def _refused(self, item: Item, refusal: RefusedError) -> Item:
        causes = refusal.causes
        ignored = under(causes, self.behaviour.ignore)
        if self.behaviour.compare == Compare.ALWAYS and causes and len(ignored) == len(causes):
            return self.after(item)
        return self.after(item, Refused(str(refusal), refusal.causes))

    def _equivalent(self, after: Object) -> Patch:
        """The patch that does what a full update does."""
        before, after = (changes.visible(obj, self.behaviour) for obj in (self.current, after))
        return Patch.between(before, after)

    def _merge_base(self) -> Object | None:
        if self.writer.write not in (WriteMode.CLIENT_APPLY, WriteMode.SERVER_APPLY):
            return None
        try:
            return requests.merge_base(self.writer, self.current)
        except lastapplied.CorruptRecordError:
            return None
