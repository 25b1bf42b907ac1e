"""The Kubernetes API in plain dicts. A client only reads and dry-runs, unless it is `writable`."""

import builtins
import json
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Self
from urllib.parse import quote, urlencode

from kubectl_rollsafe import gcpause
from kubectl_rollsafe.cluster import discovery, kubeconfig, status
from kubectl_rollsafe.cluster.status import ApiError as ApiError
from kubectl_rollsafe.cluster.status import ConflictError as ConflictError
from kubectl_rollsafe.cluster.status import ForbiddenError as ForbiddenError
from kubectl_rollsafe.cluster.status import InvalidError as InvalidError
from kubectl_rollsafe.cluster.status import NotFoundError as NotFoundError
from kubectl_rollsafe.errors import ClusterError, InputError
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.resources import Resource

if TYPE_CHECKING:
    from kubectl_rollsafe.cluster.session import Session

PatchType = Literal["strategic", "merge", "json", "apply"]
Shrink = Callable[[Object], Object | None]

# Half of kubectl's, since a page takes five times the memory of its text.
PAGE_SIZE = 250
_JSON = "application/json"
_METADATA = f"{_JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{_JSON}"
PATCH_TYPES = {
    "strategic": "application/strategic-merge-patch+json",
    "merge": "application/merge-patch+json",
    "json": "application/json-patch+json",
    "apply": "application/apply-patch+yaml",
}


@dataclass
class Validation:
    """How the server is to check a write, and afterwards the warnings that it gave."""

    # It refuses unknown fields, as it does for kubectl.
    strict: bool = False
    warnings: builtins.list[str] = field(default_factory=list)


def connect(options: kubeconfig.Options, *, writable: bool = False) -> "Client":
    """A client for the kubeconfig's context. Nothing is sent or run until its first request."""
    # A run from files never pays for importing TLS and HTTP.
    from kubectl_rollsafe.cluster import session

    target = kubeconfig.load(options)
    return Client(session.Session(target, options), target.context, target.namespace, writable)


