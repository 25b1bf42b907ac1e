"""Each version of the test operator is rehearsed, and then really run on the source cluster."""

import pytest

from kubectl_rollsafe.files import manifests
from tests.support import webhook, widget_operator
from tests.support.cli import causes, findings
from tests.support.widgets import DEPLOYMENT, ON_DELETE, POD, STATEFUL_SET, Widgets

EVERY_KIND = {
    "web": DEPLOYMENT,
    "lazy": {**STATEFUL_SET, "lazy": True},
    "manual": ON_DELETE,
    "bare": POD,
}


@pytest.fixture
def widgets(plane, namespace, tmp_path):
    return Widgets(plane, namespace, tmp_path, **EVERY_KIND)


def test_the_running_version_is_none_despite_admission(plane, namespace, tmp_path):
    def inject(pod):
        pod["spec"]["containers"].append({"name": "mesh", "image": "mesh:1"})
        pod["spec"]["nodeSelector"] = {"kubernetes.io/os": "linux"}
        return pod

    rules = [{"resources": ["pods"], "operations": ["CREATE"]}]
    with webhook.mutating(plane, namespace, rules, inject):
        widgets = Widgets(plane, namespace, tmp_path, **EVERY_KIND)
    plane.kubectl("-n", namespace, "create", "deployment", "operator", "--image=operator:1")
    plane.settle(namespace)
    before, desired = widgets.pods(), tmp_path / "desired.yaml"

    answer = widgets.rehearse("v1", "--save-desired", desired)

    assert (answer.code, answer.workload_outcomes) == (0, dict.fromkeys(EVERY_KIND, "none"))
    assert answer.report["coverage"] == {
        "workloads": 4,
        "reached": 4,
        "written": 1,
        "restored": 3,
        "leftOut": [f"{namespace}/deployment/operator"],
    }
    renders = [document.obj for document in manifests.read([str(desired)])]
    assert {r["metadata"]["name"] for r in renders if r["kind"] != "ConfigMap"} == set(EVERY_KIND)
    for render in renders:
        live = plane.get(render["kind"], render["metadata"]["name"], namespace)
        record = {
            widget_operator.RENDERED: live["metadata"]["annotations"][widget_operator.RENDERED]
        }
        assert render["metadata"]["annotations"] == {"rollsafe/defaulted": "true", **record}
    widgets.upgrade("v1")
    assert widgets.pods() == before


def test_reordered_volumes_restart_and_the_source_sees_no_write(widgets, plane, tmp_path):
    before, snapshot = widgets.pods(), widgets.snapshot()
    seen = len(plane.audit())

    answer = widgets.rehearse("reorder")

    requests = plane.audit()[seen:]
    assert requests and {event["verb"] for event in requests} <= {"get", "list"}
    expected = {"web": "restart", "lazy": "restart", "manual": "deferred", "bare": "restart"}
    assert (answer.code, answer.workload_outcomes) == (1, expected)
    web = answer.workloads["web"]
    assert causes(web) == {"spec.template.spec.volumes": "reordered"}
    assert (web["evidence"], web["write"], web["owner"]) == ("rehearsal", "replace", "Widget/web")
    assert causes(answer.workloads["bare"]) == {"spec.volumes": "reordered"}

    widgets.upgrade("reorder")
    assert widgets.replaced_since(before) == answer.replaced
    (tmp_path / "prediction.json").write_text(answer.stdout)
    verified = widgets.verify(snapshot, "--expect", tmp_path / "prediction.json")
    assert (verified.workload_outcomes, verified.report["asPredicted"]) == (expected, True)
    assert causes(verified.workloads["web"]) == causes(web)


def test_a_render_that_keeps_changing_is_a_loop(plane, namespace, tmp_path):
    widgets = Widgets(plane, namespace, tmp_path, web=DEPLOYMENT, bare=POD)
    snapshot = widgets.snapshot()

    answer = widgets.rehearse("flap")

    assert (answer.code, answer.workload_outcomes) == (1, {"web": "loop", "bare": "loop"})
    assert answer.report["operator"]["ending"] == "quiet"
    with widgets.running("flap") as after:
        after(3)
        assert (
            widgets.verify(snapshot, "--watch", "5s").workload_outcomes == answer.workload_outcomes
        )


