"""How many of a workload's pods stay ready while it rolls."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.impact import evidence, wording
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.impact.podsets import PodSet
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.rule import Answer, Rule
from kubectl_rollsafe.impact.rules.traffic import behind
from kubectl_rollsafe.impact.timeline import Deleted, PodDeleted
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome
from kubectl_rollsafe.kube import (
    fieldsets,
    kinds,
    objects,
    owners,
    podspecs,
    selectors,
    services,
    sight,
    wellknown,
)
from kubectl_rollsafe.kube.causes import IDENTITY
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.rollouts import pace
from kubectl_rollsafe.kube.rollouts.pace import Availability, Roll
from kubectl_rollsafe.kube.services import SERVICE
from kubectl_rollsafe.operators import authorship

_NO_PROBE = (
    "Its new pods have no readiness probe, so each counts as up as soon as it starts, even if it "
    "then fails."
)


def roll_of(item: Item) -> Roll | None:
    """The pods of an item that replaces some now."""
    before, pods = item.timeline.before, item.pods
    if not (before and item.timeline.after and item.outcome in ROLLED and pods):
        return None
    if not (pods.replaced or item.verdict.lost):
        return None
    return Roll(pods.total, _ready(item, before), pods.replaced, item.verdict.lost)


def _check(change: ChangeSet, item: Item) -> Iterator[Answer]:
    before, after = item.timeline.before, item.timeline.after
    if before and after and item.outcome == Outcome.DEFERRED and _waits_for_a_person(item, after):
        ready = _ready(item, before) - item.verdict.lost
        yield Availability(max(ready, 0), max(ready, 0), 0)
    if not (before and after and (roll := roll_of(item))):
        return
    podset = change.podset(item)
    if not (item.timeline.pods or evidence.is_counted_by_status(change.live, before)):
        with sight.taking_files_as_whole():
            owners.pods(change.live, before)  # a status may lag behind its pods
    is_pod = item.key.group_kind == podspecs.POD
    if len(siblings := _siblings(change, before)) > 1:
        found = _of_siblings(change, item, siblings)
    else:
        found = _of_pod(change, item, before) if is_pod else _of_workload(item, after, roll)
    if not found:
        return
    yield found
    if item.is_operator:
        return
    if found.lowest == 0 < found.desired:
        is_recreated = objects.dig(after, "spec", "strategy", "type") == "Recreate"
        remedy = "run more pods and roll them one at a time"
        step = (
            f"Plan a window for it, or {'drop the strategy Recreate' if is_recreated else remedy}."
        )
        yield Code.DOWNTIME("It is down until a new pod is ready.", step)
        return
    yield from _of_lone_pods(change, podset) if found.desired else ()
    containers = podspecs.lasting_containers(podspecs.template(after).get("spec") or {})
    probes = (c.get(probe) for c in containers for probe in ("readinessProbe", "startupProbe"))
    if found.lowest and podspecs.runs_pods(after) and not any(probes):
        yield _NO_PROBE
    if len(siblings) > 1:
        yield "Its owner has one StatefulSet for each replica, and those are counted together."
    elif found.lowest < found.desired and pace.of(after, roll):
        yield from _budget_notes(change, after)


def _waits_for_a_person(item: Item, workload: Object) -> bool:
    """Whether it is OnDelete, and no operator is there to delete its outdated pods."""
    before = item.timeline.before or {}
    is_operated = item.profile or objects.owner_reference(before)
    is_written_by_hand = authorship.is_deployed(before) or not fieldsets.entries(before)
    return kinds.is_on_delete(workload) and is_written_by_hand and not is_operated


def _of_workload(item: Item, after: Object, roll: Roll) -> Availability | None:
    timeline = item.timeline
    if any(not deletion.orphans for deletion in timeline.each(Deleted)):
        return roll.in_steps(roll.replaced)
    by_operator = any(event.by_operator for event in timeline.each(PodDeleted))
    is_unexplained = all(cause.path == IDENTITY for cause in item.causes)
    if not (by_operator or is_unexplained) and (found := pace.of(after, roll)):
        # A DaemonSet's pods that lose their node go at a pace of their own.
        return None if after["kind"] == "DaemonSet" and roll.removed else found
    size = timeline.behaviour.at_a_time
    return roll.in_steps(size) if size else None


def _siblings(change: ChangeSet, workload: Object) -> Sequence[Object]:
    group = owners.replica_group(workload)
    with sight.glancing():  # alone, it is down
        return (
            _by_replica_group(change, objects.namespace(workload)).get(group, ()) if group else ()
        )


@sight.cached
def _by_replica_group(change: ChangeSet, namespace: str) -> Mapping[object, list[Object]]:
    found: dict[object, list[Object]] = {}
    for workload in change.before("StatefulSet", namespace):
        found.setdefault(owners.replica_group(workload), []).append(workload)
    return found


def _of_siblings(change: ChangeSet, item: Item, siblings: Sequence[Object]) -> Availability | None:
    """The availability of one-pod StatefulSets that serve together, at their operator's pace."""
    items = filter(None, (change.items.get(objects.key(each)) for each in siblings))
    going = sum(each.verdict.disruptive or each.outcome == Outcome.UNKNOWN for each in items)
    ready = sum(objects.dig(each, "status", "readyReplicas") or 0 for each in siblings)
    size = 1 if going == 1 else item.timeline.behaviour.at_a_time
    return Roll(len(siblings), ready, going).in_steps(size) if size else None


