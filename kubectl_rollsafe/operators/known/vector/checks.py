"""Hashes of an operator's custom resources: YDB's checksum, and vector-operator's three."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import objects, paths, secrets
from kubectl_rollsafe.kube.objects import GroupKind, Object
from kubectl_rollsafe.operators.hashes import readings, recipes
from kubectl_rollsafe.operators.hashes.readings import Reading, State
from kubectl_rollsafe.operators.hashes.subjects import Subject
from kubectl_rollsafe.operators.known import ydb
from kubectl_rollsafe.operators.known.vector import hashes as vector

_YDB = [GroupKind("ydb.tech", kind) for kind in recipes.KINDS["ydb"]]
_VECTORS, _PIPELINES = (
    [GroupKind("observability.kaasops.io", kind) for kind in recipes.KINDS[recipe]]
    for recipe in ("vector-global", "vector-pipeline")
)
KINDS = (*_YDB, *_VECTORS, *_PIPELINES)

_CHECKSUM = ("spec", "template", "metadata", "annotations", "ydb.tech/configuration-checksum")


def check_ydb(subject: Subject) -> Iterator[Reading]:
    if subject.live["kind"] != "StatefulSet" or subject.owner_kind not in _YDB:
        return

    def judge(reading: Reading) -> Reading:
        reading = reading.against(ydb.checksum(subject.owner()))
        if reading.state == State.MISSING:
            return reading.noting(
                "Releases after 0.5 add it to the template, which rolls the pods."
            )
        return reading

    def predict(reading: Reading) -> Reading:
        moves = []
        with suppress(UndecidedError):
            owner = subject.owner()
            if edited := subject.upcoming(owner):
                moves = readings.moves_under(owner, edited, [("spec", "configuration")])
                reading = reading.becoming(ydb.checksum(edited), moves)
        if workload := subject.upcoming(subject.live):
            return reading.becoming(paths.get(workload, _CHECKSUM), moves)
        webhook = "The operator's webhook rewrites the text, which only a server dry run shows."
        return reading.noting(webhook) if moves else reading

    reading = Reading("ydb", readings.location(_CHECKSUM), decides=True)
    yield readings.measure(reading.holding(paths.get(subject.live, _CHECKSUM)), judge, predict)


def check_vector(subject: Subject) -> Iterator[Reading]:
    live = subject.live
    if objects.group_kind(live) in _PIPELINES:
        fields = [("spec",), ("metadata", "labels"), *vector.PIPELINE_ANNOTATIONS]
        reading = _in_status(live, "vector-pipeline", "LastAppliedPipelineHash", decides=False)
        yield _of_input(subject, reading, lambda: live, vector.pipeline_hash, fields)
    elif objects.group_kind(live) in _VECTORS:
        reading = _in_status(live, "vector-config", "LastAppliedConfigHash", decides=False)
        secret = partial(_config_secret, subject, reading.stored)
        yield _of_input(subject, reading, secret, vector.config_hash, [("data",)])
        reading = _in_status(live, "vector-global", "LastAppliedGlobalConfigHash", decides=True)
        reading = _of_input(
            subject, reading, lambda: live, vector.global_hash, [vector.expiry_path(live)]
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
        if vector.config_hash(optimised) == stored:
            return optimised
    return subject.neighbour(secrets.SECRET, f"{name}-agent")
