"""Whether the restarts that were predicted are over, for `--wait`."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

from kubectl_rollsafe.cluster import podowners
from kubectl_rollsafe.cluster.live.local import LocalLive
from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact.case import Prediction
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome
from kubectl_rollsafe.kube import kinds, objects, podspecs
from kubectl_rollsafe.kube.objects import Key, Object


def gaps(
    looks: Iterable[Mapping[Key, str]], seconds: float, progress: Callable[[str], None]
) -> list[Gap]:
    """What is unfinished at the last look. It stops at the first that finds nothing to wait for."""
    last: Mapping[Key, str] = {}
    for look in looks:
        for key in sorted(key for key in look if look[key] != last.get(key)):
            progress(f"waiting for {key}: {look[key]}")
        if not (last := look):
            break
    step = "Look at its pods and at the operator's log, and then verify again."
    return [
        Gap(f"the end of the roll of {k}", f"after {seconds:g}s, {v}", step)
        for k, v in last.items()
    ]


def unfinished(
    prediction: Prediction, items: Iterable[Item], past: LocalLive, now: LocalLive
) -> dict[Key, str]:
    """How far each such workload has come. Empty too after a surprise, which ends the wait."""
    before, found = podowners.workloads(past), {}
    was_ready, is_ready = _ready(before), _ready(podowners.workloads(now))
    for item in (each for each in items if each.key in prediction.outcomes and each.key in before):
        key, pods, expected = item.key, before[item.key], prediction.outcomes[item.key]
        restarted = {name.partition("/")[0] for name in item.details.get("containerRestarts", ())}
        done = len(restarted.union(item.details.get("podsGone", ())))
        due = min(prediction.replaced.get(key, 0), len(pods)) if expected in ROLLED else 0
        if Code.CONTAINER_RESTART in prediction.findings.get(key, ()):
            due = len(pods)
        if item.outcome == Outcome.LOOP or (done and key not in prediction.disruptive):
            return {}
        group, current = _group(key, pods), now.index.get(key, {})
        wanted = was_ready[group]
        if (row := kinds.of(current)) and row.replicas:
            wanted = min(wanted, kinds.replicas(current))
        if done < due:
            found[key] = f"{done} of its {due} pods have restarted"
        elif due and is_ready[group] < wanted:
            found[key] = f"{is_ready[group]} of its {wanted} pods are ready"
    return found


def _ready(workloads: Mapping[Key, Sequence[Object]]) -> Counter[Hashable]:
    found = Counter[Hashable]()
    for key, pods in workloads.items():
        found[_group(key, pods)] += sum(map(podspecs.is_ready, pods))
    return found


def _group(key: Key, pods: Sequence[Object]) -> Hashable:
    """A bare pod may come back under another name, so it counts with its owner's others."""
    is_bare = key.group_kind == podspecs.POD and objects.owner_reference(pods[0])
    return podowners.place(pods[0]) if is_bare else key
