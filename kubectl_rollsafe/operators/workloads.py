"""The rollout rule of a custom workload kind, from what a profile says about it."""

import math
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import kinds, objects, paths, podspecs
from kubectl_rollsafe.kube.causes import Cause, Reason, RefusedError, under
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import ANY, Path
from kubectl_rollsafe.kube.rollouts import change as rules
from kubectl_rollsafe.kube.rollouts.change import TEMPLATE, Change, PodState, Rollout
from kubectl_rollsafe.kube.server import storage
from kubectl_rollsafe.operators.profiles.model import Workload

_IN_PLACE = [(*TEMPLATE, "metadata"), (*TEMPLATE, "spec", "containers", ANY, "image")]


def roll(kind: Workload, change: Change) -> Rollout:
    """What a change to a custom workload does to its pods.

    Raises `UndecidedError` for a field that the profile lists as not modelled.
    """
    if other := _touching(change, kind.unmodelled):
        reason = f"what a change to {paths.render(other[0].path)} does to pods is not modelled"
        raise UndecidedError(reason, "Check it in the controller's manual, and approve it.")
    live, stored = change.live, change.stored
    edits = _edits(kind, change)
    total = len(change.pods) or kinds.pod_count(live) or 0
    outdated = total if edits else _outdated(live)
    wanted = kinds.replicas(stored)
    kept = wanted if wanted < kinds.replicas(live) else total
    gates = (*kind.paused, *kind.partition, *kind.policy, *kind.pace)
    released = bool(_touching(change, kind.pace))
    was_held, held = (_held(kind, obj, total) for obj in (live, stored))
    # Outdated pods come first, and so are the ones that a partition keeps.
    states = [
        PodState(n < outdated, released or n < was_held, n < held, n >= kept) for n in range(total)
    ]
    hold = "a pause, a partition or OnDelete holds them"
    rollout = rules.conclude(change, states, edits=edits, gate=TEMPLATE, hold=hold)
    rollout = replace(rollout, causes=edits or _touching(change, gates))
    return _with_restart(kind, change, _in_place(kind, change, rollout, edits))


def _touching(change: Change, places: Iterable[Path]) -> tuple[Cause, ...]:
    """The causes that change these fields, or the maps that they are in."""
    moved = [p for p in places if paths.get(change.live, p) != paths.get(change.stored, p)]
    return tuple(c for c in change.causes if _overlaps(c, moved))


def _overlaps(cause: Cause, places: Iterable[Path]) -> bool:
    return any(paths.covers(p, cause.path) or paths.covers(cause.path, p) for p in places)


def _edits(kind: Workload, change: Change) -> tuple[Cause, ...]:
    """The changes to the template that count, once both sides have their defaults."""
    if not change.causes_under(TEMPLATE):
        return ()
    old, new = (
        storage.defaulted_template(podspecs.template(o)) for o in (change.live, change.stored)
    )
    causes = rules.template_causes(old, objects.with_value({}, TEMPLATE, new))
    return tuple(causes) if kind.compares == "bytes" else rules.meaningful(causes)


def _outdated(workload: Object) -> int:
    if not objects.dig(workload, "status", "observedGeneration"):
        return 0
    updated = objects.dig(workload, "status", "updatedReplicas") or 0
    return max(0, kinds.reported_pods(workload) - int(updated))


def _values(workload: Object, places: Iterable[Path]) -> list[Any]:
    return [value for place in places if (value := paths.get(workload, place))]


def _held(kind: Workload, workload: Object, total: int) -> int:
    if _values(workload, kind.paused) or "OnDelete" in _values(workload, kind.policy):
        return total
    partition = next(iter(_values(workload, kind.partition)), 0)
    if isinstance(partition, int):
        return partition
    percent, wanted = str(partition).removesuffix("%"), kinds.replicas(workload)
    share = math.ceil(int(percent) * wanted / 100) if percent.isdecimal() else 0
    # Short of 100%, one of several pods is always updated.
    return wanted - 1 if share == wanted > 1 and percent != "100" else share


def _in_place(
    kind: Workload, change: Change, rollout: Rollout, edits: tuple[Cause, ...]
) -> Rollout:
    policies = _values(change.stored, kind.policy)
    if not edits or not any(policy in ("InPlaceIfPossible", "InPlaceOnly") for policy in policies):
        return rollout
    if others := [cause for cause in edits if not under([cause], _IN_PLACE)]:
        if "InPlaceOnly" in policies:
            refused = tuple(replace(cause, reason=Reason.IMMUTABLE) for cause in others)
            raise RefusedError("InPlaceOnly allows only new images and template metadata", refused)
        return rollout
    # Pods from before an earlier change may differ in more than this one.
    recreated = min(rollout.replaced, _outdated(change.live))
    containers = podspecs.template(change.stored)["spec"]["containers"]
    restarted = tuple(c["name"] for c in containers if rollout.replaced and _restarts(c, edits))
    return replace(rollout, replaced=recreated, restarted=restarted)


def _restarts(container: Object, edits: tuple[Cause, ...]) -> bool:
    """Whether it gets a new image, or one of its variables reads changed metadata."""
    own: list[Path] = [(*TEMPLATE, "spec", "containers", paths.Match("name", container["name"]))]
    for variable in container.get("env") or ():
        source = objects.dig(variable, "valueFrom", "fieldRef", "fieldPath") or ""
        field, _, key = source.removeprefix("metadata.").partition("['")
        own += [(*TEMPLATE, "metadata", field, key.removesuffix("']"))] if key else []
    return any(_overlaps(cause, own) for cause in edits)


def _with_restart(kind: Workload, change: Change, rollout: Rollout) -> Rollout:
    """The rollout, with the pods that a new `restart_at` time evicts."""
    asked = change.causes_under(kind.restart_at) if kind.restart_at else ()
    if not (asked and kind.restart_at and (time := paths.get(change.stored, kind.restart_at))):
        return rollout
    born = [objects.dig(pod, "metadata", "creationTimestamp") for pod in change.pods]
    staying = (rollout.total or 0) - rollout.removed
    older = min(staying, sum(_is_before(one, time) for one in born)) if born else staying
    if older <= rollout.replaced:
        return rollout
    causes = (*rollout.causes, *asked)
    return replace(rollout, replaced=older, waiting=0, causes=causes)


def _is_before(first: Any, second: Any) -> bool:
    try:
        return datetime.fromisoformat(first) < datetime.fromisoformat(second)
    except (TypeError, ValueError):
        return True
