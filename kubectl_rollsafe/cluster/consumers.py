"""The things in a namespace that run pods, and so may use a ConfigMap or Secret."""

from collections.abc import Sequence
from contextlib import suppress

from kubectl_rollsafe.cluster import owners
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact.results import Unseen
from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.objects import Object

_WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet")


class Consumers:
    def __init__(self, live: Live) -> None:
        self._live = live
        self._found: dict[str, list[Object]] = {}
        self._gaps: dict[str, UndecidedError] = {}

    @property
    def unseen(self) -> list[Unseen]:
        return [
            Unseen.of(f"the users of changed config in namespace {namespace}", error)
            for namespace, error in self._gaps.items()
        ]

    def sees(self, namespace: str) -> bool:
        self.candidates(namespace)
        return namespace not in self._gaps

    def candidates(self, namespace: str) -> Sequence[Object]:
        """Workloads, and the pods that belong to none of them."""
        if namespace not in self._found:
            self._found[namespace] = self._search(namespace)
        return self._found[namespace]

    def _search(self, namespace: str) -> list[Object]:
        listed: list[Object] = []
        errors = []
        for kind in "Pod", *_WORKLOADS:
            try:
                listed += self._live.list(self._live.builtin(kind), namespace)
            except UndecidedError as error:
                errors.append(error)
        # `kubectl get` leaves no trace of a kind that has no objects, so files need only show some.
        if errors and (self._live.client or len(errors) > len(_WORKLOADS)):
            self._gaps[namespace] = errors[0]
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
