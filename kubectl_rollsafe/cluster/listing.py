"""Finding the live objects in a scope, and saying what could not be looked at."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from kubectl_rollsafe.cluster import concurrency
from kubectl_rollsafe.cluster.api import Shrink
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.cluster.scope import Scope
from kubectl_rollsafe.errors import Gap, UndecidedError
from kubectl_rollsafe.kube import gotypes, objects, owners, podspecs
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.resources import Resource

Found = tuple[list[Object], list[Gap]]


@dataclass(frozen=True)
class Listing:
    """Lists some kinds in a scope. It gives the objects, and a gap for what it could not read."""

    live: Live
    # What to list on a cluster. Files are the user's own choice, and are read whole.
    resources: Sequence[Resource]
    # It must drop a Deployment's pods, of which it may get only the metadata.
    shrink: Shrink

    def in_scope(self, scope: Scope) -> Found:
        """The objects in the scope, and the gaps. A named custom resource brings all it owns."""
        if not scope.targets:
            return self.everything(scope)
        named, unseen = scope.named(self.live)
        roots = {objects.key(obj) for obj in named if gotypes.of(obj) is None}
        if not roots:
            return named, unseen
        homes = {key.namespace for key in roots}
        # A resource that belongs to no namespace may own objects in any.
        home = None if "" in homes else homes.pop() if len(homes) == 1 else scope.namespace
        others, gaps = self.everything(Scope(home))
        owned = [
            obj
            for obj in others
            if any(link.key in roots for link in owners.lineage(self.live, obj))
        ]
        return list({objects.key(obj): obj for obj in named + owned}.values()), unseen + gaps

    def everything(self, scope: Scope) -> Found:
        listed = self.resources if self.live.client else self.live.resources()
        answers = concurrency.each(self.live, lambda resource: self._list(resource, scope), listed)
        found = [obj for some, _ in answers for obj in some]
        unseen = [gap for _, gaps in answers for gap in gaps]
        wanted = {str(resource.group_kind) for resource in self.resources}
        step = "Take the snapshot as a user who may list them."
        unseen += [gap._replace(next=step) for gap in self.live.gaps if gap.what in wanted]
        return found, unseen if found or unseen else self._emptiness(scope)

    def _list(self, resource: Resource, scope: Scope) -> Found:
        is_pod = resource.group_kind == podspecs.POD
        read = self.live.list_pods if is_pod else partial(self.live.list, resource)
        try:
            return list(read(scope.namespace, scope.selector, self.shrink)), []
        except UndecidedError as error:
            if self.live.client is None:
                return [], []
            gap = error.gap(str(resource))
        if scope.namespace or not resource.namespaced:
            return [], [gap]
        # Rights are often given by namespace.
        names, complete = self._namespaces()
        parts = [self._list(resource, Scope(name, scope.selector)) for name in names]
        found = [obj for some, _ in parts for obj in some]
        return found, [g for _, gaps in parts for g in gaps] if complete and found else [gap]

    def _namespaces(self) -> tuple[list[str], bool]:
        try:
            listed = self.live.list(self.live.builtin("Namespace"), None)
        except UndecidedError:
            return [self.live.namespace or "default"], False
        return [objects.name(namespace) for namespace in listed], True

    def _emptiness(self, scope: Scope) -> list[Gap]:
        """A gap if an empty result may come from a misspelled namespace."""
        if scope.namespace is None:
            return []
        if self.live.client:
            with suppress(UndecidedError):
                if self.live.get(self.live.builtin("Namespace"), "", scope.namespace) is None:
                    return [Gap(f"namespace {scope.namespace}", "it does not exist", "Check -n.")]
            return []
        return [Gap(f"namespace {scope.namespace}", "--live has nothing that fits", "Check -n.")]
