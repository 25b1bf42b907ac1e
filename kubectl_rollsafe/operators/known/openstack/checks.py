"""Finds the `CONFIG_HASH` of an OpenStackClient's pod."""

from collections.abc import Iterator
from functools import partial

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import objects, paths
from kubectl_rollsafe.kube.objects import GroupKind, Object
from kubectl_rollsafe.kube.paths import Match
from kubectl_rollsafe.operators.hashes import contents, readings
from kubectl_rollsafe.operators.hashes.readings import Move, Reading, State
from kubectl_rollsafe.operators.hashes.subjects import Subject
from kubectl_rollsafe.operators.known.openstack import hashes

_CONFIG_HASH: paths.Path = ("spec", "containers", 0, "env", Match("name", "CONFIG_HASH"), "value")


def check(subject: Subject) -> Iterator[Reading]:
    if subject.live["kind"] == "Pod" and subject.owner_kind == hashes.CLIENT:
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
        if kind == hashes.METRIC_STORAGE:
            return storage
        found = subject.neighbour(kind, name)
        if moves is None or not (edited := subject.upcoming(found)):
            return found
        moves.extend(
            m for m in readings.moves_under(found, edited, contents.FIELDS) if m not in moves
        )
        return edited

    namespace = objects.namespace(subject.live)
    try:
        states = [subject.around.find(hashes.METRIC_STORAGE, namespace, hashes.METRICS)]
    except UndecidedError:
        states = [None, {"spec": {}}, {"spec": {"prometheusTls": {"secretName": "any"}}}]
    inputs = (hashes.client_inputs(subject.owner(), partial(find, state)) for state in states)
    return [hashes.inputs_hash(named) for named in inputs]
