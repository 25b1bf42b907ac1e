"""Which GitOps app each desired object belongs to, and what those apps prune."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import Gap, Lack, UndecidedError
from kubectl_rollsafe.impact import evidence
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.impact.timeline import Deleted
from kubectl_rollsafe.kube import kinds, objects, sight
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.kube.selectors import Selector
from kubectl_rollsafe.operators import known
from kubectl_rollsafe.operators.apps import App, AppName, HelmApp, SyncedApp
from kubectl_rollsafe.predict import pairing
from kubectl_rollsafe.predict.pairing import Pair

_Mark = tuple[type[App], AppName]
# Where to look for an app's objects when its own list of them cannot be read.
_SEARCHED = (
    *(*kinds.ROLLING, "CronJob", "Job", "Service"),
    *("ConfigMap", "Secret", "ServiceAccount", "PersistentVolumeClaim"),
    *("Role", "RoleBinding", "Ingress", "NetworkPolicy"),
)


class Apps:
    """The GitOps apps that the pairs belong to, each read once from the cluster."""

    def __init__(self, live: Live, pairs: Sequence[Pair]) -> None:
        self._live, self._pairs = live, pairs
        marks = [(pair, mark) for pair in pairs if (mark := _mark_of(pair))]
        self._apps = {mark: self._read(*mark) for mark in dict.fromkeys(m for _, m in marks)}
        self._by_source = pairing.prevailing(marks)

    def of(self, pair: Pair) -> App | None:
        """The app of a pair. One without marks goes with the objects around it."""
        if not self._apps:
            return None
        if mark := _mark_of(pair):
            return self._apps[mark]
        if objects.owner_reference(pair.live or pair.desired):
            return None
        if pair.source in self._by_source:
            return self._apps[self._by_source[pair.source]]
        return next(iter(self._apps.values())) if len(self._apps) == 1 else None

    def syncing(self, pair: Pair) -> SyncedApp | None:
        """The app that writes the pair itself. Helm's own output shows that Helm does."""
        app = None if pair.release else self.of(pair)
        return app if isinstance(app, SyncedApp) else None

    def is_marked(self, pair: Pair) -> bool:
        return _mark_of(pair) is not None

    def pruned(
        self, pairs: Sequence[Pair], selector: Selector | None
    ) -> tuple[list[Item], list[Gap]]:
        """An item for each object that the apps track and -f lacks, and what may hide more."""
        written = (pair for pair in pairs if pair.hook is None or pair.hook.runs)
        wanted = {objects.key(pair.live or pair.desired) for pair in written}
        syncing = {(type(a), a.name): a for pair in self._pairs if (a := self.syncing(pair))}
        found: list[Item | None] = []
        unseen = []
        for app in syncing.values():
            with sight.recording() as unread, sight.taking_files_as_whole():
                members = list(self._search(app)) if app.members() is None else app.members() or ()
            if gaps := [gap for gap in unread if gap.lack != Lack.ASSUMED]:
                unseen.append(gaps[0]._replace(what=f"what {app} may prune"))
            found += (self._departure(app, key, selector) for key in members if key not in wanted)
        return list(filter(None, found)), unseen

    def notes(self) -> list[str]:
        return [note for app in self._apps.values() for note in app.notes()]

    def unread(self) -> list[Gap]:
        """A gap for each app that holds Helm's flags, if it may exist and was not seen."""
        found = []
        for app in (a for a in self._apps.values() if isinstance(a, HelmApp) and not a.resource):
            with sight.recording() as failed:
                self._live.every(app.KIND, app.name.namespace or None)
            if gap := next(iter(failed), None):
                key, what = Key(*app.KIND, *app.name), f"the upgrade options of {app}"
                step = f"{gap.next} Or, if it has the default ones, approve {key} as unknown."
                found.append(Gap(what, gap.reason, step, key))
        return found

    def _departure(self, app: SyncedApp, key: Key, selector: Selector | None) -> Item | None:
        resource = self._live.resource_for(key.group_kind)
        metadata = {"namespace": key.namespace, "name": key.name}
        version = resource.api_version if resource else f"{key.group}/v1"
        stub = {"apiVersion": version, "kind": key.kind, "metadata": metadata}
        try:
            obj = self._live.find(key)
        except UndecidedError as error:
            item = Item.about(stub).noting(f"{app} tracks it, and -f lacks it.")
            return None if app.prunes(stub) is False else item.undecided(error)
        if not obj or app.named_on(obj) != app.name or (prunes := app.prunes(obj)) is False:
            return None
        if selector and not selector.matches(objects.labels(obj)):
            return None
        item, start = Item.about(obj, evidence=Evidence.CLIENT), evidence.start(self._live, obj)
        if prunes:
            return item.judged(start.then(Deleted(note=f"{app} prunes it, since -f lacks it.")))
        message = f"{app} tracks it and -f lacks it, so a sync that prunes deletes it."
        if not app.resource:
            message += f" Whether it prunes is unknown: the {app.KIND.kind} could not be read."
        step = "Pass the app's whole render, or check that this object is meant to go."
        doubt = Gap("", "it is not known whether a sync deletes it, and that would do harm", step)
        item = item.judged(start.then(Deleted(doubt=doubt)))
        return item.finding(Code.MAY_BE_PRUNED(message, step))

    def _search(self, app: SyncedApp) -> Iterator[Key]:
        own = [pair for pair in self._pairs if self.syncing(pair) is app]
        searched = [pair.resource for pair in own if pair.resource and pair.resource.namespaced]
        searched += map(self._live.builtin, _SEARCHED)
        for namespace in sorted({objects.namespace(pair.desired) for pair in own} - {""}):
            for kind in dict.fromkeys(resource.group_kind for resource in searched):
                listed = self._live.every(kind, namespace)
                yield from (objects.key(obj) for obj in listed if app.named_on(obj) == app.name)

    def _read(self, kind: type[App], name: AppName) -> App:
        resource = self._live.resource_for(kind.KIND)
        if resource is None:
            return kind(name, {})
        with suppress(UndecidedError):
            if found := self._live.get(resource, name.namespace or kind.HOME, name.name):
                return kind(name, found)
        with suppress(UndecidedError):
            listed = () if name.namespace else self._live.list(resource, None)
            if len(named := [obj for obj in listed if objects.name(obj) == name.name]) == 1:
                return kind(name, named[0])
        return kind(name, {})


def _mark_of(pair: Pair) -> _Mark | None:
    """The mark of the app that tracks the object, from the live one or from the render."""
    for obj in filter(None, (pair.live, pair.desired)):
        for kind in known.APPS:
            if name := kind.named_on(obj):
                return kind, name
    return None
