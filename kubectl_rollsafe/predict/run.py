"""A preview from start to end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kubectl_rollsafe.cluster import concurrency, owners
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import InputError, UndecidedError
from kubectl_rollsafe.files.manifests import Document
from kubectl_rollsafe.impact.results import Alternative, Item, Report
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import objects, resources
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.operators import helm
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.operators.profiles.model import WriteMode
from kubectl_rollsafe.operators.writers import Overrides
from kubectl_rollsafe.predict import (
    consumers,
    hooks,
    new,
    noop,
    operatorchart,
    pairing,
    reconcile,
    releases,
)
from kubectl_rollsafe.predict.pairing import Pair
from kubectl_rollsafe.predict.releases import Releases
from kubectl_rollsafe.predict.settings import DryRun, Settings
from kubectl_rollsafe.predict.store import Store


def preview(live: Live, documents: Sequence[Document], settings: Settings) -> Report:
    return Pipeline.prepare(live, documents, settings).report()


@dataclass(frozen=True)
class Pipeline:
    """Paired objects, ready to be judged: as they are, or with a pair's halves altered."""

    pairs: Sequence[Pair]
    settings: Settings
    store: Store
    profiles: ProfileResolver
    releases: Releases
    doubt: UndecidedError | None

    @classmethod
    def prepare(cls, live: Live, documents: Sequence[Document], settings: Settings) -> "Pipeline":
        if settings.dry_run == DryRun.SERVER and live.client is None:
            raise InputError("--dry-run server needs a cluster, and --live contacts none")
        pairs, profiles = pairing.pair(live, documents, settings)
        crds = (pair.desired for pair in pairs if objects.group_kind(pair.desired) == CRD)
        coming = {resources.from_crd(crd).group_kind: crd for crd in crds}
        thrifty = settings.dry_run == DryRun.AUTO and len(pairs) >= noop.WORTHWHILE
        store = Store(live, settings.dry_run, coming, noop.NoopCheck(live) if thrifty else None)
        installed = Releases(live, pairs, settings)
        return cls(pairs, settings, store, profiles, installed, new.doubt(pairs))

    def report(self, *, operators_run: bool = False) -> Report:
        """`operators_run`: a rehearsal covers what the operators among the objects manage."""
        live = self.store.live
        judged = concurrency.each(live, self.item_for, self.pairs) + self.releases.departures()
        items, blind = consumers.follow(live, judged, self.profiles)
        # What the server refuses may be too malformed to read.
        verdicts = zip(self.pairs, judged, strict=False)
        sound = [pair.desired for pair, item in verdicts if item.outcome != Outcome.REJECTED]
        uncovered = [] if operators_run else operatorchart.uncovered(sound, items)
        unseen = (*uncovered, *self.releases.unseen(), *blind)
        return Report("Preview", live.source, tuple(items), unseen)

    def item_for(self, pair: Pair) -> Item:
        owner = owners.top_owner(self.store.live, pair.live or pair.desired)
        return releases.with_lookup_hint(replace(self._unowned(pair), owner=owner))

    def _unowned(self, pair: Pair) -> Item:
        overrides = self.settings.overrides
        if not (helm.hook_events(pair.desired) and self.releases.has_helm):
            return self._written(pair, overrides)
        if not helm.runs_on_upgrade(pair.desired):
            return hooks.skipped(pair.desired)
        if hooks.is_spent(pair.desired, pair.live):
            return hooks.rerun(new.item_for(self.store, pair, None, allow_new=True))
        return hooks.rerun(self._written(pair, replace(overrides, write=WriteMode.RECREATE)))

    def _written(self, pair: Pair, overrides: Overrides) -> Item:
        if pair.live is None:
            return new.item_for(self.store, pair, self.doubt, allow_new=self.settings.allow_new)
        history = self.releases.history(pair)
        item = reconcile.item_for(self.store, pair, pair.profile, overrides, history)
        siblings = (
            (sibling, reconcile.item_for(self.store, pair, sibling, overrides, history).outcome)
            for sibling in self.profiles.siblings(pair.profile)
            if pair.profile and sibling.behaviour(pair.live) != pair.profile.behaviour(pair.live)
        )
        others = (
            Alternative(f"--profile {sibling.name}", outcome)
            for sibling, outcome in siblings
            if outcome and outcome != item.outcome
        )
        return replace(item, alternatives=(*item.alternatives, *others))
