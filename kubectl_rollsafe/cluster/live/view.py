"""What every source of live objects offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from kubectl_rollsafe.cluster.api import Client, Shrink
from kubectl_rollsafe.errors import Gap, InputError, UndecidedError
from kubectl_rollsafe.kube import objects, resources
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.resources import CRD, Resource
from kubectl_rollsafe.kube.selectors import Selector

OwnerIndex = dict[tuple[str, str], list[Object]]


class Live(ABC):
    """The objects as they are now, whether in a cluster or in files.

    A read raises `UndecidedError` for what it cannot see. It never passes that off as absent.
    """

    # For reports: "context prod".
    source: str
    # None with files.
    client: Client | None
    # The namespace that applies when the user names none. None with files: all are in scope.
    namespace: str | None
    # The kinds that a snapshot could not read, as `Deployment.apps`.
    gaps: Sequence[Gap] = ()
    _has_all_namespaces = True

    @property
    @abstractmethod
    def minor(self) -> int | None:
        """The cluster's Kubernetes minor, where known."""

    @abstractmethod
    def resources(self) -> Sequence[Resource]:
        """The kinds that can be read, each in its preferred version."""

    @abstractmethod
    def resource(self, api_version: str, kind: str) -> Resource | None:
        """The resource for a manifest's apiVersion and kind; None if that is not served."""

    @abstractmethod
    def get(self, resource: Resource, namespace: str, name: str) -> Object | None:
        """The object, or None if it is known not to exist."""

    @abstractmethod
    def list(
        self,
        resource: Resource,
        namespace: str | None,
        selector: Selector | None = None,
        shrink: Shrink | None = None,
    ) -> Sequence[Object]:
        """A kind's objects in a namespace, or with None in all of them.

        `shrink` replaces or drops each object as it arrives. It only saves memory, so files may
        ignore it.
        """

    def list_pods(
        self, namespace: str | None, selector: Selector | None, shrink: Shrink
    ) -> Sequence[Object]:
        """As `list`, for a `shrink` that at most counts a Deployment's pods, and drops them.

        It may get only their metadata, and only those that have not ended.
        """
        return self.list(self.builtin("Pod"), namespace, selector, shrink)

    @abstractmethod
    def children(self, resource: Resource, owner: Object) -> Sequence[Object]:
        """What the object owns of one kind, without managedFields."""

    @abstractmethod
    def secret_values(self) -> frozenset[bytes]:
        """Of the Secrets that have been read so far."""

    def every(self, kind: str, namespace: str | None) -> Sequence[Object]:
        """The objects of a built-in kind, for a check that finds harm in those that exist.

        `kubectl get` leaves no trace of a kind that has no objects, so files that lack the kind
        have none. Raises `UndecidedError` where a cluster, or a snapshot of one, refused the list.
        """
        resource = self.resource_for(self.builtin(kind).group_kind) or self.builtin(kind)
        try:
            return self.list(resource, namespace)
        except UndecidedError:
            if self.client or any(gap.what == str(resource.group_kind) for gap in self.gaps):
                raise
        return ()

    def every_owned(self, kind: str, namespace: str | None) -> Sequence[Object]:
        """As `every`, for a look at owner references. It may give nothing else but the names."""
        return self.every(kind, namespace)

    def require_all_namespaces(self) -> None:
        """Raises `UndecidedError` for a snapshot that says that it has only some."""
        if not self._has_all_namespaces:
            raise UndecidedError("only some namespaces were read", "Read them all, with -A.")

    def homes(self, key: Key) -> set[str]:
        """The namespaces that a manifest which names none may be meant for."""
        return {self.namespace} if self.namespace else set()

    def resource_for(self, kind: GroupKind) -> Resource | None:
        return next((r for r in self.resources() if r.group_kind == kind), None)

    def builtin(self, kind: str) -> Resource:
        """A kind that every cluster has."""
        return resources.builtin_named(kind)

    def resolve(self, word: str) -> Resource:
        """The resource that a word such as `sts` means. Raises `InputError` if there is none."""
        found = resources.resolve(word, self.resources())
        if found is None:
            raise InputError(f"{self.source} has no resource type {word!r}")
        return found

    def owner(self, obj: Object) -> Object | None:
        """The object's controlling owner; None if it has none, or that no longer exists."""
        reference = objects.owner_reference(obj)
        if reference is None:
            return None
        resource = self.resource_for(objects.group_kind(reference))
        if resource is None:
            raise UndecidedError(
                f"the owner's kind {objects.group_kind(reference)} is not in {self.source}",
                "Include the owning resource in the live objects.",
            )
        namespace = objects.namespace(obj) if resource.namespaced else ""
        return self.get(resource, namespace, reference.get("name", ""))

    def crd(self, resource: Resource) -> Object | None:
        """None also where it cannot be read: a schema only ever sharpens an answer."""
        try:
            return self.get(self.builtin(CRD.kind), "", str(resource))
        except UndecidedError:
            return None


def index_by_owner(items: Iterable[Object]) -> OwnerIndex:
    index: OwnerIndex = {}
    for item in items:
        if reference := objects.owner_reference(item):
            index.setdefault((reference.get("kind", ""), reference.get("name", "")), []).append(
                item
            )
    return index


def owned_by(index: OwnerIndex, owner: Object) -> list[Object]:
    return index.get((owner["kind"], objects.name(owner)), [])
