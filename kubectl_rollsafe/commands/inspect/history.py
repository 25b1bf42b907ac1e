"""What a workload's revisions give away: a template that will not hold still."""

import threading
from collections.abc import Sequence
from datetime import datetime, timedelta

from kubectl_rollsafe.cluster.live import Live, view
from kubectl_rollsafe.errors import Gap, UndecidedError
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.kube import kinds, objects
from kubectl_rollsafe.kube.objects import Object

_HISTORY = "deployment.kubernetes.io/revision-history"
# Judgments. One return to an old template is a rollback, and people deploy more slowly than this.
_RETURNS = 2
_BURST, _BURST_TIME = 5, timedelta(minutes=10)


class Revisions:
    """Lists each kind of revision once, when it is first needed."""

    def __init__(self, live: Live, namespace: str | None) -> None:
        self._live, self._namespace = live, namespace
        self._lock = threading.Lock()
        self._indexes: dict[tuple[str, str | None], dict[str, view.OwnerIndex] | None] = {}
        self.unseen: list[Gap] = []

    def flapping(self, workload: Object) -> Finding | None:
        row = kinds.of(workload)
        kind = row.revisions if row else None
        # Each revision but the first takes a change of the spec.
        if kind is None or (objects.dig(workload, "metadata", "generation") or _BURST) <= _RETURNS:
            return None
        revisions = self._of(kind, workload)
        if (returns := _returns(workload, revisions)) >= _RETURNS:
            message = f"Its template has gone back to an earlier one {returns} times."
        elif _has_burst(revisions):
            message = (
                f"Its last {_BURST} templates came within {_BURST_TIME.seconds // 60} minutes."
            )
        else:
            return None
        step = "Look for two writers that disagree, or for a render in unstable order."
        return Code.REVISION_FLAPPING(message, step)

    def _of(self, kind: str, workload: Object) -> Sequence[Object]:
        home = objects.namespace(workload)
        with self._lock:
            index = self._index(kind, self._namespace) or self._index(kind, home)
        return view.owned_by((index or {}).get(home, {}), workload)

    def _index(self, kind: str, namespace: str | None) -> dict[str, view.OwnerIndex] | None:
        if (kind, namespace) not in self._indexes:
            self._indexes[kind, namespace] = self._read(kind, namespace)
        return self._indexes[kind, namespace]

    def _read(self, kind: str, namespace: str | None) -> dict[str, view.OwnerIndex] | None:
        resource = self._live.builtin(kind)
        try:
            listed = self._live.list(resource, namespace, shrink=_dated)
        except UndecidedError as error:
            if self._live.client and namespace:
                self.unseen.append(error.gap(str(resource)))
            return None
        homes: dict[str, list[Object]] = {}
        for revision in listed:
            homes.setdefault(objects.namespace(revision), []).append(revision)
        return {home: view.index_by_owner(revisions) for home, revisions in homes.items()}


def _dated(revision: Object) -> Object:
    metadata = objects.without(revision["metadata"], "managedFields")
    metadata["annotations"] = {_HISTORY: objects.annotations(revision).get(_HISTORY, "")}
    return {"metadata": metadata, "revision": revision.get("revision")}


def _returns(workload: Object, revisions: Sequence[Object]) -> int:
    if workload["kind"] == "Deployment":
        earlier = (objects.annotations(revision).get(_HISTORY) for revision in revisions)
        return sum(len(numbers.split(",")) for numbers in earlier if numbers)
    # A revision that is used again gets a new number. Once old ones are pruned, that is hidden.
    limit = objects.dig(workload, "spec", "revisionHistoryLimit")
    if not 1 < len(revisions) <= (10 if limit is None else limit):
        return 0
    return int(max(revision.get("revision") or 0 for revision in revisions) - len(revisions))


def _has_burst(revisions: Sequence[Object]) -> bool:
    stamps = (objects.dig(revision, "metadata", "creationTimestamp") for revision in revisions)
    newest = sorted(map(datetime.fromisoformat, filter(None, stamps)))[-_BURST:]
    return len(newest) == _BURST and newest[-1] - newest[0] <= _BURST_TIME
