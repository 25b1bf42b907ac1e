"""The hashes of live objects, and with desired objects, where they are going.

Wherever a preview has a verdict on the pods, that counts, and not the hash.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from kubectl_rollsafe.cluster import concurrency
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.cluster.scope import Scope
from kubectl_rollsafe.commands.hash import candidates, offline
from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.files.manifests import Document
from kubectl_rollsafe.impact import hazards
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import objects, owners, podspecs
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators import writers
from kubectl_rollsafe.operators.hashes import recipes
from kubectl_rollsafe.operators.hashes.checks import Desired, Reading
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.operators.profiles.model import Behaviour, Profile
from kubectl_rollsafe.predict import storedhashes
from kubectl_rollsafe.predict.pairing import Pair
from kubectl_rollsafe.predict.run import Pipeline
from kubectl_rollsafe.predict.settings import Settings

_KIND = "Hashes"


def check(live: Live, scope: Scope, settings: Settings, recipe: str | None) -> Report:
    """Each stored hash in scope against its recomputation; with `recipe`, only that one."""
    subjects, unseen = candidates.in_scope(live, scope, settings.profile)
    profiles = ProfileResolver.among(subjects, settings.profile)
    writers.require_hash(settings.overrides, [(profiles.pick(obj), obj) for obj in subjects])
    reader = _Reader(live, settings, profiles, recipe, {}, {})
    items = concurrency.each(
        live, lambda obj: reader.item(obj, asked=bool(scope.targets)), subjects
    )
    return Report(_KIND, live.source, tuple(filter(_has_hashes, items)), tuple(unseen))


def forecast(
    live: Live, scope: Scope, documents: Sequence[Document], settings: Settings, recipe: str | None
) -> Report:
    """The stored hashes, with those that the manifests give and a preview's verdicts."""
    pipeline = Pipeline.prepare(live, documents, settings)
    preview = pipeline.report()
    verdicts = {item.key: item for item in preview.items}
    paired = [(pair.live, pair) for pair in pipeline.pairs if pair.live]
    desired = {
        objects.key(obj): Desired(pair.render, _stored(obj, verdicts.get(objects.key(obj))))
        for obj, pair in paired
    }
    reader = _Reader(live, settings, pipeline.profiles, recipe, desired, verdicts)
    if scope.targets:
        subjects, unseen = candidates.in_scope(live, scope, settings.profile)
        items = concurrency.each(live, lambda obj: reader.item(obj, asked=True), subjects)
        return Report(_KIND, live.source, _worth_showing(items), tuple(unseen))

    items = concurrency.each(live, lambda both: reader.item(both[0], asked=True), paired)
    items += [reader.new_item(pair) for pair in pipeline.pairs if not pair.live]
    # Another object's hash may cover a desired one that runs no pods itself.
    inputs = [obj for obj, _ in paired if podspecs.template_path(obj) is None]
    unseen = list(preview.unseen)
    for namespace in sorted(set(map(objects.namespace, inputs)) - {""}):
        others, gaps = candidates.in_scope(live, Scope(namespace), settings.profile)
        untouched = [obj for obj in others if objects.key(obj) not in desired]
        items += filter(None, concurrency.each(live, reader.if_moved, untouched))
        unseen += gaps
    shown = (verdicts | {item.key: item for item in items}).values()
    return Report(_KIND, live.source, _worth_showing(shown), tuple(unseen))


def _worth_showing(items: Iterable[Item]) -> tuple[Item, ...]:
    """The items that have a hash or fail, so that the exit code is the preview's."""
    kept = (i for i in items if _has_hashes(i) or i.disruptive or i.outcome == Outcome.UNKNOWN)
    return tuple(item if _has_hashes(item) else item.detailed(hashes=[]) for item in kept)


def _has_hashes(item: Item) -> bool:
    return bool(item.details.get("hashes"))


def _stored(current: Object, verdict: Item | None) -> Object | None:
    if verdict is None or verdict.outcome == Outcome.REJECTED:
        return None
    return verdict.after or (current if verdict.outcome == Outcome.NONE else None)


@dataclass(frozen=True)
class _Reader:
    live: Live
    settings: Settings
    profiles: ProfileResolver
    recipe: str | None
    desired: Mapping[Key, Desired]
    verdicts: Mapping[Key, Item]

    def item(self, obj: Object, *, asked: bool) -> Item:
        """The item with its hashes. If it was `asked` for, the recipe is computed in any case."""
        readings = self._readings(obj, revisions=True)
        if asked and not readings and self.recipe and obj["kind"] in recipes.KINDS[self.recipe]:
            readings = [self._unstored(self.recipe, obj)]
        return self._item(obj, readings)

    def if_moved(self, obj: Object) -> Item | None:
        moving = [r for r in self._readings(obj, revisions=False) if r.will_move]
        return self._item(obj, moving) if moving else None

    def new_item(self, pair: Pair) -> Item:
        obj = pair.desired
        behaviour = writers.behaviour(pair.profile, self.settings.overrides, obj)
        own = [place.recipe for place in behaviour.hashes] + list(recipes.OF_WORKLOADS)
        readings = []
        for name in [self.recipe] if self.recipe else own:
            # The verdict already says why the server would refuse a malformed manifest.
            with suppress(InputError):
                if name and obj["kind"] in recipes.KINDS[name]:
                    readings.append(offline.reading(name, obj, behaviour, self.live.minor))
        about = Item.about(obj)
        return storedhashes.attached(self.verdicts.get(about.key, about), readings)

    def _behaviour(self, profile: Profile | None, obj: Object) -> Behaviour:
        overrides = writers.applicable(profile, self.settings.overrides, obj)
        return writers.behaviour(profile, overrides, obj)

    def _readings(self, obj: Object, *, revisions: bool) -> list[Reading]:
        behaviour = self._behaviour(self.profiles.pick(obj), obj)
        found = storedhashes.read(self.live, obj, behaviour, self.desired, revisions=revisions)
        return [reading for reading in found if self.recipe in (None, reading.recipe)]

    def _unstored(self, recipe: str, obj: Object) -> Reading:
        behaviour = self._behaviour(None, obj)
        now = offline.reading(recipe, obj, behaviour, self.live.minor)
        desired = self.desired.get(objects.key(obj))
        if not (desired and desired.stored):
            return replace(now, desired=None)
        then = offline.reading(recipe, desired.stored, behaviour, self.live.minor)
        return replace(now, desired=then.computed)

    def _item(self, obj: Object, readings: Sequence[Reading]) -> Item:
        item = self.verdicts.get(objects.key(obj))
        if item is None:
            profile = self.profiles.pick(obj)
            owner = owners.top_owner(self.live, obj) if readings else None
            item = Item.about(obj, owner=owner, profile=profile.name if profile else None)
        said = {finding.code for finding in item.findings}
        findings = [
            finding for finding in storedhashes.findings(readings) if finding.code not in said
        ]
        if item.outcome in (None, Outcome.UNKNOWN):
            moving = (r for r in readings if r.decides and r.will_move and r.stored)
            findings += (hazards.hash_moves(r.recipe, r.location) for r in moving)
        return storedhashes.attached(item, readings).finding(*findings)
