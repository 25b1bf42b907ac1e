"""What an app's own resource adds, and what is said without it. test_upgrades has real syncs."""

import json

import pytest

from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.kube import mergepatch, objects
from tests.support import cli
from tests.support.builders import annotated, applied, config_map, custom, placed, secret, workload

SYNCS = cli.ROOT / "tests/data/syncs"
APPS = ("Application", "Kustomization", "HelmRelease")


@pytest.fixture
def sync(tmp_path):
    """Previews a recorded sync, with a patch on the app or, for None, without the app."""

    def preview(name, patch, desired=None):
        case = json.loads((SYNCS / f"{name}.json").read_text())
        live = [obj for obj in case["live"] if obj["kind"] not in APPS]
        apps = [obj for obj in case["live"] if obj["kind"] in APPS and patch is not None]
        file = cli.save(tmp_path / "live.json", *live, *(mergepatch.apply(a, patch) for a in apps))
        text = json.dumps(desired) if desired else case["desired"]
        return cli.answer("preview", "--live", file, "-n", case["namespace"], "-f", "-", stdin=text)

    return preview


@pytest.mark.parametrize(
    "name",
    [
        "argocd-unchanged",
        "argocd-server-side-unchanged",
        "kustomize-controller-unchanged",
        "helm-controller-unchanged",
    ],
)
@pytest.mark.parametrize("patch", [{}, None])
def test_an_unchanged_app_keeps_its_marks(sync, name, patch):
    answer = sync(name, patch)
    # Only a HelmRelease shows whether Helm is told to replace what it writes.
    code = 3 if patch is None and name.startswith("helm") else 0
    assert (answer.code, set(answer.outcomes.values())) == (code, {"none"})


@pytest.mark.parametrize(
    "name",
    ["argocd-replace-on-app", "argocd-server-side-over-hotfix", "helm-controller-over-hotfix"],
)
def test_the_marks_alone_show_how_it_is_written(sync, name):
    assert sync(name, None).item()["outcome"] == "restart"


@pytest.mark.parametrize(
    ("name", "patch"),
    [
        ("argocd-prune", None),
        ("argocd-prune", {"spec": {"syncPolicy": {"automated": None}}}),
        ("kustomize-controller-prune", None),
    ],
)
def test_a_workload_that_may_be_pruned_is_unknown(sync, name, patch):
    answer = sync(name, patch)
    item = answer.item("deployment/old")
    assert (answer.code, item["outcome"], item["pods"]["replaced"]) == (3, "unknown", 0)
    assert cli.findings(item) == {"not-seen": "warning", "may-be-pruned": "warning"}


def test_a_tracked_object_that_cannot_be_seen_is_unknown(sync):
    entry = {"id": "db_main_example.com_Widget"}
    answer = sync("kustomize-controller-prune", {"status": {"inventory": {"entries": [entry]}}})
    assert (answer.code, answer.item("widget")["outcome"]) == (3, "unknown")


@pytest.mark.parametrize(
    ("rule", "outcome"),
    [
        ({"jsonPointers": ["/spec/template/spec/containers/0/image"]}, "none"),
        ({"jqPathExpressions": [".spec.template.spec.containers[].image"]}, "none"),
        ({"managedFieldsManagers": ["kubectl-set"]}, "none"),
        ({"jqPathExpressions": [".. | .image?"]}, "restart"),
        ({"jsonPointers": ["/spec/template"], "name": "api"}, "restart"),
    ],
)
def test_ignored_differences_count_only_if_they_are_respected(sync, rule, outcome):
    spec = {"ignoreDifferences": [{"group": "apps", "kind": "Deployment", **rule}]}
    name = "argocd-server-side-over-hotfix"
    assert sync(name, {"spec": spec}).item()["outcome"] == "restart"
    spec["syncPolicy"] = {"syncOptions": ["ServerSideApply=true", "RespectIgnoreDifferences=true"]}
    assert sync(name, {"spec": spec}).item()["outcome"] == outcome


def test_an_object_in_sync_is_not_replaced_if_only_the_others_are_applied(sync):
    options = {"syncOptions": ["Replace=true", "Force=true", "ApplyOutOfSyncOnly=true"]}
    patch = {"spec": {"syncPolicy": options}}
    assert sync("argocd-unchanged", patch).code == 0
    assert (
        sync("argocd-unchanged", patch, workload(replicas=3)).outcomes["deployment/web"]
        == "restart"
    )


@pytest.mark.parametrize(("kind", "outcome"), [("Deploy.*", "none"), ("Job", "restart")])
def test_a_kustomization_can_ignore_a_field(sync, kind, outcome):
    rule = {"paths": ["/spec/template/spec/containers/0/image"], "target": {"kind": kind}}
    answer = sync("kustomize-controller-over-hotfix", {"spec": {"ignore": [rule]}})
    assert answer.item()["outcome"] == outcome


def test_an_encrypted_secret_is_unknown(sync):
    encrypted = secret({"a": "ENC[...]"}) | {"sops": {"mac": "ENC[...]"}}
    listed = {"apiVersion": "v1", "kind": "List", "items": [workload(), encrypted]}
    item = sync("kustomize-controller-unchanged", {}, listed).item("secret")
    assert "SOPS" in cli.message(item, "not-seen")


