"""A roll that waits for something which may not come, and new pods that lack what they name."""

from collections.abc import Iterator
from contextlib import suppress

from kubectl_rollsafe.errors import InputError, UndecidedError
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.impact.podsets import PodSet
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.impact.rules.admission import refusals
from kubectl_rollsafe.impact.rules.rule import Answer, Rule
from kubectl_rollsafe.impact.rules.workloads import availability
from kubectl_rollsafe.kube import (
    kinds,
    needs,
    objects,
    placement,
    podresources,
    podspecs,
    sight,
    wellknown,
)
from kubectl_rollsafe.kube.needs import Need
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.rollouts import pace
from kubectl_rollsafe.operators.known import certmanager

# Kubernetes makes these itself, and saved files seldom hold them.
_GIVEN = {
    "serviceaccount/default",
    f"configmap/{wellknown.ROOT_CA}",
    *(f"priorityclass/{name}" for name in wellknown.SYSTEM_PRIORITIES),
}
_PROBES = ("startupProbe", "readinessProbe", "livenessProbe")


def _check(change: ChangeSet, item: Item) -> Iterator[Answer]:
    after = item.timeline.after
    if not (after and podspecs.template_path(after) and (podset := change.podset(item)).is_renewed):
        return
    old, new = (each.get("spec") or {} for each in (podset.former, podset.template or {}))
    if roll := availability.roll_of(item):
        is_ordered = objects.dig(after, "spec", "podManagementPolicy") == "OrderedReady"
        if is_ordered and roll.ready < roll.total and not kinds.is_on_delete(after):
            yield Code.ROLLOUT_MAY_STALL(
                f"Only {roll.ready} of its pods are ready, and it replaces none until all are.",
                "Mend or delete those pods first.",
            )
    for fault in sorted(set(_faults(new)) - set(_faults(old))):
        yield Code.ROLLOUT_MAY_STALL(f"In its new pods, {fault}.", "Correct the pod template.")
    if old and new:
        with suppress(InputError):
            yield from _of_nodes(change, podset, old, new)
            yield from _of_surge(change, podset) if pace.waits_for_new_pods(after) else ()
    # A rehearsal's report may leave out what the operator makes.
    if item.evidence != Evidence.REHEARSAL:
        yield from _of_needs(change, item, podset)


def _faults(spec: Object) -> Iterator[str]:
    """What the API server stores, and the kubelet then cannot do."""
    for container in podspecs.containers(spec):
        name, ports = container["name"], {p.get("name") for p in container.get("ports") or ()}
        for probe in _PROBES:
            for port in (
                objects.dig(container, probe, by, "port") for by in ("httpGet", "tcpSocket")
            ):
                if isinstance(port, str) and not port.isdecimal() and port not in ports:
                    yield f"the {probe} of {name} names the port {port}, which that container lacks"
        context = (spec.get("securityContext") or {}) | (container.get("securityContext") or {})
        if context.get("runAsNonRoot") and context.get("runAsUser") == 0:
            yield f"{name} must not run as root, and has the user 0"


def _of_needs(change: ChangeSet, item: Item, podset: PodSet) -> Iterator[Finding]:
    old, new = (
        set(needs.of(each or {}, item.key.namespace)) for each in (podset.former, podset.template)
    )
    # Admission has looked up what it refuses a pod for.
    asked = (
        n
        for n in new - old
        if not (refusals.is_tried(change, item.key) and n.key.kind in needs.NAMED_IN)
    )
    missing = {need: what for need in sorted(asked, key=str) if (what := _missing(change, need))}
    refused = sorted(what for need, what in missing.items() if need.key.kind in needs.NAMED_IN)
    step = "Add what is missing to the manifests, or correct the name in the pod template."
    if refused and not item.has(Code.PODS_REFUSED):
        message = f"Its new pods are refused, since there is no {wording.listed(refused)}."
        yield Code.PODS_REFUSED(message, step)
    # A hook or a controller may yet make these, and the pod waits for them.
    if awaited := sorted(set(missing.values()) - set(refused)):
        message = f"Its new pods cannot start while there is no {wording.listed(awaited)}."
        yield Code.ROLLOUT_MAY_STALL(message, step)


