"""With no operator, `rehearse --kubernetes` rehearses an upgrade of the control plane."""

from tests.support import builders, cli, tools
from tests.support.plane import Plane


def test_only_1_34_0_rolls_the_stateful_sets_of_1_33(tmp_path):
    manual = builders.workload("StatefulSet", "manual")
    manual["spec"]["updateStrategy"] = {"type": "OnDelete"}
    snapshot = tmp_path / "before.json"
    # A fresh plane: beside a revision that 1.34 made, 1.34.3 would roll them too.
    with Plane(version=(1, 33, 4)) as plane:
        namespace = plane.namespace()
        for workload in builders.workload(), builders.workload("StatefulSet", "db"), manual:
            plane.create(workload, namespace)
        plane.settle(namespace)
        assert plane.rollsafe("snapshot", "-n", namespace, "--to", snapshot).returncode == 0

    def rehearse(version):
        tools.servers(version)
        flags = ("--live", snapshot, "--kubernetes", ".".join(map(str, version)), "--settle", "3s")
        # The plane has stopped, so nothing but the snapshot can be read.
        answer = cli.Answer(plane.rollsafe("rehearse", *flags, "-o", "json"))
        return answer.code, answer.workload_outcomes, answer.replaced["db"]

    untouched = 0, {"web": "none", "db": "none", "manual": "none"}, 0
    assert {version: rehearse(version) for version in ((1, 33, 4), (1, 34, 0), (1, 34, 3))} == {
        (1, 33, 4): untouched,
        (1, 34, 0): (1, {"web": "none", "db": "restart", "manual": "deferred"}, 2),
        (1, 34, 3): untouched,
    }
