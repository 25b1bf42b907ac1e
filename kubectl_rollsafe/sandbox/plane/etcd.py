"""The sandbox's contents: put straight into etcd, which keeps uids and status, and read back."""

import base64
import http.client
import json
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from kubectl_rollsafe.cluster.api import ApiError, Client, NotFoundError
from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.kube import gojson, objects, resources
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.resources import CRD, Resource
from kubectl_rollsafe.sandbox.plane.controlplane import ADMIN, ControlPlane
from kubectl_rollsafe.sandbox.sharing import Parts

_ODD_PREFIXES = {
    GroupKind("", "Service"): "services/specs",
    GroupKind("", "Endpoints"): "services/endpoints",
    GroupKind("", "Node"): "minions",
    GroupKind("", "ReplicationController"): "controllers",
    GroupKind("networking.k8s.io", "Ingress"): "ingress",
    CRD: "apiextensions.k8s.io/customresourcedefinitions",
}
# etcd takes 128 operations in a transaction, and its JSON gateway 2 MiB in a request.
_BATCH_OBJECTS = 100
_BATCH_BYTES = 400_000
# A judgment: a list brings this many objects in the time that it takes to get one.
_LISTED_PER_GET = 5


class Etcd:
    """Writes past the API server, and reads through it. It knows the types that are served."""

    def __init__(self, plane: ControlPlane) -> None:
        self.parts = Parts()
        self._plane = plane
        # The objects of each built-in kind as they were last read, by their key in etcd.
        self._last_read: dict[GroupKind, dict[str, Object]] = {}
        # By group and plural, which is how the audit log names a type.
        self._types = {(r.group, r.plural): r for r in resources.builtin()}
        self._kinds = {r.group_kind: r for r in self._types.values()}
        self._definitions: dict[GroupKind, Object] = {}
        # The version at which a custom kind is read, for as long as it is served.
        self.versions: dict[GroupKind, str] = {}

    @property
    def _api(self) -> Client:
        return self._plane.client(ADMIN)

    def keep_versions(self, contents: Iterable[Object]) -> None:
        self.versions = {objects.group_kind(o): objects.version(o) for o in contents}

    def learn(self, crd: Object) -> None:
        resource = resources.from_crd(crd)
        if (version := self.versions.get(resource.group_kind, "")) in _served_versions(crd):
            resource = replace(resource, version=version)
        self._types[resource.group, resource.plural] = self._kinds[resource.group_kind] = resource
        self._definitions[resource.group_kind] = crd

    def resource(self, kind: GroupKind) -> Resource:
        return self._kinds[kind]

    def served(self, api_version: str, kind: str) -> Resource | None:
        return self._api.resource(api_version, kind)

    def await_served(self, crds: Sequence[Object]) -> None:
        """Returns when clients can discover each version of these new CRDs."""
        self._api.rediscover()
        for crd in crds:
            self.learn(crd)
            resource = resources.from_crd(crd)
            for version in _served_versions(crd) if _is_served(crd) else ():
                self._await_discovery(replace(resource, version=version))

    def resource_of(self, group: str, plural: str) -> Resource | None:
        return self._types.get((group, plural))

    def replicas_path(self, kind: GroupKind) -> list[str]:
        """The field that the `scale` subresource sets."""
        versions = objects.dig(self._definitions.get(kind), "spec", "versions") or ()
        paths = (objects.dig(v, "subresources", "scale", "specReplicasPath") for v in versions)
        return next(filter(None, paths), ".spec.replicas").split(".")[1:]

    def put(self, contents: Iterable[Object]) -> None:
        """Stores the objects. A custom resource's CRD must have come before it."""
        batch: list[Object] = []
        size = 0
        for obj in contents:
            if objects.group_kind(obj) == CRD:
                self.learn(obj)
            # As Go writes it: a ControllerRevision's data is compared byte for byte.
            value = gojson.dumps(objects.without(obj, "metadata", "resourceVersion"))
            if batch and (len(batch) == _BATCH_OBJECTS or size + len(value) > _BATCH_BYTES):
                self._commit(batch)
                batch, size = [], 0
            key = self.path(objects.key(obj))
            batch.append({"requestPut": {"key": _encoded(key), "value": _encoded(value)}})
            size += len(value)
        self._commit(batch)

    def erase(self, keys: Sequence[Key]) -> None:
        """Deletes the objects, past finalizers and grace periods."""
        ranges = [{"requestDeleteRange": {"key": _encoded(self.path(key))}} for key in keys]
        for start in range(0, len(ranges), _BATCH_OBJECTS):
            self._commit(ranges[start : start + _BATCH_OBJECTS])

    def get(self, key: Key) -> Object | None:
        with suppress(NotFoundError):
            return self._api.get(self._kinds[key.group_kind], key.namespace, key.name)
        return None

    def read(self, kinds: Iterable[GroupKind]) -> dict[Key, Object]:
        """Every object of these kinds, as the API server serves it now."""
        listable = (kind for kind in sorted(kinds) if "list" in self._kinds[kind].verbs)
        return {objects.key(obj): obj for kind in listable for obj in self._current(kind)}

    def provide_namespace(self, name: str) -> None:
        with suppress(ApiError):  # it exists, or no namespace can have that name
            namespaces = self._types["", "namespaces"]
            self._api.create(namespaces, {"metadata": {"name": name}}, dry_run=False)

    def discover(self) -> None:
        """Returns when every CRD that was put is served, and learns the server's other types."""
        for kind, crd in self._definitions.items():
            if _is_served(crd):
                self._await_discovery(self._kinds[kind])
        for resource in self._api.resources():
            self._types.setdefault((resource.group, resource.plural), resource)
            self._kinds.setdefault(resource.group_kind, resource)

    def _await_discovery(self, resource: Resource) -> None:
        def is_discovered() -> bool:
            if not (found := self._api.resource(resource.api_version, resource.kind)):
                self._api.rediscover()
            return found is not None

        self._plane.wait_for(is_discovered, f"{resource} to be served; check its CRD")

    def _current(self, kind: GroupKind) -> list[Object]:
        if kind in self._definitions:  # a new CRD changes what is served for the same bytes
            return self._list(self._kinds[kind])
        found = self._brought_up_to_date(kind) or self._list(self._kinds[kind])
        self._last_read[kind] = {self.path(objects.key(obj)): obj for obj in found}
        return found

    def _brought_up_to_date(self, kind: GroupKind) -> list[Object] | None:
        """The last read, with what has changed since. None where a list would be quicker."""
        known = self._last_read.get(kind, {})
        if len(known) < _LISTED_PER_GET:
            return None
        folder = self.path(Key(*kind, "", ""))
        span = {"key": _encoded(f"{folder}/"), "range_end": _encoded(f"{folder}0")}
        # An object's resource version is the revision at which etcd last stored it.
        revisions = {
            base64.b64decode(entry["key"]).decode(): entry["mod_revision"]
            for entry in self._ask("range", span | {"keys_only": True}).get("kvs", ())
        }
        found = {
            path: known[path]
            for path, revision in revisions.items()
            if objects.dig(known.get(path), "metadata", "resourceVersion") == revision
        }
        if (len(revisions) - len(found)) * _LISTED_PER_GET > len(revisions):
            return None
        for path in revisions.keys() - found.keys():
            namespace, _, name = path.removeprefix(f"{folder}/").rpartition("/")
            if obj := self.get(Key(*kind, namespace, name)):
                found[path] = self.parts.shared(obj)
        return [found[path] for path in revisions if path in found]

    def _list(self, resource: Resource) -> list[Object]:
        try:
            return self._api.list(resource, None, shrink=self.parts.shared)
        except NotFoundError:  # not served by this version of Kubernetes
            return []
        except ApiError as error:
            self._plane.check()
            # The server's own message would quote the object.
            raise SandboxError(
                f"the sandbox cannot read the copied {resource} (HTTP {error.code}); "
                "check them in the --live files"
            ) from None

    def path(self, key: Key) -> str:
        resource = self._kinds[key.group_kind]
        group = key.group if key.group_kind in self._definitions else ""
        prefix = _ODD_PREFIXES.get(key.group_kind) or f"{group}/{resource.plural}".lstrip("/")
        return "/".join(filter(None, ["/registry", prefix, key.namespace, key.name]))

    def _commit(self, operations: list[Object]) -> None:
        self._ask("txn", {"success": operations})

    def _ask(self, operation: str, body: Object) -> Any:
        with closing(http.client.HTTPConnection("127.0.0.1", self._plane.etcd_port)) as etcd:
            etcd.request("POST", f"/v3/kv/{operation}", json.dumps(body))
            if (response := etcd.getresponse()).status != 200:
                reason = response.read(200).decode(errors="replace")
                raise SandboxError(f"the sandbox's etcd refuses the copy: {reason}")
            return json.load(response)


def _is_served(crd: Object) -> bool:
    conditions = objects.dig(crd, "status", "conditions") or ()
    clashes = any((c["type"], c["status"]) == ("NamesAccepted", "False") for c in conditions)
    going = objects.dig(crd, "metadata", "deletionTimestamp")
    return not (clashes or going) and bool(_served_versions(crd))


def _served_versions(crd: Object) -> list[str]:
    return [version["name"] for version in crd["spec"]["versions"] if version.get("served")]


def _encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
