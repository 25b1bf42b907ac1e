"""Each version of the test operator is rehearsed, and then really run on the source cluster."""

import pytest

from tests.support.cli import causes, findings
from tests.support.widgets import (
    DEPLOYMENT,
    IMAGE,
    ON_DELETE,
    POD,
    POD_IMAGE,
    POD_SET,
    STATEFUL_SET,
    Widgets,
    becoming,
)

EVERY_KIND = {
    "web": DEPLOYMENT,
    "lazy": {**STATEFUL_SET, "lazy": True},
    "manual": ON_DELETE,
    "bare": POD,
}


@pytest.fixture
def widgets(plane, namespace, tmp_path):
    return Widgets(plane, namespace, tmp_path, **EVERY_KIND)


def test_reordered_volumes_restart_and_verify_agrees(widgets, tmp_path):
    snapshot = widgets.snapshot()

    answer = widgets.rehearse("reorder")

    expected = {"web": "restart", "lazy": "restart", "manual": "deferred", "bare": "restart"}
    assert (answer.code, answer.workload_outcomes) == (1, expected | {"manual": "restart"})
    assert "is expected to delete" in " ".join(answer.workloads["manual"]["notes"])
    web = answer.workloads["web"]
    assert causes(web) == {"spec.template.spec.volumes": "reordered"}
    assert (web["evidence"], web["write"], web["owner"]) == ("rehearsal", "replace", "Widget/web")
    assert causes(answer.workloads["bare"]) == {"spec.volumes": "reordered"}

    assert widgets.upgrade("reorder") == answer.replaced | {"manual": 0}
    (tmp_path / "prediction.json").write_text(answer.stdout)
    verified = widgets.verify(snapshot, "--expect", tmp_path / "prediction.json")
    assert verified.workload_outcomes == expected
    assert not any("prediction-missed" in findings(item) for item in verified.items)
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


def test_every_request_counts(plane, namespace, tmp_path):
    resizable = {**POD, "resizable": True}
    # The widget, the outcome, and how many of its pods really go.
    cases = {
        "deleted": (becoming("image", POD), "restart", 1),
        "churned": (becoming("churn", DEPLOYMENT), "loop", 2),
        "evicted": (becoming("evict", STATEFUL_SET), "restart", 2),
        "remade": (becoming("remake", DEPLOYMENT), "restart", 2),
        "patched": (becoming("patch", DEPLOYMENT), "restart", 2),
        "configured": (becoming("config", DEPLOYMENT), "none", 0),
        "refused": (becoming("selector", DEPLOYMENT), "rejected", 0),
        "refused-then-noted": (becoming("shrug", DEPLOYMENT), "rejected", 0),
        "refused-yaml": (becoming("apply-new-selector", DEPLOYMENT), "rejected", 0),
        "taken-back": (becoming("take-back", DEPLOYMENT), "restart", 2),
        "relabelled": (becoming("relabel-pod", STATEFUL_SET), "restart", 1),
        "disowned": (becoming("disown", DEPLOYMENT), "delete", 2),
        "resized": (becoming("resize", resizable), "in-place", 0),
        "refused-resize": (becoming("resize-to-guaranteed", resizable), "rejected", 0),
    }
    specs, outcomes, gone = ({name: case[i] for name, case in cases.items()} for i in range(3))
    widgets = Widgets(plane, namespace, tmp_path, **specs)
    for name in "resized", "refused-resize":
        # The server allows a resize only where the kubelet reports resources, as real ones do.
        (status,) = plane.get("pod", name, namespace)["status"]["containerStatuses"]
        status["resources"] = {"requests": {"cpu": "100m"}}
        widgets.edit("pod", f"{name}/status", {"status": {"containerStatuses": [status]}})

    answer = widgets.rehearse("assorted")

    assert widgets.upgrade("assorted", gone) == gone
    # No kubelet runs here. By Kubernetes' docs, one restarts the container for this.
    for name, cpu in ("resized", "200m"), ("refused-resize", "100m"):
        (container,) = plane.get("pod", name, namespace)["spec"]["containers"]
        assert container["resources"] == {"requests": {"cpu": cpu}}
    assert (answer.code, answer.workload_outcomes) == (1, outcomes)
    rolled = [name for name, outcome in outcomes.items() if outcome in ("restart", "loop")]
    assert {n: answer.replaced[n] for n in rolled} == {n: gone[n] for n in rolled}
    found = answer.workloads
    assert causes(found["deleted"]) == {POD_IMAGE: "changed"}
    for name in "refused", "refused-then-noted", "refused-yaml":
        assert causes(found[name]) == {"spec.selector": "immutable"}, name
    assert "spec.template.metadata.annotations.trial" in causes(found["taken-back"])
    assert findings(found["resized"])["container-restart"] == "error"
    body = {"spec": {"template": {"metadata": {"labels": {"tier": "gold"}}}}}
    assert (found["patched"]["patch"]["sent"], found["patched"]["patch"]["body"]) == (True, body)
    assert "config-section-lost" in findings(answer.item("configmap/configured"))
    coverage = answer.report["coverage"]
    assert (coverage["written"], coverage["restored"]) == (len(cases) - 2, 2)


