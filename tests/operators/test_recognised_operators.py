"""The built-in profiles recognise their operators, and say how to pause them."""

import shlex

import pytest

from kubectl_rollsafe.operators.profiles import catalog
from tests.support import builders, cli

NAMES = ["strimzi", "cloudnative-pg", "eck", "rabbitmq", "prometheus-operator", "zalando"]
MANAGER = "app.kubernetes.io/managed-by"


def child(labels=None, owner=None):
    metadata = {"name": "x", "labels": labels}
    if owner:
        kind, _, group = owner.partition(".")
        types = {"apiVersion": f"{group}/v1", "kind": kind}
        metadata["ownerReferences"] = [{**types, "name": "o", "uid": "1"}]
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata}


@pytest.mark.parametrize(
    ("name", "obj"),
    [
        ("strimzi", child(owner="StrimziPodSet.core.strimzi.io")),
        ("strimzi", child({MANAGER: "strimzi-cluster-operator"})),
        ("cloudnative-pg", child(owner="Cluster.postgresql.cnpg.io")),
        ("eck", child({"common.k8s.elastic.co/type": "elasticsearch"})),
        ("rabbitmq", child(owner="RabbitmqCluster.rabbitmq.com")),
        ("prometheus-operator", child(owner="Alertmanager.monitoring.coreos.com")),
        ("prometheus-operator", child({MANAGER: "prometheus-operator"})),
        ("zalando", child({"application": "spilo", "cluster-name": "acid-main"})),
    ],
)
def test_is_detected(name, obj):
    assert catalog.detect(obj).name == name


@pytest.mark.parametrize("name", NAMES)
def test_has_a_restart_rule(name):
    profile = catalog.builtin()[name]
    for behaviour in profile.default, *profile.kinds.values():
        assert behaviour.restarts_by and behaviour.rollout == "kubernetes"


def test_a_resource_that_its_user_applies_keeps_that_writer(tmp_path):
    kafka = builders.custom({"kafka": {"replicas": 3}}, "Kafka", group="kafka.strimzi.io")
    live = cli.save(tmp_path / "live.json", builders.placed(kafka))
    grown = {**kafka, "spec": {"kafka": {"replicas": 5}}}

    answer = cli.answer("preview", "--live", live, "-f", cli.save(tmp_path / "new.json", grown))

    assert (answer.code, answer.item()["outcome"]) == (3, "unknown")
    assert answer.item()["write"] == "client-apply"


def test_a_node_set_can_be_paused_by_itself():
    node_set = builders.custom({}, "StorageNodeSet", group="ydb.tech")
    assert "storagenodeset.ydb.tech main" in catalog.builtin()["ydb"].pause_command(node_set, "a")


@pytest.mark.parametrize(
    "obj",
    [
        child(owner="Cluster.cluster.x-k8s.io"),
        child({"application": "spilo"}),
        child({MANAGER: "Helm", "app.kubernetes.io/name": "strimzi-cluster-operator"}),
        child({"app.kubernetes.io/part-of": "rabbitmq", "app.kubernetes.io/component": "operator"}),
    ],
)
def test_lookalikes_are_not(obj):
    assert catalog.detect(obj) is None


@pytest.mark.parametrize("name", NAMES)
def test_a_pause_command_names_the_resource_and_keeps_its_name_as_text(name):
    profile = catalog.builtin()[name]
    assert profile.holds
    for qualified in *profile.holds, *profile.pause:
        kind, _, group = qualified.partition(".")
        resource = {"apiVersion": f"{group}/v1", "kind": kind, "metadata": {"name": "a; b"}}
        assert catalog.detect(resource) is profile
        command = profile.pause_command(resource, "prod")
        assert shlex.split(command)[:3] == ["kubectl", "-n", "prod"]
        assert f".{group} 'a; b' " in command
