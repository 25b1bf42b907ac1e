"""Rollouts that wait for something which the manifests bring along."""

from collections.abc import Iterator, Sequence

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.config import files
from kubectl_rollsafe.impact.runners import Consumers
from kubectl_rollsafe.impact.timeline import Supplied
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import kinds, needs, objects, podspecs
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver

_SPEC = ("spec", "template", "spec")
_LIMITS = ("ResourceQuota", "LimitRange")


def follow(live: Live, items: Sequence[Item], profiles: ProfileResolver) -> list[Item]:
    """The items, with a restart for each workload whose new pods can start at last."""
    writes = list(filter(_may_supply, items))
    known, consumers = {item.key: item for item in items}, Consumers(live, profiles)
    namespaces = {item.key.namespace for item in (items if writes else ())} - {""}
    changed: dict[Key, Item] = {}
    for namespace in sorted(namespaces):
        own = [write for write in writes if write.key.namespace in ("", namespace)]
        try:
            unfinished = list(_unfinished(live, namespace)) if own else []
        except UndecidedError as error:
            reason = f"a stalled rollout may be waiting for it, and {error}"
            # For changed config, the report has a gap of its own.
            blind = (write for write in own if write.key.group_kind not in podspecs.CONFIG)
            changed |= {w.key: w.undecided(UndecidedError(reason, error.next_step)) for w in blind}
            continue
        for workload in unfinished:
            if causes := tuple(cause for write in own for cause in _supplied(write, workload)):
                item = consumers.item(workload, known.get(key := objects.key(workload)))
                item = item.judged(item.timeline.then(Supplied(causes)))
                changed |= {} if item.verdict.is_harmless else {key: item}
    return [*(changed.pop(item.key, item) for item in items), *changed.values()]


def _may_supply(item: Item) -> bool:
    if item.key.kind in _LIMITS:
        return item.outcome in (Outcome.IN_PLACE, Outcome.DELETE)
    is_needed = item.key.group_kind in needs.KINDS
    return is_needed and (item.outcome == Outcome.CREATE or bool(_new_keys(item)))


def _new_keys(item: Item) -> set[str]:
    edit = files.edit_of(item)
    return edit.added if edit else set()


def _unfinished(live: Live, namespace: str) -> Iterator[Object]:
    for kind in kinds.ROLLING:
        yield from filter(kinds.outdated_pods, live.every(kind, namespace))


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
