"""A verification from a snapshot to a report."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from kubectl_rollsafe.cluster import podowners
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.cluster.live.local import LocalLive
from kubectl_rollsafe.commands import snapshot
from kubectl_rollsafe.commands.verify import configs, predictions, workloads
from kubectl_rollsafe.commands.verify.churn import Churn
from kubectl_rollsafe.commands.verify.predictions import Prediction
from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.files.snapshots import Snapshot
from kubectl_rollsafe.impact.results import Report, Unseen
from kubectl_rollsafe.kube import objects, rollouts
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.selectors import Selector
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.operators.profiles.model import Profile

_MOVING = frozenset(map(str, rollouts.RULES))
_COMPARED = frozenset(map(str, (*snapshot.ROLLING, snapshot.NAMESPACE)))
# Few enough looks to spare the API server, and enough to meet several turns of a loop.
_LOOKS = 60
_SHORTEST_PAUSE = 0.25


@dataclass(frozen=True)
class Settings:
    namespace: str | None = None
    selector: Selector | None = None
    profile: Profile | None = None
    watch: float = 0
    prediction: Prediction | None = None


def verify(
    before: Snapshot, live: Live, settings: Settings, progress: Callable[[str], None]
) -> Report:
    before = _in_namespace(before, settings.namespace)
    then = _index(before)
    custom = {str(k.group_kind) for k, obj in then.items() if workloads.is_custom_workload(obj)}
    after = _now(live, before, _COMPARED | custom)
    _require_same_cluster(then, _index(after), live)
    churn = Churn(then)
    if settings.watch:
        if live.client is None:
            raise InputError("--watch needs a cluster, and --live contacts none")
        progress(f"watching {live.source} for {settings.watch:g}s")
        for look in _looks(live, before, settings.watch):
            churn.observe(_index(look))
        after = _now(live, before, _COMPARED | custom)
    churn.observe(_index(after))
    past, present = LocalLive.of(before), LocalLive.of(after)
    profiles = ProfileResolver.among(
        (then[key] for key in podowners.workloads(then)), settings.profile
    )
    comparison = workloads.Comparison(past, present, profiles, settings.selector)
    rolled = [churn.weigh(item) for item in comparison.items()]
    items = [
        *rolled,
        *configs.compare(past, present, rolled, profiles, narrow=bool(settings.selector)),
    ]
    report = Report(
        "Verification",
        live.source,
        tuple(items),
        tuple(_unseen(before, after, set(map(str, snapshot.ROLLING)) | custom, empty=not rolled)),
        (f"Since {before.header.taken or 'the snapshot'}, taken from {before.header.source}.",),
        {"since": before.header.taken},
    )
    return predictions.hold(report, settings.prediction) if settings.prediction else report


def _index(taken: Snapshot) -> dict[Key, Object]:
    return {objects.key(obj): obj for obj in taken.objects}


def _in_namespace(taken: Snapshot, namespace: str | None) -> Snapshot:
    return snapshot.of(LocalLive.of(taken), namespace) if namespace else taken


def _now(live: Live, before: Snapshot, kinds: frozenset[str]) -> Snapshot:
    if live.client:
        return snapshot.take(live.client, before.header.namespaces, kinds)
    found, namespaces = snapshot.of(live, None), before.header.namespaces
    kept = (o for o in found.objects if not namespaces or objects.namespace(o) in ("", *namespaces))
    return replace(found, objects=list(kept))


def _looks(live: Live, before: Snapshot, seconds: float) -> Iterator[Snapshot]:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        yield _now(live, before, _MOVING)
        time.sleep(max(0, min(deadline - time.monotonic(), max(_SHORTEST_PAUSE, seconds / _LOOKS))))


def _require_same_cluster(then: dict[Key, Object], now: dict[Key, Object], live: Live) -> None:
    """Nobody can delete kube-system, so its uid names the cluster."""
    key = Key(*snapshot.NAMESPACE, "", "kube-system")
    if key in then and key in now and objects.uid(then[key]) != objects.uid(now[key]):
        raise InputError(f"the snapshot is of another cluster than {live.source}; check --context")


def _unseen(before: Snapshot, after: Snapshot, kinds: set[str], *, empty: bool) -> Iterator[Unseen]:
    for when, taken in ("in the snapshot", before), ("now", after):
        for gap in taken.header.unseen:
            if gap.what in kinds:
                yield Unseen(f"{gap.what}, {when}", gap.reason, "Use a user who may list them.")
    if empty:
        step = "Check -n and -l, here and in `snapshot`."
        yield Unseen("the workloads", "the snapshot has none in scope", step)
