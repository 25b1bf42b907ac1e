"""Pods that go because their node no longer suits them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.rule import DELETION, Answer, Lost, Rule
from kubectl_rollsafe.impact.verdicts import ROLLED
from kubectl_rollsafe.kube import objects, owners, placement, podspecs, sight
from kubectl_rollsafe.kube.objects import Key, Object


def _check(change: ChangeSet, item: Item) -> Iterator[Answer]:
    before, after = item.timeline.before, item.timeline.after
    if before and item.key.group_kind == ("", "Node"):
        yield from _of_node(change, before, after)
    elif before and after and item.key.group_kind == ("apps", "DaemonSet"):
        yield from _of_daemon_set(change, item, before, after)


def _of_node(change: ChangeSet, before: Object, after: Object | None) -> Iterator[Answer]:
    is_relabelled = after and objects.labels(before) != objects.labels(after)
    if after and not (is_relabelled or placement.evicting(after) - placement.evicting(before)):
        return
    name = objects.name(before)
    going = [
        pod
        for pod in _pods_by_node(change).get(name, ())
        if after is None or (_may_stay(before, pod, change) and not _may_stay(after, pod, change))
    ]
    if going:
        why = "With the node go" if after is None else "Its new taints or labels remove"
        names = wording.listed(
            sorted(f"{objects.name(p)} in {objects.namespace(p)}" for p in going)
        )
        step = "Drain the node first, or have those pods tolerate the change."
        yield Code.PODS_DELETED(f"{why} {names}.", step)
    for key, count in Counter(owners.workload_key(p) or objects.key(p) for p in going).items():
        with sight.glancing():
            total = _pods_by_workload(change)[key]
        yield Lost(key, count, total)


def _may_stay(node: Object, pod: Object, change: ChangeSet) -> bool:
    """Whether the pod may stay on the node. Only a DaemonSet's pod goes for a label."""
    owner = owners.workload_key(pod)
    if owner and owner.kind == "DaemonSet" and (daemons := change.final(owner)):
        return placement.may_stay(node, podspecs.template(daemons)["spec"])
    return placement.is_tolerated(node, pod["spec"])


@sight.cached
def _pods_by_node(change: ChangeSet) -> Mapping[str, Sequence[Object]]:
    found: dict[str, list[Object]] = {}
    for pod in filter(podspecs.is_active, change.before("Pod", None)):
        found.setdefault(objects.dig(pod, "spec", "nodeName"), []).append(pod)
    return found


@sight.cached
def _pods_by_workload(change: ChangeSet) -> Counter[Key]:
    pods = (pod for each in _pods_by_node(change).values() for pod in each)
    return Counter(owners.workload_key(pod) or objects.key(pod) for pod in pods)


def _of_daemon_set(
    change: ChangeSet, item: Item, before: Object, after: Object
) -> Iterator[Answer]:
    """The pods that are lost because the new template cannot be placed on their nodes."""
    old, new = (podspecs.template(obj)["spec"] for obj in (before, after))
    if placement.is_as_free(old, new) or not (podset := change.podset(item)).size:
        return
    nodes = {objects.name(node): node for node in change.after("Node", None)}
    pods = owners.pods(change.live, before)
    suits = placement.fits if item.outcome in ROLLED else placement.may_stay
    homes = (nodes.get(objects.dig(pod, "spec", "nodeName")) for pod in pods)
    if left := sorted(objects.name(node) for node in homes if node and not suits(node, new)):
        yield Code.PODS_DELETED(
            f"Its pods no longer fit {wording.listed(left)}, so {len(left)} of {podset.size} are "
            "deleted and not replaced.",
            "If that is not meant, keep the live tolerations, node selector and affinity.",
        )
        yield Lost(item.key, len(left), podset.size)


RULE = Rule(
    "whether pods can stay on their nodes",
    _check,
    claims={"Node": ("spec.taints", "spec.unschedulable", DELETION)},
    predicts=True,
)
