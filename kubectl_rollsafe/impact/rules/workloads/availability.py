"""How many of a workload's pods stay ready while it rolls, and what may stall that."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import InputError, UndecidedError
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.timeline import Deleted, PodDeleted
from kubectl_rollsafe.impact.verdicts import ROLLED
from kubectl_rollsafe.kube import kinds, objects, owners, placement, podspecs, selectors
from kubectl_rollsafe.kube.causes import IDENTITY
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.rollouts import pace
from kubectl_rollsafe.kube.rollouts.pace import Availability, Roll


def measured(live: Live, item: Item) -> Item:
    """The item with its availability, and with the findings on downtime and stalls."""
    before, after = item.timeline.before, item.timeline.after
    if not (before and after and item.outcome in ROLLED and item.pods and item.pods.replaced):
        return item
    roll = Roll(item.pods.total, _ready(item, before), item.pods.replaced, item.verdict.lost)
    if objects.group_kind(before) == podspecs.POD:
        found = _of_pod(live, item, before)
    else:
        found = _of_workload(live, item, after, roll)
    item = replace(item, availability=found).finding(*_stalls(live, after, roll))
    if found and found.lowest == 0 < found.desired:
        step = "Plan a window for it, or run more pods and roll them one at a time."
        item = item.finding(Code.DOWNTIME("It is down until a new pod is ready.", step))
    is_rolling = found and found.lowest < found.desired and pace.of(after, roll)
    return item.noting(_budget_note(live, after) if is_rolling else None)


def _of_workload(live: Live, item: Item, after: Object, roll: Roll) -> Availability | None:
    timeline = item.timeline
    if any(not deletion.orphans for deletion in timeline.each(Deleted)):
        return roll.in_waves(roll.replaced)
    by_operator = any(event.by_operator for event in timeline.each(PodDeleted))
    is_unexplained = all(cause.path == IDENTITY for cause in item.causes)
    if not (by_operator or is_unexplained) and (found := pace.of(after, roll)):
        return found if _keeps_its_nodes(live, timeline.before or {}, after) else None
    size = timeline.behaviour.at_a_time
    return roll.in_waves(size) if size else None


def _of_pod(live: Live, item: Item, pod: Object) -> Availability | None:
    """A bare pod serves together with the others of its owner that run the same container."""
    peers: Sequence[Object] = [pod]
    if reference := objects.owner_reference(pod):
        metadata = {"name": reference.get("name"), "namespace": objects.namespace(pod)}
        try:
            found = live.children(live.builtin("Pod"), {**reference, "metadata": metadata})
        except UndecidedError:
            return None
        peers = [p for p in found if podspecs.is_active(p) and _main(p) == _main(pod)] or [pod]
    size = 1 if len(peers) == 1 else item.timeline.behaviour.at_a_time
    ready = sum(map(_is_ready, peers))
    return Availability(ready, max(ready - size, 0), 1) if size else None


def _main(pod: Object) -> str:
    return str(pod["spec"]["containers"][0]["name"])


def _ready(item: Item, workload: Object) -> int:
    pods, total = item.timeline.pods, item.pods.total if item.pods else 0
    if len(pods) >= total:
        return sum(map(_is_ready, pods))
    status = workload.get("status") or {}
    reported = status.get("readyReplicas") or status.get("numberReady") or 0
    return min(int(reported), total) if status.get("observedGeneration") else total


def _is_ready(pod: Object) -> bool:
    """A pod that was saved without its status is taken to be."""
    return podspecs.is_ready(pod) or not objects.dig(pod, "status", "conditions")


def _keeps_its_nodes(live: Live, before: Object, after: Object) -> bool:
    """A DaemonSet's pod on a node that no longer qualifies goes at once."""
    old, new = (podspecs.template(obj)["spec"] for obj in (before, after))
    if after["kind"] != "DaemonSet" or placement.is_same(old, new):
        return True
    names = [objects.dig(pod, "spec", "nodeName") for pod in owners.pods(live, before)]
    with suppress(UndecidedError):
        nodes = {objects.name(node): node for node in live.list(live.builtin("Node"), None)}
        return bool(names) and all(n in nodes and placement.fits(nodes[n], new) for n in names)
    return False


def _stalls(live: Live, workload: Object, roll: Roll) -> Iterator[Finding]:
    is_ordered = objects.dig(workload, "spec", "podManagementPolicy") == "OrderedReady"
    if is_ordered and roll.ready < roll.total and not kinds.is_on_delete(workload):
        yield Code.ROLLOUT_MAY_STALL(
            f"Only {roll.ready} of its pods are ready, and it replaces none until all are.",
            "Mend or delete those pods first.",
        )
    if not pace.waits_for_new_pods(workload):
        return
    for name in podspecs.claims(podspecs.template(workload)["spec"]):
        claim = None
        with suppress(UndecidedError):
            kind = live.builtin("PersistentVolumeClaim")
            claim = live.get(kind, objects.namespace(workload), name)
        modes = objects.dig(claim, "spec", "accessModes") or ()
        if modes and all(mode.startswith("ReadWriteOnce") for mode in modes):
            yield Code.ROLLOUT_MAY_STALL(
                f"The claim {name} is {modes[0]}. On another node the new pod cannot mount it, "
                "and the old pod waits for the new one.",
                "Use the strategy Recreate, or maxUnavailable: 1.",
            )


def _budget_note(live: Live, workload: Object) -> str | None:
    labels = objects.labels(podspecs.template(workload))
    with suppress(UndecidedError, InputError):
        for budget in live.list(live.builtin("PodDisruptionBudget"), objects.namespace(workload)):
            if selectors.from_spec(objects.dig(budget, "spec", "selector")).matches(labels):
                return f"{objects.key(budget)} does not hold this back: it limits only evictions."
    return None
