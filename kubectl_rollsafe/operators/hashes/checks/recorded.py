"""The record by which an operator decides to replace a pod, on the pod or in what holds it."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import objects, paths, podspecs
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators import podrecords
from kubectl_rollsafe.operators.hashes import readings
from kubectl_rollsafe.operators.hashes.readings import Reading
from kubectl_rollsafe.operators.hashes.subjects import Subject
from kubectl_rollsafe.operators.profiles.restarts import Content, PodRecord


def check(subject: Subject) -> Iterator[Reading]:
    record, at, live = subject.behaviour.pod_record, subject.behaviour.holds_pods, subject.live
    desired = subject.desired.get(objects.key(live))
    if record and at:
        wanted = podrecords.held(desired and desired.render.obj, at)
        for name, entry in podrecords.held(live, at).items():
            place = readings.location(record.path, {"kind": "Pod", "name": name})
            yield _reading(subject, record, place, entry, wanted.get(name))
    elif record and objects.group_kind(live) == podspecs.POD and podrecords.read(record, live):
        render = desired.render.obj if desired else None
        yield _reading(subject, record, paths.render(record.path), live, render)


def _reading(
    subject: Subject, record: PodRecord, place: str, pod: Object, wanted: Object | None
) -> Reading:
    reading = Reading(None, place, decides=True).holding(podrecords.digest(record, pod))
    why = "The operator compares it with a fresh render, which only the operator can make."
    is_value = record.holds == Content.VALUE
    return readings.measure(
        reading.opaque(why if is_value else f"{why} This is a digest of it."),
        lambda unchanged: unchanged,
        partial(_predict, subject, record, pod, wanted) if wanted else None,
    )


def _predict(
    subject: Subject, record: PodRecord, pod: Object, wanted: Object, reading: Reading
) -> Reading:
    """The reading with its new value. It stays unless a field that is compared changes."""
    owner = None
    with suppress(UndecidedError):
        owner = subject.owner()
    causes = podrecords.outdated(record, pod, wanted, owner, None if pod is subject.live else pod)
    value = podrecords.digest(record, wanted) if causes else reading.stored
    return reading.becoming(value, readings.moves(subject.live, causes))
