"""Which Helm release each desired object belongs to, and what that release has installed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from kubectl_rollsafe.cluster import concurrency
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import InputError, UndecidedError
from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.impact.results import Upgraded
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators import helm, helmrecords
from kubectl_rollsafe.operators.apps import HelmApp
from kubectl_rollsafe.operators.helm import Options, ReleaseName
from kubectl_rollsafe.operators.methods import Hook
from kubectl_rollsafe.operators.writers import History
from kubectl_rollsafe.predict import pairing
from kubectl_rollsafe.predict.pairing import Pair
from kubectl_rollsafe.predict.settings import Settings
from kubectl_rollsafe.predict.tools.apps import Apps


@dataclass(frozen=True)
class Upgrade:
    """One release, as it is installed and as it is about to be written."""

    name: ReleaseName
    options: Options
    # None where it could not be read.
    record: helmrecords.Release | None
    # The installed manifest.
    members: dict[Key, Pair]
    # None for a plain render.
    output: manifests.HelmOutput | None
    server_side: bool

    @property
    def installs(self) -> bool:
        return bool(self.output and self.output.is_install)

    def shows_as_new(self, pair: Pair) -> bool:
        """Whether Helm's dry run proves it new, as it fails for an object outside the release."""
        is_checked = pair.release and not (pair.hook or self.options.takes_ownership)
        is_absent = self.installs or (self.record and objects.key(pair.desired) not in self.members)
        return bool(is_checked and is_absent)


