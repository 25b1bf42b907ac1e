"""Helm's upgrades: predicted from `helm template`, then really made."""

import pytest

from tests.support import builders, cli
from tests.support.builders import CONTAINER, workload
from tests.support.charts import Chart

OLD = workload(container={"env": [{"name": "KEPT", "value": "1"}, {"name": "OLD", "value": "1"}]})
NEW = workload(container={"env": [{"name": "KEPT", "value": "1"}]})


@pytest.fixture(params=["helm3", "helm4"])
def chart(request, plane, namespace, tmp_path):
    (tmp_path / "chart").mkdir()
    return Chart(plane, namespace, tmp_path / "chart", request.param)


def test_removals_roll_pods_and_delete_objects(plane, namespace, chart):
    kept = builders.annotated(
        builders.config_map({"a": "1"}, "kept"), {"helm.sh/resource-policy": "keep"}
    )
    test = builders.annotated(builders.config_map({}, "test"), {"helm.sh/hook": "test"})
    rendered = chart.render(OLD, workload(name="gone", replicas=1), kept, test)
    chart.install()
    unchanged = chart.preview(rendered)
    assert (unchanged.code, unchanged.report["summary"]) == (0, {"none": 4})
    if chart.helm == "helm4":
        assert unchanged.item("deployment/web")["patch"]["body"] is None

    rendered, before = chart.render(NEW), plane.pod_uids(namespace)
    for where in "server", "client":
        answer = chart.preview(rendered, "--dry-run", where)
        assert answer.outcomes == {"deployment/web": "restart", "deployment/gone": "delete"}
        item = answer.item("deployment/web")
        assert cli.causes(item) == {f"{CONTAINER}.env[name=OLD]": "removed"}
        assert item["write"] == {"helm3": "client-apply", "helm4": "server-apply"}[chart.helm]

    chart.install()
    assert not before & plane.pod_uids(namespace)
    assert [obj["metadata"]["name"] for obj in plane.list("Deployment", namespace)] == ["web"]
    assert plane.get("cm", "kept", namespace)


def test_a_restart_stamp_survives_an_upgrade(plane, namespace, chart):
    rendered = chart.render(OLD)
    chart.install()
    plane.kubectl("-n", namespace, "rollout", "restart", "deploy/web")
    plane.settle(namespace)
    before = plane.pod_uids(namespace)
    assert chart.preview(rendered).item()["outcome"] == "none"
    chart.install()
    assert plane.pod_uids(namespace) == before


def test_without_the_release_record_it_takes_previous(plane, namespace, chart, tmp_path):
    rendered = chart.render(OLD)
    chart.install()
    groups = ["apps", "admissionregistration.k8s.io"]
    rules = [
        {"apiGroups": groups, "resources": ["*"], "verbs": ["get", "list"]},
        {"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list"]},
    ]
    reader = ("--kubeconfig", plane.user(f"{chart.helm}-reader", rules))
    assert chart.preview(rendered, *reader).code == 3
    unread = chart.preview(chart.render(NEW), *reader)
    # Only a server-side apply shows, without the record, that the variable goes.
    expected = {"helm3": (3, "unknown"), "helm4": (1, "restart")}[chart.helm]
    assert (unread.code, unread.item()["outcome"]) == expected

    previous = tmp_path / "previous.yaml"
    assert "`helm template web CHART" in unread.report["unseen"][0]["next"]
    previous.write_text(rendered)
    assert chart.preview(rendered, *reader, "--previous", previous).code == 0
    answer = chart.preview(chart.render(NEW), *reader, "--previous", previous)
    assert answer.item()["outcome"] == "restart"


def test_the_comment_names_both_versions_of_a_chart_without_labels(plane, chart, tmp_path):
    chart.write(OLD)
    chart.install()
    (chart.folder / "Chart.yaml").write_text("apiVersion: v2\nname: web\nversion: 1.1.0\n")
    chart.write(NEW)
    cluster, saved = ("--kubeconfig", plane.kubeconfig), tmp_path / "before.json.gz"
    cli.run("snapshot", *cluster, "-n", chart.namespace, "--to", saved)
    for source in cluster, ("--live", saved):
        flags = (*source, "-f", "-", "-o", "markdown")
        text = cli.run("preview", *flags, stdin=chart.dry_run("-o", "json")).stdout
        assert text.startswith("**BLOCKED: web 1.0.0 to 1.1.0**\n")
