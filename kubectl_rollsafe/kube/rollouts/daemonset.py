"""A DaemonSet's pod stays if its revision matches, or if the template's meaning has not moved."""

from kubectl_rollsafe.kube import kinds, objects, wellknown
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.rollouts import change as rules
from kubectl_rollsafe.kube.rollouts.change import TEMPLATE, Change, PodState, Rollout

_PLACEMENT = [
    (*TEMPLATE, "spec", name) for name in ("nodeName", "nodeSelector", "affinity", "tolerations")
]


def roll(change: Change) -> Rollout:
    edits = rules.meaningful(change.causes_under(TEMPLATE))
    was_held, held = (kinds.is_on_delete(obj) for obj in (change.live, change.stored))
    hold = "the update strategy is OnDelete"
    if edits and not change.pods and kinds.pod_count(change.live) is None:
        return Rollout(None, int(not held), int(held), hold, edits)
    outdated = _outdated(change, change.stored, edited=bool(edits))
    if not edits and sum(outdated) > sum(_outdated(change, change.live, edited=False)):
        # After a rollback, pods are current by their revision alone, and a respelling ends that.
        edits = change.causes_under(TEMPLATE)
    was_held = was_held or bool(rules.releases(change, rules.STRATEGY))
    states = [PodState(old, was_held, held) for old in outdated]
    if change.causes_under(*_PLACEMENT):
        hold += ", but a pod on a node that no longer qualifies is deleted at once"
    return rules.conclude(change, states, edits=edits, gate=rules.STRATEGY, hold=hold)


def _outdated(change: Change, daemonset: Object, *, edited: bool) -> list[bool]:
    total = kinds.pod_count(change.live) or 0
    if len(change.pods) < total:
        updated = 0 if edited else objects.dig(change.live, "status", "updatedNumberScheduled") or 0
        return [position >= updated for position in range(total)]
    current = {
        objects.labels(revision).get(wellknown.REVISION_HASH)
        for revision in change.revisions
        if not rules.template_causes(rules.revision_template(revision), daemonset)
    }
    generation = (
        None if edited else objects.annotations(change.live).get(wellknown.TEMPLATE_GENERATION)
    )
    return [
        labels.get(wellknown.REVISION_HASH) not in current
        and (generation is None or labels.get("pod-template-generation") != generation)
        for labels in map(objects.labels, change.pods)
    ]
