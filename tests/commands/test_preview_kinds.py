"""Custom kinds that a profile describes. test_upgrades has the Rollouts controller's answers."""

import pytest

from kubectl_rollsafe.kube import mergepatch, objects
from kubectl_rollsafe.kube.server import storage
from kubectl_rollsafe.operators import renders
from tests.support import cli
from tests.support.builders import annotated, applied, custom, owned, workload

TEMPLATE = ("spec", "template")
IN_PLACE = {"type": "InPlaceIfPossible"}
FROM_LABEL = {"name": "TIER", "valueFrom": {"fieldRef": {"fieldPath": "metadata.labels['tier']"}}}
IMAGE, ARGS = {"image": "app:2"}, {"container": {"args": ["-v"]}}


def kruise(kind, strategy, version="v1alpha1", **fields):
    obj = workload(kind, replicas=4, **fields) | {"apiVersion": f"apps.kruise.io/{version}"}
    return objects.with_value(obj, ("spec", "updateStrategy"), strategy)


def running(obj, updated=4):
    """Its webhook has filled in the template's defaults."""
    live = applied(obj)
    live = objects.with_value(live, TEMPLATE, storage.defaulted_template(live["spec"]["template"]))
    return live | {"status": {"observedGeneration": 1, "replicas": 4, "updatedReplicas": updated}}


@pytest.mark.parametrize(
    ("kind", "strategy", "edit", "outcome", "replaced", "findings"),
    [
        ("CloneSet", {}, {"dnsPolicy": "ClusterFirst"}, "in-place", 0, []),
        ("CloneSet", {}, IMAGE, "restart", 4, []),
        ("CloneSet", IN_PLACE, IMAGE, "in-place", 0, ["container-restart"]),
        ("CloneSet", IN_PLACE, ARGS, "restart", 4, []),
        ("CloneSet", {"type": "InPlaceOnly"}, ARGS, "rejected", 0, []),
        ("CloneSet", {"paused": True}, IMAGE, "deferred", 0, []),
        ("CloneSet", {"partition": 3}, IMAGE, "restart", 1, []),
        ("CloneSet", {"partition": "30%"}, IMAGE, "restart", 2, []),
        ("CloneSet", {"partition": "99%"}, IMAGE, "restart", 1, []),
        ("CloneSet", {"partition": "100%"}, IMAGE, "deferred", 0, []),
        ("StatefulSet", {"type": "OnDelete"}, IMAGE, "deferred", 0, []),
        ("StatefulSet", {"rollingUpdate": {"partition": 1}}, IMAGE, "restart", 3, []),
        (
            "StatefulSet",
            {"rollingUpdate": {"podUpdatePolicy": "InPlaceOnly"}},
            IMAGE,
            "in-place",
            0,
            ["container-restart"],
        ),
    ],
)
def test_kruise(preview, kind, strategy, edit, outcome, replaced, findings):
    item = preview([running(kruise(kind, strategy))], [kruise(kind, strategy, **edit)]).item()
    assert (item["outcome"], item["pods"]["replaced"]) == (outcome, replaced)
    assert list(cli.findings(item)) == findings


def test_kruise_compares_bytes(preview):
    old, new = (
        kruise("CloneSet", {}, container={"resources": {"limits": {"memory": amount}}})
        for amount in ("1Gi", "1073741824")
    )
    assert preview([running(old)], [new]).item()["outcome"] == "restart"


@pytest.mark.parametrize(("label", "code"), [("tier", 1), ("other", 0)])
def test_a_label_restarts_in_place_only_what_reads_it(preview, label, code):
    old = kruise("CloneSet", IN_PLACE, container={"env": [FROM_LABEL]})
    new = objects.with_value(old, (*TEMPLATE, "metadata", "labels", label), "a")
    assert preview([running(old)], [new]).code == code


def test_a_lower_partition_restarts_the_pods_that_waited(preview):
    live = running(kruise("CloneSet", {"partition": 3}), updated=1)
    assert preview([live], [kruise("CloneSet", {"partition": 1})]).replaced == {"web": 2}


def test_what_the_profile_does_not_model_is_unknown(preview):
    old = kruise("CloneSet", {})
    new = mergepatch.apply(old, {"spec": {"scaleStrategy": {"podsToDelete": ["web-a"]}}})
    assert preview([running(old)], [new]).code == 3


@pytest.mark.parametrize(
    ("kind", "group", "code"),
    [
        ("ServiceMonitor", "monitoring.coreos.com", 0),
        ("HTTPRoute", "gateway.networking.k8s.io", 0),
        ("Certificate", "cert-manager.io", 0),
        ("Certificate", "example.com", 3),
        ("Gateway", "gateway.networking.k8s.io", 3),
    ],
)
def test_a_kind_without_pods_changes_in_place(preview, tmp_path, kind, group, code):
    old, new = (custom({"interval": value}, kind, group=group) for value in ("30s", "60s"))
    assert preview([applied(old)], [new]).code == code
    previous = cli.save(tmp_path / "previous.json", old)
    gone = preview([applied(old), applied(workload())], [workload()], "--previous", previous)
    assert (gone.item(kind)["outcome"], gone.code) == ("delete", int(code != 0))


def test_a_new_kind_costs_a_profile(preview, tmp_path):
    profile = tmp_path / "profile.yaml"
    profile.write_text(
        "apiVersion: rollsafe/v1\nkind: Profile\nname: own\n"
        "kinds: {Widget: {runsPods: false}, Fleet: {workload: {compares: meaning}}}"
    )
    old, new = (workload("Fleet", image=image) | {"apiVersion": "example.com/v1"} for image in "ab")
    live, desired = [applied(old), applied(custom({"a": 1}))], [new, custom({"a": 2})]
    assert set(preview(live, desired).outcomes.values()) == {"unknown"}
    outcomes = preview(live, desired, "--profile", profile).outcomes
    assert outcomes == {"fleet/web": "restart", "widget/main": "in-place"}


def test_a_saved_render_that_equals_the_live_object_needs_no_model(preview, tmp_path):
    profile = tmp_path / "mine.yaml"
    profile.write_text("{apiVersion: rollsafe/v1, kind: Profile, name: mine, rollout: unmodelled}")
    made = owned(workload("StatefulSet"), custom({}))
    assert preview([applied(made)], [made], "--profile", profile).item()["outcome"] == "unknown"
    assert (
        preview([applied(made)], [renders.mark(made)], "--profile", profile).item()["outcome"]
        == "none"
    )
    rehashed = renders.mark(annotated(made, {"input-hash": "2"}))
    assert preview([applied(made)], [rehashed], "--profile", profile).item()["outcome"] == "unknown"
