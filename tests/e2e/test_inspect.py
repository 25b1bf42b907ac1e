import pytest

from tests.support import builders, cli, incidents, webhook
from tests.support.plane import wait_for

READ = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}


def inspect(plane, *flags):
    return cli.Answer(plane.rollsafe("inspect", "-o", "json", *flags))


def deploy(plane, namespace, obj):
    plane.kubectl("-n", namespace, "apply", "-f", "-", stdin=obj)
    plane.settle(namespace)


def test_a_healthy_namespace_has_no_warning_even_after_a_rollback(plane, namespace):
    for image in "app:1", "app:2", "app:1":
        kinds = ("Deployment", "StatefulSet", "DaemonSet")
        items = [builders.workload(kind, kind.lower(), image=image) for kind in kinds]
        deploy(plane, namespace, {"apiVersion": "v1", "kind": "List", "items": items})
    answer = inspect(plane, "-n", namespace)
    assert answer.code == 0
    assert [(i["pods"]["total"], i["findings"]) for i in answer.items] == [(2, [])] * 3


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_a_template_that_goes_back_and_forth_is_flapping(plane, namespace, kind):
    for image in "app:1", "app:2", "app:1", "app:2":
        deploy(plane, namespace, builders.workload(kind, image=image, replicas=1))
    found = cli.findings(inspect(plane, "-n", namespace).item())
    down = {"downtime": "warning"} if kind == "StatefulSet" else {}
    assert found == {"revision-flapping": "warning", **down}


def test_pods_that_wait_for_a_template_are_pending(plane, namespace):
    for image in "app:1", "app:2":
        statefulset = builders.workload("StatefulSet", image=image)
        statefulset["spec"]["updateStrategy"] = {"type": "OnDelete"}
        deploy(plane, namespace, statefulset)
    assert "2 of 2 pods" in cli.message(inspect(plane, "-n", namespace).item(), "rollout-pending")


def test_a_webhook_installed_later_shows_what_was_never_stored(plane, namespace, tmp_path):
    incidents.ydb(plane, namespace, tmp_path)
    assert [item["findings"] for item in inspect(plane, "-n", namespace).items] == [[]] * 4

    def default(database):
        database["spec"].setdefault("storageEndpoint", "grpc://storage:2135")
        return database

    stored = plane.get("databases.ydb.tech", "database", namespace)
    reader = plane.user("inspect-reader", [READ], namespace)
    with webhook.mutating(plane, namespace, [{"resources": ["databases"]}], default):
        answer = inspect(plane, "-n", namespace)
        unchecked = inspect(plane, "--kubeconfig", reader)
    item = answer.item("database/database")
    assert cli.findings(item) == {"defaults-not-stored": "warning"}
    assert cli.causes(item) == {"spec.storageEndpoint": "added"}
    assert answer.item("storage/storage")["findings"] == []
    assert plane.get("databases.ydb.tech", "database", namespace) == stored
    assert cli.findings(unchecked.item("database/database")) == {"defaults-not-checked": "info"}
    assert unchecked.code == 0


def test_what_is_forbidden_is_listed_and_the_rest_reported(plane, namespace):
    deploy(plane, namespace, builders.workload())
    rules = [{"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["get", "list"]}]
    narrow = plane.user("inspect-narrow", rules, namespace)
    for flags in (), ("-A",):
        answer = inspect(plane, "--kubeconfig", narrow, *flags)
        assert (answer.code, list(answer.outcomes)) == (3, ["deployment/web"])
        assert "statefulsets.apps" in [gap["what"] for gap in answer.report["unseen"]]


def test_only_pods_that_run_are_counted_and_a_borrowed_label_hides_none(plane, namespace):
    deploy(plane, namespace, builders.workload())
    ended = plane.list("Pod", namespace)[0]
    path = plane.path("Pod", namespace, ended["metadata"]["name"])
    plane.must("PATCH", f"{path}/status", {"status": {"phase": "Failed"}})
    wait_for(lambda: len(plane.list("Pod", namespace)) == 3, "the failed pod's replacement")
    owner = plane.create(builders.config_map({}), namespace)
    metadata = {"name": "copy", "labels": {"pod-template-hash": "1"}}
    bare = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": ended["spec"]}
    plane.create(builders.owned(bare, owner), namespace)

    answer = inspect(plane, "-n", namespace)

    assert answer.item("deployment/web")["pods"]["total"] == 2
    assert answer.item("pod/copy")["owner"] == "ConfigMap/config"


def test_a_misspelled_namespace_or_name_is_not_healthy(plane, namespace):
    assert inspect(plane, "-n", namespace).code == 0
    assert inspect(plane, "-n", f"{namespace}-x").code == 3
    assert plane.rollsafe("inspect", "-n", namespace, "deploy/nothing").returncode == 2


def test_a_broken_aggregated_api_does_not_stop_the_run(plane, namespace):
    deploy(plane, namespace, builders.workload())
    name, service = "v1.inspect.example.com", {"namespace": namespace, "name": "absent"}
    spec = {"group": "inspect.example.com", "version": "v1", "service": service}
    spec |= {"groupPriorityMinimum": 1, "versionPriority": 1, "insecureSkipTLSVerify": True}
    path = "/apis/apiregistration.k8s.io/v1/apiservices"
    plane.must("POST", path, {"metadata": {"name": name}, "spec": spec})
    try:
        answer = inspect(plane, "-n", namespace)
    finally:
        plane.must("DELETE", f"{path}/{name}")
    assert (answer.code, list(answer.outcomes)) == (0, ["deployment/web"])
