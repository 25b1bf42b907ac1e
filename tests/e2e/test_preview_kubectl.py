"""Writes whose harm lies outside the pod template: predicted, then made with the real kubectl."""

import json

import pytest

from kubectl_rollsafe.kube import mergepatch, objects
from tests.support import cli
from tests.support.builders import annotated, config_map, custom, secret, workload
from tests.support.plane import definition, wait_for

WEB = workload(replicas=1)
TYPO = workload(replicas=1, container={"imagePullSecrets": [{"name": "a"}]})


class Cluster:
    def __init__(self, plane, namespace):
        self.plane, self.namespace = plane, namespace

    def kubectl(self, verb, *manifests, check=True):
        listed = {"apiVersion": "v1", "kind": "List", "items": manifests}
        return self.plane.kubectl("-n", self.namespace, verb, "-f", "-", stdin=listed, check=check)

    def apply(self, *manifests):
        self.kubectl("apply", *manifests)
        self.plane.settle(self.namespace)
        return self.plane.pod_uids(self.namespace)

    def preview(self, *manifests, where="auto"):
        flags = ("--kubeconfig", self.plane.kubeconfig, "-n", self.namespace, "--dry-run", where)
        return cli.answer("preview", *flags, "-f", "-", stdin="".join(map(json.dumps, manifests)))

    def outcomes(self, name, *manifests):
        answers = (self.preview(*manifests, where=where) for where in ("server", "client"))
        return {answer.item(name)["outcome"] for answer in answers}

    def loses(self, pods):
        return wait_for(lambda: pods - self.plane.pod_uids(self.namespace), "a pod to go")


@pytest.fixture
def cluster(plane, namespace):
    return Cluster(plane, namespace)


def test_an_unknown_field_is_refused_in_an_old_object_and_in_a_new_one(cluster):
    cluster.apply(WEB)
    new = config_map({}) | {"dta": {"a": "1"}}
    leaky = secret({}) | {"stringdata": {"a": "x"}}
    for name, manifests in (
        ("deployment", [TYPO]),
        ("configmap", [WEB, new]),
        ("secret", [WEB, leaky]),
    ):
        assert cluster.outcomes(name, *manifests) == {"rejected"}
        assert "unknown field" in cluster.kubectl("apply", *manifests, check=False).stderr


def test_a_field_that_the_coming_crd_adds_is_not_unknown(cluster):
    def crd(*fields):
        spec = {"type": "object", "properties": {name: {"type": "integer"} for name in fields}}
        return definition(group, "Widget", {"type": "object", "properties": {"spec": spec}})

    group = f"{cluster.namespace}.example.com"
    old, new = (custom(spec, group=group) for spec in ({"a": 1}, {"a": 1, "b": 2}))
    cluster.plane.install_crd(crd("a"))
    cluster.apply(old)
    assert cluster.outcomes("widget", new) == {"rejected"}
    assert cluster.kubectl("apply", new, check=False).returncode == 1
    assert cluster.outcomes("widget", crd("a", "b"), new) == {"unknown"}


def test_a_kind_that_is_not_served_is_refused(cluster):
    cluster.apply(config_map({}))
    manifests = config_map({}), custom({}, group="absent.example.com")
    assert cluster.outcomes("widget", *manifests) == {"rejected"}
    assert "no matches for kind" in cluster.kubectl("apply", *manifests, check=False).stderr


def test_the_servers_warnings_are_shown(cluster):
    cluster.apply(config_map({}))
    label = "pod-security.kubernetes.io/warn=restricted"
    cluster.plane.kubectl("label", "namespace", cluster.namespace, label)
    message = cli.message(cluster.preview(config_map({}), WEB).item("deploy"), "server-warning")
    said = cluster.kubectl("apply", WEB).stderr.strip().removeprefix("Warning: ")
    assert 'PodSecurity "restricted' in said and said in message


