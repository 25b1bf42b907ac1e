"""Every row of the five incident READMEs, from files."""

import pytest

from kubectl_rollsafe.kube import objects
from tests.support import cli, incidents
from tests.support.incidents import KOPERATOR, KUBEBLOCKS, OPENSTACK, VECTOR, YDB

ANTI_AFFINITY = f"spec.affinity.podAntiAffinity.{incidents.PREFERRED}"
KOPERATORS = {
    "three-way": (),
    "ignore": ("--profile", "koperator-ignore-affinity"),
    "intent": ("--profile", "koperator-intent"),
}


def preview(folder, desired, *flags, live="live.yaml"):
    return cli.answer("preview", "--live", folder / live, "-f", folder / desired, *flags)


def brokers(answer):
    return [answer.item(f"pod/kafka-{number}-")["outcome"] for number in range(5)]


def test_vector_reordered_volumes_restart_both_pods():
    answer = preview(VECTOR, "desired-broken.yaml")
    item = answer.item()
    assert (answer.code, item["outcome"], item["profile"]) == (1, "restart", "vector-operator")
    assert item["pods"] == {"total": 2, "replaced": 2}
    assert cli.causes(item) == {"spec.template.spec.volumes": "reordered"}
    assert item["causes"][0]["avoidable"]
    assert item["causes"][0]["after"][-4:] == ["config", "procfs", "sysfs", "data"]
    assert (item["owner"], item["patch"]["sent"]) == ("VectorAggregator/main", False)


def test_vector_fix_changes_nothing():
    answer = preview(VECTOR, "desired-fixed.yaml")
    assert (answer.code, answer.item()["outcome"]) == (0, "none")


def test_vector_removes_a_restart_stamp(tmp_path):
    stamp = ("spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt")
    live = [
        objects.with_value(obj, stamp, "then")
        if obj["kind"] in ("Deployment", "ReplicaSet")
        else obj
        for obj in incidents.read(VECTOR / "live.yaml")
    ]
    item = preview(VECTOR, "desired-fixed.yaml", live=cli.save(tmp_path / "l.json", *live)).item()
    assert item["outcome"] == "restart"
    assert [cause["avoidable"] for cause in item["causes"]] == [True]


@pytest.mark.parametrize(
    ("behaviour", "desired", "outcomes"),
    [
        ("three-way", "desired.yaml", "loop loop none none none"),
        ("ignore", "desired.yaml", "none loop none none none"),
        ("intent", "desired.yaml", "none none restart none none"),
        ("three-way", "desired-cr-edit.yaml", "loop loop restart restart restart"),
        ("ignore", "desired-cr-edit.yaml", "restart loop restart restart restart"),
        ("intent", "desired-cr-edit.yaml", "restart restart restart restart restart"),
        ("three-way", "desired-cr-edit-affinity.yaml", "loop loop restart restart restart"),
        ("ignore", "desired-cr-edit-affinity.yaml", "none loop none none none"),
        ("intent", "desired-cr-edit-affinity.yaml", "restart restart restart restart restart"),
    ],
)
def test_koperator(behaviour, desired, outcomes):
    assert brokers(preview(KOPERATOR, desired, *KOPERATORS[behaviour])) == outcomes.split()


def test_koperator_explains_the_atomic_list_and_names_its_siblings():
    item = preview(KOPERATOR, "desired.yaml").item("pod/kafka-0-")
    assert cli.causes(item) == {ANTI_AFFINITY: "foreign"}
    assert "no merge key" in item["causes"][0]["note"]
    assert "autoscaler.example.com/unevictable" in item["causes"][0]["note"]
    assert {"assumption": "--profile koperator-intent", "outcome": "none"} in item["alternatives"]


def test_koperator_intent_blames_the_missing_record():
    item = preview(KOPERATOR, "desired.yaml", *KOPERATORS["intent"]).item("pod/kafka-2-")
    assert cli.causes(item) == {
        f'metadata.annotations["{incidents.KOPERATOR_RECORD}"]': "record-missing"
    }
    assert cli.findings(item) == {"last-applied-missing": "error"}


