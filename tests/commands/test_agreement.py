"""Answers on which the commands, or a report and its summary, must agree."""

import json

import pytest

from kubectl_rollsafe.kube import objects
from tests.support import builders, cli, incidents


def running(workload, generation=1):
    """The workload with its pods, as a snapshot holds them."""
    live = builders.applied(workload)
    live["metadata"]["uid"] = name = objects.name(live)
    template = live["spec"]["template"]
    pods = [
        {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {
                "name": f"{name}-{n}",
                "namespace": "prod",
                "uid": f"{name}{n}{generation}",
            },
            "spec": template["spec"],
        }
        for n in range(2)
    ]
    return [live, *(builders.owned(pod, live) for pod in pods)]


@pytest.fixture
def verify(tmp_path):
    """Rolls one StatefulSet, and holds that against a rehearsal's items."""

    def run(name, items, left_out=()):
        old = running(builders.workload("StatefulSet", name))
        new = running(builders.workload("StatefulSet", name, image="app:2"), generation=2)
        before, plan = tmp_path / "before.json", tmp_path / "plan.json"
        cli.run("snapshot", "--live", cli.save(tmp_path / "old.json", *old), "--to", before)
        head = {"apiVersion": "rollsafe/v1", "kind": "Rehearsal"}
        plan.write_text(json.dumps(head | {"coverage": {"leftOut": left_out}, "items": items}))
        now = cli.save(tmp_path / "new.json", *new)
        return cli.answer("verify", before, "--live", now, "--expect", plan)

    return run


@pytest.mark.parametrize(("outcome", "predicted"), [("unknown", False), ("restart", True)])
def test_an_unknown_predicts_no_roll(verify, outcome, predicted):
    key = {"apiVersion": "apps/v1", "kind": "StatefulSet", "namespace": "prod", "name": "db"}
    answer = verify("db", [key | {"outcome": outcome}])
    assert answer.report["asPredicted"] == predicted
    assert ("prediction-missed" in cli.findings(answer.item())) != predicted


@pytest.mark.parametrize(
    ("name", "left_out", "predicted"),
    [("db-operator", [], True), ("op", ["prod/statefulset/op"], True), ("db", [], False)],
)
def test_the_operators_own_restart_is_expected(verify, name, left_out, predicted):
    answer = verify(name, [], left_out)
    assert (answer.item()["outcome"], answer.report["asPredicted"]) == ("restart", predicted)
    assert ("prediction-missed" in cli.findings(answer.item())) != predicted


def test_naming_a_config_map_does_not_hide_its_lost_section():
    folder = incidents.YDB
    files = ("--live", folder / "live.yaml", "-f", folder / "desired-broken.yaml")
    lost = next(i for i in cli.answer("preview", *files).items if i["kind"] == "ConfigMap")
    answer = cli.answer("hash", f"configmap/{lost['name']}", *files)
    assert (answer.code, cli.findings(answer.item())["config-section-lost"]) == (1, "error")


def test_the_summary_leads_with_the_pods_that_are_lost(files, tmp_path):
    web, db = builders.workload(), builders.workload(name="db")
    live = [builders.applied(web), builders.applied(db)]
    previous = ("--previous", cli.save(tmp_path / "previous.json", web, db))
    broken = builders.workload(container={"volumeMounts": [{"name": "v", "mountPath": "/v"}]})

    def summary(desired, *flags):
        return cli.run("preview", *files(live, desired), *flags).stdout.splitlines()[0]

    assert summary([web], *previous).startswith("2 pods are lost in 1 of 2 objects")
    assert summary([builders.workload(replicas=1)]).startswith("1 pod is lost in 1 of 1 object")
    assert summary([broken], "--write", "recreate").startswith("2 pods are lost in 1 of 1 object")
    rolled = builders.workload(image="app:2")
    assert summary([rolled], *previous).startswith("2 pods are lost and 2 pods restart in 2 of 2")


def test_inspect_counts_the_pods_that_exist(tmp_path):
    db, *pods = running(builders.workload("StatefulSet", "db", replicas=4))
    unstarted = builders.applied(builders.workload(replicas=4))
    for live, total in ([db, unstarted, *pods], "2 pods"), ([db, unstarted], "0 pods"):
        said = cli.run("inspect", "--live", cli.save(tmp_path / "live.json", *live)).stdout
        assert said.splitlines()[0].endswith(f"in 2 workloads with {total}.")
