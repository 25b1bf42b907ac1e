"""What every source of live objects offers."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Sequence

from kubectl_rollsafe.cluster.api import Client, Shrink
from kubectl_rollsafe.errors import Gap, InputError
from kubectl_rollsafe.kube import objects, resources
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.reader import Reader
from kubectl_rollsafe.kube.resources import Resource
from kubectl_rollsafe.kube.selectors import Selector

OwnerIndex = dict[tuple[str, str], list[Object]]


class Live(Reader):
    """A `Reader`, with the further reads that commands need. A failed read records its gap."""

    # None with files.
    client: Client | None
    # The namespace that applies when the user names none. None with files: all are in scope.
    namespace: str | None
    # The kinds that a snapshot could not read, as `Deployment.apps`.
    gaps: Sequence[Gap] = ()

    @abstractmethod
    def resource(self, api_version: str, kind: str) -> Resource | None:
        """The resource for a manifest's apiVersion and kind; None if that is not served."""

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
        ignore it. It raises as `get` does.
        """

    def list_pods(
        self, namespace: str | None, selector: Selector | None, shrink: Shrink
    ) -> Sequence[Object]:
        """As `list`, for a `shrink` that at most counts a Deployment's pods, and drops them.

        It may get only their metadata, and only those that have not ended.
        """
        return self.list(self.builtin("Pod"), namespace, selector, shrink)

    @abstractmethod
    def secret_values(self, beside: Sequence[Key] = ()) -> frozenset[bytes]:
        """The values of the Secrets read so far, and of those that `beside` could have copied."""

    def reveal(self, known: Iterable[Object]) -> None:
        """Puts back the copies of Secret values that a snapshot withheld, and `known` has too."""

    def homes(self, key: Key) -> set[str]:
        """The namespaces that a manifest which names none may be meant for."""
        return {self.namespace} if self.namespace else set()

    def resolve(self, word: str) -> Resource:
        """The resource that a word such as `sts` means. Raises `InputError` if there is none."""
        found = resources.resolve(word, self.resources())
        if found is None:
            raise InputError(f"{self.source} has no resource type {word!r}")
        return found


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
