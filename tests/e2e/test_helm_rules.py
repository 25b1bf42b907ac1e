"""Helm's own rules: each is predicted, and then a real Helm is made to show it."""

import base64
import gzip
import json

import pytest

from kubectl_rollsafe.kube import objects
from tests.support import cli
from tests.support.builders import annotated, config_map, custom, mounting, secret, workload
from tests.support.charts import Chart
from tests.support.plane import definition

WEB, CONFIG = workload(replicas=1), config_map({"a": "1"})
STAMPED = annotated(WEB, {"revision": "{{ .Release.Revision }}"}, "spec", "template")
JSON = ("-o", "json")
only_helm4 = pytest.mark.parametrize("chart", ["helm4"], indirect=True)


@pytest.fixture(params=["helm3", "helm4"])
def chart(request, plane, namespace, tmp_path):
    (tmp_path / "chart").mkdir()
    return Chart(plane, namespace, tmp_path / "chart", request.param)


def hook(obj, events, policy=None):
    marks = {"helm.sh/hook": events} | ({"helm.sh/hook-delete-policy": policy} if policy else {})
    return annotated(obj, marks)


def names(plane, kind, namespace):
    return {objects.name(obj) for obj in plane.list(kind, namespace)} - {"kube-root-ca.crt"}


def test_each_form_of_the_dry_run_shows_what_the_revision_rolls(plane, namespace, chart):
    rendered = chart.render(STAMPED, secret({"a": "hunter2"}), hook(CONFIG, "pre-upgrade"))
    (chart.folder / "templates/NOTES.txt").write_text("kind: [\nMANIFEST:\nhunter2\n")
    first = chart.preview(chart.dry_run("--install", *JSON))
    assert (first.code, first.item("deployment")["outcome"]) == (0, "create")
    chart.install()

    plain = chart.preview(rendered)
    assert (plain.code, plain.item("deployment")["outcome"]) == (3, "unknown")
    for form in JSON, ("-o", "yaml"), (), ("--debug",):
        output = chart.dry_run("--set", "password=hunter2", *form)
        flags = ("--kubeconfig", plane.kubeconfig, "-f", "-")
        answer = cli.answer("preview", *flags, stdin=output)
        assert answer.outcomes == {
            "deployment/web": "restart",
            "secret/config": "none",
            "configmap/config": "create",
        }
        assert "hunter2" not in answer.stdout + answer.stderr
    stabilized = cli.run("stabilize", *flags, stdin=output)
    assert "revision: '2'" in stabilized.stdout.replace('"', "'")
    assert "kind: Secret" not in stabilized.stdout
    hidden = cli.run("preview", *flags, stdin=chart.dry_run("--hide-secret", *JSON))
    assert (hidden.returncode, "--hide-secret" in hidden.stderr) == (2, True)

    before = plane.pod_uids(namespace)
    chart.install()
    assert not before & plane.pod_uids(namespace)


def test_an_object_that_becomes_a_hook_is_deleted(plane, namespace, chart):
    late = config_map({"a": "1"}, "late")
    chart.write(mounting(CONFIG, replicas=1), CONFIG, late)
    chart.install()
    hooks = hook(CONFIG, "pre-install"), hook(late, "post-upgrade")
    rendered = chart.render(mounting(CONFIG, replicas=1), *hooks)
    for answer in map(chart.preview, (rendered, chart.dry_run(*JSON))):
        outcomes = [answer.outcomes[f"configmap/{name}"] for name in ("config", "late")]
        assert (answer.code, outcomes) == (1, ["delete", "in-place"])
    chart.install()
    assert names(plane, "cm", namespace) == {"late"}


def test_a_hook_may_share_a_name_and_may_be_deleted_after_it_ran(plane, namespace, chart):
    brief = config_map({"a": "1"}, "brief")
    chart.write(WEB, CONFIG, hook(brief, "pre-install"))
    chart.install()
    policy = "before-hook-creation,hook-succeeded"
    twin = hook(config_map({"a": "0"}), "pre-upgrade")
    answer = chart.preview(chart.render(WEB, CONFIG, twin, hook(brief, "pre-upgrade", policy)))
    assert (answer.code, answer.outcomes) == (
        0,
        {"deployment/web": "none", "configmap/config": "in-place", "configmap/brief": "delete"},
    )
    uid = objects.uid(plane.get("cm", "config", namespace))
    chart.install()
    [left] = (obj for obj in plane.list("cm", namespace) if "a" in obj["data"])
    assert (objects.name(left), left["data"]) == ("config", {"a": "1"})
    assert objects.uid(left) != uid


