"""Which violations of a template admission is taken to mend."""

import pytest

from kubectl_rollsafe.kube import podsecurity
from tests.support.sandboxes import made, pod, workload


@pytest.mark.parametrize(
    ("in_pods", "updated", "mended"),
    [
        ([{}, {}], 2, {"hostPID"}),
        ([{}, {"hostPID": True}], 2, set()),
        ([], 2, set()),
        # Its roll is stuck, because the new pods are refused.
        ([{}, {}], 0, set()),
    ],
)
def test_only_pods_of_that_very_template_show_it(in_pods, updated, mended):
    home = made("Namespace", "db", {"labels": {podsecurity.ENFORCE: "baseline"}})
    status = {"observedGeneration": 1, "replicas": 2, "updatedReplicas": updated}
    owner = workload("Deployment", "web", hostPID=True) | {"status": status}
    pods = [pod("web", "10.0.0.1", **spec) for spec in in_pods]
    assert podsecurity.mended(home, owner, pods, None) == mended
