"""Live objects from an API server, in few requests."""

import functools
import operator
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from kubectl_rollsafe.cluster import api, concurrency
from kubectl_rollsafe.cluster.api import Shrink
from kubectl_rollsafe.cluster.live import view
from kubectl_rollsafe.cluster.live.view import Live
from kubectl_rollsafe.errors import ClusterError, Gap, InputError, UndecidedError
from kubectl_rollsafe.kube import (
    bookkeeping,
    objects,
    podspecs,
    secrets,
    selectors,
    sight,
    wellknown,
)
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.resources import CRD, Resource
from kubectl_rollsafe.kube.selectors import Requirement, Selector

T = TypeVar("T")

# A judgment: after this many narrow reads of one kind in one namespace, a list is cheaper.
_NARROW_READS = 8
_NOT_HELMS = Selector((Requirement("owner", "NotIn", ("helm",)),))
_NOT_ENDED = "status.phase!=Succeeded,status.phase!=Failed"


class RemoteLive(Live):
    """Asks the server each question once, and lists a kind that is often read by name."""

    client: api.Client
    is_cluster = True

    def __init__(self, client: api.Client) -> None:
        self.client = client
        self.source = f"context {client.context}"
        self.namespace = client.namespace
        self._answers: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)
        self._reads: Counter[Hashable] = Counter()
        self._guard = threading.Lock()

    @functools.cached_property
    def minor(self) -> int:
        return self.client.minor()

    def resources(self) -> Sequence[Resource]:
        return self.client.resources()

    def resource(self, api_version: str, kind: str) -> Resource | None:
        return self.client.resource(api_version, kind)

    def get(self, resource: Resource, namespace: str, name: str) -> Object | None:
        def fetch() -> Object | None:
            # CRDs and Secrets are large, and a run needs few of those that a list would bring.
            if resource.kind not in (CRD.kind, "Secret") and self._is_busy(resource, namespace):
                with sight.glancing(), suppress(UndecidedError):
                    return self._by_name(resource, namespace).get(name)
            with _as_evidence("get", resource, namespace):
                return self.client.get(resource, namespace, name)

        return self._once(("get", resource, namespace, name), fetch)

    def list(
        self,
        resource: Resource,
        namespace: str | None,
        selector: Selector | None = None,
        shrink: Shrink | None = None,
    ) -> Sequence[Object]:
        namespace = namespace if resource.namespaced else None
        labels = str(selector) if selector else None

        def fetch() -> Sequence[Object]:
            with _as_evidence("list", resource, namespace):
                return self.client.list(resource, namespace, labels=labels, shrink=shrink)

        return self._once(("list", resource, namespace, labels, shrink), fetch)

    def list_pods(
        self, namespace: str | None, selector: Selector | None, shrink: Shrink
    ) -> Sequence[Object]:
        """As in `Live`. A Deployment's pods, most of a cluster, come as metadata alone."""
        pods, asked = self.builtin("Pod"), selector.requirements if selector else ()
        labelled, others = (
            Selector((*asked, Requirement(wellknown.TEMPLATE_HASH, test)))
            for test in ("Exists", "DoesNotExist")
        )

        def if_stray(pod: Object) -> Object | None:
            """The pod if no ReplicaSet owns it, despite its label. It must then be read whole."""
            if objects.group_kind(objects.owner_reference(pod) or {}) != ("apps", "ReplicaSet"):
                return pod
            shrink(pod)
            return None

        def strays() -> Sequence[Object]:
            with _as_evidence("list", pods, namespace):
                found = self.client.list(
                    pods,
                    namespace,
                    labels=labelled,
                    fields=_NOT_ENDED,
                    metadata_only=True,
                    shrink=if_stray,
                )
            whole = (self.get(pods, objects.namespace(pod), objects.name(pod)) for pod in found)
            return list(filter(None, map(shrink, filter(None, whole))))

        def fetch() -> Sequence[Object]:
            parts = (strays, lambda: self.list(pods, namespace, others, shrink))
            return [pod for part in concurrency.each(self, operator.call, parts) for pod in part]

        return self._once(("pods", namespace, selector, shrink), fetch)

    def every(
        self, kind: GroupKind, namespace: str | None, selector: Selector | None = None
    ) -> Sequence[Object]:
        if resource := self.resource_for(kind):
            with suppress(UndecidedError):
                return self.list(resource, namespace, selector)
        for version, problem in self.client.undiscovered.items():
            if version.rpartition("/")[0] == kind.group:
                reason = f"the API {version} does not answer: {problem}"
                sight.record(Gap(str(kind), reason, "Run again once it does."))
        return ()

    def every_owned(self, kind: GroupKind, namespace: str | None) -> Sequence[Object]:
        resource = self.builtin(kind.kind)

        def stub(obj: Object) -> Object | None:
            fields = ("name", "namespace", "ownerReferences")
            metadata = {field: obj["metadata"].get(field) for field in fields}
            return obj | {"metadata": metadata} if metadata["ownerReferences"] else None

        def fetch() -> Sequence[Object]:
            with _as_evidence("list", resource, namespace):
                return self.client.list(resource, namespace, metadata_only=True, shrink=stub)

        with suppress(UndecidedError):
            return self._once(("stubs", resource, namespace), fetch)
        return ()

    def children(self, resource: Resource, owner: Object) -> Sequence[Object]:
        namespace = objects.namespace(owner)
        spec = objects.dig(owner, "spec", "selector")
        narrow = objects.dig(spec, "matchLabels") and not self._is_busy(
            "owned", resource, namespace
        )
        selector = selectors.from_spec(spec) if narrow else None

        def fetch() -> view.OwnerIndex:
            listed = self.list(resource, namespace, selector, bookkeeping.unmanaged)
            return view.index_by_owner(listed)

        index = self._once(("owned", resource, namespace, str(selector)), fetch)
        return view.owned_by(index, owner)

    def secret_values(self, beside: Sequence[Key] = ()) -> frozenset[bytes]:
        homes: dict[str, list[Key]] = {}
        for key in beside:
            homes.setdefault(key.namespace, []).append(key)
        concurrency.each(self, self._read_secrets, [keys for home, keys in homes.items() if home])
        answers = list(self._answers.values())
        listed = (obj for answer in answers if isinstance(answer, Sequence) for obj in answer)
        return secrets.values_in([*answers, *listed])

    def _read_secrets(self, beside: Sequence[Key]) -> None:
        """Reads a namespace's Secrets but Helm's records, or else those that pods refer to."""
        resource, home = self.builtin("Secret"), beside[0].namespace
        # They are read only to be hidden, so a failure must not cost a report that is ready.
        with sight.glancing(), suppress(ClusterError):
            with suppress(UndecidedError):
                self.list(resource, home, _NOT_HELMS, bookkeeping.unmanaged)
                return
            for key in (key for key in beside if key.name and key.group_kind != secrets.SECRET):
                with suppress(UndecidedError, InputError):
                    for used in podspecs.config_keys(self.find(key) or {}):
                        if used.kind == resource.kind:
                            self.find(used)

    def _by_name(self, resource: Resource, namespace: str) -> dict[str, Object]:
        return self._once(
            ("names", resource, namespace),
            lambda: {objects.name(item): item for item in self.list(resource, namespace)},
        )

    def _is_busy(self, *subject: Hashable) -> bool:
        with self._guard:
            self._reads[subject] += 1
            return self._reads[subject] > _NARROW_READS

    def _once(self, question: Hashable, fetch: Callable[[], T]) -> T:
        """The answer of `fetch`, which runs once for all threads. A refusal is remembered too."""
        with self._guard:
            lock = self._locks[question]
        with lock:
            if question not in self._answers:
                try:
                    self._answers[question] = fetch()
                except UndecidedError as error:
                    self._answers[question] = error
        answer: T = self._answers[question]
        if isinstance(answer, UndecidedError):
            raise sight.failed(answer.gap())
        return answer


@contextmanager
def _as_evidence(verb: str, resource: Resource, namespace: str | None) -> Iterator[None]:
    """Turns a failed read into an `UndecidedError`, so that it leaves a gap and ends no run."""
    what = f"{resource} in namespace {namespace}" if namespace else str(resource)
    try:
        yield
    except api.ForbiddenError as error:
        settle = f"Run as a user who may {verb} {what}."
        raise UndecidedError(f"not allowed to {verb} {what}", settle) from error
    except api.ApiError as error:
        if error.code == 401:
            raise
        reason = f"could not {verb} {what}: {error.message}"
        raise UndecidedError(reason, "Run again once the API server answers for them.") from error
