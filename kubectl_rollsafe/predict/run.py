"""A preview from start to end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from kubectl_rollsafe import progress
from kubectl_rollsafe.cluster import concurrency
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import Gap, InputError, Lack, UndecidedError
from kubectl_rollsafe.files.manifests import Document
from kubectl_rollsafe.impact import evidence, judge, wording
from kubectl_rollsafe.impact.case import Case
from kubectl_rollsafe.impact.results import Alternative, Evidence, Item, Report
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import objects, owners, resources, secrets, sight
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.operators.profiles.model import WriteMode
from kubectl_rollsafe.operators.writers import History
from kubectl_rollsafe.predict import pairing
from kubectl_rollsafe.predict.pairing import Pair
from kubectl_rollsafe.predict.settings import DryRun, Settings
from kubectl_rollsafe.predict.tools import helmrules, hooks
from kubectl_rollsafe.predict.tools.apps import Apps
from kubectl_rollsafe.predict.tools.releases import Releases
from kubectl_rollsafe.predict.writes import new, newpods, noop, reconcile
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

    def report(self) -> Report:
        """The judge's verdict on all the writes together."""
        live = self.store.live
        asks = live.client and self.store.mode != DryRun.CLIENT
        dry_runs = newpods.PodDryRuns(live) if asks else None
        progress.step(f"comparing {wording.counted(len(self.pairs), 'object')}")
        items, unseen = self.gathered(dry_runs)
        refused = {item.key for item in items if item.outcome == Outcome.REJECTED}
        # What the server refuses may be too malformed to read.
        pairs = (*self.pairs, *self.releases.skipped_crds)
        sound = [pair.desired for pair in pairs if objects.key(pair.desired) not in refused]
        case = replace(self._case(items), manifests=sound)
        case = replace(case, try_pods=dry_runs.of) if dry_runs else case
        progress.step("checking what the changes do to pods")
        found = judge.decide(case)
        notes = (*self.notes, *self.profiles.limits(i.profile for i in found.items if i.pods))
        report = Report("Preview", live.source, found.items, (*found.unseen, *unseen), notes)
        report = replace(report, releases=self.releases.versions)
        return report.knowing(live.secret_values(report.quoted), self.secret_values)

    def gathered(self, dry_runs: newpods.PodDryRuns | None = None) -> tuple[list[Item], list[Gap]]:
        """An item for each write and deletion, and what may hide more of them."""
        live, selector = self.store.live, self.settings.selector
        pairs = hooks.one_per_object(self.pairs)
        skipped = (
            p
            for p in self.releases.skipped_crds
            if not selector or selector.matches(objects.labels(p.desired))
        )

        def work(pair: Pair) -> Item:
            item = self._item(pair)
            # Now, so that the server has work while the unchanged objects are compared.
            if dry_runs and item.renewed:
                dry_runs.one(item.renewed)
            return item

        written = concurrency.each(live, work, [*pairs, *skipped])
        pruned, unseen = self.apps.pruned(pairs, selector)
        # Where two of these are about one object, the later has the last word.
        beside = (
            *pruned,
            *helmrules.departures(live, self.releases, self.pairs, selector),
            *(i for upgrade in self.releases.upgrades for i in helmrules.refusals(live, upgrade)),
        )
        overruled = {item.key: item for item in beside}
        items = [*(overruled.pop(item.key, item) for item in written), *overruled.values()]
        return items, [*helmrules.gaps(self.releases), *self.apps.unread(), *unseen]

    @property
    def notes(self) -> list[str]:
        of_helm = (note for upgrade in self.releases.upgrades for note in helmrules.notes(upgrade))
        return [*of_helm, *self.apps.notes()]

    @property
    def secret_values(self) -> frozenset[bytes]:
        """The Secret values of the manifests, and of the live Secrets read so far."""
        installed = (each.members for each in self.releases.upgrades)
        earlier = (
            p for pairs in (*installed, self.releases.previous or {}) for p in pairs.values()
        )
        given = secrets.values_in(pair.desired for pair in (*self.pairs, *earlier))
        return self.store.live.secret_values() | given

    def item_for(self, pair: Pair) -> Item:
        """The verdict on one pair's own write, without its effects on other objects."""
        return judge.alone(self._case(()), self._item(pair))

    def _case(self, items: Sequence[Item]) -> Case:
        live = self.store.live
        return Case(live, items, self.profiles, each=partial(concurrency.each, live))

    def _item(self, pair: Pair) -> Item:
        with sight.recording() as unread, sight.taking_files_as_whole():
            try:
                item = self._by_its_tool(pair)
            except UndecidedError as error:
                item = Item.about(pair.desired).undecided(error)
        told = {gap.reason for gap in item.timeline.gaps}
        if swallowed := [g for g in unread if g.reason not in told and g.lack != Lack.ASSUMED]:
            item = item.judged(item.timeline.lacking(*swallowed))
        return item.changed(owner=owners.top_owner(self.store.live, pair.live or pair.desired))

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
            item = item.changed(is_hook=True)
        else:
            item = self._updated(pair) if pair.live else self._created(pair)
        return helmrules.qualified(upgrade, pair, item) if upgrade else item

    def _as_applied(self, pair: Pair) -> Item:
        """The item as if it were merged, which no field manager can stop, to show any change."""
        if pair.live is None:
            return Item.about(pair.desired)
        offline = replace(self.store, mode=DryRun.CLIENT)
        overrides = replace(self.settings.overrides, write=WriteMode.MERGE)
        return reconcile.item_for(offline, pair, None, overrides, History())

    def _created(self, pair: Pair) -> Item:
        upgrade = self.releases.of(pair)
        return new.item_for(
            self.store,
            pair,
            None if pair.hook or pair.release else self.doubt,
            allow_new=self.settings.allow_new or hooks.is_task(pair),
            is_new=bool(upgrade and upgrade.shows_as_new(pair)),
            strict=new.is_strict(pair, self.history(pair), self.settings.overrides),
        )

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
        return item.changed(alternatives=(*item.alternatives, *others))


def _with_hook(pair: Pair, tracking: Apps, releases: Releases) -> Pair:
    app = tracking.syncing(pair)
    hook = app.hook(pair.desired) if app else releases.hook(pair)
    return replace(pair, hook=hook) if hook else pair


def _is_left_out(pair: Pair, releases: Releases) -> bool:
    upgrade = releases.of(pair)
    return upgrade is not None and helmrules.leaves_out(upgrade, pair)
