"""Hashes of ConfigMaps and Secrets: OpenStack's `CONFIG_HASH`, Reloader's, and kustomize's."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import gotypes, objects, paths, podspecs
from kubectl_rollsafe.kube.objects import GroupKind, Object
from kubectl_rollsafe.kube.paths import Match
from kubectl_rollsafe.operators.hashes import readings
from kubectl_rollsafe.operators.hashes.readings import Move, Reading, State
from kubectl_rollsafe.operators.hashes.subjects import Subject
from kubectl_rollsafe.operators.known import kustomize
from kubectl_rollsafe.operators.known.openstack import hashes as openstack
from kubectl_rollsafe.operators.known.reloader import hashes as reloader

_KINDS = ("ConfigMap", "Secret")
_CONTENTS = [("data",), ("binaryData",), ("type",)]
_CONFIG_HASH: paths.Path = ("spec", "containers", 0, "env", Match("name", "CONFIG_HASH"), "value")
_RELOADED_FROM = "reloader.stakater.com/last-reloaded-from"


def check_openstack(subject: Subject) -> Iterator[Reading]:
    if subject.live["kind"] == "Pod" and subject.owner_kind == openstack.CLIENT:
        reading = Reading("openstack-config-hash", readings.location(_CONFIG_HASH), decides=True)
        reading = reading.holding(paths.get(subject.live, _CONFIG_HASH))
        now, then = partial(_judge_inputs, subject), partial(_predict_inputs, subject)
        yield readings.measure(reading, now, then)


def _judge_inputs(subject: Subject, reading: Reading) -> Reading:
    return reading.against(*_config_hashes(subject, moves=None))


def _predict_inputs(subject: Subject, reading: Reading) -> Reading:
    moves: list[Move] = []
    if subject.desired and reading.state != State.OPAQUE:
        guess = _config_hashes(subject, moves=None).index(reading.computed or "")
        desired = _config_hashes(subject, moves)[guess]
        if moves:
            return reading.becoming(desired, moves)
    rendered = subject.desired.get(objects.key(subject.live))
    return reading.becoming(paths.get(rendered.render.obj, _CONFIG_HASH)) if rendered else reading


def _config_hashes(subject: Subject, moves: list[Move] | None) -> list[str]:
    """One hash, or where the MetricStorage cannot be seen, one for each state it may be in.

    Given `moves`, the desired inputs are hashed, and their changes added to it.
    """

    def find(storage: Object | None, kind: GroupKind, name: str) -> Object | None:
        if kind == openstack.METRIC_STORAGE:
            return storage
        found = subject.neighbour(kind, name)
        if moves is None or not (edited := subject.upcoming(found)):
            return found
        moves.extend(m for m in readings.moves_under(found, edited, _CONTENTS) if m not in moves)
        return edited

    namespace = objects.namespace(subject.live)
    try:
        states = [subject.around.find(openstack.METRIC_STORAGE, namespace, openstack.METRICS)]
    except UndecidedError:
        states = [None, {"spec": {}}, {"spec": {"prometheusTls": {"secretName": "any"}}}]
    inputs = (openstack.client_inputs(subject.owner(), partial(find, state)) for state in states)
    return [openstack.inputs_hash(named) for named in inputs]


def check_reloader(subject: Subject) -> Iterator[Reading]:
    at = podspecs.template_path(subject.live)
    # Reloader stamps Kubernetes' own workloads, and a pod only carries a copy of its template.
    if not at or gotypes.of(subject.live) is None:
        return
    path: paths.Path
    for container in podspecs.template(subject.live)["spec"]["containers"]:
        for variable in container.get("env") or ():
            name = variable.get("name") or ""
            if re.fullmatch("STAKATER_.*_(CONFIGMAP|SECRET)", name):
                path = (*at, "spec", "containers", Match("name", container.get("name", "")))
                path = (*path, "env", Match("name", name))
                sources = {reloader.variable(*source): source for source in _watched(subject.live)}
                yield _reloaded(subject, path, variable.get("value"), sources.get(name))
    with suppress(KeyError, TypeError, ValueError, RecursionError):
        last = json.loads(objects.annotations(podspecs.template(subject.live))[_RELOADED_FROM])
        kind = {kind.upper(): kind for kind in _KINDS}[last["type"]]
        path = (*at, "metadata", "annotations", _RELOADED_FROM)
        yield _reloaded(subject, path, last["hash"], (kind, str(last["name"])))


def _watched(workload: Object) -> Iterator[tuple[str, str]]:
    for use in podspecs.config_uses(podspecs.template(workload)["spec"]):
        yield use.kind, use.name or ""
    for kind in _KINDS:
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
        moves = readings.moves_under(config(), edited, _CONTENTS)
        return reading.becoming(reloader.digest(edited), moves)

    return readings.measure(reading, lambda r: r.against(reloader.digest(config())), predict)


def check_kustomize(subject: Subject) -> Iterator[Reading]:
    live = subject.live
    found = re.search("-([2456789bcdfghkmt]{10})$", objects.name(live))
    if not found or objects.group_kind(live) not in (GroupKind("", kind) for kind in _KINDS):
        return

    def judge(reading: Reading) -> Reading:
        reading = reading.against(kustomize.suffix(live))
        if reading.state == State.MATCH:
            return reading
        # Kubernetes' own revision hashes are spelled with these characters alone.
        if set(found[1]) <= set("456789bcdf"):
            return reading.opaque("Either it was edited, or the suffix is not kustomize's.")
        return reading.noting("It was edited after kustomize named it.")

    def predict(reading: Reading) -> Reading:
        if not (edited := subject.upcoming(live)):
            return reading
        moves = readings.moves_under(live, edited, _CONTENTS)
        return reading.becoming(kustomize.suffix(edited), moves)

    reading = Reading("kustomize", "metadata.name", decides=False).holding(found[1])
    yield readings.measure(reading, judge, predict)
