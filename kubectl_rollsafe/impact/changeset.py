"""All the writes of a run, and the workloads of the namespaces that they touch."""

import threading
from collections.abc import Sequence
from contextlib import suppress

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact.fleets import Fleet
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.runners import Consumers
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import kinds, needs, objects, podspecs
from kubectl_rollsafe.kube.needs import Need
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver


def is_write(item: Item) -> bool:
    return item.outcome not in (Outcome.NONE, Outcome.REJECTED)


class Aftermath:
    def __init__(self, live: Live, items: Sequence[Item], profiles: ProfileResolver) -> None:
        self.live, self.items = live, {item.key: item for item in items}
        self._consumers = Consumers(live, profiles)
        self._fleets: dict[str, list[Fleet]] = {}
        self._users: dict[Key, list[tuple[Fleet, Need]]] = {}
        self._written: dict[str, list[Item]] = {}
        self._placed: dict[str, list[Item]] = {}
        for item in filter(is_write, items):
            self._written.setdefault(item.key.kind, []).append(item)
            self._placed.setdefault(item.key.namespace, []).append(item)
        self._lock = threading.Lock()

    def fleets(self, namespace: str) -> list[Fleet]:
        with self._lock:
            if namespace not in self._fleets:
                self._fleets[namespace] = self._gather(namespace)
                for fleet in self._fleets[namespace]:
                    for need in {n for each in fleet.templates for n in needs.of(each, namespace)}:
                        self._users.setdefault(need.key, []).append((fleet, need))
            return self._fleets[namespace]

    def fleet(self, item: Item) -> Fleet:
        """Of one item, without a look at the rest of its namespace."""
        return Fleet(self.live, self.items, item.key, item.timeline.before)

    def users(self, key: Key) -> list[tuple[Fleet, Need]]:
        """The workloads whose pods will need the object, in whichever namespace."""
        for namespace in [key.namespace] if key.namespace else self._homes_of_users(key):
            self.fleets(namespace)
        return self._users.get(key, [])

    def written(self, kind: str, namespace: str) -> list[Item]:
        """The items of a kind, in the namespace or in none, whose object comes, goes or changes."""
        return [i for i in self._written.get(kind, ()) if i.key.namespace in ("", namespace)]

    def written_workloads(self, namespace: str) -> list[Item]:
        """The namespace's items whose object comes, goes or changes, and runs pods."""
        return [
            item
            for item in self._placed.get(namespace, ())
            if podspecs.runs_pods(item.timeline.before or item.timeline.after or {})
        ]

    def require_sight(self, namespace: str) -> None:
        """Raises `UndecidedError` if `fleets` may lack some of the namespace's pods."""
        with self._lock:
            if error := self._consumers.blindness(namespace):
                raise error

    def stored(self, key: Key) -> Object | None:
        """An object as it will be, or None. Raises `UndecidedError` if that was not seen."""
        if item := self.items.get(key):
            return item.timeline.after
        resource = self.live.resource_for(key.group_kind)
        if resource is None and self.live.client is None:
            raise UndecidedError(f"--live holds no {key.group_kind}", "Add them to --live.")
        return self.live.get(resource, key.namespace, key.name) if resource else None

    def final(self, key: Key) -> Object | None:
        """The same, with None also for what was not seen."""
        with suppress(UndecidedError):
            return self.stored(key)
        return None

    def _homes_of_users(self, key: Key) -> set[str]:
        """Raises `UndecidedError` unless the workloads of all namespaces can be listed."""
        self.live.require_all_namespaces()
        listed = (
            o for kind in ("Pod", "CronJob", *kinds.ROLLING) for o in self.live.every(kind, None)
        )
        users = (obj for obj in listed if Need(key) in needs.of(podspecs.template(obj), ""))
        return {*map(objects.namespace, users), *self._placed} - {""}

    def _gather(self, namespace: str) -> list[Fleet]:
        live = self._consumers.candidates(namespace)
        new = (item for item in self.written_workloads(namespace) if not item.timeline.before)
        return [
            *(Fleet(self.live, self.items, objects.key(each), each) for each in live),
            *map(self.fleet, new),
        ]