@pytest.mark.parametrize("flags", [KOPERATORS["ignore"], ("--ignore", ANTI_AFFINITY)])
def test_an_ignored_path_warns_only_when_it_swallows_an_edit(flags):
    edited = preview(KOPERATOR, "desired-cr-edit-affinity.yaml", *flags)
    unedited = preview(KOPERATOR, "desired.yaml", *flags)
    for broker in "0234":
        assert "edit-ignored" in cli.findings(edited.item(f"pod/kafka-{broker}-"))
        assert "edit-ignored" not in cli.findings(unedited.item(f"pod/kafka-{broker}-"))


def with_broker(tmp_path, number, edit):
    live = [
        edit(obj) if obj["kind"] == "Pod" and objects.labels(obj)["brokerId"] == number else obj
        for obj in incidents.read(KOPERATOR / "live.yaml")
    ]
    return cli.save(tmp_path / "live.json", *live)


def with_record(value):
    at = ("metadata", "annotations", incidents.KOPERATOR_RECORD)
    return lambda pod: objects.with_value(pod, at, value)


@pytest.mark.parametrize("flags", KOPERATORS.values())
def test_koperator_keeps_a_broker_with_the_record_it_would_have_written(flags, tmp_path):
    render = incidents.read(KOPERATOR / "desired.yaml")[2]
    record = objects.annotations(incidents.recorded(render, incidents.KOPERATOR_RECORD))
    live = with_broker(tmp_path, "2", with_record(record[incidents.KOPERATOR_RECORD]))
    assert brokers(preview(KOPERATOR, "desired.yaml", *flags, live=live))[2] == "none"


def test_koperator_restarts_for_a_null_left_in_the_record(tmp_path):
    live = with_broker(tmp_path, "2", with_record('{"metadata":{"creationTimestamp":null}}'))
    assert brokers(preview(KOPERATOR, "desired.yaml", live=live))[2] == "restart"


@pytest.mark.parametrize("flags", KOPERATORS.values())
@pytest.mark.parametrize("garbage", ["not a record", "UEsDBAAA", '{"spec":{"containers":[{}]}}'])
def test_a_corrupt_record_deletes_that_broker_and_the_rest_are_judged(flags, garbage, tmp_path):
    live = with_broker(tmp_path, "3", with_record(garbage))
    answer = preview(KOPERATOR, "desired.yaml", *flags, live=live)
    assert brokers(answer)[3:] == ["restart", "none"]
    assert cli.findings(answer.item("pod/kafka-3-")) == {"last-applied-corrupt": "error"}


def test_koperator_deletes_a_broker_with_a_terminated_container(tmp_path):
    stopped = [{"name": "kafka", "state": {"terminated": {"exitCode": 1}}}]
    at = ("status", "containerStatuses")
    live = with_broker(tmp_path, "3", lambda pod: objects.with_value(pod, at, stopped))
    assert brokers(preview(KOPERATOR, "desired.yaml", live=live))[3] == "restart"


@pytest.mark.parametrize(
    ("setting", "outcome"), [("num.io.threads=16", "restart"), ("ssl.client.auth=required", None)]
)
def test_koperator_restarts_a_broker_for_its_static_settings(setting, outcome, tmp_path):
    live = incidents.read(KOPERATOR / "live.yaml")
    config = next(obj for obj in live if objects.name(obj) == "kafka-config-3")
    config["data"]["broker-config"] += f"{setting}\n"
    answer = preview(KOPERATOR, cli.save(tmp_path / "config.json", config))
    assert answer.outcomes.get("pod/kafka-3-mdtn8") == outcome
    assert len(answer.items) == (2 if outcome else 1)


def test_openstack_before_the_fix_loops_on_the_injected_selector():
    flags = ("--profile", "openstack-client-legacy")
    item = preview(OPENSTACK, "desired.yaml", *flags, live="live-no-hash.yaml").item()
    assert item["outcome"] == "loop"
    assert item["patch"] == {
        "type": "merge",
        "sent": True,
        "body": {"spec": {"nodeSelector": None}},
    }
    assert cli.causes(item) == {"spec.nodeSelector": "foreign"}