def test_a_hook_that_is_left_over_stops_the_upgrade(chart):
    def sealed(value):
        return hook(config_map({"a": value}) | {"immutable": True}, "pre-upgrade", "hook-failed")

    chart.write(WEB, sealed("1"))
    chart.install()
    chart.install()
    # Only a server-side release can apply over it.
    same = chart.preview(chart.dry_run(*JSON))
    assert same.code == chart.attempt("upgrade", "web", chart.folder).returncode
    assert same.code == (chart.helm == "helm3")
    answer = chart.preview(chart.render(WEB, sealed("2")))
    assert answer.item("configmap")["outcome"] == "rejected"
    assert "pre-upgrade hooks failed" in chart.refusal()


def test_an_object_of_someone_else_is_not_imported(plane, namespace, chart):
    chart.write(config_map({}, "theirs"))
    chart.run("install", "other", chart.folder)
    plane.create(CONFIG, namespace)
    chart.write(WEB, secret({}))
    chart.install()
    for foreign in CONFIG, config_map({}, "theirs"):
        answer = chart.preview(chart.render(WEB, secret({}), foreign))
        assert (answer.code, answer.item("configmap")["outcome"]) == (1, "rejected")
        assert "invalid ownership metadata" in chart.refusal()
    taken = chart.preview(chart.dry_run("--take-ownership", *JSON))
    assert (taken.code, taken.item("configmap")["outcome"]) == (0, "in-place")


def edit_record(plane, namespace, edit, **labels):
    record = plane.get("secret", "sh.helm.release.v1.web.v1", namespace)
    text = gzip.decompress(base64.b64decode(base64.b64decode(record["data"]["release"]))).decode()
    packed = base64.b64encode(base64.b64encode(gzip.compress(edit(text).encode()))).decode()
    patch = {"metadata": {"labels": labels}, "data": {"release": packed}}
    plane.must("PATCH", plane.path("secret", namespace, objects.name(record)), patch)


def test_a_pending_release_stops_every_upgrade(plane, namespace, chart):
    rendered, pending = chart.render(CONFIG), "pending-upgrade"
    chart.install()
    edit_record(plane, namespace, lambda t: t.replace('"deployed"', f'"{pending}"'), status=pending)
    answer = chart.preview(rendered)
    assert (answer.code, answer.item("secret/sh.helm")["outcome"]) == (1, "rejected")
    assert "another operation" in chart.refusal()
    failed = chart.attempt("upgrade", "web", chart.folder, "--dry-run=server", *JSON)
    for output in failed.stdout, failed.stderr:
        done = cli.run("preview", "--kubeconfig", plane.kubeconfig, "-f", "-", stdin=output)
        assert (done.returncode, "Helm" in done.stderr, "failed" in done.stderr) == (2, True, True)


def test_a_removed_api_in_the_record_stops_every_upgrade(plane, namespace, chart):
    budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "web"}}
    rendered = chart.render(budget | {"spec": {"maxUnavailable": 1}})
    chart.install()
    edit_record(plane, namespace, lambda text: text.replace("policy/v1", "policy/v1beta1"))
    assert chart.preview(rendered).item()["outcome"] == "rejected"
    assert "current release manifest" in chart.refusal()


def test_an_upgrade_does_not_write_the_crds_folder(namespace, chart):
    chart.write(CONFIG)
    chart.install()
    group = f"{namespace}.example.com"
    (chart.folder / "crds").mkdir()
    (chart.folder / "crds/widget.yaml").write_text(json.dumps(definition(group, "Widget")))
    answer = chart.preview(chart.render(CONFIG, custom({}, group=group), flags=["--include-crds"]))
    assert cli.findings(answer.item("customresource")) == {"helm-crd-skipped": "warning"}
    assert answer.item("widget")["outcome"] == "rejected"
    assert "no matches for kind" in chart.refusal()

    chart.write(CONFIG)
    answer = chart.preview(chart.dry_run("--output", "json"))
    assert cli.findings(answer.item("customresource")) == {"helm-crd-skipped": "warning"}


