"""What a new template asks for, and will not be there once everything is written."""

from collections.abc import Iterator
from contextlib import suppress

from kubectl_rollsafe.errors import InputError, UndecidedError
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.changeset import Aftermath
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.impact.fleets import Fleet
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.kube import needs, objects, placement, wellknown
from kubectl_rollsafe.kube.needs import Need
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.rollouts import pace
from kubectl_rollsafe.predict.writes import newpods

# Kubernetes makes these itself, and saved files seldom hold them.
_GIVEN = {
    "serviceaccount/default",
    f"configmap/{wellknown.ROOT_CA}",
    *(f"priorityclass/{name}" for name in wellknown.SYSTEM_PRIORITIES),
}


def checked(aftermath: Aftermath, item: Item) -> Item:
    # A rehearsal's report may leave out what the operator makes, and its nodes may be made up.
    if item.evidence == Evidence.REHEARSAL or not newpods.gets_new_pods(item):
        return item
    fleet = aftermath.fleet(item)
    item = item.finding(*_of_nodes(aftermath, item, fleet))
    old, new = (
        set(needs.of(each or {}, item.key.namespace)) for each in (fleet.former, fleet.template)
    )
    missing = {need: what for need in new - old if (what := _missing(aftermath, need))}
    refused = sorted(what for need, what in missing.items() if need.key.kind in needs.NAMED_IN)
    step = "Add what is missing to the manifests, or correct the name in the pod template."
    if refused and not item.has(Code.PODS_REFUSED):
        message = f"Its new pods are refused, since there is no {wording.listed(refused)}."
        item = item.finding(Code.PODS_REFUSED(message, step))
    # A hook or a controller may yet make these, and the pod waits for them.
    if awaited := sorted(set(missing.values()) - set(refused)):
        message = f"Its new pods cannot start while there is no {wording.listed(awaited)}."
        item = item.finding(Code.ROLLOUT_MAY_STALL(message, step))
    return item


def _missing(aftermath: Aftermath, need: Need) -> str | None:
    """Only what is known to be absent today too. What the writes take away is their finding."""
    key, written = need.key, aftermath.items.get(need.key)
    if str(key) in _GIVEN or (written and not written.timeline.after):
        return None
    with suppress(UndecidedError):
        if (stored := aftermath.stored(key)) is None:
            return str(key)
        earlier = (written and written.timeline.before) or {}
        if lacking := need.entries - needs.entries(stored) - needs.entries(earlier):
            return f"key {wording.listed(sorted(lacking))} in {key}"
    return None


def _of_nodes(aftermath: Aftermath, item: Item, fleet: Fleet) -> Iterator[Finding]:
    old, new = fleet.former, fleet.template or {}
    if not (old and new) or item.key.kind == "DaemonSet":
        return
    with suppress(UndecidedError, InputError):
        moves = not placement.is_same(old["spec"], new["spec"])
        if moves and _nodes_for(aftermath, old) and not _nodes_for(aftermath, new):
            yield Code.ROLLOUT_MAY_STALL(
                "No node fits the selector, affinity and tolerations of its new pods.",
                "Correct those in the pod template, unless such nodes are to come.",
            )
        waits = pace.waits_for_new_pods(item.timeline.after or {})
        if waits and placement.cannot_share_a_node(old, new):
            taken = {pod["spec"].get("nodeName") for pod in fleet.seen}
            if (nodes := _nodes_for(aftermath, new)) and nodes <= taken:
                yield Code.ROLLOUT_MAY_STALL(
                    "A new pod cannot share a node with an old one, and no other node fits it. "
                    "The old pods wait for the new one.",
                    "Allow maxUnavailable: 1, or add a node.",
                )


def _nodes_for(aftermath: Aftermath, template: Object) -> set[str]:
    nodes = aftermath.live.list(aftermath.live.builtin("Node"), None)
    return {objects.name(node) for node in nodes if placement.fits(node, template["spec"])}
