"""What the API server would keep of a write: by its own dry-run, or by our model of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from kubectl_rollsafe.cluster.api import Client, Validation
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.kube import gotypes, mergepatch, objects, paths, secrets, sight, strategic
from kubectl_rollsafe.kube.causes import RefusedError
from kubectl_rollsafe.kube.objects import GroupKind, Object
from kubectl_rollsafe.kube.resources import Resource
from kubectl_rollsafe.kube.server import apply, migration, refusals, schemas, storage, unknown
from kubectl_rollsafe.operators.requests import Request
from kubectl_rollsafe.predict.settings import DryRun
from kubectl_rollsafe.predict.writes import dryrun
from kubectl_rollsafe.predict.writes.noop import NoopCheck

_MIGRATED = (
    "kubectl moves this object from client-side to server-side apply, and removes the fields that "
    "only the old manifest had. Other clients may leave them."
)
_NEW_SCHEMA = "No server dry-run: -f changes its CRD, and the server would go by the old one."


@dataclass(frozen=True)
class Answer:
    """The server's, or our model's, answer to one write."""

    evidence: Evidence
    # Exactly one of these two is set.
    obj: Object | None = None
    refusal: RefusedError | None = None
    # Why the server was not the judge, though there is one.
    note: str | None = None
    findings: tuple[Finding, ...] = ()

    def shown_on(self, item: Item) -> Item:
        return replace(item, evidence=self.evidence).noting(self.note).finding(*self.findings)

    def marked(self, item: Item) -> Item:
        """The item with a timeline that says whether the server has tried the write."""
        is_untried = self.evidence == Evidence.CLIENT
        return replace(item, timeline=replace(item.timeline, is_untried=is_untried))


@dataclass(frozen=True)
class Store:
    """Answers writes without making them, by the server or the model as `mode` says."""

    live: Live
    mode: DryRun
    # CRDs that the desired objects bring along, which are in force by the time they are written.
    coming: Mapping[GroupKind, Object]
    noop: NoopCheck | None = None

    def crd(self, resource: Resource) -> Object | None:
        """The CRD that will be in force for the resource; None if it is built in, or not seen."""
        if gotypes.of({"apiVersion": resource.api_version, "kind": resource.kind}):
            return None
        with sight.glancing():  # the judge asks for it again where no server has tried a write
            return self.coming.get(resource.group_kind) or self.live.crd(resource)

    def update(self, resource: Resource, current: Object, request: Request) -> Answer:
        """The answer to a request about an existing object."""
        if request.takeover:
            answer = self._taking_over(resource, current, request, request.takeover)
        else:
            answer = self._updated(resource, current, request)
        if answer.obj is None or request.patch_type != "apply" or not request.uses_kubectl:
            return answer
        manager, minor, crd = request.manager or apply.KUBECTL, self.live.minor, self.crd(resource)
        final = migration.finish(answer.obj, request.body, manager=manager, minor=minor, crd=crd)
        if final is answer.obj:
            return answer
        return replace(answer, obj=final, note=" ".join(filter(None, (answer.note, _MIGRATED))))

    def create(
        self,
        resource: Resource,
        body: Object,
        *,
        beside_original: bool = False,
        strict: bool = False,
    ) -> Answer:
        """The answer to a creation. With `beside_original`, the old object is deleted first."""

        def on_client() -> Object:
            known = self._known(resource, body, None, strict=strict)
            return storage.create(known, minor=self.live.minor, crd=self.crd(resource))

        def on_server(client: Client, validation: Validation) -> Object:
            return dryrun.create(
                client, resource, body, validation, beside_original=beside_original
            )

        return self._with_doubts(self._either(resource, on_server, on_client, strict=strict), None)

    def _updated(self, resource: Resource, current: Object, request: Request) -> Answer:
        answer = self._either(
            resource,
            lambda client, checks: dryrun.update(client, resource, current, request, checks),
            lambda: self._model(resource, current, request),
            strict=request.strict,
        )
        return self._with_doubts(answer, current)

    def _taking_over(
        self, resource: Resource, current: Object, request: Request, takes: migration.Takeover
    ) -> Answer:
        """The answer to an apply that first rewrites managedFields, which is always modelled."""
        manager, minor, crd = request.manager or apply.KUBECTL, self.live.minor, self.crd(resource)
        taken = migration.handed_over(current, manager, takes)
        own = _modelled(lambda: self._model(resource, taken, request))
        forced = replace(request, force=True)
        tried = self._updated(resource, current, forced)
        if tried.obj is None:
            # It may be refused for a field that the takeover removes.
            explained = _modelled(lambda: self._model(resource, current, forced)).refusal
            return own if own.obj and explained and not request.tries_first else tried
        if own.obj is None:
            return own
        moved = migration.handed_over(tried.obj, manager, takes)
        final = _modelled(
            lambda: migration.reapplied(moved, request.body, manager=manager, minor=minor, crd=crd)
        )
        return replace(tried, obj=final.obj, refusal=final.refusal)

    def _either(
        self,
        resource: Resource,
        on_server: Callable[[Client, Validation], Object],
        on_client: Callable[[], Object],
        *,
        strict: bool,
    ) -> Answer:
        client, validation = self.live.client, Validation(strict)
        if client is None or self.mode == DryRun.CLIENT:
            return _modelled(on_client)
        try:
            stored = on_server(client, validation)
        except RefusedError as refusal:
            if self._has_new_schema(resource):
                return replace(_modelled(on_client), note=_NEW_SCHEMA)
            return Answer(Evidence.SERVER, refusal=_sharpened(refusal, on_client))
        except dryrun.UnavailableError as error:
            if self.mode == DryRun.SERVER and not error.inherent:
                raise
            return replace(_modelled(on_client), note=f"No server dry-run: {error}.")
        if validation.warnings and self._has_new_schema(resource):
            # The old schema may have pruned a new field.
            return replace(_modelled(on_client), note=_NEW_SCHEMA)
        return Answer(Evidence.SERVER, stored, findings=_warned(resource, validation.warnings))

    def _has_new_schema(self, resource: Resource) -> bool:
        coming, typed = self.coming.get(resource.group_kind), {"apiVersion": resource.api_version}
        if coming is None:
            return False
        with sight.glancing():
            return schemas.of(typed, coming) != schemas.of(typed, self.live.crd(resource))

    def _model(self, resource: Resource, current: Object, request: Request) -> Object:
        minor, crd, gotype = self.live.minor, self.crd(resource), gotypes.of(current)
        if request.patch_type == "apply":
            manager, force = request.manager or apply.KUBECTL, request.force
            config = self._known(resource, request.body, current, strict=True)
            body = apply.merge(current, config, manager=manager, force=force, minor=minor, crd=crd)
            return storage.update(current, body, minor=minor, crd=crd)
        if request.patch_type == "strategic" and gotype:
            body = strategic.apply(current, request.body, gotype)
        elif request.patch_type:
            body = mergepatch.apply(current, request.body)
        else:
            body = objects.with_value(request.body, ("metadata", "name"), objects.name(current))
        body = self._known(resource, body, current, strict=request.strict)
        return storage.update(current, body, minor=minor, crd=crd)

    def _known(
        self, resource: Resource, body: Object, current: Object | None, *, strict: bool
    ) -> Object:
        found = unknown.fields(body, current, self.live.minor, self.crd(resource))
        if strict:
            refusals.refuse(unknown.causes(found))
        return unknown.dropped(body, found)

    def _with_doubts(self, answer: Answer, current: Object | None) -> Answer:
        """The answer, with a finding for fields that neither we nor a server have checked."""
        if answer.obj is None or answer.evidence != Evidence.CLIENT:
            return answer
        if not (found := unknown.beyond_table(answer.obj, current, self.live.minor)):
            return answer
        message = f"{paths.render(found[0])} is no field that we know, and is taken as stored."
        step = "Check its spelling. A server dry-run, or a snapshot with its version, settles it."
        return replace(answer, findings=(Code.FIELD_UNKNOWN(message, step),))


def _warned(resource: Resource, warnings: Sequence[str]) -> tuple[Finding, ...]:
    if warnings and resource.group_kind == secrets.SECRET:
        warnings = ["the text is withheld, as it may quote the Secret"]
    step = "The write is accepted all the same. Check whether the warning matters here."
    return tuple(Code.SERVER_WARNING(f"The server warns: {text}", step) for text in warnings)


def _modelled(on_client: Callable[[], Object]) -> Answer:
    try:
        return Answer(Evidence.CLIENT, on_client())
    except RefusedError as refusal:
        return Answer(Evidence.CLIENT, refusal=refusal)


def _sharpened(refusal: RefusedError, on_client: Callable[[], Object]) -> RefusedError:
    """The server's refusal, with our model's fields where the server blames all of `spec`."""
    try:
        own = _modelled(on_client).refusal
    except (UndecidedError, strategic.PatchError):
        own = None
    return RefusedError(str(refusal), own.causes) if own and own.causes else refusal
