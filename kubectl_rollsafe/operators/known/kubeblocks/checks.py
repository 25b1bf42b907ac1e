"""The revision of each group of pods in a KubeBlocks InstanceSet."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import objects, paths, podspecs, wellknown
from kubectl_rollsafe.kube.causes import RefusedError
from kubectl_rollsafe.kube.objects import GroupKind
from kubectl_rollsafe.kube.rollouts import change as rules
from kubectl_rollsafe.operators.hashes import readings
from kubectl_rollsafe.operators.hashes.readings import Reading, State
from kubectl_rollsafe.operators.hashes.subjects import Subject
from kubectl_rollsafe.operators.known.kubeblocks import hashes
from kubectl_rollsafe.operators.known.kubeblocks.instanceset import instances
from kubectl_rollsafe.operators.known.kubeblocks.instanceset.instances import Group

KIND = GroupKind("workloads.kubeblocks.io", "InstanceSet")

_REVISIONS = ("status", "updateRevisions")


def check(subject: Subject) -> Iterator[Reading]:
    if objects.group_kind(subject.live) != KIND:
        return
    blank = Reading("kubeblocks", readings.location(_REVISIONS), decides=True)
    try:
        wanted = instances.wanted(subject.live)
    except (UndecidedError, RefusedError) as error:
        stored = objects.dig(subject.live, "status", "updateRevision")
        yield blank.holding(stored).opaque(f"It cannot be recomputed: {error}")
        return
    first_pods = {group.name: pod for pod, group in reversed(wanted.items())}
    for _, pod in sorted(first_pods.items()):
        path, stored = _stored(subject, pod)
        reading = Reading("kubeblocks", path, decides=True).holding(stored)
        group = wanted[pod]
        yield readings.measure(reading, partial(_judge, group), partial(_predict, subject, group))


def _stored(subject: Subject, pod: str) -> tuple[str, str | None]:
    """The place and value of a pod's revision: its label, if the set's map is compressed."""
    path: paths.Path = (*_REVISIONS, pod)
    if objects.dig(subject.live, *_REVISIONS, "zstd"):
        with suppress(UndecidedError):
            found = subject.neighbour(podspecs.POD, pod)
            path = ("metadata", "labels", wellknown.REVISION_HASH)
            return readings.location(path, found), paths.get(found, path)
        path = ("status", "updateRevision")
    return readings.location(path), paths.get(subject.live, path)


def _judge(group: Group, reading: Reading) -> Reading:
    reading = reading.against(group.revision, *group.accepted_revisions)
    if reading.state == State.STALE and reading.stored == hashes.former_revision(group.template):
        return reading.noting(
            "KubeBlocks 1.0 made it, hashing the reconfiguration stamps too. "
            "A later release moves it at the next change to the spec."
        )
    return reading


def _predict(subject: Subject, group: Group, reading: Reading) -> Reading:
    upcoming = subject.upcoming(subject.live)
    if upcoming is None:
        return reading
    groups = instances.wanted({**upcoming, "status": subject.live.get("status")}).values()
    successor = next((other for other in groups if other.name == group.name), None)
    if successor is None:
        return reading.noting("The desired InstanceSet has no pods of this template.")
    edits = rules.template_causes(group.template, {"spec": {"template": successor.template}})
    hashed = (c for c in edits if hashes.is_hashed(c.path[len(rules.TEMPLATE) :]))
    return reading.becoming(successor.revision, readings.moves(subject.live, hashed))