def test_an_object_that_was_replaced_since_its_apply_may_be_replaced_again(cluster):
    cluster.apply(WEB)
    later = annotated(WEB, {"team": "a"})
    cluster.kubectl("replace", later)
    cluster.plane.kubectl("-n", cluster.namespace, "rollout", "restart", "deploy/web")
    cluster.plane.settle(cluster.namespace)
    item, pods = cluster.preview(later).item(), cluster.plane.pod_uids(cluster.namespace)
    assert (item["write"], item["outcome"]) == ("replace", "restart")
    assert item["alternatives"] == [{"assumption": "client-apply", "outcome": "none"}]
    cluster.kubectl("replace", later)
    assert cluster.loses(pods)


@pytest.mark.parametrize("kind", ["Deployment", "DaemonSet"])
def test_a_missing_account_sets_a_rollout_going(cluster, kind):
    surge = {"updateStrategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}
    first = mergepatch.apply(workload(kind), {"spec": surge if kind == "DaemonSet" else {}})
    pods = cluster.apply(first)
    held = objects.with_value(first, ("spec", "template", "spec", "serviceAccountName"), "web")
    cluster.kubectl("apply", held)
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "web"}}

    def status():
        return cluster.plane.get(kind, "web", cluster.namespace)["status"]

    wait_for(lambda: status()["observedGeneration"] == 2, "the rollout to start")
    assert cluster.outcomes(kind, held, config_map({})) == {"none"}
    assert cluster.outcomes(kind, held, account) == {"restart"}
    cluster.kubectl("apply", account)
    assert cluster.loses(pods)


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_a_shorter_wait_sets_a_rollout_going(cluster, kind):
    def waiting(seconds, image):
        return objects.with_value(workload(kind, image=image), ("spec", "minReadySeconds"), seconds)

    cluster.apply(waiting(0, "app:1"))
    pods = cluster.plane.pod_uids(cluster.namespace)
    cluster.kubectl("apply", waiting(500, "app:2"))

    def status():
        return cluster.plane.get(kind, "web", cluster.namespace)["status"]

    wait_for(lambda: status()["observedGeneration"] == 2, "the rollout to start")
    pods &= cluster.plane.pod_uids(cluster.namespace)
    assert cluster.outcomes(kind, waiting(550, "app:2")) == {"in-place"}
    assert cluster.outcomes(kind, waiting(0, "app:2")) == {"restart"}
    cluster.kubectl("apply", waiting(0, "app:2"))
    assert cluster.loses(pods)


def test_a_dead_owner_has_the_object_deleted(cluster):
    pods = cluster.apply(WEB, config_map({}))
    uid = objects.uid(cluster.plane.get("cm", "config", cluster.namespace))

    def owned(uid):
        reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "config", "uid": uid}
        return objects.with_value(WEB, ("metadata", "ownerReferences"), [reference])

    assert cluster.outcomes("deployment", owned(uid)) == {"in-place"}
    assert cluster.outcomes("deployment", owned("dead")) == {"delete"}
    cluster.kubectl("apply", owned("dead"))
    assert cluster.loses(pods)


def test_an_old_resource_version_conflicts(cluster):
    cluster.apply(config_map({"a": "1"}))
    stale = objects.with_value(config_map({"a": "2"}), ("metadata", "resourceVersion"), "1")
    assert cluster.outcomes("configmap", stale) == {"rejected"}
    assert "has been modified" in cluster.kubectl("apply", stale, check=False).stderr


def test_a_pod_that_gains_a_replica_sets_labels_costs_a_pod(cluster):
    spec = WEB["spec"]["template"]["spec"]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "bare"}, "spec": spec}
    pods = cluster.apply(workload("ReplicaSet", replicas=1), pod)
    assert cluster.preview(objects.with_value(pod, ("metadata", "labels"), {"a": "b"})).code == 0
    adopted = objects.with_value(pod, ("metadata", "labels"), {"app": "web"})
    assert cli.findings(cluster.preview(adopted).item()) == {"pods-deleted": "error"}
    cluster.kubectl("apply", adopted)
    assert cluster.loses(pods)
