"""A StatefulSet compares the bytes of its template, so even a respelled quantity rolls it."""

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.rollouts import change as rules
from kubectl_rollsafe.kube.rollouts.change import TEMPLATE, Change, Fate, Rollout

_STRATEGY = ("spec", "updateStrategy")


def roll(change: Change) -> Rollout:
    edits = change.causes_under(TEMPLATE)
    current = _current_revisions(change, edited=bool(edits))
    before, after = _ordinals(change.live), _ordinals(change.stored)
    fates = [
        Fate(
            outdated=revision not in current,
            was_held=_is_held(change.live, ordinal),
            held=_is_held(change.stored, ordinal),
            removed=ordinal not in after,
        )
        for ordinal, revision in _revisions_by_ordinal(change).items()
        if ordinal in before or ordinal in after
    ]
    on_delete = _is_on_delete(change.stored)
    hold = "the update strategy is OnDelete" if on_delete else "they are below the partition"
    return rules.conclude(change, fates, edits=edits, gate=_STRATEGY, hold=hold)


def _ordinals(statefulset: Object) -> range:
    start = objects.dig(statefulset, "spec", "ordinals", "start") or 0
    return range(start, start + rules.replicas(statefulset))


def _is_on_delete(statefulset: Object) -> bool:
    return bool(objects.dig(statefulset, *_STRATEGY, "type") == "OnDelete")


def _is_held(statefulset: Object, ordinal: int) -> bool:
    partition = objects.dig(statefulset, *_STRATEGY, "rollingUpdate", "partition") or 0
    return _is_on_delete(statefulset) or ordinal - _ordinals(statefulset).start < partition


def _update_revision(statefulset: Object) -> str:
    return objects.dig(statefulset, "status", "updateRevision") or "live"


def _current_revisions(change: Change, *, edited: bool) -> set[str]:
    """The revisions whose pods already run the stored template."""
    found = {
        objects.name(revision)
        for revision in change.revisions
        if not rules.template_causes(rules.revision_template(revision), change.stored)
    }
    return found if edited else found | {_update_revision(change.live)}


def _revisions_by_ordinal(change: Change) -> dict[int, str | None]:
    suffixes = ((objects.name(pod).rpartition("-")[2], pod) for pod in change.pods)
    seen = {
        int(suffix): objects.labels(pod).get("controller-revision-hash")
        for suffix, pod in suffixes
        if suffix.isdecimal()
    }
    if len(seen) >= (rules.pod_count(change.live) or 0):
        return seen
    # Updates run from the highest ordinal down.
    updated = objects.dig(change.live, "status", "updatedReplicas") or 0
    assumed = {
        ordinal: _update_revision(change.live) if position < updated else None
        for position, ordinal in enumerate(reversed(_ordinals(change.live)))
    }
    return assumed | seen
