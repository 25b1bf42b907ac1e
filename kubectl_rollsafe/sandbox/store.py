"""The sandbox's contents: put straight into etcd, which keeps uids and status, and read back."""

import base64
import http.client
import json
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from urllib.parse import quote

from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.kube import objects, resources
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.resources import CRD, Resource
from kubectl_rollsafe.sandbox.controlplane import ADMIN, ControlPlane
from kubectl_rollsafe.sandbox.session import Session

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
_SERVE_SECONDS = 60


class Store:
    def __init__(self, plane: ControlPlane, contents: Iterable[Object]) -> None:
        self._plane = plane
        # By group and plural, which is how the audit log names a type.
        self._types = {(r.group, r.plural): r for r in resources.builtin()}
        self._builtin = {r.group_kind for r in self._types.values()}
        self._kinds = {r.group_kind: r for r in self._types.values()}
        self._served: dict[GroupKind, Resource] = {}
        for obj in contents:
            if objects.group_kind(obj) == CRD:
                self.learn(obj)

    def learn(self, crd: Object) -> None:
        resource = resources.from_crd(crd)
        self._types[resource.group, resource.plural] = self._kinds[resource.group_kind] = resource
        self._served.pop(resource.group_kind, None)
        if _is_served(crd):
            self._served[resource.group_kind] = resource

    def kind_of(self, group: str, plural: str) -> GroupKind | None:
        resource = self._types.get((group, plural))
        return resource.group_kind if resource else None

    def put(self, contents: Iterable[Object]) -> None:
        batch: list[Object] = []
        size = 0
        for obj in contents:
            value = json.dumps(objects.without(obj, "metadata", "resourceVersion"))
            if batch and (len(batch) == _BATCH_OBJECTS or size + len(value) > _BATCH_BYTES):
                self._commit(batch)
                batch, size = [], 0
            key = self._etcd_key(objects.key(obj))
            batch.append({"requestPut": {"key": _encoded(key), "value": _encoded(value)}})
            size += len(value)
        self._commit(batch)

    def erase(self, keys: Sequence[Key]) -> None:
        """Past finalizers and grace periods, which nothing here would see through."""
        ranges = [{"requestDeleteRange": {"key": _encoded(self._etcd_key(key))}} for key in keys]
        for start in range(0, len(ranges), _BATCH_OBJECTS):
            self._commit(ranges[start : start + _BATCH_OBJECTS])

    def read(self, kinds: Iterable[GroupKind]) -> dict[Key, Object]:
        api = self._plane.session(ADMIN)
        found: dict[Key, Object] = {}
        for kind in sorted(kinds):
            resource = self._kinds[kind]
            for item in _list(api, resource):
                obj = {**item, "apiVersion": resource.api_version, "kind": resource.kind}
                found[objects.key(obj)] = obj
        return found

    def install(self, crds: Sequence[Object]) -> None:
        """Creates or replaces each CRD, and returns when clients can discover them all."""
        api = self._plane.session(ADMIN)
        root = _path(self._kinds[CRD])
        for crd in crds:
            self.learn(crd)
            address = f"{root}/{quote(objects.name(crd), safe='')}"
            code = 409
            while code == 409:
                code, answer = api.request("GET", address)
                if code == 200:
                    replacement = {**answer, "spec": crd["spec"]}
                    code, answer = api.request("PUT", address, replacement)
                else:
                    code, answer = api.request("POST", root, crd)
            if code >= 300:
                raise SandboxError(
                    f"the API server refuses customresourcedefinition/{objects.name(crd)} from "
                    f"--crds, as it would in the upgrade: {_message(answer)}"
                )
        self._await_discovery()

    def _await_discovery(self) -> None:
        api = self._plane.session(ADMIN)
        wanted = {(r.group, r.version, r.plural) for r in self._served.values()}
        deadline = time.monotonic() + _SERVE_SECONDS
        while missing := wanted - _discovered(api):
            if time.monotonic() > deadline:
                group, _, plural = min(missing)
                raise SandboxError(f"the sandbox does not serve {plural}.{group}; check its CRD")
            time.sleep(0.05)

    def _etcd_key(self, key: Key) -> str:
        resource = self._kinds[key.group_kind]
        group = "" if key.group_kind in self._builtin else key.group
        prefix = _ODD_PREFIXES.get(key.group_kind) or f"{group}/{resource.plural}".lstrip("/")
        return "/".join(filter(None, ["/registry", prefix, key.namespace, key.name]))

    def _commit(self, operations: list[Object]) -> None:
        with closing(http.client.HTTPConnection("127.0.0.1", self._plane.etcd_port)) as etcd:
            etcd.request("POST", "/v3/kv/txn", json.dumps({"success": operations}))
            if (response := etcd.getresponse()).status != 200:
                reason = response.read(200).decode(errors="replace")
                raise SandboxError(f"the sandbox's etcd refuses the copy: {reason}")


def _is_served(crd: Object) -> bool:
    conditions = objects.dig(crd, "status", "conditions") or ()
    clashes = any((c["type"], c["status"]) == ("NamesAccepted", "False") for c in conditions)
    going = objects.dig(crd, "metadata", "deletionTimestamp")
    return not (clashes or going) and any(v.get("served") for v in crd["spec"]["versions"])


def _list(api: Session, resource: Resource) -> list[Object]:
    deadline = time.monotonic() + _SERVE_SECONDS
    while True:
        code, answer = api.request("GET", _path(resource))
        if code == 200:
            return answer["items"] or []
        if code == 404:  # not served by this version of Kubernetes
            return []
        if code not in (429, 503) or time.monotonic() > deadline:
            # The server's own message would quote the object.
            raise SandboxError(
                f"the sandbox cannot read the copied {resource} (HTTP {code}); "
                "check them in the --live files"
            )
        time.sleep(0.05)


def _discovered(api: Session) -> set[tuple[str, str, str]]:
    accept = ",".join(
        f"application/json;g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList"
        for version in ("v2", "v2beta1")
    )
    return {
        (group["metadata"]["name"], version["version"], resource["resource"])
        for group in api.request("GET", "/apis", accept=accept)[1].get("items", ())
        for version in group["versions"]
        for resource in version.get("resources") or ()
    }


def _path(resource: Resource) -> str:
    return f"/{'apis' if resource.group else 'api'}/{resource.api_version}/{resource.plural}"


def _encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def _message(answer: Object | str) -> str:
    return " ".join(str(answer.get("message") if isinstance(answer, dict) else answer).split())[
        :400
    ]
