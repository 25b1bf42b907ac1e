"""The next pod of each workload that a webhook of the release covers."""

from collections.abc import Iterator, Mapping, Sequence

from kubectl_rollsafe.commands.rehearse import refusals
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.release.plan import Release
from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact import podmatch, wording
from kubectl_rollsafe.impact.rules.rule import APPROVE
from kubectl_rollsafe.impact.timeline import Event, Injected, PodRefused
from kubectl_rollsafe.kube import (
    admissionchecks,
    differences,
    fieldsets,
    gotypes,
    objects,
    podspecs,
    resources,
)
from kubectl_rollsafe.kube.admissionchecks import Check
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators import authorship
from kubectl_rollsafe.predict.writes import newpods

_POD = resources.builtin_named("Pod")


def checks(release: Release, cluster: Sequence[Object]) -> list[Check]:
    """The webhooks on new pods that the release brings, replaces or deletes."""
    touched = {*release.webhooks, *release.installation.deleted}
    both = (o for o in (*release.installation.stored, *cluster) if objects.key(o) in touched)
    found = (check for obj in both for check in admissionchecks.of_webhooks(obj))
    return [check for check in found if check.covers(_POD, "CREATE")]


def next_pods(recording: Recording, release: Release, hooks: Sequence[Check]) -> dict[Key, Object]:
    """The next pod of each workload that the webhooks cover, from the cluster's templates."""
    found = {}
    for key, pods in recording.workloads.items() if hooks else ():
        workload = recording.given.get(key)
        if workload and podspecs.runs_pods(workload) and key not in release.operators:
            pod, home = _next_of(workload), Key("", "Namespace", "", key.namespace)
            # An injector may name what it adds after the pod's owner.
            if owners := objects.dig(next(iter(pods), None), "metadata", "ownerReferences"):
                pod = objects.with_value(pod, ("metadata", "ownerReferences"), owners)
            if any(h.picks_namespace(recording.given.get(home)) and h.picks([pod]) for h in hooks):
                found[key] = pod
    return found


def _next_of(workload: Object) -> Object:
    if objects.group_kind(workload) == podspecs.POD:
        # An injector passes over a pod that has its additions already.
        sent = authorship.before_admission(workload)
        workload = objects.without(sent, "spec", "ephemeralContainers")
    return newpods.next_of(workload)


def uncompared(recording: Recording, control: Recording) -> Iterator[Gap]:
    """A gap for each sort of next pod that the control's says nothing about."""
    if control is recording:
        return
    running = sorted(key for key in recording.next_pods if recording.workloads[key])
    admitted = {key for key, saved in control.next_pods.items() if saved.after}
    if refused := wording.listed([key for key in running if key not in admitted], 3):
        reason = f"the next pods of {refused} are refused under the installed release"
        yield Gap("", reason, f"If the new release does them no harm, {APPROVE}.")
    bare = (key for key in running if key.group_kind == podspecs.POD)
    if unclear := wording.listed([k for k in bare if not fieldsets.entries(recording.given[k])], 3):
        reason = f"without managedFields, it is not known what was injected into {unclear}"
        yield Gap("", reason, "Rehearse on the cluster, or on a snapshot.")


def events(recording: Recording, control: Recording) -> Mapping[Key, Event]:
    """For each workload, what its next pod meets only under the new release."""
    return dict(_events(recording, control))


def _events(recording: Recording, control: Recording) -> Iterator[tuple[Key, Event]]:
    for key, new in recording.next_pods.items():
        old = control.next_pods[key].after if key in control.next_pods else None
        if old and new.refusal:
            refused = refusals.of_status(recording, key, new.refusal)
            yield key, PodRefused(refused.message if refused else "a webhook of the release fails")
        elif old and new.after:
            forms = (_given(old), _given(podmatch.in_place_of(new.after, old)))
            if causes := tuple(differences.between(*forms, gotypes.of(old))):
                yield key, Injected(causes)


def _given(pod: Object) -> Object:
    """The parts of a pod that a webhook can change."""
    marks = {"labels": objects.labels(pod), "annotations": objects.annotations(pod)}
    return {"metadata": marks, "spec": pod["spec"]}
