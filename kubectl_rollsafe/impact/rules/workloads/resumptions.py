"""Rollouts that wait for something which the manifests bring along."""

from collections.abc import Iterator

from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules import rule
from kubectl_rollsafe.impact.rules.config import files
from kubectl_rollsafe.impact.timeline import Supplied
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import kinds, needs, objects, podspecs, sight
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.kube.objects import Key, Object

_SPEC = ("spec", "template", "spec")
_LIMITS = ("ResourceQuota", "LimitRange")


def follow(change: ChangeSet) -> list[Item]:
    """A restart for each workload whose new pods can start at last."""
    writes: dict[str, list[Item]] = {}
    for item in filter(_may_supply, change.predicted):
        writes.setdefault(item.key.namespace, []).append(item)
    changed: dict[Key, Item] = {}
    for namespace in sorted({key.namespace for key in change.items} - {""}):
        if not (own := [*writes.get("", ()), *writes.get(namespace, ())]):
            continue
        with sight.recording() as unread, sight.taking_files_as_whole():
            listed = [obj for kind in kinds.ROLLING for obj in change.before(kind, namespace)]
        if gaps := rule.unchecked("whether a stalled rollout waits for it", unread):
            # For changed config, the report has a gap of its own.
            blind = (write for write in own if write.key.group_kind not in podspecs.CONFIG)
            changed |= {write.key: write.judged(write.timeline.lacking(*gaps)) for write in blind}
        by_key, limits = {w.key: w for w in own}, [w for w in own if w.key.kind in _LIMITS]
        for workload in filter(kinds.outdated_pods, listed):
            needed = {need.key for need in needs.of(podspecs.template(workload), namespace)}
            near = (*(by_key[key] for key in sorted(needed) if key in by_key), *limits)
            if causes := tuple(cause for write in near for cause in _supplied(write, workload)):
                item = change.item_for(workload)
                item = item.judged(item.timeline.then(Supplied(causes)))
                changed |= {} if item.verdict.is_harmless else {item.key: item}
    return list(changed.values())


def _may_supply(item: Item) -> bool:
    if item.key.kind in _LIMITS:
        return item.outcome in (Outcome.IN_PLACE, Outcome.DELETE)
    is_needed = item.key.group_kind in needs.KINDS
    return is_needed and (item.outcome == Outcome.CREATE or bool(_new_keys(item)))


def _new_keys(item: Item) -> set[str]:
    edit = files.edit_of(item)
    return edit.added if edit else set()


def _supplied(write: Item, workload: Object) -> Iterator[Cause]:
    if write.key.kind in _LIMITS:
        is_awaited = _lacks_pods(workload)
    else:
        is_awaited = any(
            write.outcome == Outcome.CREATE or _new_keys(write) & need.entries
            for need in needs.of(podspecs.template(workload), objects.namespace(workload))
            if need.key == write.key
        )
    if is_awaited:
        field = needs.NAMED_IN.get(write.key.kind)
        at = (*_SPEC, field) if field else _SPEC
        yield Cause(
            at, Reason.CHANGED, note=f"its rollout has waited for this write to {write.key}"
        )


def _lacks_pods(workload: Object) -> bool:
    """Whether its controller may have been refused a pod."""
    conditions = objects.dig(workload, "status", "conditions") or ()
    refused = any(condition.get("type") == "ReplicaFailure" for condition in conditions)
    return refused or kinds.reported_pods(workload) < kinds.replicas(workload)
