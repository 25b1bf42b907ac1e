"""A StatefulSet compares the bytes of its template, so even a respelled quantity rolls it."""

from dataclasses import replace

from kubectl_rollsafe.kube import gotypes, kinds, objects, paths, wellknown
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.rollouts import change as rules
from kubectl_rollsafe.kube.rollouts.change import TEMPLATE, Change, PodState, Rollout
from kubectl_rollsafe.kube.server import storage, validation
from kubectl_rollsafe.kube.server.refusals import Problem

_MAX_UNAVAILABLE = (*rules.STRATEGY, "rollingUpdate", "maxUnavailable")


def roll(change: Change) -> Rollout:
    edits = change.causes_under(TEMPLATE)
    current = _current_revisions(change, edited=bool(edits))
    before, after = _ordinals(change.live), _ordinals(change.stored)
    released = bool(rules.releases(change, _MAX_UNAVAILABLE))
    states = {
        ordinal: PodState(
            outdated=revision not in current,
            was_held=released or _is_held(change.live, ordinal),
            held=_is_held(change.stored, ordinal),
            removed=ordinal not in after,
        )
        for ordinal, revision in _revisions_by_ordinal(change).items()
        if ordinal in before or ordinal in after
    }
    on_delete = kinds.is_on_delete(change.stored)
    hold = "the update strategy is OnDelete" if on_delete else "they are below the partition"
    rollout = rules.conclude(
        change, list(states.values()), edits=edits, gate=rules.STRATEGY, hold=hold
    )
    if not (rollout.replaced or rollout.waiting) or not (refusal := _refusal_of_new_pods(change)):
        return rollout
    if rollout.replaced:
        # The controller stops at the first pod that it cannot create, whether new or deleted.
        missing = any(n not in states and not _is_held(change.stored, n) for n in after)
        stalled = _stalled(states, going=0 if missing else 1)
        hold = "the rollout stalls on a pod that cannot be created"
        rollout = rules.conclude(change, stalled, edits=edits, gate=rules.STRATEGY, hold=hold)
    return replace(rollout, refusal=refusal)


def _refusal_of_new_pods(change: Change) -> str | None:
    """Why its new pods are invalid, if they are. Before 1.34, nothing checks that earlier."""

    def problems(statefulset: Object) -> list[Problem]:
        return list(validation.pod_problems(storage.defaulted(statefulset), gotypes.MINORS[-1]))

    found = problems(change.stored)
    if found and objects.dig(change.live, "status", "updatedReplicas"):
        # Pods run with the live template, so whatever we find in that is no obstacle.
        tolerated = problems(change.live)
        found = [problem for problem in found if problem not in tolerated]
    if not found:
        return None
    path, note = found[0]
    return f"{paths.render(path)} {note}"


def _stalled(states: dict[int, PodState], *, going: int) -> list[PodState]:
    due = [n for n, state in states.items() if state.outdated and not (state.held or state.removed)]
    spared = sorted(due, reverse=True)[going:]
    return [state._replace(held=True) if n in spared else state for n, state in states.items()]


def _ordinals(statefulset: Object) -> range:
    start = objects.dig(statefulset, "spec", "ordinals", "start") or 0
    return range(start, start + kinds.replicas(statefulset))


def _is_held(statefulset: Object, ordinal: int) -> bool:
    partition = objects.dig(statefulset, *rules.STRATEGY, "rollingUpdate", "partition") or 0
    return kinds.is_on_delete(statefulset) or ordinal - _ordinals(statefulset).start < partition


def _update_revision(statefulset: Object) -> str:
    return objects.dig(statefulset, "status", "updateRevision") or "live"


def _current_revisions(change: Change, *, edited: bool) -> set[str]:
    """The revisions whose pods already run the stored template."""
    found = {
        objects.name(revision)
        for revision in change.revisions
        if not rules.template_causes(rules.revision_template(revision), change.stored)
        and rules.is_reusable(revision, change.revisions, change.live)
    }
    return found if edited else found | {_update_revision(change.live)}


def _revisions_by_ordinal(change: Change) -> dict[int, str | None]:
    suffixes = ((objects.name(pod).rpartition("-")[2], pod) for pod in change.pods)
    seen = {
        int(suffix): objects.labels(pod).get(wellknown.REVISION_HASH)
        for suffix, pod in suffixes
        if suffix.isdecimal()
    }
    if len(seen) >= (kinds.pod_count(change.live) or 0):
        return seen
    # Updates run from the highest ordinal down.
    updated = objects.dig(change.live, "status", "updatedReplicas") or 0
    assumed = {
        ordinal: _update_revision(change.live) if position < updated else None
        for position, ordinal in enumerate(reversed(_ordinals(change.live)))
    }
    return assumed | seen