def test_tracking_by_label_keeps_the_apps_name_over_the_charts(preview):
    def labelled(name):
        return objects.with_value(
            workload(), ("metadata", "labels"), {"app.kubernetes.io/instance": name}
        )

    entry = {"manager": "argocd-controller", "operation": "Update"}
    live = objects.with_value(applied(labelled("prod-web")), ("metadata", "managedFields"), [entry])
    assert preview([live], [labelled("web")]).item()["outcome"] == "none"


def test_a_copied_tracking_annotation_does_not_count(preview):
    marks = {"argocd.argoproj.io/tracking-id": "web:example.com/Widget:prod/main"}
    live = [applied(workload()), annotated(applied(workload(name="child")), marks)]
    live[0] = annotated(live[0], {"argocd.argoproj.io/tracking-id": "web:apps/Deployment:prod/web"})
    assert preview(live, [workload()]).outcomes == {"deployment/web": "none"}


SOURCE = [{"kind": "ConfigMap", "name": "config"}]
RELEASE = custom({"valuesFrom": SOURCE}, "HelmRelease", group="helm.toolkit.fluxcd.io")
BUILD = custom(
    {"postBuild": {"substituteFrom": SOURCE}}, "Kustomization", group="kustomize.toolkit.fluxcd.io"
)


@pytest.mark.parametrize(
    ("app", "key", "outcome"),
    [(RELEASE, "values.yaml", "unknown"), (RELEASE, "other", "in-place"), (BUILD, "a", "unknown")],
)
def test_a_change_to_what_an_app_is_rendered_from_is_unknown(preview, app, key, outcome):
    live = [applied(config_map({key: "a: 1"})), placed(app), applied(workload())]
    assert preview(live, [config_map({key: "a: 1"})]).code == 0
    assert preview(live, [config_map({key: "a: 2"})]).item()["outcome"] == outcome


HOST = "/spec/template/spec/hostname"
RESPECTED = "RespectIgnoreDifferences=true"


def test_the_masks_in_argo_cds_render_are_no_new_values(preview):
    def tracked(obj, marks=()):
        key = objects.key(obj)
        own = {"argocd.argoproj.io/tracking-id": f"web:{key.group}/{key.kind}:prod/{key.name}"}
        return annotated(obj, own | dict(marks))

    login = tracked(secret({"password": "open-sesame"}))
    container = {"envFrom": [{"secretRef": {"name": objects.name(login)}}]}
    web = tracked(workload(container=container), {"reloader.stakater.com/auto": "true"})
    live = [applied(login), applied(web)]
    answers = [
        preview(live, [login | {"data": {"password": value}}, web])
        for value in ("++++++++", "b3RoZXI=")
    ]
    assert [(a.code, a.item("deployment")["outcome"]) for a in answers] == [
        (3, "none"),
        (1, "restart"),
    ]
    assert "hides its values" in cli.message(answers[0].item("secret"), "not-seen")


def test_an_app_with_several_sources_needs_other_flags(sync):
    several = {"spec": {"sources": [{"chart": "web"}, {"ref": "values"}]}}
    notes = (" ".join(sync("argocd-unchanged", each).report["notes"]) for each in ({}, several))
    assert ["--source-positions" in each for each in notes] == [False, True]


@pytest.mark.parametrize(
    ("name", "spec"),
    [
        (
            "argocd-unchanged",
            {
                "ignoreDifferences": [{"group": "ap*", "kind": "Deploy*", "jsonPointers": [HOST]}],
                "syncPolicy": {"syncOptions": [RESPECTED]},
            },
        ),
        ("kustomize-controller-unchanged", {"ignore": [{"paths": [HOST]}]}),
    ],
)
def test_an_ignored_field_that_the_live_object_lacks_is_not_written(sync, name, spec):
    case = json.loads((SYNCS / f"{name}.json").read_text())
    desired = [document.obj for document in manifests.from_text(case["desired"], name)]
    for obj in (each for each in desired if each["kind"] == "Deployment"):
        obj["spec"]["template"]["spec"]["hostname"] = "new"
    listed = {"apiVersion": "v1", "kind": "List", "items": desired}
    assert [sync(name, each, listed).code for each in ({}, {"spec": spec})] == [1, 0]


def test_a_trusted_managers_field_goes_if_the_render_lacks_it(preview):
    tracking = {"argocd.argoproj.io/tracking-id": "web:apps/Deployment:prod/web"}
    desired = annotated(workload(), tracking)
    owned = {"f:spec": {"f:template": {"f:spec": {"f:hostname": {}}}}}
    entry = {"manager": "tuner", "operation": "Update", "fieldsType": "FieldsV1", "fieldsV1": owned}
    live = objects.with_value(applied(desired), HOST.split("/")[1:], "tuned")
    live = objects.with_value(live, ("metadata", "managedFields"), [entry])
    rule = {"group": "apps", "kind": "Deployment", "managedFieldsManagers": ["tuner"]}
    spec = {"ignoreDifferences": [rule], "syncPolicy": {"syncOptions": [RESPECTED, "Replace=true"]}}
    app = placed(custom(spec, "Application", "web", "argoproj.io"), "argocd")
    renders = desired, objects.with_value(desired, HOST.split("/")[1:], "other")
    assert [preview([live, app], [each]).item()["outcome"] for each in renders] == [
        "restart",
        "none",
    ]
