"""The pods of a namespace, as they run now and as they will once everything is written."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from kubectl_rollsafe.cluster import owners
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome
from kubectl_rollsafe.kube import kinds, objects, podspecs
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.predict.consumers import Consumers


@dataclass(frozen=True)
class Fleet:
    """One workload's pods. A template stands for them where they were not seen."""

    key: Key
    now: Sequence[Object]
    # Those that keep running, and those that it makes from now on.
    kept: Sequence[Object]
    made: Sequence[Object]
    # What it would make a pod from. None once it is gone, or has no pods.
    template: Object | None

    @property
    def after(self) -> list[Object]:
        return [*self.kept, *self.made]


class Aftermath:
    def __init__(self, live: Live, items: Sequence[Item], profiles: ProfileResolver) -> None:
        self.live, self.items = live, {item.key: item for item in items}
        self._consumers = Consumers(live, profiles)
        # The live workloads of the namespaces that have been asked about.
        self.workloads: dict[Key, Object] = {}
        self._fleets: dict[str, list[Fleet]] = {}
        self._users: dict[Key, list[Fleet]] = {}
        self._written: dict[str, list[Item]] = {}
        for item in items:
            if item.outcome not in (Outcome.NONE, Outcome.REJECTED):
                self._written.setdefault(item.key.kind, []).append(item)
        self._lock = threading.Lock()

    def fleets(self, namespace: str) -> list[Fleet]:
        with self._lock:
            if namespace not in self._fleets:
                self._fleets[namespace] = self._gather(namespace)
                for fleet in self._fleets[namespace]:
                    uses = podspecs.config_uses((fleet.template or {}).get("spec") or {})
                    for key in {Key("", use.kind, namespace, use.name) for use in uses}:
                        self._users.setdefault(key, []).append(fleet)
            return self._fleets[namespace]

    def users(self, config: Key) -> list[Fleet]:
        """Those whose new pods would refer to a ConfigMap or Secret."""
        self.fleets(config.namespace)
        return self._users.get(config, [])

    def written(self, kind: str, namespace: str) -> list[Item]:
        """The items of a kind, in the namespace or in none, whose object comes, goes or changes."""
        return [i for i in self._written.get(kind, ()) if i.key.namespace in ("", namespace)]

    def require_sight(self, namespace: str) -> None:
        """Raises `UndecidedError` if `fleets` may lack some of the namespace's pods."""
        with self._lock:
            if error := self._consumers.blindness(namespace):
                raise error

    def final(self, key: Key) -> Object | None:
        """A built-in object as it will be. None if it is gone, or was not seen."""
        if (item := self.items.get(key)) and item.timeline.after:
            return item.timeline.after
        with suppress(UndecidedError):
            kind = self.live.builtin(key.kind)
            return None if item else self.live.get(kind, key.namespace, key.name)
        return None

    def _gather(self, namespace: str) -> list[Fleet]:
        found = {objects.key(obj): obj for obj in self._consumers.candidates(namespace)}
        self.workloads |= found
        own = (item for item in self.items.values() if item.key.namespace == namespace)
        new = (item for item in own if item.after and not item.timeline.before)
        templates = ((item.key, podspecs.template(item.after or {})) for item in new)
        return [
            *map(self._fleet, found.values()),
            *(Fleet(key, (), (), [each], each) for key, each in templates if each),
        ]

    def _fleet(self, workload: Object) -> Fleet:
        key, old = objects.key(workload), podspecs.template(workload)
        now = owners.pods(self.live, workload) or ([old] if kinds.pod_count(workload) != 0 else [])
        item = self.items.get(key)
        final = item.timeline.after if item and item.timeline.events else workload
        if final is None or (kinds.replicas(final) == 0 < kinds.replicas(workload)):
            return Fleet(key, now, (), (), None)
        new = podspecs.template(final)
        if not (item and item.outcome in ROLLED):
            # An edit to a running pod's labels takes effect where it is.
            edits = (self.items.get(objects.key(pod)) if "kind" in pod else None for pod in now)
            kept = [(e and e.after) or pod for e, pod in zip(edits, now, strict=True)]
            is_due = item is not None and item.outcome == Outcome.DEFERRED
            return Fleet(key, now, kept, [new] if is_due else (), new)
        is_partial = item.pods is not None and item.pods.replaced < item.pods.total
        return Fleet(key, now, now if is_partial else (), [_like(p, old, new) for p in now], new)


def _like(pod: Object, old: Object, new: Object) -> Object:
    """The labels that an operator gave a running pod are taken to come back."""
    given = {k: v for k, v in objects.labels(pod).items() if k not in objects.labels(old)}
    return objects.with_value(new, ("metadata", "labels"), given | objects.labels(new))
