"""A Deployment keeps the ReplicaSet whose template means the same; a ReplicaSet never rolls."""

from kubectl_rollsafe.kube import kinds, objects, wellknown
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.rollouts import change as rules
from kubectl_rollsafe.kube.rollouts.change import TEMPLATE, Change, PodState, Rollout

_STRATEGY = ("spec", "strategy")


def roll(change: Change) -> Rollout:
    edits = rules.meaningful(change.causes_under(TEMPLATE))
    outdated = _outdated(change, edited=bool(edits))
    was_paused, paused = (_is_paused(obj) for obj in (change.live, change.stored))
    was_held = was_paused or bool(rules.releases(change, _STRATEGY))
    states = _pod_states(change, outdated, was_held=was_held, held=paused)
    gate = ("spec", "paused") if was_paused else _STRATEGY
    hold = "the Deployment is paused"
    return rules.conclude(change, states, edits=edits, gate=gate, hold=hold)


def roll_replica_set(change: Change) -> Rollout:
    edits = rules.meaningful(change.causes_under(TEMPLATE))
    total = len(change.pods) or kinds.pod_count(change.live) or 0
    states = _pod_states(change, [bool(edits)] * total, was_held=True, held=True)
    hold = f"a {change.live['kind']} uses its template only for new pods"
    return rules.conclude(change, states, edits=edits, gate=TEMPLATE, hold=hold)


def _is_paused(deployment: Object) -> bool:
    return bool(objects.dig(deployment, "spec", "paused"))


def _pod_states(
    change: Change, outdated: list[bool], *, was_held: bool, held: bool
) -> list[PodState]:
    wanted = kinds.replicas(change.stored)
    # Going back to a ReplicaSet that is still at full size drops the others' pods, even if paused.
    edited = rules.meaningful(change.causes_under(TEMPLATE))
    undone = edited and 0 < wanted <= outdated.count(False)
    kept = wanted if undone or wanted < kinds.replicas(change.live) else len(outdated)
    # Pods that are up to date are the last to go.
    return [PodState(old, was_held, held, i >= kept) for i, old in enumerate(sorted(outdated))]


def _outdated(change: Change, *, edited: bool) -> list[bool]:
    total = kinds.pod_count(change.live) or 0
    if change.revisions and len(change.pods) >= total:
        current = {
            objects.labels(replica_set).get(wellknown.TEMPLATE_HASH)
            for replica_set in change.revisions
            if _matches(replica_set, change.stored)
        }
        return [
            objects.labels(pod).get(wellknown.TEMPLATE_HASH) not in current for pod in change.pods
        ]
    updated = 0 if edited else objects.dig(change.live, "status", "updatedReplicas") or 0
    return [position >= updated for position in range(max(total, len(change.pods)))]


def _matches(replica_set: Object, deployment: Object) -> bool:
    template = objects.dig(replica_set, *TEMPLATE) or {}
    template = objects.without(template, "metadata", "labels", wellknown.TEMPLATE_HASH)
    return not rules.meaningful(rules.template_causes(template, deployment))