def _missing(change: ChangeSet, need: Need) -> str | None:
    """What a pod needs and is absent today too. What a write removes is that write's finding."""
    key, written = need.key, change.items.get(need.key)
    if str(key) in _GIVEN or (written and written.timeline.before and not written.timeline.after):
        return None
    if key in _issued(change):
        return None
    with suppress(UndecidedError):
        if (stored := change.stored(key)) is None:
            return str(key)
        earlier = (written and written.timeline.before) or {}
        if lacking := need.entries - needs.entries(stored) - needs.entries(earlier):
            return f"key {wording.listed(sorted(lacking))} in {key}"
    return None


@sight.cached
def _issued(change: ChangeSet) -> set[Key]:
    """The Secrets that are made for the certificates among the writes."""
    alone = ({item.key: item.timeline.after} for item in change.writes if item.timeline.after)
    return {each.secret for written in alone for each in certmanager.certificates(written, {})}


def _of_nodes(change: ChangeSet, podset: PodSet, old: Object, new: Object) -> Iterator[Finding]:
    moves = podset.key.kind != "DaemonSet" and not placement.is_as_free(old, new)
    if not (moves or podresources.grows(old, new, "requests")):
        return
    nodes = _nodes_for(change, new)
    if moves and not nodes and _nodes_for(change, old):
        yield Code.ROLLOUT_MAY_STALL(
            "No node fits the selector, affinity and tolerations of its new pods.",
            "Correct those in the pod template, unless such nodes are to come.",
        )
    wanted = podresources.total(new, "requests")
    lacks = [placement.shortage(node, wanted) for node in nodes]
    # A DaemonSet needs room on each of its nodes.
    if lacks and (any if podset.key.kind == "DaemonSet" else all)(lacks):
        which = "Not every node" if podset.key.kind == "DaemonSet" else "No node"
        yield Code.ROLLOUT_MAY_STALL(
            f"{which} has as much {next(filter(None, lacks))} as a new pod requests.",
            "Lower the request, unless larger nodes are to come.",
        )


def _of_surge(change: ChangeSet, podset: PodSet) -> Iterator[Finding]:
    """A finding if a Deployment's new pod cannot start beside the old one that waits for it."""
    old, new = podset.former, podset.template or {}
    if placement.cannot_share_a_node(old, new):
        nodes = set(map(objects.name, _nodes_for(change, new["spec"])))
        if nodes and nodes <= {pod["spec"].get("nodeName") for pod in podset.seen}:
            yield Code.ROLLOUT_MAY_STALL(
                "A new pod cannot share a node with an old one, and no other node fits it. "
                "The old pods wait for the new one.",
                "Allow maxUnavailable: 1, or add a node.",
            )
    for name in sorted({*podspecs.claims(old["spec"])} & {*podspecs.claims(new["spec"])}):
        claim = change.final(Key("", needs.CLAIM, podset.key.namespace, name))
        modes = objects.dig(claim, "spec", "accessModes") or ()
        if not (modes and all(mode.startswith("ReadWriteOnce") for mode in modes)):
            continue
        with sight.glancing():  # nodes that were not seen are taken to be several
            has_one_node = len(_nodes_for(change, new["spec"])) == 1
        if modes[0] != "ReadWriteOnce" or not has_one_node:
            yield Code.ROLLOUT_MAY_STALL(
                f"The claim {name} is {modes[0]}. On another node the new pod cannot mount it, "
                "and the old pod waits for the new one.",
                "Use the strategy Recreate, or maxUnavailable: 1.",
            )


def _nodes_for(change: ChangeSet, spec: Object) -> list[Object]:
    return [node for node in change.after("Node", None) if placement.fits(node, spec)]


RULE = Rule("whether new pods can start", _check, predicts=True)
