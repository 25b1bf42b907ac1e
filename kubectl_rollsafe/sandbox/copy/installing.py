"""Applies a release to the copy through the API, in an order that needs no running operator."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from kubectl_rollsafe.cluster.api import ApiError, Client, ConflictError, NotFoundError
from kubectl_rollsafe.kube import bookkeeping, objects, podspecs, resources, secrets, webhooks
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.resources import CRD, Resource
from kubectl_rollsafe.sandbox.copy import copying
from kubectl_rollsafe.sandbox.plane.etcd import Etcd
from kubectl_rollsafe.sandbox.record.mirror import Mirror

_ATTEMPTS = 5
_AUTHORITY = ("spec", "conversion", "webhook", "clientConfig", "caBundle")


class Installer:
    """Writes one release. `rest` returns once the controllers and the mirror are up to date."""

    def __init__(
        self, api: Client, store: Etcd, mirror: Mirror, rest: Callable[[], object]
    ) -> None:
        self.refused: dict[Key, Object] = {}
        # Objects that cannot be read as they are until their conversion webhook runs.
        self.unconverted: dict[Key, Object] = {}
        self._api = api
        self._store = store
        self._mirror = mirror
        self._rest = rest
        self._pinned: dict[GroupKind, str] = {}

    def apply(self, stored: Sequence[Object], deleted: Sequence[Key]) -> None:
        """Writes all but the webhooks, which would refuse the rest while nothing serves them."""
        self._delete(deleted)
        held = [obj for obj in stored if copying.can_hold(objects.group_kind(obj))]
        builtin = [obj for obj in held if objects.group_kind(obj) in resources.builtin_by_kind()]
        custom = [obj for obj in held if objects.group_kind(obj) not in resources.builtin_by_kind()]
        self._write_all(obj for obj in builtin if obj["kind"] == "Namespace")
        for name in set(map(objects.namespace, held)) - {""}:
            if not self._mirror.get(Key("", "Namespace", "", name)):
                self._store.provide_namespace(name)
        self._define(self._unconverting(obj, custom) for obj in _definitions(builtin))
        others = (obj for obj in builtin if obj["kind"] not in ("Namespace", CRD.kind))
        self._write_all(sorted(others, key=podspecs.runs_pods))
        # Which also gives the server the moment that it needs to take up a new schema.
        self._rest()
        for obj in custom:
            self._write_custom(obj)
        if custom:
            self._rest()

    def switch_on_webhooks(self, stored: Sequence[Object]) -> list[Object]:
        """Writes the webhook configurations and converting CRDs, and returns them."""
        crds = (crd for crd in _definitions(stored) if objects.key(crd) not in self.refused)
        written = self._define(map(_without_placeholder, filter(copying.converts, crds)))
        return written + self._write_all(
            obj for obj in stored if objects.group_kind(obj) in webhooks.CONFIGURATIONS
        )

    def _delete(self, keys: Sequence[Key]) -> None:
        present = [key for key in keys if self._mirror.get(key)]
        for key in present:
            options = {"propagationPolicy": "Background"}
            try:
                resource = self._store.resource(key.group_kind)
                self._api.delete(resource, key.namespace, key.name, options, dry_run=False)
            except NotFoundError:  # it went with its owner
                continue
            except ApiError as error:
                self.refused[key] = refusal(error)
        if present:
            self._rest()

    def _unconverting(self, crd: Object, custom: Sequence[Object]) -> Object:
        if not copying.converts(crd):
            return crd
        kind = resources.from_crd(crd).group_kind
        versions = [self._store.versions.get(kind)]
        versions += [objects.version(obj) for obj in custom if objects.group_kind(obj) == kind]
        if version := next(filter(None, versions), None):
            self._pinned[kind] = version
        return copying.without_webhook(crd, version)

    def _define(self, crds: Iterable[Object]) -> list[Object]:
        written = self._write_all(crds)
        self._store.await_served(written)
        return written

    def _write_custom(self, obj: Object) -> None:
        key = objects.key(obj)
        if self._pinned.get(key.group_kind, objects.version(obj)) == objects.version(obj):
            self._write_all([obj])
            return
        # Through the API it would be stored under another version's name, unconverted.
        live = self._mirror.get(key) or {}
        kept = {
            k: v for k, v in live.get("metadata", {}).items() if k in ("uid", "creationTimestamp")
        }
        fresh = self._fresh(obj, live)
        self.unconverted[key] = copying.identified({**fresh, "metadata": fresh["metadata"] | kept})
        self._store.put([self.unconverted[key]])

    def _write_all(self, contents: Iterable[Object]) -> list[Object]:
        written = []
        for obj in contents:
            key = objects.key(obj)
            if resource := self._store.served(obj["apiVersion"], obj["kind"]):
                try:
                    written.append(self._write(resource, obj))
                except ApiError as error:
                    self.refused[key] = refusal(error)
            else:
                message = f'no matches for kind "{key.kind}" in version "{obj["apiVersion"]}"'
                self.refused[key] = _status(404, "NotFound", message)
        return written

    def _write(self, resource: Resource, obj: Object) -> Object:
        def attempt() -> Object:
            live = self._api.get(resource, objects.namespace(obj), objects.name(obj))
            fresh = self._fresh(obj, live or {})
            if live is None:
                return self._api.create(resource, fresh, dry_run=False)
            is_same = objects.same(bookkeeping.without_server_fields(live), fresh)
            if is_same and resource.group_kind in podspecs.CONFIG:
                return live  # a write would move its resource version, as none in the cluster does
            identity = {field: live["metadata"][field] for field in ("uid", "resourceVersion")}
            fresh["metadata"] |= identity
            fresh |= {"status": live["status"]} if "status" in live else {}
            return self._api.replace(resource, fresh, dry_run=False)

        for _ in range(_ATTEMPTS):
            with suppress(ConflictError):
                return attempt()
        return attempt()

    def _fresh(self, obj: Object, live: Object) -> Object:
        """The object to write, less new references to absent owners, which would doom it."""
        fresh = bookkeeping.without_server_fields(obj)
        if owners := fresh["metadata"].get("ownerReferences"):
            old = objects.dig(live, "metadata", "ownerReferences") or ()
            known = {*map(objects.uid, self._mirror.existing()), *(r.get("uid") for r in old)}
            fresh["metadata"]["ownerReferences"] = [r for r in owners if r.get("uid") in known]
        return fresh


def refusal(error: ApiError) -> Object:
    """The error as the server's Status object."""
    return _status(error.code, error.reason, error.message) | {"details": {"causes": error.causes}}


def _status(code: int, reason: str, message: str) -> Object:
    head = {"apiVersion": "v1", "kind": "Status", "status": "Failure"}
    return {**head, "code": code, "reason": reason, "message": message}


def _definitions(contents: Iterable[Object]) -> list[Object]:
    return [obj for obj in contents if objects.group_kind(obj) == CRD]


def _without_placeholder(crd: Object) -> Object:
    """The CRD less a caBundle such as `Cg==`, which only a new CRD may have."""
    is_real = b"CERTIFICATE" in secrets.decoded(objects.dig(crd, *_AUTHORITY))
    return crd if is_real else objects.without(crd, *_AUTHORITY)
