"""Finds the digests that Reloader has left in a pod template."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from kubectl_rollsafe.kube import gotypes, objects, paths, podspecs
from kubectl_rollsafe.kube.objects import GroupKind, Object
from kubectl_rollsafe.kube.paths import Match
from kubectl_rollsafe.operators.hashes import contents, readings
from kubectl_rollsafe.operators.hashes.readings import Reading, State
from kubectl_rollsafe.operators.hashes.subjects import Subject
from kubectl_rollsafe.operators.known.reloader import hashes


def check(subject: Subject) -> Iterator[Reading]:
    at = podspecs.template_path(subject.live)
    # Reloader stamps Kubernetes' own workloads, and a pod only carries a copy of its template.
    if not at or gotypes.of(subject.live) is None:
        return
    path: paths.Path
    for container in podspecs.template(subject.live)["spec"]["containers"]:
        for variable in container.get("env") or ():
            name = variable.get("name") or ""
            if hashes.VARIABLE.fullmatch(name):
                path = (*at, "spec", "containers", Match("name", container.get("name", "")))
                path = (*path, "env", Match("name", name))
                sources = {hashes.variable(*source): source for source in _watched(subject.live)}
                yield _reloaded(subject, path, variable.get("value"), sources.get(name))
    with suppress(KeyError, TypeError, ValueError, RecursionError):
        last = json.loads(
            objects.annotations(podspecs.template(subject.live))[hashes.RELOADED_FROM]
        )
        kind = {kind.upper(): kind for kind in contents.KINDS}[last["type"]]
        path = (*at, "metadata", "annotations", hashes.RELOADED_FROM)
        yield _reloaded(subject, path, last["hash"], (kind, str(last["name"])))


def _watched(workload: Object) -> Iterator[tuple[str, str]]:
    for use in podspecs.config_uses(podspecs.template(workload)["spec"]):
        yield use.kind, use.name or ""
    for kind in contents.KINDS:
        listed = objects.annotations(workload).get(
            f"{kind.lower()}.reloader.stakater.com/reload", ""
        )
        yield from ((kind, name.strip()) for name in listed.split(",") if name)


def _reloaded(
    subject: Subject, path: paths.Path, stored: object, source: tuple[str, str] | None
) -> Reading:
    reading = Reading("reloader", readings.location(path), decides=True).holding(stored)
    if source is None:
        return reading.opaque("The workload no longer refers to the config that this names.")
    config = partial(subject.neighbour, GroupKind("", source[0]), source[1])

    def predict(reading: Reading) -> Reading:
        workload = subject.upcoming(subject.live)
        if workload and paths.get(workload, path) is None:
            reading = reading.noting("The desired template drops it.")
        if reading.state == State.OPAQUE or not (edited := subject.upcoming(config())):
            return reading
        moves = readings.moves_under(config(), edited, contents.FIELDS)
        return reading.becoming(hashes.digest(edited), moves)

    return readings.measure(reading, lambda r: r.against(hashes.digest(config())), predict)
