"""What was installed last: Helm's release record, or the manifests given as --previous."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import Gap, InputError, UndecidedError
from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.impact.timeline import Deleted
from kubectl_rollsafe.kube import objects, secrets, selectors
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.kube.resources import Resource
from kubectl_rollsafe.operators import helm
from kubectl_rollsafe.operators.writers import History
from kubectl_rollsafe.predict import pairing, timelines
from kubectl_rollsafe.predict.pairing import Pair
from kubectl_rollsafe.predict.settings import Settings


@dataclass(frozen=True)
class _Installed:
    members: dict[Key, Pair] = field(default_factory=dict)
    known: bool = False
    server_side: bool | None = None


class Releases:
    def __init__(self, live: Live, pairs: Sequence[Pair], settings: Settings) -> None:
        self._live, self._settings = live, settings
        self._wanted = {objects.key(pair.live or pair.desired) for pair in pairs}
        names = {helm.release_of(pair.live) for pair in pairs if pair.live}
        self._releases = {name: self._read(name) for name in names if name}
        self._given = _Installed()
        if settings.previous is not None:
            homes = {name.namespace for name in self._releases}
            home = settings.namespace or (homes.pop() if len(homes) == 1 else None)
            self._given = _Installed(self._members(settings.previous, home), known=True)

    @property
    def has_helm(self) -> bool:
        return bool(self._releases)

    def history(self, pair: Pair) -> History:
        name = helm.release_of(pair.live) if pair.live else None
        release = self._releases.get(name, _Installed()) if name else _Installed()
        key = objects.key(pair.desired)
        # A --previous that lacks the object may be partial, so it proves nothing about it.
        installed = self._given if key in self._given.members else release
        member = installed.members.get(key)
        return History(
            name, installed.known, member.desired if member else None, release.server_side
        )

    def departures(self) -> list[Item]:
        """What the last release had and this one lacks."""
        sources = [self._given] if self._given.known else self._releases.values()
        selector = self._settings.selector or selectors.Selector()
        gone = (
            pairing.find(self._live, member)
            for source in sources
            for key, member in source.members.items()
            if key not in self._wanted and selector.matches(objects.labels(member.desired))
        )
        return [item for member in gone if (item := self._departure(member))]

    def unseen(self) -> list[Gap]:
        return [
            Gap(
                f"Helm release {name.name} in namespace {name.namespace}",
                "its record could not be read, so objects that the upgrade deletes are not listed",
                "Pass the output of `helm get manifest` as --previous. The record is a Secret: "
                "it takes the right to list those, or a snapshot taken --with-secrets.",
            )
            for name, release in sorted(self._releases.items())
            if not (release.known or self._given.known)
        ]

    def _departure(self, member: Pair) -> Item | None:
        item = Item.about(member.desired, evidence=Evidence.CLIENT)
        item = item.noting("It is in the installed release, and not in -f.")
        if member.unseen or (member.resource is None and self._live.client is None):
            # The files do not show it, so the release's own word for it stands.
            return item.judged(timelines.start(self._live, member.desired).then(Deleted()))
        if member.live is None or helm.is_kept(member.live):
            return None
        return item.judged(timelines.start(self._live, member.live).then(Deleted()))

    def _read(self, name: helm.ReleaseName) -> _Installed:
        selector = selectors.from_spec({"matchLabels": {"owner": "helm", "name": name.name}})
        for kind in secrets.SECRET.kind, "ConfigMap":
            with suppress(UndecidedError, InputError):
                records = self._live.list(self._live.builtin(kind), name.namespace, selector)
                if release := helm.current(records):
                    documents = manifests.from_text(release.manifest, f"release {name.name}")
                    members = self._members(documents, name.namespace)
                    return _Installed(members, known=True, server_side=release.server_side)
        return _Installed()

    def _members(
        self, documents: Sequence[manifests.Document], home: str | None
    ) -> dict[Key, Pair]:
        placed = pairing.place(self._live, documents, home)
        return {
            objects.key(one.desired): replace(one, resource=one.resource or self._any_version(one))
            for one in placed
            if not helm.hook_events(one.desired)
        }

    def _any_version(self, one: Pair) -> Resource | None:
        """An old release may name an API version that is no longer served."""
        return self._live.resource_for(objects.group_kind(one.desired))


def with_lookup_hint(item: Item) -> Item:
    """A chart's generated password is drawn afresh by a render that cannot see the cluster."""
    if item.key.group_kind != secrets.SECRET or not (item.before and item.after):
        return item
    old, new = secrets.values(item.before), secrets.values(item.after)
    if not helm.release_of(item.before) or all(new.get(k, v) == v for k, v in old.items()):
        return item
    message = "A plain render draws a new value where the chart would keep the old one by lookup."
    step = "If you did not change it, render with `helm template --dry-run=server`."
    return item.finding(Code.HELM_LOOKUP(message, step))