def test_a_render_that_is_held_back_is_never_safe(plane, namespace, tmp_path):
    # The widget, the outcome, and how many of its pods go once the database answers.
    cases = {
        "asks": (becoming("ask-first", STATEFUL_SET), "restart", 2),
        "labels-first": (becoming("label-then-ask", STATEFUL_SET), "restart", 2),
        "touches-first": (becoming("touch-then-ask", STATEFUL_SET), "restart", 2),
        "stamps": (becoming("ask-then-stamp", STATEFUL_SET), "unknown", 2),
        "bare": (becoming("gated", POD), "deferred", 0),
        "manual": (becoming("gated", ON_DELETE), "deferred", 0),
        "web": (becoming("gated", DEPLOYMENT), "deferred", 0),
        "member": (becoming("gated", POD_SET), "deferred", 0),
    }
    specs, outcomes, gone = ({name: case[i] for name, case in cases.items()} for i in range(3))
    widgets = Widgets(plane, namespace, tmp_path, **specs)

    answer = widgets.rehearse("assorted")

    with widgets.databases() as env:
        assert widgets.upgrade("assorted", gone, **env) == gone
    assert (answer.code, answer.workload_outcomes) == (1, outcomes)
    templated = ("asks", "labels-first", "touches-first", "manual", "web")
    expected = {"bare": {POD_IMAGE: "changed"}} | {name: {IMAGE: "changed"} for name in templated}
    assert {name: causes(answer.workloads[name]) for name in expected} == expected
    assert [path.endswith(".image") for path in causes(answer.workloads["member"])].count(True) == 1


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


def test_withheld_secrets_cast_doubt_only_on_what_they_could_explain(plane, namespace, tmp_path):
    plane.kubectl(
        "-n", namespace, "create", "secret", "generic", "licence", "--from-literal=key=valid"
    )
    specs = {
        "hashed": becoming("v1", DEPLOYMENT, secret="licence"),
        "reordered": becoming("reorder", DEPLOYMENT, secret="licence"),
        # One loop fails on the Secret. The other would restore the pod from the old pod set.
        "member": becoming("check-licence", POD_SET),
    }
    widgets = Widgets(plane, namespace, tmp_path, **specs)

    answer = widgets.rehearse("assorted", "--live", widgets.snapshot())

    gone = {"hashed": 0, "reordered": 2, "member": 1}
    assert widgets.upgrade("assorted", gone) == gone
    expected = {"hashed": "unknown", "reordered": "restart", "member": "unknown"}
    assert answer.workload_outcomes == expected
    assert "--with-secrets" in answer.workloads["hashed"]["findings"][0]["next"]
