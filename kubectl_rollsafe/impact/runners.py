"""The things in a namespace that run pods, and so may use a ConfigMap or Secret."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import Gap, UndecidedError
from kubectl_rollsafe.impact import evidence
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.impact.rules.config import files
from kubectl_rollsafe.impact.rules.workloads import references
from kubectl_rollsafe.kube import bookkeeping, kinds, objects, owners, podspecs, selectors
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.operators.profiles.model import Behaviour


def follow(
    live: Live, items: Sequence[Item], profiles: ProfileResolver
) -> tuple[list[Item], list[Gap]]:
    """The items with what changed config does to its users, and where those could not be seen."""
    consumers = Consumers(live, profiles)
    return files.follow(items, consumers), consumers.unseen


class Consumers:
    """Reads the workloads of a namespace once, and remembers where it could not."""

    def __init__(self, live: Live, profiles: ProfileResolver) -> None:
        self._live, self._profiles = live, profiles
        self._found: dict[str, list[Object]] = {}
        self._gaps: dict[str, UndecidedError] = {}

    @property
    def unseen(self) -> list[Gap]:
        return [
            error.gap(f"the users of changed config in namespace {namespace}")
            for namespace, error in self._gaps.items()
        ]

    def sees(self, namespace: str) -> bool:
        return self.blindness(namespace) is None

    def blindness(self, namespace: str) -> UndecidedError | None:
        """Why some of the namespace's workloads or pods could not be read."""
        self.candidates(namespace)
        return self._gaps.get(namespace)

    def candidates(self, namespace: str) -> Sequence[Object]:
        """Workloads, and the pods that belong to none of them."""
        if namespace not in self._found:
            self._found[namespace] = self._search(namespace)
        return self._found[namespace]

    def jobs(self, namespace: str) -> Sequence[Object]:
        with suppress(UndecidedError):
            return self._live.list(self._live.builtin("Job"), namespace)
        return ()

    def followers(self, workload: Object) -> Sequence[Object]:
        try:
            return list(references.followers(self._live, workload, self._profiles))
        except UndecidedError as error:
            if not kinds.pod_count(workload):  # else its own restart fails the run already
                self._gaps[objects.namespace(workload)] = error
            return ()

    def get(self, key: Key) -> Object | None:
        return self._live.get(self._live.builtin(key.kind), key.namespace, key.name)

    def everywhere(self, kind: str, labels: str | None = None) -> Sequence[Object]:
        resource, selector = self._live.builtin(kind), selectors.parse(labels) if labels else None
        with suppress(UndecidedError):
            return self._live.list(resource, None, selector, bookkeeping.unmanaged)
        found: list[Object] = []
        for namespace in self._found:
            with suppress(UndecidedError):
                found += self._live.list(resource, namespace, selector)
        return found

    def pod_names(self, workload: Object) -> list[str]:
        return [objects.name(pod) for pod in owners.pods(self._live, workload)]

    def behaviour(self, workload: Object) -> Behaviour:
        return self._profiles.behaviour(workload)

    def item(self, workload: Object, known: Item | None) -> Item:
        profile = self._profiles.pick(workload)
        item = known or evidence.item(self._live, workload, profile, Evidence.CLIENT)
        return replace(item, timeline=evidence.with_pods(self._live, item.timeline))

    def _search(self, namespace: str) -> list[Object]:
        listed: list[Object] = []
        for kind in "Pod", *kinds.ROLLING:
            try:
                listed += self._live.every(kind, namespace)
            except UndecidedError as error:
                self._gaps.setdefault(namespace, error)
        if not listed:
            self._require_any_kind(namespace)
        with suppress(UndecidedError):  # they add only pods that are yet to start
            listed += self._live.list(self._live.builtin("CronJob"), namespace)
        found = {objects.key(obj): obj for obj in listed if obj["kind"] != "Pod"}
        for pod in listed:
            if (
                pod["kind"] == "Pod"
                and podspecs.is_active(pod)
                and owners.workload_key(pod) not in found
            ):
                runner = owners.runner(self._live, pod)
                found.setdefault(objects.key(runner), runner)
        return list(found.values())

    def _require_any_kind(self, namespace: str) -> None:
        """Files that hold no pod or workload at all do not show that none runs."""
        errors = []
        for kind in "Pod", *kinds.ROLLING:
            try:
                self._live.list(self._live.builtin(kind), namespace)
                return
            except UndecidedError as error:
                errors.append(error)
        self._gaps.setdefault(namespace, errors[0])
