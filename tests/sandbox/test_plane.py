"""The test plane is what every prediction is checked against, so it is checked itself."""

import pytest

from tests.support import webhook

TEMPLATE = {
    "metadata": {"labels": {"app": "a"}},
    "spec": {"containers": [{"name": "app", "image": "app:1"}]},
}


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet"])
def test_the_real_controllers_roll_pods(plane, namespace, kind):
    spec = {"selector": {"matchLabels": {"app": "a"}}, "template": TEMPLATE}
    spec |= {} if kind == "DaemonSet" else {"replicas": 2}
    plane.create(
        {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "a"}, "spec": spec}, namespace
    )
    plane.settle(namespace)
    before = plane.pod_uids(namespace)
    plane.kubectl("-n", namespace, "set", "image", f"{kind}/a", "app=app:2")
    plane.settle(namespace)
    after = plane.pod_uids(namespace)
    assert (len(before), len(after), before & after) == (2, 2, set())


def test_an_edited_image_restarts_the_container_in_place(plane, namespace):
    plane.create(
        {"apiVersion": "v1", "kind": "Pod", **TEMPLATE, "metadata": {"name": "a"}}, namespace
    )
    plane.settle(namespace)
    plane.kubectl("-n", namespace, "set", "image", "pod/a", "app=app:2")
    plane.settle(namespace)
    assert plane.get("pod", "a", namespace)["status"]["containerStatuses"][0]["restartCount"] == 1


def test_a_user_has_only_their_rights_and_is_audited(plane, namespace):
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}]
    config = plane.user(namespace, rules, namespace)
    plane.kubectl("--kubeconfig", config, "get", "pods")
    plane.kubectl("--kubeconfig", config, "get", "secrets", check=False)
    events = [e for e in plane.audit() if e["user"].get("username") == namespace]
    answers = {
        e["objectRef"]["resource"]: e["responseStatus"]["code"] for e in events if "objectRef" in e
    }
    assert answers == {"pods": 200, "secrets": 403}


def test_a_webhook_acts_only_within_its_block(plane, namespace):
    def made(name):
        obj = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}
        return plane.create(obj, namespace).get("data")

    rules = [{"resources": ["configmaps"]}]
    with webhook.mutating(plane, namespace, rules, lambda obj: {**obj, "data": {"a": "b"}}):
        assert made("within") == {"a": "b"}
    assert made("after") is None


def test_a_custom_resource_is_served_once_installed(plane, namespace):
    plane.install_crd(group="plane.example.com", kind="Thing")
    thing = {"apiVersion": "plane.example.com/v1", "kind": "Thing", "metadata": {"name": "a"}}
    plane.create({**thing, "spec": {"size": 1}}, namespace)
    assert plane.get("things", "a", namespace)["spec"] == {"size": 1}


def test_a_watch_needs_no_resource_version(plane):
    """Java's client watches this way, and its operator exits if that fails."""
    query = "watch=true&timeoutSeconds=1&fieldSelector=metadata.name=default"
    assert plane.request("GET", f"/api/v1/namespaces?{query}")[1]["type"] == "ADDED"