def test_only_a_server_side_release_refuses_an_unknown_field(plane, namespace, chart):
    chart.write(WEB)
    chart.install()
    rendered = chart.render(workload(replicas=1, container={"imagePullSecrets": [{"name": "a"}]}))
    before = plane.pod_uids(namespace)
    answers = [chart.preview(rendered, "--dry-run", where) for where in ("server", "client")]
    done = chart.attempt("upgrade", "web", chart.folder)
    assert (done.returncode, plane.pod_uids(namespace)) == (int(chart.helm == "helm4"), before)
    assert {a.item()["outcome"] for a in answers} == {"rejected" if done.returncode else "none"}


@only_helm4
def test_the_move_to_server_side_removes_what_the_chart_dropped(plane, namespace, chart):
    chart.write(workload(replicas=1, container={"livenessProbe": {"httpGet": {"port": 80}}}))
    chart.install("--server-side=false")
    # Unless the old handler goes first, the probe has two and is refused.
    rendered = chart.render(
        workload(replicas=1, container={"livenessProbe": {"grpc": {"port": 1}}})
    )
    assert chart.preview(rendered, "--write", "server-apply").item()["outcome"] == "restart"
    chart.write(WEB)
    output = chart.dry_run("--server-side=true", *JSON)
    for where in "server", "client":
        item = chart.preview(output, "--dry-run", where).item()
        assert (item["write"], item["outcome"]) == ("server-apply", "restart")
    before = plane.pod_uids(namespace)
    chart.install("--server-side=true")
    assert not before & plane.pod_uids(namespace)


@only_helm4
def test_a_server_side_release_cannot_be_replaced(chart):
    rendered = chart.render(CONFIG)
    chart.install()
    assert chart.preview(rendered, "--write", "replace").item()["outcome"] == "rejected"
    assert "force replace" in chart.refusal("--force-replace")


@only_helm4
def test_what_a_plain_render_leaves_open_is_said(chart, tmp_path):
    def scaler(version):
        target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "absent"}
        typed = {"apiVersion": f"autoscaling/{version}", "kind": "HorizontalPodAutoscaler"}
        return custom({"maxReplicas": 2, "scaleTargetRef": target}) | typed

    asks = config_map({"a": "{{/* .Release.Revision */}}{{ .Capabilities.KubeVersion.Major }}"})
    chart.write(asks, scaler("v1"), secret({}))
    chart.install()
    partial = cli.save(tmp_path / "previous.json", CONFIG)
    answer = chart.preview(chart.render(asks, scaler("v2")), "--previous", partial)
    assert "helm-api-version" in cli.findings(answer.item("horizontal"))
    assert answer.item("secret")["outcome"] == "delete"
    assert (answer.report["unseen"], ".Capabilities" in answer.report["notes"][0]) == ([], True)


@only_helm4
def test_a_subcharts_use_of_the_revision_is_never_called_safe(chart):
    sub = chart.folder / "charts/sub"
    (sub / "templates").mkdir(parents=True)
    (sub / "Chart.yaml").write_text("apiVersion: v2\nname: sub\nversion: 1.0.0\n")
    (sub / "templates/web.yaml").write_text(json.dumps(STAMPED))
    rendered = chart.render(CONFIG)
    for outcome in "unknown", "restart":
        chart.install()
        assert chart.preview(rendered).item("deployment")["outcome"] == outcome


@only_helm4
def test_a_namespace_mismatch_names_the_flag(plane, namespace, chart):
    chart.write(objects.with_value(CONFIG, ("metadata", "namespace"), "{{ .Release.Namespace }}"))
    chart.install()
    flags = ("preview", "--kubeconfig", plane.kubeconfig, "-f", "-", "-n", "db")
    for output in chart.run("template", "web", chart.folder), chart.dry_run(*JSON):
        done = cli.run(*flags, stdin=output)
        assert (done.returncode, "add `-n db` to" in done.stderr) == (2, True)
