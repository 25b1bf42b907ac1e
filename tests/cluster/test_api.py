import json

import pytest

from kubectl_rollsafe.cluster import api
from kubectl_rollsafe.cluster.kubeconfig import Options
from kubectl_rollsafe.errors import ClusterError, InputError
from kubectl_rollsafe.kube import objects, resources, selectors

CONFIGMAPS, SECRETS = (resources.resolve(word, resources.builtin()) for word in ("cm", "secret"))


@pytest.fixture
def client(plane):
    with api.connect(Options(plane.kubeconfig)) as connected:
        yield connected


def configmap(namespace, name="a", **labels):
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"k": "v"}}


def test_version(plane, client):
    assert client.minor() == plane.minor


def test_get(plane, client, namespace):
    stored = plane.create(configmap(namespace))
    assert client.get(CONFIGMAPS, namespace, "a") == stored
    assert client.get(CONFIGMAPS, namespace, "a?b c") is None
    assert client.get(CONFIGMAPS, "no-such-namespace", "a") is None
    with pytest.raises(api.NotFoundError):
        client.get(resources.Resource("", "v1", "Typo", "typos", True), namespace, "a")
    for name in ("", "..", "a/b"):
        with pytest.raises(InputError):
            client.get(CONFIGMAPS, namespace, name)


def test_list(plane, client, namespace, monkeypatch):
    monkeypatch.setattr(api, "PAGE_SIZE", 2)
    stored = [plane.create(configmap(namespace, name, mine="yes")) for name in "abcde"]
    assert client.list(CONFIGMAPS, namespace, labels=selectors.parse("mine")) == stored
    assert client.list(CONFIGMAPS, None, labels="mine") == stored
    assert client.list(CONFIGMAPS, namespace, fields="metadata.name=c") == [stored[2]]
    assert client.list(CONFIGMAPS, namespace, labels="mine", metadata_only=True) == [
        objects.without(obj, "data") for obj in stored
    ]
    assert (
        client.list(CONFIGMAPS, namespace, shrink=lambda o: {} if "k" in o["data"] else None)
        == [{}] * 5
    )


def test_forbidden(plane, namespace):
    path = plane.user(
        "reader", [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}], namespace
    )
    with api.connect(Options(path)) as client:
        assert client.namespace == namespace
        with pytest.raises(api.ForbiddenError, match='cannot list resource "configmaps"'):
            client.list(CONFIGMAPS, namespace)
        with pytest.raises(api.ForbiddenError, match='cannot patch resource "secrets"'):
            client.patch(SECRETS, None, "a", {}, patch_type="merge", dry_run=True)


def writes(client, stored, dry_run):
    namespace = objects.namespace(stored)
    return [
        lambda: client.create(CONFIGMAPS, configmap(namespace, "b"), dry_run=dry_run),
        lambda: client.replace(CONFIGMAPS, {**stored, "data": {}}, dry_run=dry_run),
        lambda: client.patch(
            CONFIGMAPS, namespace, "a", {"data": {"n": "1"}}, patch_type="merge", dry_run=dry_run
        ),
    ]


def test_only_a_writable_client_writes(plane, client, namespace):
    stored = plane.create(configmap(namespace))
    before = plane.list("cm", namespace)
    assert all(write() for write in writes(client, stored, dry_run=True))
    for write in writes(client, stored, dry_run=False):
        with pytest.raises(ClusterError, match="was not sent"):
            write()
    with pytest.raises(ClusterError, match="was not sent"):
        client.request("DELETE", plane.path("cm", namespace, "a"), query={"dryRun": "All"}, body={})
    assert plane.list("cm", namespace) == before
    with api.connect(Options(plane.kubeconfig), writable=True) as writer:
        assert all(write() for write in writes(writer, stored, dry_run=False))
    assert {"a", "b"} <= set(map(objects.name, plane.list("cm", namespace)))
    assert plane.get("cm", "a", namespace)["data"] == {"n": "1"}


@pytest.mark.parametrize("patch_type", ["strategic", "merge", "json", "apply"])
def test_any_text_survives_a_patch(plane, client, namespace, patch_type):
    plane.create(configmap(namespace))
    data = {"k": "é😀 \x7f\x85\u2028\ufeff\x00\\/\n"}
    body = {**configmap(namespace), "data": data}
    if patch_type == "json":
        body = [{"op": "replace", "path": "/data", "value": data}]
    options = {"patch_type": patch_type, "field_manager": "me", "force": True, "dry_run": True}
    patched = client.patch(CONFIGMAPS, namespace, "a", body, **options)
    assert patched["data"] == data
    assert "me" in [entry["manager"] for entry in patched["metadata"]["managedFields"]]


def test_refusals_carry_their_causes(plane, client, namespace):
    plane.create(configmap(namespace))
    changed = {**configmap(namespace), "data": {"k": "w"}}
    with pytest.raises(api.ConflictError) as conflict:
        client.patch(
            CONFIGMAPS,
            namespace,
            "a",
            changed,
            patch_type="apply",
            field_manager="me",
            dry_run=True,
        )
    assert [cause["field"] for cause in conflict.value.causes] == [".data.k"]
    with pytest.raises(api.InvalidError) as invalid:
        client.create(CONFIGMAPS, configmap(namespace, "Not Valid"), dry_run=True)
    assert (invalid.value.code, invalid.value.reason) == (422, "Invalid")
    assert invalid.value.causes[0]["field"] == "metadata.name"


def test_a_refusal_does_not_quote_a_secret(plane, client, namespace):
    plane.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}}, namespace)
    patch = {"stringData": {"password": "hunter2", "port": 5432}}
    path = plane.path("secret", namespace, "a") + "?dryRun=All"
    assert "hunter2" in plane.request("PATCH", path, patch)[1]["message"]
    with pytest.raises(api.InvalidError) as caught:
        client.patch(SECRETS, namespace, "a", patch, patch_type="merge", dry_run=True)
    assert "hunter2" not in json.dumps([str(caught.value), vars(caught.value)])
    with pytest.raises(api.InvalidError, match="type: field is immutable"):
        client.patch(SECRETS, namespace, "a", {"type": "other"}, patch_type="merge", dry_run=True)
