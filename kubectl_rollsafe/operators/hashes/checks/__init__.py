"""Finds the hashes stored for a live object, and sets each against its recomputation.

A check recognises its own objects. Only the hashes that a profile declares need the profile.
"""

from kubectl_rollsafe.operators.hashes.checks import declared, workloads
from kubectl_rollsafe.operators.hashes.readings import Reading, State
from kubectl_rollsafe.operators.hashes.subjects import Desired, Reader, Subject
from kubectl_rollsafe.operators.known.kubeblocks import checks as instancesets
from kubectl_rollsafe.operators.known.openstack import hashes as openstack
from kubectl_rollsafe.operators.known.reloader import checks as configs
from kubectl_rollsafe.operators.known.vector import checks as resources

__all__ = ["CUSTOM_KINDS", "Desired", "Reader", "Reading", "State", "Subject", "read"]

# The custom resources that hold or feed a hash, for a survey to list where they are served.
CUSTOM_KINDS = (instancesets.KIND, openstack.CLIENT, *resources.KINDS)


def read(subject: Subject, *, revisions: bool = True) -> list[Reading]:
    """`revisions` are those of Kubernetes' own workloads, by far the slowest to recompute."""
    checks = [
        declared.check,
        instancesets.check,
        resources.check_ydb,
        resources.check_vector,
        configs.check_openstack,
        configs.check_reloader,
        configs.check_kustomize,
    ]
    if revisions:
        checks.insert(0, workloads.check)
    found: dict[tuple[str | None, str | None], Reading] = {}
    for check in checks:
        for reading in check(subject):
            found.setdefault((reading.recipe, reading.location), reading)
    return list(found.values())
