"""What `verify` says of the objects that are no workloads, and of its own scope."""

import pytest

from tests.support import cli, clusters
from tests.support.builders import built_in, workload
from tests.support.changes.change import Change

SERVICE = built_in("Service", spec={"selector": {"app": "web"}, "ports": [{"port": 80}]})
BUDGET = built_in("PodDisruptionBudget", spec={"minAvailable": 1})


def saved(path, *manifests, **header):
    return clusters.snapshot(path, Change([workload(), *manifests], [], 0).cluster, **header)


@pytest.mark.parametrize(("gone", "code"), [(SERVICE, 1), (BUDGET, 0)])
def test_a_deleted_object_is_seen(tmp_path, gone, code):
    before, after = saved(tmp_path / "before.json", gone), saved(tmp_path / "after.json")
    answer = cli.answer("verify", before, "--live", after)
    assert (answer.code, answer.outcomes[f"{gone['kind'].lower()}/web"]) == (code, "delete")


def test_a_kind_that_can_no_longer_be_listed_is_not_taken_to_be_there(tmp_path):
    before = saved(tmp_path / "before.json", SERVICE)
    after = saved(tmp_path / "after.json", refused=["Service"])
    assert cli.run("verify", before, "--live", after).returncode == 3


def test_all_namespaces_are_more_than_a_snapshot_of_one_holds(tmp_path):
    one, whole = saved(tmp_path / "one.json", namespaces=["prod"]), saved(tmp_path / "all.json")
    assert cli.run("verify", one, "--live", whole).returncode == 0
    assert cli.run("verify", whole, "--live", whole, "-A").returncode == 0
    result = cli.run("verify", one, "--live", whole, "-A")
    assert (result.returncode, "prod" in result.stdout.partition("Not seen")[2]) == (3, True)