def test_deletions_evictions_refusals_and_patches(plane, namespace, tmp_path):
    cases = {
        "deleted": (POD, "image", "restart"),
        "churned": (DEPLOYMENT, "churn", "loop"),
        "evicted": (STATEFUL_SET, "evict", "restart"),
        "refused": (DEPLOYMENT, "selector", "rejected"),
        "remade": (DEPLOYMENT, "remake", "restart"),
        "patched": (DEPLOYMENT, "patch", "restart"),
        "late": (DEPLOYMENT, "late", "restart"),
        "configured": (DEPLOYMENT, "config", "none"),
        "gated": (POD, "gated", "unknown"),
        "held": (ON_DELETE, "gated", "unknown"),
        "frozen": (DEPLOYMENT, "gated", "none"),
    }
    specs = {name: {**spec, "next": version} for name, (spec, version, _) in cases.items()}
    widgets = Widgets(plane, namespace, tmp_path, **specs)
    before = widgets.pods()

    answer = widgets.rehearse("assorted", "--settle", "2s")

    found = answer.workloads
    assert answer.workload_outcomes == {name: outcome for name, (_, _, outcome) in cases.items()}
    assert causes(found["deleted"]) == {"spec.containers[name=app].image": "changed"}
    assert causes(found["gated"]) == causes(found["deleted"])
    assert causes(found["refused"]) == {"spec.selector": "immutable"}
    body = {"spec": {"template": {"metadata": {"labels": {"tier": "gold"}}}}}
    assert (found["patched"]["patch"]["sent"], found["patched"]["patch"]["body"]) == (True, body)
    assert findings(found["frozen"]) == {"render-differs": "warning"}
    assert "config-section-lost" in findings(answer.item("configmap/configured"))
    widgets.upgrade("assorted")
    assert widgets.replaced_since(before) == answer.replaced


@pytest.mark.parametrize(
    ("version", "ending", "last_words"),
    [("idle", "quiet", "done"), ("die", "failed", "out of widgets")],
)
def test_an_operator_that_does_nothing_or_dies_proves_nothing(widgets, version, ending, last_words):
    answer = widgets.rehearse(version)

    assert (answer.code, answer.workload_outcomes) == (3, dict.fromkeys(EVERY_KIND, "unknown"))
    assert answer.report["coverage"]["reached"] == 0
    assert last_words in " ".join(answer.report["operator"]["log"][-2:])
    assert set(answer.replaced.values()) == {0}
    assert all(f["next"] for item in answer.items for f in item["findings"])
    assert answer.report["operator"]["ending"] == ending


def test_an_operator_that_crashes_at_once_is_an_error(widgets):
    done = widgets.plane.rollsafe(
        "rehearse", "-n", widgets.namespace, "--", *widgets.command("crash")
    )

    assert (done.returncode, done.stdout) == (2, "")
    assert "status 1 before it wrote anything (fatal: no licence for widgets)" in done.stderr


def test_withheld_secrets_cast_doubt_only_on_what_they_could_explain(plane, namespace, tmp_path):
    plane.kubectl("-n", namespace, "create", "secret", "generic", "key", "--from-literal=k=hunter2")
    hashed = {**DEPLOYMENT, "secret": "key"}
    specs = {"hashed": {**hashed, "next": "v1"}, "reordered": {**hashed, "next": "reorder"}}
    widgets = Widgets(plane, namespace, tmp_path, **specs)

    answer = widgets.rehearse("assorted", "--live", widgets.snapshot())

    assert answer.workload_outcomes == {"hashed": "unknown", "reordered": "restart"}
    assert "--with-secrets" in answer.workloads["hashed"]["findings"][0]["next"]
