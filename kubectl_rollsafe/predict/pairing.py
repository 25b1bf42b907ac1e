"""Which live object each desired one is."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from kubectl_rollsafe.cluster import concurrency
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import InputError, UndecidedError
from kubectl_rollsafe.files.manifests import Document, HelmOutput
from kubectl_rollsafe.kube import objects, resources, secrets
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.resources import CRD, Resource
from kubectl_rollsafe.operators import helm, renders, writers
from kubectl_rollsafe.operators.methods import Hook
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.operators.profiles.model import Profile
from kubectl_rollsafe.operators.renders import Render
from kubectl_rollsafe.predict.settings import Settings

T = TypeVar("T")


@dataclass(frozen=True)
class Pair:
    """A desired object with its live counterpart, if it has one, and where it came from."""

    origin: str
    # The manifest with its namespace filled in.
    render: Render
    # None for a kind that the cluster does not serve, or the files do not know.
    resource: Resource | None
    live: Object | None = None
    profile: Profile | None = None
    # Why we cannot tell whether it exists.
    unseen: UndecidedError | None = None
    # A hash that is not stored yet, to judge as if it were.
    assumed_hash: str | None = None
    # As on its `Document`.
    release: HelmOutput | None = None
    template: str | None = None
    hook: Hook | None = None

    @property
    def desired(self) -> Object:
        return self.render.obj

    @property
    def source(self) -> tuple[str, str]:
        """Its file, or else its chart. Manifests that share that were rendered together."""
        file = re.sub(r":\d+( items\[\d+\])?$", "", self.origin)
        return ("", self.template.partition("/")[0]) if self.template else (file, "")


def pair(
    live: Live, documents: Sequence[Document], settings: Settings
) -> tuple[list[Pair], ProfileResolver]:
    """A pair for each selected document, in order, and what gave them their profiles."""
    placed = place(live, documents, settings.namespace)
    if settings.selector:
        placed = [p for p in placed if settings.selector.matches(objects.labels(p.desired))]
    if not placed:
        raise InputError(f"-f has no objects{' that match the selector' if documents else ''}")
    if settings.namespace:
        _check_render(documents, settings.namespace, {"default", live.namespace})
        _check_namespace(placed, settings.namespace)
    live.reveal(one.desired for one in placed)
    named = concurrency.each(live, lambda one: find(live, one), placed)
    forms = [[obj for obj in (one.live, one.desired) if obj] for one in named]
    profiles = ProfileResolver.among((obj for both in forms for obj in both), settings.profile)
    pairs = [
        _by_labels(live, replace(one, profile=profiles.pick(*both)))
        for one, both in zip(named, forms, strict=True)
    ]
    _check_unique(pairs)
    writers.require_hash(settings.overrides, [(one.profile, one.desired) for one in pairs])
    return pairs, profiles


def place(live: Live, documents: Sequence[Document], namespace: str | None) -> list[Pair]:
    """Each manifest with its type and its namespace, not yet paired."""
    crds = (d.obj for d in documents if objects.group_kind(d.obj) == CRD)
    coming = {resource.group_kind: resource for resource in map(resources.from_crd, crds)}
    types = {(d.obj["apiVersion"], d.obj["kind"]) for d in documents}
    served = {name: live.resource(*name) for name in types}
    placed = []
    for document in documents:
        render = renders.read(document.obj)
        obj, resource = render.obj, served[render.obj["apiVersion"], render.obj["kind"]]
        known = resource or coming.get(objects.group_kind(obj))
        if known and not known.namespaced:
            obj = objects.without(obj, "metadata", "namespace")
        elif not objects.namespace(obj):
            home = document.release.namespace if document.release else namespace or _home(live, obj)
            obj = objects.with_value(obj, ("metadata", "namespace"), home)
        placed.append(
            Pair(
                document.origin,
                replace(render, obj=obj),
                resource,
                release=document.release,
                template=document.template,
            )
        )
    return placed


def prevailing(votes: Iterable[tuple[Pair, T]]) -> dict[tuple[str, str], T]:
    """For each source, what most of its manifests have."""
    counted = Counter((one.source, value) for one, value in votes)
    return dict(vote for vote, _ in reversed(counted.most_common()))


def find(live: Live, one: Pair) -> Pair:
    """Pair by name."""
    if one.resource is None or not objects.name(one.desired):
        return one
    try:
        found = live.get(one.resource, objects.namespace(one.desired), objects.name(one.desired))
    except UndecidedError as error:
        return replace(one, unseen=error)
    if found and secrets.is_withheld(found):
        found = secrets.reveal_equal(found, one.desired)
    return replace(one, live=found)


def _home(live: Live, obj: Object) -> str:
    choices = live.homes(objects.key(obj))
    if len(choices) > 1:
        raise InputError(
            f"{objects.key(obj)} names no namespace, and --live offers "
            f"{', '.join(sorted(choices))}: choose one with -n"
        )
    return next(iter(choices), "default")


def _check_render(documents: Sequence[Document], namespace: str, usual: set[str | None]) -> None:
    """Raises if Helm rendered for one of the `usual` namespaces, and not for the one given."""
    rendered = [d for d in documents if d.template and not d.release]
    homes = {objects.namespace(document.obj): document for document in reversed(rendered)}
    wrong = [] if namespace in homes else [(home, d) for home, d in homes.items() if home in usual]
    wrong += [(d.release.namespace, d) for d in documents if d.release]
    for home, document in wrong:
        if home != namespace:
            raise InputError(
                f"{document.origin}: Helm rendered this for namespace {home}; "
                f"add `-n {namespace}` to the Helm command"
            )


def _check_namespace(placed: Sequence[Pair], namespace: str) -> None:
    """Raises if all the manifests name another namespace than the one given."""
    homes = {objects.namespace(one.desired): one for one in reversed(placed) if not one.release}
    homes.pop("", None)
    if homes and namespace not in homes:
        home, first = homes.popitem()
        raise InputError(
            f"{first.origin}: the object is in namespace {home}, and none in -f is in "
            f"{namespace}; add `-n {namespace}` to the command that renders it, or pass `-n {home}`"
        )


def _by_labels(live: Live, one: Pair) -> Pair:
    """Pair an object whose name the server generates."""
    if objects.name(one.desired) or one.resource is None:
        return one
    wanted = _pairing_labels(one)
    try:
        if not wanted:
            raise UndecidedError(
                "its name is generated, and no profile says by which labels it pairs",
                "Give a profile with `pairBy`, or name the object.",
            )
        found = [
            obj
            for obj in live.list(one.resource, objects.namespace(one.desired))
            if wanted.items() <= objects.labels(obj).items()
            and not objects.dig(obj, "metadata", "deletionTimestamp")
        ]
        if len(found) > 1:
            stem = objects.dig(one.desired, "metadata", "generateName")
            found = [obj for obj in found if objects.name(obj).startswith(stem)] or found
        if len(found) > 1:
            raise UndecidedError(
                f"its labels fit several live objects: {', '.join(map(objects.name, found))}",
                "Run again when only one is left, or add a label to the profile's `pairBy`.",
            )
    except UndecidedError as error:
        return replace(one, unseen=error)
    return replace(one, live=next(iter(found), None))


def _pairing_labels(one: Pair) -> dict[str, str]:
    names = one.profile.behaviour(one.desired).pair_by if one.profile else ()
    labels = objects.labels(one.desired)
    return {name: labels[name] for name in names} if labels.keys() >= set(names) else {}


def _check_unique(pairs: Sequence[Pair]) -> None:
    origins: dict[Key, str] = {}
    for one in pairs:
        key = objects.key(one.live or one.desired)
        if helm.hook_events(one.desired):
            continue  # a hook is no part of the release, so it may share a name
        if key.name and key in origins:
            raise InputError(f"{one.origin}: {key} is already defined at {origins[key]}")
        origins[key] = one.origin