def _of_pod(change: ChangeSet, item: Item, pod: Object) -> Availability | None:
    """The availability of a bare pod and its owner's other pods with the same container."""
    peers: Sequence[Object] = [pod]
    if reference := objects.owner_reference(pod):
        metadata = {"name": reference.get("name"), "namespace": objects.namespace(pod)}
        owner = {**reference, "metadata": metadata}
        found = change.live.children(change.live.builtin("Pod"), owner)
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
    """Whether it is ready. A pod that was saved without its status is taken to be."""
    return podspecs.is_ready(pod) or not objects.dig(pod, "status", "conditions")


def _of_lone_pods(change: ChangeSet, podset: PodSet) -> Iterator[Finding]:
    """The downtime of each Service that selects just one of the pods, such as a primary."""
    is_pod = podset.key.group_kind == podspecs.POD
    shared = objects.labels(podset.former)
    pods = podset.item.timeline.pods if podset.item else ()
    has_roles = any(objects.labels(p).keys() - shared.keys() - wellknown.POD_LABELS for p in pods)
    with sight.taking_files_as_whole(when=not has_roles or is_pod):
        if not (is_pod or _may_pick_some(change, podset.key.namespace, shared)):
            return
        fronting = behind.services_of(change, podset)
    if podset.workload and not is_pod:
        owners.pods(change.live, podset.workload)  # only a pod shows its role
    lone = []
    for service in (s for s in fronting if is_pod or not services.selects(s, [podset.former])):
        behind_it = (pod for each in behind.podsets_now(change, service) for pod in each.now)
        selected = [pod for pod in behind_it if services.selects(service, [pod])]
        if len(selected) == 1 and not _is_spared(podset, selected[0]):
            lone.append(f"{objects.key(service)} ({objects.name(selected[0])})")
    if lone:
        yield Code.DOWNTIME(
            f"Only one of its pods is behind {wording.listed(sorted(lone), 3)}, which is down "
            "while that pod is replaced.",
            "Plan a window for it, or move that role to another pod first.",
        )


def _may_pick_some(change: ChangeSet, namespace: str, labels: Mapping[str, str]) -> bool:
    """Whether a Service agrees with these labels, and asks for more. That spares reading pods."""
    return any(
        tuple(labels[name] for name in shared) in _selector_values(change, namespace, names, shared)
        for names in _selectors_by_names(change, namespace)
        if (shared := tuple(name for name in names if name in labels)) != names
    )


@sight.cached
def _selectors_by_names(
    change: ChangeSet, namespace: str
) -> Mapping[tuple[str, ...], list[dict[str, str]]]:
    found: dict[tuple[str, ...], list[dict[str, str]]] = {}
    for wanted in map(services.labels, change.before(SERVICE, namespace)):
        found.setdefault(tuple(sorted(wanted)), []).append(wanted)
    return found


@sight.cached
def _selector_values(
    change: ChangeSet, namespace: str, names: tuple[str, ...], shared: tuple[str, ...]
) -> set[tuple[str, ...]]:
    alike = _selectors_by_names(change, namespace)[names]
    return {tuple(wanted[name] for name in shared) for wanted in alike}


def _is_spared(podset: PodSet, pod: Object) -> bool:
    """Whether it lies below a StatefulSet's partition."""
    spec = objects.dig(podset.item and podset.item.timeline.after, "spec")
    partition = objects.dig(spec, "updateStrategy", "rollingUpdate", "partition") or 0
    ordinal, first = objects.name(pod).rpartition("-")[2], objects.dig(spec, "ordinals", "start")
    is_counted = podset.key.group_kind == ("apps", "StatefulSet") and ordinal.isdecimal()
    return is_counted and int(ordinal) - (first or 0) < partition


def _budget_notes(change: ChangeSet, workload: Object) -> Iterator[str]:
    labels = objects.labels(podspecs.template(workload))
    with sight.glancing(), suppress(InputError):
        for _, key in _budgets(change, objects.namespace(workload)).matching(labels)[:1]:
            yield f"{key} does not hold this back: it limits only evictions."


@sight.cached
def _budgets(change: ChangeSet, namespace: str) -> selectors.Index[Key]:
    return selectors.Index(
        (selectors.from_spec(objects.dig(budget, "spec", "selector")), objects.key(budget))
        for budget in change.after("PodDisruptionBudget", namespace)
    )


RULE = Rule("how many of its pods stay up", _check)
