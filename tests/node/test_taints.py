"""The pods that a node's taint or label removes."""

import time

import pytest

from kubectl_rollsafe.kube import objects
from tests.node import apps, cluster
from tests.support import builders, cli
from tests.support.plane import wait_for

TOLERATION = {"key": "repair", "operator": "Exists", "effect": "NoExecute"}
WORKLOADS = [
    apps.workload("StatefulSet", "plain"),
    apps.workload(name="briefly", replicas=1, tolerations=[TOLERATION | {"tolerationSeconds": 3}]),
    apps.workload(name="always", replicas=1, tolerations=[TOLERATION], nodeSelector={"pool": "a"}),
    apps.workload("DaemonSet", "daemon", tolerations=[TOLERATION], nodeSelector={"pool": "a"}),
]


def node(effect=None, pool="a"):
    spec = {"taints": [{"key": "repair", "effect": effect}]} if effect else {}
    return builders.labelled(builders.built_in("Node", cluster.NAME, spec=spec), {"pool": pool})


@pytest.mark.parametrize(
    ("changed", "removed"),
    [
        pytest.param(node("NoSchedule"), [], id="NoSchedule"),
        pytest.param(node("NoExecute"), ["briefly", "plain", "plain"], id="NoExecute"),
        pytest.param(node(pool="b"), ["daemon"], id="label"),
    ],
)
def test_the_pods_that_go(stage, figure, request, changed, removed):
    apps.install(stage, node(), *WORKLOADS)
    request.addfinalizer(lambda: stage.apply(node()))
    before = apps.pods(stage)

    answer = stage.preview(changed, flags=apps.GATE)
    stage.apply(changed)

    def gone():
        left = {objects.uid(pod) for pod in apps.pods(stage) if apps.is_up(pod)}
        return [pod for pod in before if objects.uid(pod) not in left]

    wait_for(lambda: len(gone()) >= len(removed), "the pods to go")
    time.sleep(5)
    assert [objects.labels(pod)["app"] for pod in gone()] == removed
    said = cli.message(answer.item(), "pods-deleted")
    assert [pod for pod in before if objects.name(pod) in said] == gone()
    assert answer.code == bool(removed)
    figure(f"node change {request.node.callspec.id}: {len(removed)} of {len(before)} pods go")
