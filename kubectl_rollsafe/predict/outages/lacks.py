"""What a new template asks for, and will not be there once everything is written."""

from collections.abc import Iterator
from contextlib import suppress

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.kube import needs, placement
from kubectl_rollsafe.kube.needs import Need
from kubectl_rollsafe.predict.outages import trials
from kubectl_rollsafe.predict.outages.aftermath import Aftermath
from kubectl_rollsafe.predict.outages.fleets import Fleet

# Kubernetes makes these itself, and saved files seldom hold them.
_GIVEN = {
    "serviceaccount/default",
    "configmap/kube-root-ca.crt",
    "priorityclass/system-cluster-critical",
    "priorityclass/system-node-critical",
}


def checked(aftermath: Aftermath, item: Item) -> Item:
    if not trials.gets_new_pods(item):
        return item
    fleet = aftermath.fleet(item)
    item = item.finding(*_of_nodes(aftermath, fleet))
    # An operator makes what its pods need, and a rehearsal's report may leave that out.
    if item.evidence == Evidence.REHEARSAL:
        return item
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


def _of_nodes(aftermath: Aftermath, fleet: Fleet) -> Iterator[Finding]:
    old, new = (each.get("spec") or {} for each in (fleet.former, fleet.template or {}))
    if placement.is_same(old, new) or fleet.key.kind == "DaemonSet":
        return
    with suppress(UndecidedError):
        nodes = aftermath.live.list(aftermath.live.builtin("Node"), None)
        did_fit, fits = (any(placement.fits(node, spec) for node in nodes) for spec in (old, new))
        if did_fit and not fits:
            yield Code.ROLLOUT_MAY_STALL(
                "No node fits its new pods, by its labels and taints.",
                "Check the node selector, affinity and tolerations, unless such nodes will come.",
            )
