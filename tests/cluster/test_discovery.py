import dataclasses
import re

import pytest

from kubectl_rollsafe.cluster import api
from kubectl_rollsafe.cluster.kubeconfig import Options
from kubectl_rollsafe.kube import resources
from tests.support.plane import definition, wait_for


def discovered(plane):
    with api.connect(Options(plane.kubeconfig)) as client:
        client.resources()
        return client


def test_the_same_resources_as_kubectl(plane):
    client = discovered(plane)
    listed = plane.kubectl("api-resources", "-o", "name", check=False).stdout.split()
    assert sorted(map(str, client.resources())) == sorted(listed)
    assert client.resource("autoscaling/v1", "HorizontalPodAutoscaler").version == "v1"
    assert client.resource("apps/v1beta1", "Deployment") is None


def test_the_builtin_table(plane):
    table = resources.builtin()
    served = discovered(plane).resources()
    groups = {resource.group for resource in table}
    stored = [r for r in served if r.group in groups and "watch" in r.verbs]
    expected = [dataclasses.replace(r, verbs=()) for r in stored]
    ours = [r for r in table if r.group_kind in {s.group_kind for s in stored}]
    assert {dataclasses.replace(r, verbs=()) for r in ours} == set(expected)
    assert list(dict.fromkeys(r.group for r in ours)) == list(
        dict.fromkeys(r.group for r in stored)
    )


@pytest.fixture(scope="module")
def rival(plane):
    """A custom resource with several versions, and a short name that is another type's singular."""
    crd = definition("rival.example.com", "Rival")
    crd["spec"]["names"] |= {"shortNames": ["rv", "secret"]}
    version = crd["spec"]["versions"][0]
    others = [{**version, "name": name, "storage": False} for name in ("v3beta1", "v2", "other")]
    crd["spec"]["versions"] += [*others, {**others[0], "name": "v4", "served": False}]
    plane.install_crd(crd)
    wait_for(lambda: discovered(plane).resource("rival.example.com/v2", "Rival"), "discovery")
    yield crd
    plane.must("DELETE", plane.path("crd", name=crd["metadata"]["name"]))
    wait_for(lambda: not discovered(plane).resource("rival.example.com/v2", "Rival"), "it to go")


def test_a_crd_reads_as_it_is_discovered(plane, rival):
    found = resources.resolve("rivals", discovered(plane).resources())
    assert dataclasses.replace(resources.from_crd(rival), verbs=found.verbs) == found


def test_words_resolve_as_in_kubectl(plane, rival):
    words = """deploy Deployment sts pods. ev events.events.k8s.io deploy.apps deployments.v1.apps
        pods.v1. hpa.v1.autoscaling storageclasses.storage sc.storage rv secret
        Rival.v1.rival.example.com deployments.batch deployments.x.apps pods.v1 nothing"""
    served = discovered(plane).resources()
    plane.kubectl("api-resources", check=False)
    for word in words.split():
        log = plane.kubectl("get", word, "-v=6", check=False).stderr
        asked = re.search(r"/(?:api|apis/([^/]+))/v\w+/(?:namespaces/default/)?(\w+)\?limit", log)
        ours = resources.resolve(word, served)
        assert (ours and (ours.group, ours.plural)) == (asked and asked.groups("")), word


def test_a_broken_aggregated_api_hides_nothing_else(plane):
    spec = {
        "group": "broken.example.com",
        "version": "v1",
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
        "service": {"namespace": "default", "name": "nobody"},
    }
    path = plane.path("apiservices")
    plane.must("POST", path, {"metadata": {"name": "v1.broken.example.com"}, "spec": spec})
    try:
        wait_for(lambda: "broken.example.com/v1" in discovered(plane).undiscovered, "a stale group")
        assert discovered(plane).resource("apps/v1", "Deployment").plural == "deployments"
    finally:
        plane.must("DELETE", f"{path}/v1.broken.example.com")
        wait_for(lambda: not discovered(plane).undiscovered, "the group to go")
