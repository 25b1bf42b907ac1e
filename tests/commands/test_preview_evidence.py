"""What was not seen must never pass as safe, and bad input gets one line."""

import pytest

from kubectl_rollsafe.kube import objects
from tests.support import builders, cli
from tests.support.builders import (
    annotated,
    applied,
    config_map,
    custom,
    mounting,
    placed,
    workload,
)
from tests.support.plane import definition

WEB = workload()


def test_a_new_object_beside_an_existing_one_is_created(preview):
    answer = preview([applied(WEB)], [WEB, workload(name="api")])
    assert answer.outcomes == {"deployment/api": "create", "deployment/web": "none"}
    assert answer.code == 0


@pytest.mark.parametrize(
    "desired",
    [
        [workload(name="api")],
        [placed(WEB, "staging")],
        [WEB, workload("StatefulSet", "db")],
        [WEB, placed(workload(name="api"), "elsewhere")],
        [WEB, custom({}, "ServiceMonitor", group="monitoring.coreos.com")],
    ],
    ids=["nothing pairs", "wrong namespace", "kind missing", "namespace missing", "custom kind"],
)
def test_absence_from_partial_files_is_unknown_unless_vouched_for(preview, desired):
    answer = preview([applied(WEB)], desired)
    assert (answer.code, answer.items[0]["outcome"]) == (3, "unknown")
    vouched = preview([applied(WEB)], desired, "--allow-new")
    assert (vouched.code, vouched.items[0]["outcome"]) == (0, "create")


def test_a_cluster_scoped_object_does_not_vouch_for_a_namespace(preview):
    role = {
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": {"name": "r"},
    }
    live = [role, applied(workload(name="other"))]
    assert preview(live, [role, WEB]).item("deployment/web")["outcome"] == "unknown"


def test_a_custom_resource_is_unknown_only_when_it_changes(preview):
    live = [applied(custom({"size": 1}))]
    assert preview(live, [custom({"size": 1})]).code == 0
    changed = preview(live, [custom({"size": 2})])
    assert (changed.code, changed.item()["outcome"]) == (3, "unknown")
    assert cli.causes(changed.item()) == {"spec.size": "changed"}


def rbac(resource, verb):
    group = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "web"}}
    rule = {"apiGroups": ["apps"], "resources": [resource], "verbs": [verb]}
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "web"}
    subjects = [{"kind": "ServiceAccount", "name": "default"}]
    return [
        {**group, "kind": "Role", "rules": [rule]},
        {**group, "kind": "RoleBinding", "roleRef": reference, "subjects": subjects},
    ]


@pytest.mark.parametrize(
    ("chart", "code"),
    [
        ([workload(name="db-operator")], 3),
        ([workload(image="example.com/db-operator:2")], 3),
        ([WEB, *rbac("statefulsets", "update")], 3),
        ([WEB, *rbac("statefulsets", "get")], 0),
        ([WEB, *rbac("pods", "create")], 3),
        ([WEB, *rbac("pods", "patch")], 0),
        ([WEB, definition("example.com", "Widget")], 3),
        ([workload(name="operator-docs")], 0),
    ],
)
def test_an_operators_own_chart_does_not_cover_its_workloads(preview, chart, code):
    live, (first, *rest) = list(map(applied, chart)), chart
    assert preview(live, chart).code == 0
    upgraded = objects.with_value(first, ("spec", "template", "spec", "hostname"), "new")
    unseen = preview(live, [upgraded, *rest]).report["unseen"]
    assert any("looks like an operator" in gap["reason"] for gap in unseen) == (code == 3)


@pytest.mark.parametrize(("name", "code"), [("mounted", 3), ("fetched", 3), ("of-web", 0)])
def test_an_operators_config_is_part_of_it(preview, name, code):
    configs = {name: config_map({"a": "1"}, name) for name in ("mounted", "fetched", "of-web")}
    workloads = [mounting(configs["mounted"], name="db-operator"), mounting(configs["of-web"])]
    edited = configs | {name: config_map({"a": "2"}, name)}
    live = map(applied, [*workloads, *configs.values()])
    assert preview(live, [*workloads, *edited.values()]).code == code


def test_an_operator_that_only_gets_a_label_restarts_and_is_covered(preview):
    old = workload(name="db-operator")
    answer = preview([applied(old)], [annotated(old, {"chart": "2"}, "spec", "template")])
    assert (answer.item()["outcome"], answer.report["unseen"]) == ("restart", [])


def test_a_new_schema_does_not_cover_its_resources(preview):
    old = definition("example.com", "Widget")
    new = definition("example.com", "Widget", {"type": "object"})
    assert preview([old], [old], "--write", "replace").code == 0
    assert preview([old], [new], "--write", "replace").code == 3


def test_server_apply_needs_managed_fields(preview):
    answer = preview([applied(WEB)], [WEB], "--write", "server-apply")
    assert answer.code == 3
    assert "--show-managed-fields" in answer.item()["findings"][0]["next"]


def test_a_workload_whose_pods_are_not_in_the_files_still_restarts(preview):
    item = preview([applied(WEB)], [workload(image="app:2")]).item()
    assert (item["outcome"], item["pods"]) == ("restart", {"total": 2, "replaced": 2})


def test_another_api_version_cannot_be_compared_from_files(preview):
    desired = {**custom({}), "apiVersion": "example.com/v2"}
    assert preview([applied(custom({}))], [desired]).item()["outcome"] == "unknown"