class Releases:
    """The Helm releases that the pairs belong to, each with its record if that can be read."""

    def __init__(self, live: Live, pairs: Sequence[Pair], settings: Settings, apps: Apps) -> None:
        self._live, self._apps = live, apps
        self._pairs = [pair for pair in pairs if not apps.syncing(pair)]
        marked = [(pair, name) for pair in self._pairs if (name := _named(pair))]
        self._found = {name: self._read(name, own) for name, own in _grouped(marked).items()}
        rendered = [(pair, name) for pair, name in marked if _is_rendered(pair)]
        # An object of another release may be in the render by mistake, so the chart counts first.
        self._by_source = pairing.prevailing(rendered) | pairing.prevailing(
            [(pair, name) for pair, name in rendered if self._is_of_chart(pair, name)]
        )
        chosen = (self.of(pair) for pair in self._pairs)
        self.upgrades = list({upgrade.name: upgrade for upgrade in chosen if upgrade}.values())
        # The CRDs in a chart's crds/, which Helm's dry run lists apart from its manifest.
        names = {objects.key(pair.desired) for pair in pairs}
        outputs = dict.fromkeys(pair.release for pair in self._pairs if pair.release)
        crds = [replace(d, release=output) for output in outputs for d in output.crds]
        placed = (p for p in pairing.place(live, crds, None) if objects.key(p.desired) not in names)
        self.skipped_crds = concurrency.each(live, partial(pairing.find, live), list(placed))
        # The manifests given as --previous.
        self.previous: dict[Key, Pair] | None = None
        if settings.previous is not None:
            homes = {upgrade.name.namespace for upgrade in self.upgrades}
            home = settings.namespace or (homes.pop() if len(homes) == 1 else None)
            self.previous = self._members(settings.previous, home)

    @property
    def versions(self) -> tuple[Upgraded, ...]:
        """The chart versions of each release, as far as its record and Helm's output have them."""
        return tuple(
            Upgraded(
                each.name.name,
                each.record.version if each.record else None,
                each.output.version if each.output else None,
            )
            for each in self.upgrades
        )

    def of(self, pair: Pair) -> Upgrade | None:
        """The release that a pair is written as part of, if any."""
        if not self._found or self._apps.syncing(pair):
            return None
        name = _named(pair)
        says_so = pair.release or (name and name.name in _instances(pair.desired))
        if _is_rendered(pair) and not says_so:
            name = self._by_source.get(pair.source, name)
        if name is None and helm.hook_events(pair.desired):
            name = next(iter(self._found))
        return self._found[name] if name else None

    def hook(self, pair: Pair) -> Hook | None:
        """How Helm runs the pair, if it is a hook."""
        upgrade = self.of(pair)
        if upgrade is None:
            return None
        return helm.hook(
            pair.desired,
            upgrade.options,
            installs=upgrade.installs,
            server_side=upgrade.server_side,
        )

    def history(self, pair: Pair) -> History:
        """What was installed last in the pair's place, and how Helm writes it."""
        upgrade, key = self.of(pair), objects.key(pair.desired)
        # A --previous that lacks the object may be partial, so it proves nothing about it.
        given = (self.previous or {}).get(key)
        if upgrade is None:
            return History(known=given is not None, manifest=given.desired if given else None)
        member, record = given or upgrade.members.get(key), upgrade.record
        method = helm.method(
            None if helm.hook_events(pair.desired) else upgrade.name,
            upgrade.options,
            server_side=upgrade.server_side,
            was_server_side=bool(record and record.was_server_side),
        )
        known = bool(given or record or upgrade.installs)
        is_certain = bool(upgrade.output or self._apps.of(pair))
        manifest = member.desired if member else None
        return History(upgrade.name, known, manifest, (method,), is_certain)

    def _is_of_chart(self, pair: Pair, name: ReleaseName) -> bool:
        record = self._found[name].record
        return bool(record and (pair.template or "").startswith(f"{record.chart}/"))

    def _read(self, name: ReleaseName, pairs: Sequence[Pair]) -> Upgrade:
        apps = (app for pair in pairs if isinstance(app := self._apps.of(pair), HelmApp))
        options = next((app.options() for app in apps), Options())
        output = next((pair.release for pair in pairs if pair.release), None)
        record, members = None, {}
        with suppress(InputError):
            if not (output and output.is_install) and (found := self._record(name, options)):
                documents = manifests.from_text(found.manifest, f"release {name.name}")
                record, members = found, self._members(documents, name.namespace)
        # Helm's output speaks for the command line, and a controller has its own Helm.
        stated = output.server_side if output and options == Options() else options.server_side
        applied = any(helm.is_applied(pair.live, options) for pair in pairs)
        followed = bool(record.server_side) if record else applied
        server_side = followed if stated is None else stated
        return Upgrade(name, options, record, members, output, server_side)

    def _record(self, name: ReleaseName, options: Options) -> helmrecords.Release | None:
        """The installed release, from any namespace, since a controller may keep it elsewhere."""
        for namespace in options.storage or name.namespace, None:
            for resource in map(self._live.builtin, ("Secret", "ConfigMap")):
                with suppress(UndecidedError):
                    listed = self._live.list(resource, namespace, helmrecords.selector(name))
                    for _, own in groupby(sorted(listed, key=objects.key), objects.namespace):
                        if release := helmrecords.current(own, name):
                            return release
        return None

    def _members(
        self, documents: Sequence[manifests.Document], home: str | None
    ) -> dict[Key, Pair]:
        def typed(one: Pair) -> Pair:
            """The pair with its resource, even if its API version is no longer served."""
            kind = objects.group_kind(one.desired)
            return replace(one, resource=one.resource or self._live.resource_for(kind))

        return {
            objects.key(one.desired): typed(one)
            for one in pairing.place(self._live, documents, home)
            if not (helm.hook_events(one.desired) or helm.is_in_crds_folder(one.template))
        }


def _named(pair: Pair) -> ReleaseName | None:
    if pair.release:
        return ReleaseName(pair.release.namespace, pair.release.name)
    return helm.release_of(pair.live) if pair.live else None


def _grouped(marked: Sequence[tuple[Pair, ReleaseName]]) -> dict[ReleaseName, list[Pair]]:
    groups: dict[ReleaseName, list[Pair]] = {}
    for pair, name in marked:
        groups.setdefault(name, []).append(pair)
    return groups


def _is_rendered(pair: Pair) -> bool:
    """Whether the manifest itself shows that it comes from a chart."""
    from_chart = pair.release or pair.template or helm.is_labelled(pair.desired)
    return bool(from_chart) and not objects.owner_reference(pair.desired)


def _instances(manifest: Object) -> set[str | None]:
    """The release names in its labels, where charts put them by convention."""
    return set(map(objects.labels(manifest).get, ("app.kubernetes.io/instance", "release")))
