"""What the API server would keep of a write: by its own dry-run, or by our model of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact.results import Evidence
from kubectl_rollsafe.kube import gotypes, mergepatch, objects, strategic
from kubectl_rollsafe.kube.causes import RefusedError
from kubectl_rollsafe.kube.objects import GroupKind, Object
from kubectl_rollsafe.kube.resources import Resource
from kubectl_rollsafe.kube.server import apply, migration, storage
from kubectl_rollsafe.operators.requests import Request
from kubectl_rollsafe.predict import dryrun
from kubectl_rollsafe.predict.noop import NoopCheck
from kubectl_rollsafe.predict.settings import DryRun

_MIGRATED = (
    "kubectl moves this object from client-side to server-side apply, and removes the fields that "
    "only the old manifest had. Other clients may leave them."
)


@dataclass(frozen=True)
class Answer:
    """The server's, or our model's, answer to one write."""

    evidence: Evidence
    # Exactly one of these two is set.
    obj: Object | None = None
    refusal: RefusedError | None = None
    # Why the server was not the judge, though there is one.
    note: str | None = None


@dataclass(frozen=True)
class Store:
    live: Live
    mode: DryRun
    # CRDs that the desired objects bring along, which are in force by the time they are written.
    coming: Mapping[GroupKind, Object]
    noop: NoopCheck | None = None

    def crd(self, resource: Resource) -> Object | None:
        if gotypes.of({"apiVersion": resource.api_version, "kind": resource.kind}):
            return None
        return self.coming.get(resource.group_kind) or self.live.crd(resource)

    def update(self, resource: Resource, current: Object, request: Request) -> Answer:
        def on_client() -> Object:
            return self._model(resource, current, request)

        stored = self._either(
            lambda client: dryrun.update(client, resource, current, request), on_client
        )
        if stored.obj is None or request.patch_type != "apply":
            return stored
        manager, minor, crd = request.manager or apply.KUBECTL, self.live.minor, self.crd(resource)
        final = migration.finish(stored.obj, request.body, manager=manager, minor=minor, crd=crd)
        if final is stored.obj:
            return stored
        return replace(stored, obj=final, note=" ".join(filter(None, (stored.note, _MIGRATED))))

    def create(self, resource: Resource, body: Object, *, beside_original: bool = False) -> Answer:
        """`beside_original`: the object still exists, and would be deleted first."""

        def on_client() -> Object:
            return storage.create(body, minor=self.live.minor, crd=self.crd(resource))

        def on_server(client: dryrun.Client) -> Object:
            return dryrun.create(client, resource, body, beside_original=beside_original)

        return self._either(on_server, on_client)

    def _either(
        self, on_server: Callable[[dryrun.Client], Object], on_client: Callable[[], Object]
    ) -> Answer:
        client = self.live.client
        if client is None or self.mode == DryRun.CLIENT:
            return _modelled(on_client)
        try:
            return Answer(Evidence.SERVER, on_server(client))
        except RefusedError as refusal:
            return Answer(Evidence.SERVER, refusal=_sharpened(refusal, on_client))
        except dryrun.UnavailableError as error:
            if self.mode == DryRun.SERVER and not error.inherent:
                raise
            return replace(_modelled(on_client), note=f"No server dry-run: {error}.")

    def _model(self, resource: Resource, current: Object, request: Request) -> Object:
        minor, crd, gotype = self.live.minor, self.crd(resource), gotypes.of(current)
        if request.patch_type == "apply":
            manager, force = request.manager or apply.KUBECTL, request.force
            body = apply.merge(
                current, request.body, manager=manager, force=force, minor=minor, crd=crd
            )
        elif request.patch_type == "strategic" and gotype:
            body = strategic.apply(current, request.body, gotype)
        elif request.patch_type:
            body = mergepatch.apply(current, request.body)
        else:
            body = objects.with_value(request.body, ("metadata", "name"), objects.name(current))
        return storage.update(current, body, minor=minor, crd=crd)


def _modelled(on_client: Callable[[], Object]) -> Answer:
    try:
        return Answer(Evidence.CLIENT, on_client())
    except RefusedError as refusal:
        return Answer(Evidence.CLIENT, refusal=refusal)


def _sharpened(refusal: RefusedError, on_client: Callable[[], Object]) -> RefusedError:
    """The server often blames all of `spec`; where our model refuses too, it has the fields."""
    try:
        own = _modelled(on_client).refusal
    except (UndecidedError, strategic.PatchError):
        own = None
    return RefusedError(str(refusal), own.causes) if own and own.causes else refusal
