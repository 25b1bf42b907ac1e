"""The incidents behind a real mutating webhook, where the server shows what a new pod gets."""

import pytest

from tests.support import cli, incidents, webhook


def brokers(answer):
    return " ".join(answer.item(f"pod/kafka-{number}-")["outcome"] for number in range(5))


def test_koperator(plane, namespace, tmp_path):
    with incidents.koperator(plane, namespace, tmp_path) as stage:
        detected = stage.preview("desired.yaml")
        assert brokers(detected) == "loop loop none none none"
        assert detected.item("pod/kafka-0-")["evidence"] == "server"
        ignoring = stage.preview("desired.yaml", "--profile", "koperator-ignore-affinity")
        assert brokers(ignoring) == "none loop none none none"
        intent = stage.preview("desired.yaml", "--profile", "koperator-intent")
        assert brokers(intent) == "none none restart none none"
        assert brokers(stage.preview("desired-cr-edit.yaml")) == "loop loop restart restart restart"
    # With the webhook gone, the new pods come out as declared.
    assert brokers(stage.preview("desired.yaml")) == "restart restart none none none"


def test_a_full_quota_falls_back_on_the_record(plane, namespace, tmp_path):
    with incidents.koperator(plane, namespace, tmp_path) as stage:
        plane.kubectl("-n", namespace, "create", "quota", "full", "--hard=pods=5")
        plane.kubectl("-n", namespace, "wait", "quota/full", "--for=jsonpath={.status.used.pods}=5")
        answer = stage.preview("desired.yaml", "--dry-run", "server")
    assert brokers(answer) == "loop loop none none none"
    assert answer.item("pod/kafka-0-")["evidence"] == "client"


@pytest.mark.parametrize(
    ("staging", "profile", "desired", "outcome"),
    [
        ({}, "openstack-client-legacy", "desired.yaml", "loop"),
        ({"inject": False}, "openstack-client-legacy", "desired.yaml", "none"),
        ({"live": "live.yaml"}, None, "desired.yaml", "none"),
        ({}, None, "desired.yaml", "restart"),
        ({"old_crd": True}, None, "desired.yaml", "loop"),
        ({"live": "live.yaml"}, None, "desired-new-image.yaml", "restart"),
    ],
)
def test_openstack(plane, namespace, tmp_path, staging, profile, desired, outcome):
    with incidents.openstack(plane, namespace, tmp_path, **staging) as stage:
        item = stage.preview(desired, *(["--profile", profile] if profile else [])).item()
    assert item["outcome"] == outcome
    assert ("hash-pruned" in cli.findings(item)) == ("old_crd" in staging)


def test_ydb(plane, namespace, tmp_path):
    stage = incidents.ydb(plane, namespace, tmp_path)

    def fill_hosts(resource):
        resource["spec"]["configuration"] += "hosts: []\n"
        return resource

    # The new version's webhook serves, but it never runs for the resources stored before it.
    with webhook.mutating(plane, namespace, [{"resources": ["storages"]}], fill_hosts):
        broken = stage.preview("desired-broken.yaml")
        fixed = stage.preview("desired-fixed.yaml")
    assert broken.outcomes == {
        "statefulset/database": "restart",
        "statefulset/storage": "none",
        "configmap/database": "in-place",
        "configmap/storage": "in-place",
    }
    said = cli.message(broken.item("configmap/storage"), "config-section-lost")
    assert "hosts" in said
    assert "storage-0, storage-1, storage-2 within a minute or two" in said
    assert sum(item["pods"]["replaced"] for item in fixed.items if item["pods"]) == 5
    assert not any("config-section-lost" in cli.findings(item) for item in fixed.items)