@pytest.mark.parametrize(
    ("profile", "outcome"), [("openstack-client-legacy", "none"), ("openstack-client", "restart")]
)
def test_openstack_with_no_injected_selector(profile, outcome, tmp_path):
    live = incidents.read(OPENSTACK / "live-no-hash.yaml")
    live = cli.save(
        tmp_path / "l.json", *(objects.without(o, "spec", "nodeSelector") for o in live)
    )
    item = preview(OPENSTACK, "desired.yaml", "--profile", profile, live=live).item()
    assert item["outcome"] == outcome


def test_openstack_leaves_a_pod_whose_hash_matches():
    answer = preview(OPENSTACK, "desired.yaml")
    assert (answer.code, answer.item()["outcome"]) == (0, "none")
    assert answer.item()["profile"] == "openstack-client"


def test_openstack_restarts_once_with_no_hash():
    item = preview(OPENSTACK, "desired.yaml", live="live-no-hash.yaml").item()
    assert item["outcome"] == "restart"
    assert cli.causes(item) == {"status.hash.podSpec": "record-missing"}
    assert cli.findings(item) == {"hash-missing": "error", "downtime": "warning"}


def test_openstack_recreates_the_pod_for_a_new_image():
    item = preview(OPENSTACK, "desired-new-image.yaml").item()
    assert item["outcome"] == "restart"
    assert cli.causes(item) == {"spec.containers[name=openstackclient].image": "changed"}


def test_openstack_is_unknown_without_the_owner_that_holds_the_hash(tmp_path):
    live = cli.save(tmp_path / "l.json", *incidents.read(OPENSTACK / "live.yaml")[1:])
    answer = preview(OPENSTACK, "desired.yaml", live=live)
    assert (answer.code, answer.item()["outcome"]) == (3, "unknown")


def test_ydb_loses_hosts_under_running_storage_pods():
    answer = preview(YDB, "desired-broken.yaml")
    for name, when in ("storage", "within a minute or two"), ("database", "now"):
        config = answer.item(f"configmap/{name}")
        assert cli.causes(config) == {'data["config.yaml"].hosts': "removed"}
        assert cli.findings(config)["config-section-lost"] == "error"
        assert f"{name}-0, {name}-1" in cli.message(config, "config-section-lost")
        assert when in cli.message(config, "config-section-lost")
    assert answer.item("statefulset/storage")["outcome"] == "none"
    database = answer.item("statefulset/database")
    assert (database["outcome"], database["pods"]["replaced"]) == ("restart", 2)
    assert list(cli.causes(database)) == ["spec.template.spec.containers[name=ydb-dynamic].args"]


def test_ydb_fix_keeps_hosts_and_its_other_changes_restart_all():
    answer = preview(YDB, "desired-fixed.yaml")
    for name, pods in ("storage", 3), ("database", 2):
        config = answer.item(f"configmap/{name}")
        assert "config-section-lost" not in cli.findings(config)
        assert all(path.endswith(".address") for path in cli.causes(config))
        workload = answer.item(f"statefulset/{name}")
        assert (workload["outcome"], workload["pods"]["replaced"]) == ("restart", pods)


@pytest.mark.parametrize(
    ("desired", "outcome", "replaced", "code"),
    [
        ("broken", "restart", 3, 1),
        ("fixed", "none", 0, 0),
        ("in-place", "in-place", 0, 1),
        ("with-upgrade", "restart", 3, 1),
        ("with-env-change", "restart", 3, 1),
        ("recreate-policy-only", "restart", 3, 1),
        ("strict-blocked", "deferred", 0, 1),
    ],
)
def test_kubeblocks(desired, outcome, replaced, code):
    answer = preview(KUBEBLOCKS, f"desired-{desired}.yaml")
    item = answer.item()
    assert (item["outcome"], item["profile"], answer.code) == (outcome, "kubeblocks", code)
    assert item["pods"] == {"total": 3, "replaced": replaced}


def test_kubeblocks_names_the_container_that_restarts_in_place():
    said = cli.message(preview(KUBEBLOCKS, "desired-in-place.yaml").item(), "container-restart")
    assert "kbagent" in said
    assert "mysql" not in said
