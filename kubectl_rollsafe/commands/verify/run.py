"""A verification from a snapshot to a report."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from kubectl_rollsafe.cluster import capture, podowners
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.cluster.live.local import LocalLive
from kubectl_rollsafe.commands.verify import awaiting, configs, others, workloads
from kubectl_rollsafe.commands.verify.watch import Watch
from kubectl_rollsafe.errors import Gap, InputError
from kubectl_rollsafe.files.snapshots import Snapshot
from kubectl_rollsafe.impact import judge
from kubectl_rollsafe.impact.case import Case, Prediction
from kubectl_rollsafe.impact.details import ReportDetails
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import kinds, objects, rbac, resources
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.selectors import Selector
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.operators.profiles.model import Profile

_MOVING = frozenset(map(str, kinds.WORKLOADS))
_COMPARED = frozenset(map(str, (*capture.ROLLING, capture.NAMESPACE)))
_BUILT_IN = frozenset(
    str(resources.kind_named(kind))
    for kind in (*rbac.ROLES, *rbac.BINDINGS, "NetworkPolicy", "Ingress", "IngressClass", "Service")
)
_EXPECTED = (Outcome.NONE, Outcome.RESTART)
# Few enough looks to spare the API server, and enough to meet several turns of a loop.
_LOOKS = 60
_SHORTEST_PAUSE = 0.25


@dataclass(frozen=True)
class Options:
    """What to compare, and against which prediction. `wait` and `watch` are in seconds."""

    namespace: str | None = None
    all_namespaces: bool = False
    selector: Selector | None = None
    profile: Profile | None = None
    wait: float = 0
    watch: float = 0
    prediction: Prediction | None = None


def verify(
    before: Snapshot, live: Live, options: Options, progress: Callable[[str], None]
) -> Report:
    """What has happened to the objects of a snapshot since it was taken."""
    before = _in_namespace(before, options.namespace)
    past = LocalLive.of(before)
    custom = {str(k.group_kind) for k, o in past.index.items() if workloads.is_custom_workload(o)}
    scope = before.header.namespaces
    beside = {str(k.group_kind) for k, o in past.index.items() if others.is_compared(o, scope)}
    # A new role or policy may make up for one that went.
    wanted = _COMPARED | custom | beside | (_BUILT_IN & set(before.header.kinds))
    after = _now(live, before, wanted)
    _require_same_cluster(past.index, LocalLive.of(after).index, live)
    past.reveal(after.objects)
    watch = Watch(past)
    serving = (past.index[key] for key in podowners.workloads(past))
    profiles = ProfileResolver.among(serving, options.profile)
    prediction, late = options.prediction, list[Gap]()

    def is_asked(item: Item) -> bool:
        return not (prediction and prediction.is_plan) or item.key in prediction.outcomes

    def compared_with(now: LocalLive) -> list[Item]:
        found = workloads.Comparison(past, now, watch, profiles, options.selector).items()
        return list(filter(is_asked, found))

    if options.wait or options.watch:
        late = _follow(live, before, options, watch, compared_with, progress)
        after = _now(live, before, wanted)
    present = LocalLive.of(after)
    present.reveal(past.everything)
    rolled = compared_with(present)
    own = prediction.operators if prediction else ()
    is_narrow = bool(options.selector or (prediction and prediction.is_plan))
    subjects = [
        *(i.as_operator() if i.key in own and i.outcome in _EXPECTED else i for i in rolled),
        *configs.items(past, present, rolled, narrow=is_narrow, live=live),
    ]
    rest = list(filter(is_asked, others.items(past, present, options.selector)))
    case = Case(past, [*subjects, *rest], profiles, is_past=True, prediction=options.prediction)
    found, aside = judge.decide(case), {item.key for item in rest}
    items = tuple(item for item in found.items if item.key not in aside or _is_notable(item))
    compared = set(map(str, capture.ROLLING)) | custom | beside
    unseen = [*_unseen(before, after, compared, empty=not rolled), *_beyond(before, options), *late]
    details = ReportDetails(since=before.header.taken)
    if options.prediction:
        missed = (Code.PREDICTION_MISSED, Code.PREDICTION_UNMET)
        is_off = any(item.undetermined or any(map(item.has, missed)) for item in items)
        details["asPredicted"] = not (is_off or found.unseen or late)
    when = f" at {before.header.taken}" if before.header.taken else ""
    return Report(
        "Verification",
        live.source,
        items,
        (*unseen, *found.unseen),
        (f"The snapshot was taken from {before.header.source}{when}.",),
        details,
    ).knowing(past.secret_values(), present.secret_values())


def _follow(
    live: Live,
    before: Snapshot,
    options: Options,
    watch: Watch,
    compared_with: Callable[[LocalLive], list[Item]],
    progress: Callable[[str], None],
) -> list[Gap]:
    """A gap for each predicted roll that does not end in time. Then it watches."""
    if live.client is None:
        flag = "--wait" if options.wait else "--watch"
        raise InputError(f"{flag} needs a cluster, and --live contacts none")
    late = []
    if (prediction := options.prediction) and options.wait:
        looks = _looks(live, before, options.wait, watch)
        steps = (awaiting.unfinished(prediction, compared_with(n), watch.past, n) for n in looks)
        late = awaiting.gaps(steps, options.wait, progress)
    if options.watch:
        progress(f"watching {live.source} for {options.watch:g}s")
        deque(_looks(live, before, options.watch, watch), maxlen=0)
    return late


def _is_notable(item: Item) -> bool:
    return item.outcome == Outcome.DELETE or bool(item.findings)


def _beyond(before: Snapshot, options: Options) -> Iterator[Gap]:
    if options.all_namespaces and (held := before.header.namespaces):
        reason = f"-A asks for them, and the snapshot has only {', '.join(held)}"
        yield Gap("the other namespaces", reason, "Leave out -A, or take the snapshot with -A.")


def _in_namespace(taken: Snapshot, namespace: str | None) -> Snapshot:
    return capture.of(LocalLive.of(taken), namespace) if namespace else taken


def _now(live: Live, before: Snapshot, only: frozenset[str]) -> Snapshot:
    if live.client:
        return capture.take(live.client, before.header.namespaces, only)
    found, namespaces = capture.of(live, None), before.header.namespaces
    kept = (o for o in found.objects if not namespaces or objects.namespace(o) in ("", *namespaces))
    return replace(found, objects=list(kept))


def _looks(live: Live, before: Snapshot, seconds: float, watch: Watch) -> Iterator[LocalLive]:
    """The workloads and pods as they are, again and again. `watch` is shown each."""
    deadline = time.monotonic() + seconds
    while (started := time.monotonic()) < deadline:
        watch.observe(now := LocalLive.of(_now(live, before, _MOVING)))
        yield now
        # The longer a look takes, the larger the cluster, and the more its API server is spared.
        pause = max(_SHORTEST_PAUSE, min(seconds / _LOOKS, 2), time.monotonic() - started)
        time.sleep(max(0, min(deadline - time.monotonic(), pause)))


def _require_same_cluster(
    then: Mapping[Key, Object], now: Mapping[Key, Object], live: Live
) -> None:
    """Nobody can delete kube-system, so its uid names the cluster."""
    key = Key(*capture.NAMESPACE, "", "kube-system")
    if key in then and key in now and objects.uid(then[key]) != objects.uid(now[key]):
        raise InputError(f"the snapshot is of another cluster than {live.source}; check --context")


def _unseen(before: Snapshot, after: Snapshot, compared: set[str], *, empty: bool) -> Iterator[Gap]:
    for when, taken in ("in the snapshot", before), ("now", after):
        for gap in taken.header.unseen:
            if gap.what in compared or (taken is before and gap.what in _BUILT_IN):
                yield Gap(f"{gap.what}, {when}", gap.reason, "Use a user who may list them.")
    if empty:
        step = "Check -n and -l, here and in `snapshot`."
        yield Gap("the workloads", "the snapshot has none in scope", step)