class Client:
    """A connection to one cluster, which threads may share.

    An empty namespace means the context's, except in `list`.
    """

    def __init__(self, session: "Session", context: str, namespace: str, writable: bool) -> None:
        self.context = context
        self.namespace = namespace
        self._session = session
        self._writable = writable
        self._lock = threading.Lock()
        self._version: Object | None = None
        self._catalog: discovery.Catalog | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._session.close()

    def version(self) -> Object:
        with self._lock:
            if self._version is None:
                self._version = self.request("GET", "/version")
            return self._version

    def minor(self) -> int:
        """The release whose API is served: the emulated one, if any. EKS writes it as `34+`."""
        version = self.version()
        minor = f"1.{version.get('emulationMinor') or version.get('minor')}"
        match = re.search(r"1\.(\d+)", f"{minor} {version.get('gitVersion')}")
        if not match:
            raise ClusterError("GET /version: the answer names no Kubernetes version")
        return int(match[1])

    def resources(self) -> builtins.list[Resource]:
        """Every resource that the server serves, each in its preferred version."""
        return self._discovered().preferred

    def served(self) -> builtins.list[Resource]:
        """Every resource that the server serves, in every version."""
        return self._discovered().served

    def resource(self, api_version: str, kind: str) -> Resource | None:
        """The resource, or None if it is not served or `api_version` is `undiscovered`."""
        served = self._discovered().served
        return next((r for r in served if r.kind == kind and r.api_version == api_version), None)

    def rediscover(self) -> None:
        """Forgets what is served, as is needed after a CRD has changed."""
        with self._lock:
            self._catalog = None

    @property
    def undiscovered(self) -> dict[str, str]:
        return self._discovered().undiscovered

    def get(self, resource: Resource, namespace: str | None, name: str) -> Object | None:
        """The object, or None if the server says that it does not exist."""
        try:
            return self.request("GET", self._path(resource, namespace, name))
        except NotFoundError as error:
            # A 404 that names nothing is about the route, and says nothing of the object.
            if error.about:
                return None
            raise

    def list(
        self,
        resource: Resource,
        namespace: str | None,
        *,
        labels: object = None,
        fields: str | None = None,
        metadata_only: bool = False,
        shrink: Shrink | None = None,
    ) -> builtins.list[Object]:
        """One consistent, whole list, or an error. No namespace means all of them.

        `shrink` replaces or drops each item as its page arrives, and sees items again if the list
        has to start over.
        """
        path = _collection(resource, namespace)
        selection = {"labelSelector": str(labels or ""), "fieldSelector": fields}
        accept = _METADATA if metadata_only else _JSON
        # When page tokens keep expiring, one large answer is the only way to the end.
        for limit in (PAGE_SIZE, PAGE_SIZE):
            try:
                return self._pages(resource, path, {**selection, "limit": limit}, accept, shrink)
            except ApiError as error:
                if error.code != 410:
                    raise
        return self._pages(resource, path, selection, accept, shrink)

    def watch(self, resource: Resource) -> Iterator[tuple[str, Object]]:
        """Each object as ADDED, then each change, until the client is closed.

        After a break it starts over, so a deletion may be missed.
        """
        for line in self._session.follow(
            f"{_collection(resource, None)}?watch=1&resourceVersion=0"
        ):
            event = json.loads(line)
            if event.get("type") in ("ADDED", "MODIFIED", "DELETED"):
                yield event["type"], event["object"]

    def create(
        self,
        resource: Resource,
        obj: Object,
        *,
        dry_run: bool,
        field_manager: str | None = None,
        subresource: str | None = None,
        validation: Validation | None = None,
    ) -> Object:
        """Posts the object, and gives what the server stored or would store."""
        namespace = objects.namespace(obj) or self.namespace
        path = _collection(resource, namespace)
        if subresource:
            path = self._path(resource, namespace, objects.name(obj), subresource)
        query = _write(dry_run, field_manager)
        return self.request("POST", path, query=query, body=obj, validation=validation)

    def replace(
        self,
        resource: Resource,
        obj: Object,
        *,
        dry_run: bool,
        field_manager: str | None = None,
        subresource: str | None = None,
        validation: Validation | None = None,
    ) -> Object:
        """Puts the object, and gives what the server stored or would store."""
        path = self._path(resource, objects.namespace(obj), objects.name(obj), subresource)
        query = _write(dry_run, field_manager)
        return self.request("PUT", path, query=query, body=obj, validation=validation)

    def patch(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        body: Any,
        *,
        patch_type: PatchType,
        dry_run: bool,
        field_manager: str | None = None,
        force: bool = False,
        subresource: str | None = None,
        validation: Validation | None = None,
    ) -> Object:
        """Sends the patch, and gives the object as the server stored it or would store it."""
        path = self._path(resource, namespace, name, subresource)
        query = _write(dry_run, field_manager)
        query["force"] = "true" if force and patch_type == "apply" else None
        content_type = PATCH_TYPES[patch_type]
        return self.request(
            "PATCH", path, query=query, body=body, content_type=content_type, validation=validation
        )

    def delete(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        options: Object,
        *,
        dry_run: bool,
    ) -> Object:
        """Deletes with these DeleteOptions. Only a writable client may, even as a dry run."""
        body = {**options, "dryRun": ["All"]} if dry_run else options
        return self.request("DELETE", self._path(resource, namespace, name), body=body)

    def request(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, object] | None = None,
        body: Any = None,
        content_type: str | None = None,
        accept: str = _JSON,
        validation: Validation | None = None,
    ) -> Object:
        """Sends one request, and gives the JSON of its answer.

        Raises `ApiError` for an answer that is no success, and `ClusterError` for a write that
        this client may not send.
        """
        given = {key: value for key, value in (query or {}).items() if value not in (None, "")}
        if validation and validation.strict:
            given["fieldValidation"] = "Strict"
        # The server ignores the query of a DELETE that has a body.
        dry_run = given.get("dryRun") == "All" and (method != "DELETE" or body is None)
        harmless = method == "GET" or dry_run
        if not (harmless or self._writable):
            raise ClusterError(
                f"{method} {path} was not sent: this command only reads and dry-runs"
            )
        headers = [("Accept", accept)]
        if body is not None:
            headers.append(("Content-Type", content_type or _JSON))
        if content_type == PATCH_TYPES["apply"]:
            body = json_that_is_yaml(body)
        target = f"{path}?{urlencode(given)}" if given else path
        response = self._session.send(method, target, headers, body, harmless=harmless)
        answer = response.json()
        if validation:
            validation.warnings = builtins.list(response.warnings)
        if not 200 <= response.status < 300:
            raise status.error(method, path, response.status, answer)
        if answer is None:
            raise ClusterError(f"{method} {path}: the answer is not a whole JSON object")
        return answer

    def _pages(
        self, resource: Resource, path: str, query: Object, accept: str, shrink: Shrink | None
    ) -> builtins.list[Object]:
        # Items of built-in lists come without their type, and metadata-only ones with another.
        typed = {"apiVersion": resource.api_version, "kind": resource.kind}
        found: builtins.list[Object] = []
        token = None
        with gcpause.paused():
            while True:
                page = self.request("GET", path, query={**query, "continue": token}, accept=accept)
                if "items" not in page:
                    raise ClusterError(f"GET {path}: the answer is not a list")
                items = ({**typed, **item, **typed} for item in page.pop("items") or ())
                found += (i for i in map(shrink, items) if i is not None) if shrink else items
                if not (token := objects.dig(page, "metadata", "continue")):
                    return found

    def _discovered(self) -> discovery.Catalog:
        with self._lock:
            if self._catalog is None:
                self._catalog = discovery.discover(
                    lambda path, accept: self.request("GET", path, accept=accept)
                )
            return self._catalog

    def _path(
        self, resource: Resource, namespace: str | None, name: str, subresource: str | None = None
    ) -> str:
        path = f"{_collection(resource, namespace or self.namespace)}/{_segment(name)}"
        return f"{path}/{subresource}" if subresource else path


def _collection(resource: Resource, namespace: str | None) -> str:
    root = "/apis" if resource.group else "/api"
    scope = f"/namespaces/{_segment(namespace)}" if resource.namespaced and namespace else ""
    return f"{root}/{resource.api_version}{scope}/{resource.plural}"


def _segment(name: str) -> str:
    if name in ("", ".", "..") or "/" in name or "%" in name:
        raise InputError(f"{name!r} cannot be the name of an object or a namespace")
    return quote(name, safe=":@", errors="replace")


def _write(dry_run: bool, field_manager: str | None) -> dict[str, object]:
    return {"dryRun": "All" if dry_run else None, "fieldManager": field_manager}


def json_that_is_yaml(body: Any) -> bytes:
    """The body as JSON that a YAML parser reads the same way.

    YAML has no escapes for surrogate pairs, and forbids or folds some characters left raw.
    """
    text = json.dumps(body, ensure_ascii=False)
    risky = "[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]"
    return re.sub(risky, lambda match: f"\\u{ord(match[0]):04x}", text).encode()
