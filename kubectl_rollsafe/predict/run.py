"""A preview from start to end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kubectl_rollsafe.cluster import concurrency
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import InputError, UndecidedError
from kubectl_rollsafe.files.manifests import Document
from kubectl_rollsafe.impact import evidence, judge, runners
from kubectl_rollsafe.impact.results import Alternative, Evidence, Item, Report
from kubectl_rollsafe.impact.rules.config import checksums
from kubectl_rollsafe.impact.rules.workloads import (
    garbage,
    operators,
    ownership,
    references,
    resumptions,
)
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import objects, owners, resources, secrets
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.operators.profiles.model import WriteMode
from kubectl_rollsafe.operators.writers import History
from kubectl_rollsafe.predict import pairing
from kubectl_rollsafe.predict.pairing import Pair
from kubectl_rollsafe.predict.settings import DryRun, Settings
from kubectl_rollsafe.predict.tools import apps, helmrules, hooks
from kubectl_rollsafe.predict.tools.apps import Apps
from kubectl_rollsafe.predict.tools.releases import Releases
from kubectl_rollsafe.predict.writes import new, noop, reconcile
from kubectl_rollsafe.predict.writes.store import Store


def preview(live: Live, documents: Sequence[Document], settings: Settings) -> Report:
    """What writing these manifests would do to the live objects. It only reads and dry-runs."""
    return Pipeline.prepare(live, documents, settings).report()


@dataclass(frozen=True)
class Pipeline:
    """Paired objects, ready to be judged: as they are, or with a pair's halves altered."""

    pairs: Sequence[Pair]
    settings: Settings
    store: Store
    profiles: ProfileResolver
    apps: Apps
    releases: Releases
    doubt: UndecidedError | None

    @classmethod
    def prepare(cls, live: Live, documents: Sequence[Document], settings: Settings) -> "Pipeline":
        """Pairs the documents with live objects, and finds their Helm releases and apps."""
        if settings.dry_run == DryRun.SERVER and live.client is None:
            raise InputError("--dry-run server needs a cluster, and --live contacts none")
        pairs, profiles = pairing.pair(live, documents, settings)
        tracking = Apps(live, pairs)
        releases = Releases(live, pairs, settings, tracking)
        pairs = [_with_hook(pair, tracking, releases) for pair in pairs]
        crds = (p for p in pairs if objects.group_kind(p.desired) == CRD)
        written = (p.desired for p in crds if not _is_left_out(p, releases))
        coming = {resources.from_crd(crd).group_kind: crd for crd in written}
        thrifty = settings.dry_run == DryRun.AUTO and len(pairs) >= noop.WORTHWHILE
        store = Store(live, settings.dry_run, coming, noop.NoopCheck(live) if thrifty else None)
        return cls(pairs, settings, store, profiles, tracking, releases, new.doubt(pairs))

    def report(self, *, operators_run: bool = False) -> Report:
        """Judges each write, and then what they do between them.

        With `operators_run`, a rehearsal covers what the operators among the objects manage.
        """
        live, upgrades = self.store.live, self.releases.upgrades
        pairs = hooks.one_per_object(self.pairs)
        written = concurrency.each(live, self.item_for, pairs)
        # Where two of these are about one object, the later has the last word.
        beside = (
            *self.apps.pruned(pairs, self.settings.selector),
            *helmrules.departures(live, self.releases, self.pairs, self.settings.selector),
            *(item for upgrade in upgrades for item in helmrules.refusals(live, upgrade)),
        )
        overruled = {item.key: item for item in beside}
        items = [*(overruled.pop(item.key, item) for item in written), *overruled.values()]
        items = garbage.follow(live, items, self.profiles)
        items = references.follow(live, items, self.profiles)
        items = resumptions.follow(live, items, self.profiles)
        items, blind = runners.follow(live, items, self.profiles)
        items = checksums.explained([apps.with_inputs(live, item) for item in items])
        may_try = live.client if self.store.mode != DryRun.CLIENT else None
        items = judge.follow(live, items, self.profiles, may_try)
        # What the server refuses may be too malformed to read.
        verdicts = zip(pairs, written, strict=True)
        sound = [pair.desired for pair, item in verdicts if item.outcome != Outcome.REJECTED]
        uncovered = [] if operators_run else operators.uncovered(sound, items)
        unseen = (*uncovered, *helmrules.gaps(self.releases), *blind)
        notes = tuple(note for upgrade in upgrades for note in helmrules.notes(upgrade))
        notes += tuple(self.profiles.limits(item.profile for item in items if item.pods))
        report = Report("Preview", live.source, tuple(items), unseen, notes)
        return report.knowing(
            live.secret_values(), secrets.values_in(p.desired for p in self.pairs)
        )

    def item_for(self, pair: Pair) -> Item:
        """The item for one pair's own write, before its effects on other objects."""
        try:
            item = self._by_its_tool(pair)
        except UndecidedError as error:
            item = Item.about(pair.desired).undecided(error)
        return replace(item, owner=owners.top_owner(self.store.live, pair.live or pair.desired))

    def history(self, pair: Pair) -> History:
        history = self.releases.history(pair)
        if app := self.apps.syncing(pair):
            methods = tuple(app.methods(pair.desired, pair.live))
            return replace(history, methods=methods, is_certain=self.apps.is_marked(pair))
        return history

    def _by_its_tool(self, pair: Pair) -> Item:
        live, app, upgrade = self.store.live, self.apps.syncing(pair), self.releases.of(pair)
        if app and app.skips(pair.desired, pair.live):
            return evidence.untouched(pair.desired, f"{app.TOOL} is told to skip it")
        if upgrade and helmrules.leaves_out(upgrade, pair):
            return helmrules.left_out(pair, self._as_applied(pair))
        refused = upgrade and helmrules.refusal(upgrade, pair, self.settings.overrides.write)
        if refused and pair.live:
            item = Item.about(pair.live, evidence=Evidence.CLIENT, remark="Helm refuses")
            return item.judged(evidence.start(live, pair.live).then(refused))
        if pair.hook:
            item = hooks.item_for(live, pair, pair.hook, self._created, self._updated)
        else:
            item = self._updated(pair) if pair.live else self._created(pair)
        return helmrules.qualified(upgrade, pair, item) if upgrade else item

    def _as_applied(self, pair: Pair) -> Item:
        """Only to learn whether it differs, so by a write that nobody's fields can stop."""
        if pair.live is None:
            return Item.about(pair.desired)
        offline = replace(self.store, mode=DryRun.CLIENT)
        overrides = replace(self.settings.overrides, write=WriteMode.MERGE)
        return reconcile.item_for(offline, pair, None, overrides, History())

    def _created(self, pair: Pair) -> Item:
        vouched = self.settings.allow_new or bool(pair.hook or pair.release)
        strict = new.is_strict(pair, self.history(pair), self.settings.overrides)
        return new.item_for(self.store, pair, self.doubt, allow_new=vouched, strict=strict)

    def _updated(self, pair: Pair, write: WriteMode | None = None) -> Item:
        assert pair.live is not None
        overrides, history = self.settings.overrides, self.history(pair)
        overrides = replace(overrides, write=write) if write else overrides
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
        item = replace(item, alternatives=(*item.alternatives, *others))
        return ownership.followed(self.store.live, item)


def _with_hook(pair: Pair, tracking: Apps, releases: Releases) -> Pair:
    app = tracking.syncing(pair)
    hook = app.hook(pair.desired) if app else releases.hook(pair)
    return replace(pair, hook=hook) if hook else pair


def _is_left_out(pair: Pair, releases: Releases) -> bool:
    upgrade = releases.of(pair)
    return upgrade is not None and helmrules.leaves_out(upgrade, pair)
