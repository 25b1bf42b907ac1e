import pytest

from kubectl_rollsafe.commands.rehearse import readiness


def conditions(**statuses):
    return {"conditions": [{"type": name, "status": value} for name, value in statuses.items()]}


@pytest.mark.parametrize(
    ("before", "after", "is_worse"),
    [
        (conditions(Ready="True"), conditions(Ready="False"), True),
        (conditions(Ready="True"), conditions(Ready="Unknown"), True),
        (conditions(Ready="True"), conditions(NotReady="True"), True),
        (conditions(ReconcileSuccess="True"), conditions(ReconcileSuccess="False"), True),
        ({}, conditions(Ready="False"), True),
        ({}, conditions(Degraded="True"), True),
        ({"phase": "Cluster in healthy state"}, {"phase": "Waiting for instances"}, True),
        ({"PostgresClusterStatus": "Running"}, {"PostgresClusterStatus": "SyncFailed"}, True),
        ({"readyInstances": 3}, {}, True),
        ({"ready": True}, {"ready": False}, True),
        (conditions(Ready="False"), conditions(Ready="False"), False),
        (conditions(Degraded="True"), conditions(Degraded="False"), False),
        (conditions(Progressing="True"), conditions(Progressing="False"), False),
        (conditions(Ready="True"), conditions(Ready="True", Paused="False"), False),
        ({"phase": "Running"}, {"phase": "Ready"}, False),
        ({"unavailableReplicas": 1}, {"unavailableReplicas": 0}, False),
        ({"conditions": "fine", "state": {"a": 1}}, {"conditions": [1], "state": None}, False),
    ],
)
def test_the_usual_signs_of_a_resource_that_is_worse_off(before, after, is_worse):
    assert (readiness.decline({"status": before}, {"status": after}, str) is not None) == is_worse
