"""Finds the hashes stored for a live object, and sets each against its recomputation.

A check recognises its own objects. Only the hashes that a profile declares need the profile.
"""

from kubectl_rollsafe.operators import known
from kubectl_rollsafe.operators.hashes.checks import declared, recorded, workloads
from kubectl_rollsafe.operators.hashes.readings import Reading, State
from kubectl_rollsafe.operators.hashes.subjects import Desired, Reader, Subject
from kubectl_rollsafe.operators.known import CUSTOM_KINDS

__all__ = ["CUSTOM_KINDS", "Desired", "Reader", "Reading", "State", "Subject", "read"]


def read(subject: Subject, *, revisions: bool = True) -> list[Reading]:
    """Every hash that is stored for the subject, each set against its recomputation.

    `revisions` includes those of Kubernetes' own workloads, by far the slowest to recompute.
    """
    checks = [recorded.check, declared.check, *known.CHECKS]
    if revisions:
        checks.insert(0, workloads.check)
    found: dict[tuple[str | None, str | None], Reading] = {}
    for check in checks:
        for reading in check(subject):
            found.setdefault((reading.recipe, reading.location), reading)
    return list(found.values())
