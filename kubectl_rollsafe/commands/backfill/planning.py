"""What to store for one manifest, or why not. Nothing here writes."""

from contextlib import suppress
from dataclasses import dataclass, replace

from kubectl_rollsafe.commands.backfill import hidden, missing, steps
from kubectl_rollsafe.commands.backfill.steps import Edit, ObstacleError, Step
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact.details import Action
from kubectl_rollsafe.impact.findings import Code, Severity
from kubectl_rollsafe.impact.results import Item, Patch
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import (
    fieldsets,
    gotypes,
    lastapplied,
    objects,
    paths,
    podspecs,
    roundtrip,
    secrets,
)
from kubectl_rollsafe.kube.causes import RefusedError
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.server import metadata
from kubectl_rollsafe.operators import locations, records
from kubectl_rollsafe.operators.locations import Form, RecordLocation
from kubectl_rollsafe.operators.profiles.model import Holder
from kubectl_rollsafe.predict.pairing import Pair
from kubectl_rollsafe.predict.run import Pipeline

_RUNNING_RENDER = "Pass what the running version renders"


@dataclass(frozen=True)
class BackfillOptions:
    """The flags that each lift one of a backfill's refusals."""

    force: bool = False
    overwrite: bool = False
    show_secrets: bool = False


def plan(pipeline: Pipeline, pair: Pair, choices: BackfillOptions) -> Step:
    """The record to store for one manifest, or an item that says why there is none."""
    live, current = pipeline.store.live, pair.live
    if current is None:
        return Step(_absent(pipeline, pair))
    item = missing.about(live, current, pair.profile)
    try:
        location = locations.of(current, pair.profile, pipeline.settings.overrides)
        if location is None:
            return Step(steps.ended(item, Action.SKIPPED, "Its writer keeps no record."))
        holder = missing.holder_of(live, current, location)
        item = steps.located(item, location, holder)
        stored = objects.dig(holder, *location.keys)
        if stored and not choices.overwrite:
            return Step(steps.ended(missing.with_soundness(item, location, stored), Action.KEPT))
        settings = replace(pipeline.settings, overrides=location.overrides)
        draft = _Draft(replace(pipeline, settings=settings), pair, current, location, holder)
        return draft.step(item, choices)
    except UndecidedError as error:
        return Step(steps.undecided(item, error))


def _absent(pipeline: Pipeline, pair: Pair) -> Item:
    judged = pipeline.item_for(pair)
    if judged.outcome == Outcome.UNKNOWN:
        return steps.ended(judged, Action.UNKNOWN)
    item = missing.about(pipeline.store.live, pair.desired, pair.profile)
    return steps.ended(item, Action.SKIPPED, "It does not exist yet.")


