"""Finds the hashes in the status of vector-operator's custom resources."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import objects, paths, secrets
from kubectl_rollsafe.kube.objects import GroupKind, Object
from kubectl_rollsafe.operators.hashes import readings
from kubectl_rollsafe.operators.hashes.readings import Reading, State
from kubectl_rollsafe.operators.hashes.subjects import Subject
from kubectl_rollsafe.operators.known.vector import hashes

_GROUP = "observability.kaasops.io"
_VECTORS = tuple(GroupKind(_GROUP, kind) for kind in hashes.VECTOR_KINDS)
_PIPELINES = tuple(GroupKind(_GROUP, kind) for kind in hashes.PIPELINE_KINDS)
KINDS = (*_VECTORS, *_PIPELINES)


def check(subject: Subject) -> Iterator[Reading]:
    live = subject.live
    if objects.group_kind(live) in _PIPELINES:
        fields = [("spec",), ("metadata", "labels"), *hashes.PIPELINE_ANNOTATIONS]
        reading = _in_status(live, "vector-pipeline", "LastAppliedPipelineHash", decides=False)
        yield _of_input(subject, reading, lambda: live, hashes.pipeline_hash, fields)
    elif objects.group_kind(live) in _VECTORS:
        reading = _in_status(live, "vector-config", "LastAppliedConfigHash", decides=False)
        secret = partial(_config_secret, subject, reading.stored)
        yield _of_input(subject, reading, secret, hashes.config_hash, [("data",)])
        reading = _in_status(live, "vector-global", "LastAppliedGlobalConfigHash", decides=True)
        reading = _of_input(
            subject, reading, lambda: live, hashes.global_hash, [hashes.expiry_path(live)]
        )
        unset = "The operator takes a missing value for no change."
        yield reading.noting(unset) if reading.state == State.MISSING else reading


def _in_status(live: Object, recipe: str, field: str, *, decides: bool) -> Reading:
    return Reading(recipe, f"status.{field}", decides).holding(objects.dig(live, "status", field))


def _of_input(
    subject: Subject,
    reading: Reading,
    source: Callable[[], Object],
    recipe: Callable[[Object], str],
    fields: Sequence[paths.Path],
) -> Reading:
    def predict(reading: Reading) -> Reading:
        if reading.state == State.OPAQUE or not (edited := subject.upcoming(source())):
            return reading
        return reading.becoming(recipe(edited), readings.moves_under(source(), edited, fields))

    return readings.measure(reading, lambda r: r.against(recipe(source())), predict)


def _config_secret(subject: Subject, stored: str | None) -> Object:
    name = objects.name(subject.live)
    if subject.live["kind"] != "Vector":
        namespace = objects.dig(subject.live, "spec", "resourceNamespace")
        return subject.neighbour(secrets.SECRET, f"{name}-aggregator", str(namespace or ""))
    # While it migrates checkpoints, an agent has a second config, and either may be in use.
    with suppress(UndecidedError):
        optimised = subject.neighbour(secrets.SECRET, f"{name}-agent-opt")
        if hashes.config_hash(optimised) == stored:
            return optimised
    return subject.neighbour(secrets.SECRET, f"{name}-agent")