def test_a_generated_name_with_no_pairing_labels_is_unknown(preview):
    desired = {**config_map({}), "metadata": {"generateName": "config-"}}
    answer = preview([applied(WEB), applied(config_map({}, "config-x"))], [WEB, desired])
    assert answer.item("configmap")["outcome"] == "unknown"


@pytest.mark.parametrize("write", ["client-apply", "replace", "merge", "recreate"])
@pytest.mark.parametrize(
    ("keys", "value"),
    [
        (("spec", "replicas"), "two"),
        (("spec", "template"), []),
        (("spec", "template", "spec", "containers"), [{"name": "app", "env": {"A": "b"}}]),
        (("spec", "template", "spec", "containers"), ["app"]),
        (("spec", "template", "spec", "volumes"), 3),
        (("spec",), "none"),
    ],
)
def test_a_wrongly_typed_field_is_rejected_like_the_server_would(preview, write, keys, value):
    answer = preview([applied(WEB)], [objects.with_value(WEB, keys, value)], "--write", write)
    assert (answer.code, answer.item()["outcome"]) == (1, "rejected")


def test_previous_gives_the_merge_base_and_the_deletions(preview, tmp_path):
    old = workload(container={"env": [{"name": "OLD", "value": "1"}]})
    unrecorded = objects.without(applied(old), "metadata", "annotations")
    previous = cli.save(tmp_path / "previous.json", old, workload(name="gone"))
    answer = preview([unrecorded, applied(workload(name="gone"))], [WEB], "--previous", previous)
    assert answer.outcomes == {"deployment/web": "restart", "deployment/gone": "delete"}
    assert answer.item("deployment/gone")["disruptive"]


def test_a_previous_that_lacks_a_helm_object_leaves_its_dropped_field_unknown(preview, tmp_path):
    old = workload(container={"env": [{"name": "OLD", "value": "1"}]})
    marks = {"meta.helm.sh/release-name": "web", "meta.helm.sh/release-namespace": "prod"}
    live = objects.with_value(applied(old), ("metadata", "annotations"), marks)

    def given(*previous):
        flag = ("--previous", cli.save(tmp_path / "previous.json", *previous))
        answer = preview([live, applied(config_map({}))], [WEB, config_map({})], *flag)
        return answer.code, answer.item("deployment/web")["outcome"]

    assert given(config_map({})) == (3, "unknown")
    assert given(config_map({}), old) == (1, "restart")


def test_recreate_replaces_the_pods_of_an_unchanged_object(preview):
    assert preview([applied(WEB)], [WEB], "--write", "recreate").item()["outcome"] == "restart"


def test_an_ignored_path_holds_the_write_back_only_if_nothing_else_differs(preview):
    flags = ("--ignore", "spec.template.spec.containers[*].image")
    item = preview([applied(WEB)], [workload(image="app:2")], *flags).item()
    assert (item["outcome"], cli.findings(item)) == ("none", {"edit-ignored": "warning"})
    both = preview([applied(WEB)], [workload(image="app:2", replicas=3)], *flags).item()
    assert both["outcome"] == "restart"


@pytest.mark.parametrize(
    ("text", "flags", "said"),
    [
        ("", (), "desired.yaml: the input is empty"),
        ("a: [", (), "desired.yaml:"),
        ("apiVersion: v1\nmetadata: {name: x}", (), "desired.yaml:1: the object has no kind"),
        ("apiVersion: v1\nkind: List\nitems: []", (), "no objects"),
        ("{A}\n---\n{A}", (), "is already defined at"),
        ("{A}", ("-l", "tier=none"), "no objects that match"),
        ("{A}", ("-n", "staging"), "in namespace prod"),
        ("{A}", ("--ignore", "spec..x"), "field path 'spec..x'"),
        ("{A}", ("--write", "push"), "'client-apply'"),
        ("{A}", ("--profile", "nope"), "koperator-intent"),
        ("{A}", ("--dry-run", "server"), "needs a cluster"),
        ("{A}", ("-o", "xml"), "'json'"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, text, flags, said):
    good = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: prod}"
    desired = tmp_path / "desired.yaml"
    desired.write_text(text.replace("{A}", good))
    live = cli.save(tmp_path / "live.json", applied(WEB))
    done = cli.run("preview", "--live", live, "-f", desired, *flags)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert said in done.stderr


def test_two_different_live_copies_are_refused(files):
    done = cli.run("preview", *files([applied(WEB), applied(workload(image="app:2"))], [WEB]))
    assert done.returncode == 2
    assert "differs from the one at" in done.stderr


@pytest.mark.parametrize(("size", "outcome"), [(10, "rejected"), (300_000, "none")])
def test_a_writer_that_cannot_have_made_the_object_is_not_assumed(tmp_path, size, outcome):
    """A client-side apply stores the manifest in an annotation, which has a limit."""
    entry = {"manager": "kubectl-create", "operation": "Update", "fieldsType": "FieldsV1"}
    metadata = {"managedFields": [entry | {"fieldsV1": {"f:data": {"f:a": {}}}}]}
    live = builders.patched(
        builders.placed(builders.config_map({"a": "x" * size})), metadata=metadata
    )
    files = [cli.save(tmp_path / "live.json", live)]
    files.append(cli.save(tmp_path / "new.json", builders.config_map({"a": "x" * 300_000})))
    assert cli.answer("preview", "--live", files[0], "-f", files[1]).item()["outcome"] == outcome
