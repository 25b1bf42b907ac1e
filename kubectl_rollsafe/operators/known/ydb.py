"""The YDB operator's checksum of a custom resource's configuration text."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress

from kubectl_rollsafe.errors import InputError, UndecidedError
from kubectl_rollsafe.kube import objects, paths
from kubectl_rollsafe.kube.objects import GroupKind, Object
from kubectl_rollsafe.operators.hashes import readings
from kubectl_rollsafe.operators.hashes.readings import Reading, State
from kubectl_rollsafe.operators.hashes.subjects import Subject
from kubectl_rollsafe.operators.known.vendor import Recipe, Vendor

_KINDS = ("Storage", "Database", "StorageNodeSet", "DatabaseNodeSet")
_RESOURCES = tuple(GroupKind("ydb.tech", kind) for kind in _KINDS)
_CHECKSUM = ("spec", "template", "metadata", "annotations", "ydb.tech/configuration-checksum")


def checksum(resource: Object) -> str:
    """The SHA-256 of its configuration. The webhook rewrites that, so a manifest's differs."""
    text = objects.dig(resource, "spec", "configuration") or ""
    if not isinstance(text, str):
        raise InputError(f"{objects.key(resource)}: spec.configuration must be a string")
    return hashlib.sha256(text.encode()).hexdigest()


def check(subject: Subject) -> Iterator[Reading]:
    if subject.live["kind"] != "StatefulSet" or subject.owner_kind not in _RESOURCES:
        return

    def judge(reading: Reading) -> Reading:
        reading = reading.against(checksum(subject.owner()))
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
                reading = reading.becoming(checksum(edited), moves)
        if workload := subject.upcoming(subject.live):
            return reading.becoming(paths.get(workload, _CHECKSUM), moves)
        webhook = "The operator's webhook rewrites the text, which only a server dry run shows."
        return reading.noting(webhook) if moves else reading

    reading = Reading("ydb", readings.location(_CHECKSUM), decides=True)
    yield readings.measure(reading.holding(paths.get(subject.live, _CHECKSUM)), judge, predict)


VENDOR = Vendor(
    recipes={"ydb": Recipe(_KINDS, lambda obj, _: checksum(obj))},
    checks=(check,),
    custom_kinds=_RESOURCES,
)
