"""What it does to pods when a live object becomes a stored one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from kubectl_rollsafe.cluster import owners
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact import hazards
from kubectl_rollsafe.impact.results import Item, Patch
from kubectl_rollsafe.kube import (
    bookkeeping,
    differences,
    gotypes,
    mergepatch,
    objects,
    paths,
    podspecs,
    rollouts,
    strategic,
)
from kubectl_rollsafe.kube.causes import Cause, RefusedError
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.rollouts import change as rules
from kubectl_rollsafe.kube.verdicts import Outcome, Pods
from kubectl_rollsafe.operators import known
from kubectl_rollsafe.operators.profiles.model import Behaviour, Holder

REHEARSE = "Run the new operator on a copy of the cluster: `kubectl rollsafe rehearse`."

_HOLDS_DATA = ("Namespace", "PersistentVolume", "PersistentVolumeClaim", "CustomResourceDefinition")


def judge(live: Live, item: Item, current: Object, stored: Object, behaviour: Behaviour) -> Item:
    """`item` with its outcome, pods, causes and findings filled in."""
    before, after = visible(current, behaviour), visible(stored, behaviour)
    causes = causes_between(before, after)
    if not causes:
        return unchanged(live, item, current)
    item = replace(item, before=before, after=after)
    rule = _rule(current, behaviour)
    if rule is None:
        item = replace(item, outcome=Outcome.IN_PLACE, causes=tuple(causes))
        if gotypes.of(current):
            return item
        reason = f"what a change to a {current['kind']} does to pods is up to its operator"
        return item.undecided(UndecidedError(reason, REHEARSE))
    try:
        rollout = rule(rollouts.Change(current, stored, causes, *_owned(live, current)))
    except UndecidedError as error:
        return replace(item, causes=tuple(causes)).undecided(error)
    except RefusedError as refusal:
        return refused(live, item, current, refusal)
    item = replace(item, outcome=rollout.outcome, pods=rollout.pods, causes=rollout.causes)
    return _with_pending(item, current).finding(*rollout.findings).noting(rollout.note)


def unchanged(live: Live, item: Item, current: Object) -> Item:
    total = pod_count(live, current)
    pods = None if total is None else Pods(total)
    return _with_pending(replace(item, outcome=Outcome.NONE, pods=pods), current)


def refused(live: Live, item: Item, current: Object | None, refusal: RefusedError) -> Item:
    total = pod_count(live, current) if current else None
    pods = None if total is None else Pods(total)
    item = replace(item, outcome=Outcome.REJECTED, pods=pods, causes=refusal.causes)
    # The server may go on with a diff of the whole spec.
    return item.noting(f"Refused: {str(refusal).strip().splitlines()[0]}")


def deleted(live: Live, item: Item, current: Object) -> Item:
    total = pod_count(live, current)
    holds_data = current["kind"] in _HOLDS_DATA or current.get("data") or current.get("binaryData")
    # What hangs on a custom resource, or on a workload that cannot count its pods, is not known.
    unknowable = not gotypes.of(current) or (total is None and runs_pods(current))
    return replace(
        item,
        outcome=Outcome.DELETE,
        pods=None if total is None else Pods(total, total),
        destructive=bool(total or holds_data or unknowable),
        before=bookkeeping.stripped(current),
    )


def runs_pods(obj: Object) -> bool:
    return podspecs.template_path(obj) is not None


def pod_count(live: Live, obj: Object) -> int | None:
    """None for an object that runs no pods, or does not say how many."""
    if objects.group_kind(obj) in rollouts.RULES:
        return rules.pod_count(obj)
    return (len(owners.pods(live, obj)) or rules.replicas(obj)) if runs_pods(obj) else None


def visible(obj: Object, behaviour: Behaviour) -> Object:
    """The object less the server's bookkeeping and the operator's."""
    place = behaviour.deciding_hash
    if place and place.holder == Holder.SELF and place.path[:2] == ("metadata", "annotations"):
        obj = paths.remove(obj, place.path)
    return bookkeeping.stripped(obj, filter(None, [behaviour.annotation]))


def causes_between(before: Object, after: Object) -> list[Cause]:
    gotype, at = gotypes.of(before), podspecs.template_path(before)
    if gotype or not at or podspecs.template_path(after) != at:
        return differences.between(before, after, gotype)
    # A custom resource has no type here, but its pod template has.
    rest = differences.between(objects.without(before, *at), objects.without(after, *at), None)
    templates = podspecs.template(before), podspecs.template(after)
    return rest + differences.between(*templates, gotypes.named("PodTemplateSpec"), at)


def equivalent_patch(before: Object, after: Object) -> Patch:
    if gotype := gotypes.of(before):
        try:
            return Patch("strategic", False, strategic.two_way(before, after, gotype))
        except strategic.PatchError:
            pass  # a list whose keys repeat, which only a merge patch can express
    return Patch("merge", False, mergepatch.two_way(before, after))


def under(causes: Iterable[Cause], prefixes: Sequence[paths.Path]) -> list[Cause]:
    return [c for c in causes if any(paths.covers(prefix, c.path) for prefix in prefixes)]


def _owned(live: Live, workload: Object) -> tuple[Sequence[Object], Sequence[Object]]:
    """Its pods and revisions, unless the cluster's word in the status saves listing them."""
    if live.client and _is_settled_deployment(workload):
        return (), ()
    return owners.pods(live, workload), owners.revisions(live, workload)


def _is_settled_deployment(obj: Object) -> bool:
    """Whether every pod is known to run the current template."""
    status = obj.get("status") or {}
    return (
        objects.group_kind(obj) == ("apps", "Deployment")
        and status.get("observedGeneration", 0) >= obj["metadata"].get("generation", 1)
        and status.get("replicas") == status.get("updatedReplicas")
    )


def _rule(obj: Object, behaviour: Behaviour) -> rollouts.Rule | None:
    if (rule := known.rollout_rule(behaviour.rollout)) and runs_pods(obj):
        return rule
    return rollouts.RULES.get(objects.group_kind(obj))


def _with_pending(item: Item, current: Object) -> Item:
    pending = hazards.rollout_pending(current)
    return item.finding(pending) if pending else item
