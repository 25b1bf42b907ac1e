"""The fewest ready pods in a roll. `make differential` holds these rules to real controllers."""

import pytest

from kubectl_rollsafe.kube import mergepatch
from kubectl_rollsafe.kube.rollouts import pace
from kubectl_rollsafe.kube.rollouts.pace import Availability, Roll
from kubectl_rollsafe.kube.server import storage
from tests.support import builders


def rolling(**bounds):
    return {"type": "RollingUpdate", "rollingUpdate": bounds}


@pytest.mark.parametrize(
    ("kind", "spec", "roll", "expected"),
    [
        ("Deployment", {}, Roll(3, 3, 3), (3, 3, 3)),
        ("Deployment", {"replicas": 8}, Roll(8, 8, 8), (8, 6, 2)),
        ("Deployment", {}, Roll(3, 1, 3), (1, 1, 3)),
        ("Deployment", {"strategy": {"type": "Recreate"}}, Roll(3, 3, 3), (3, 0, 1)),
        (
            "Deployment",
            {"strategy": rolling(maxSurge=0, maxUnavailable="10%")},
            Roll(3, 3, 3),
            (3, 2, 3),
        ),
        ("Deployment", {"strategy": rolling(maxUnavailable="100%")}, Roll(3, 3, 1), (3, 2, 1)),
        ("StatefulSet", {}, Roll(3, 3, 3), (3, 2, 3)),
        ("StatefulSet", {"updateStrategy": rolling(partition=2)}, Roll(3, 3, 1), (3, 2, 1)),
        ("StatefulSet", {"replicas": 1}, Roll(1, 1, 1), (1, 0, 1)),
        ("StatefulSet", {"replicas": 1}, Roll(3, 3, 1, removed=2), (3, 0, 1)),
        ("DaemonSet", {"updateStrategy": rolling(maxUnavailable="30%")}, Roll(5, 5, 5), (5, 3, 3)),
        (
            "DaemonSet",
            {"updateStrategy": rolling(maxSurge=1, maxUnavailable=0)},
            Roll(2, 2, 2),
            (2, 2, 2),
        ),
        ("StatefulSet", {"updateStrategy": {"type": "OnDelete"}}, Roll(3, 3, 3), None),
    ],
)
def test_pace(kind, spec, roll, expected):
    workload = mergepatch.apply(builders.workload(kind, replicas=3), {"spec": spec})
    assert pace.of(storage.defaulted(workload), roll) == (expected and Availability(*expected))