@dataclass(frozen=True)
class _Draft:
    pipeline: Pipeline
    pair: Pair
    current: Object
    location: RecordLocation
    holder: Object

    @property
    def stored(self) -> str | None:
        found = objects.dig(self.holder, *self.location.keys)
        return found if isinstance(found, str) else None

    def step(self, item: Item, choices: BackfillOptions) -> Step:
        try:
            value = self._value()
            if self._is_stored(value):
                return Step(steps.ended(item, Action.KEPT, "It already has this record."))
            self._check_storable(value, choices)
            item = self._with_hidden(item, value, choices)
            item = self._with_previews(self._with_record(item, value, choices), value)
        except ObstacleError as obstacle:
            return Step(steps.refused(item, obstacle))
        resource = self.pipeline.store.live.resource(self.holder["apiVersion"], self.holder["kind"])
        assert resource is not None
        edit = Edit(resource, self.holder, self.location.keys, value)
        return Step(steps.ended(item, Action.PLANNED), edit)

    def _value(self) -> str:
        render = self.pair.render
        if self.current["apiVersion"] != render.obj["apiVersion"]:
            raise UndecidedError(
                f"the live object is {self.current['apiVersion']}, and the manifest is not",
                f"Save it as {render.obj['apiVersion']}, or run against the cluster.",
            )
        try:
            if gotype := gotypes.of(render.obj):
                roundtrip.through(render.obj, gotype)
            value = locations.value(self.location, self.current, render)
        except (UndecidedError, lastapplied.CorruptRecordError) as error:
            step = "Pass the operator's undefaulted render, or rehearse a version that records."
            raise ObstacleError(
                Code.NO_OWN_RECORD, f"No record can be made: {error}.", step
            ) from None
        except paths.FieldError as error:
            raise _invalid(error) from None
        if not render.defaulted and (sign := hidden.copied_from_live(render.obj)):
            raise ObstacleError(
                Code.COPY_OF_LIVE,
                f"The manifest has {sign}, so it was copied from the cluster. As a record it would "
                "claim defaults and injected fields, and the next write would remove them.",
                f"{_RUNNING_RENDER}.",
            )
        return value

    def _is_stored(self, value: str) -> bool:
        with suppress(lastapplied.CorruptRecordError):
            old, new = (locations.text(self.location, one) for one in (self.stored or "", value))
            return old == new
        return False

    def _check_storable(self, value: str, choices: BackfillOptions) -> None:
        keys = self.location.keys
        if not locations.is_harmless_place(keys):
            message = f"{paths.render(keys)} is neither the object's own metadata nor a status."
            raise ObstacleError(Code.RECORD_IN_SPEC, message, "Let the operator write it.")
        annotated = objects.annotations(objects.with_value(self.holder, keys, value))
        if not metadata.annotations_fit(annotated):
            raise ObstacleError(
                Code.RECORD_TOO_LARGE,
                f"The record has {metadata.size(value)} bytes, and all of an object's annotations "
                f"together may have {metadata.ANNOTATION_LIMIT}.",
                "Its writer cannot store it either: use server-side apply, or split the object.",
            )
        if self.stored and secrets.is_secret(self.holder) and not choices.show_secrets:
            raise ObstacleError(
                Code.UNDO_HOLDS_SECRET,
                "The record that it replaces holds Secret values, and would go into the undo file.",
                "Pass --show-secrets to allow that.",
            )

    def _with_hidden(self, item: Item, value: str, choices: BackfillOptions) -> Item:
        store, manifest = self.pipeline.store, self.pair.desired
        if self.pair.render.defaulted and self.location.form != Form.HASH:
            # The record tells what the operator declares; the render has defaults beside that.
            typed = {key: manifest[key] for key in ("apiVersion", "kind")}
            manifest = typed | (records.decode(value) or {})
        crd = store.crd(self.pair.resource) if self.pair.resource else None
        try:
            causes = hidden.causes(
                self.current, manifest, self.location, minor=store.live.minor, crd=crd
            )
        except RefusedError as error:
            raise _invalid(error) from None
        if not causes:
            return item
        message = "The manifest differs from what is running, and its record would hide that."
        message += self._doubt()
        if not choices.force:
            step = f"{_RUNNING_RENDER}. If this is it, --force stores the record all the same."
            raise ObstacleError(Code.CHANGE_HIDDEN, message, step, causes)
        step = "If these changes are meant, bring them to the pods yourself."
        forced = Code.CHANGE_HIDDEN(message, step, Severity.WARNING)
        return item.explained(*causes).finding(forced)

    def _doubt(self) -> str:
        if not fieldsets.entries(self.current):
            return (
                " The live object has no managedFields, so what others added counts as the "
                "writer's too (`kubectl get` needs --show-managed-fields)."
            )
        if objects.group_kind(self.current) == podspecs.POD:
            return (
                " Admission may have made these differences, but nothing on the pod tells its "
                "edits from a change in the manifest."
            )
        return ""

    def _with_record(self, item: Item, value: str, choices: BackfillOptions) -> Item:
        withheld = secrets.is_secret(self.current) and not choices.show_secrets
        text = None if withheld else locations.text(self.location, value)
        record = (item.details["record"] or {}) | {"text": text, "replaces": bool(self.stored)}
        patch = Patch("merge", False, objects.with_value({}, self.location.keys, value))
        item = replace(item, patch=None if withheld else patch).detailed(record=record)
        if self.location.keys[0] == "metadata" and not gotypes.of(self.holder):
            return item.noting("An operator that copies this resource's annotations will see it.")
        return item

    def _with_previews(self, item: Item, value: str) -> Item:
        if self.location.holder == Holder.OWNER:
            recorded = replace(self.pair, assumed_hash=value)
        else:
            recorded = replace(
                self.pair, live=objects.with_value(self.current, self.location.keys, value)
            )
        before, after = self.pipeline.item_for(self.pair), self.pipeline.item_for(recorded)
        if pruned := next((f for f in before.findings if f.code == Code.HASH_PRUNED), None):
            raise ObstacleError(pruned.code, pruned.message, pruned.next)
        # A restart that turns into a loop is no worse: the record only lets the preview see it.
        if (after.disruptive and not before.disruptive) or _replaced(after) > _replaced(before):
            message = f"With the record, the next write is {after.outcome}, not {before.outcome}."
            raise ObstacleError(Code.RESTART_CAUSED, message, "Check the profile.", after.causes)
        was, now = ({a.assumption: a.outcome for a in j.alternatives} for j in (before, after))
        others = [
            {
                "assumption": name,
                "without": was.get(name, before.outcome),
                "with": now.get(name, after.outcome),
            }
            for name in was | now
        ]
        preview = {"without": before.outcome, "with": after.outcome, "alternatives": others}
        return item.detailed(preview=preview)


def _replaced(item: Item) -> int:
    return item.pods.replaced if item.pods else 0


def _invalid(error: Exception) -> ObstacleError:
    message = f"The API server would not take this manifest: {error}"
    return ObstacleError(Code.MANIFEST_INVALID, message, f"{_RUNNING_RENDER}.")
