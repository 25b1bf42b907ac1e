"""What the judge, and any walk over objects, may ask of a cluster or of files."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress

from kubectl_rollsafe.errors import Gap, Lack, UndecidedError
from kubectl_rollsafe.kube import objects, resources, sight
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.resources import CRD, Resource
from kubectl_rollsafe.kube.selectors import Selector


class Reader(ABC):
    """The objects as they are now. A read that fails records its gap in `sight`."""

    # For reports: "context prod".
    source: str
    # False for files.
    is_cluster: bool

    @property
    @abstractmethod
    def minor(self) -> int | None:
        """The cluster's Kubernetes minor, where known."""

    @abstractmethod
    def resources(self) -> Sequence[Resource]:
        """The kinds that can be read, each in its preferred version."""

    @abstractmethod
    def get(self, resource: Resource, namespace: str, name: str) -> Object | None:
        """The object, or None if it is known not to exist. Raises `UndecidedError` otherwise."""

    @abstractmethod
    def children(self, resource: Resource, owner: Object) -> Sequence[Object]:
        """What the object owns of one kind, without managedFields. It raises as `get` does."""

    @abstractmethod
    def every(
        self, kind: GroupKind, namespace: str | None, selector: Selector | None = None
    ) -> Sequence[Object]:
        """All that can be seen of a kind in a namespace, or with None in all. It never raises."""

    def every_owned(self, kind: GroupKind, namespace: str | None) -> Sequence[Object]:
        """As `every`, for a look at owner references. It may give nothing else but the names."""
        return self.every(kind, namespace)

    def find(self, key: Key) -> Object | None:
        """As `get`, for a kind that may not be served."""
        if resource := self.resource_for(key.group_kind):
            return self.get(resource, key.namespace, key.name)
        if self.is_cluster:
            return None
        reason, step = f"--live holds no {key.group_kind}", "Add them to --live."
        raise sight.failed(Gap(str(key.group_kind), reason, step, lack=Lack.LISTING))

    def resource_for(self, kind: GroupKind) -> Resource | None:
        return next((r for r in self.resources() if r.group_kind == kind), None)

    def builtin(self, kind: str) -> Resource:
        """A kind that every cluster has."""
        return resources.builtin_named(kind)

    def owner(self, obj: Object) -> Object | None:
        """The object's controlling owner; None if it has none, or that no longer exists."""
        reference = objects.owner_reference(obj)
        if reference is None:
            return None
        kind = objects.group_kind(reference)
        if (resource := self.resource_for(kind)) is None:
            reason = f"the owner's kind {kind} is not in {self.source}"
            step = "Include the owning resource in the live objects."
            raise sight.failed(Gap(str(kind), reason, step, lack=Lack.LISTING))
        namespace = objects.namespace(obj) if resource.namespaced else ""
        return self.get(resource, namespace, reference.get("name", ""))

    def crd(self, resource: Resource) -> Object | None:
        """The resource's CRD. None if it has none, or that cannot be read."""
        with suppress(UndecidedError):
            return self.get(self.builtin(CRD.kind), "", str(resource))
        return None
