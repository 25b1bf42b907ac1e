"""`preview`, `inspect` and `hash` for operators that decide for themselves when pods restart."""

import json
import random

import pytest

from kubectl_rollsafe.kube import mergepatch, objects
from kubectl_rollsafe.kube.server import storage
from tests.support import builders, cli

POD_SPEC, REVISION = "cnpg.io/podSpec", "strimzi.io/revision"
BOOTSTRAP = "spec.initContainers[name=bootstrap-controller].image"
IN_PLACE = {"status": {"onlineUpdateEnabled": True}}
FROZEN = {"metadata": {"annotations": {"cnpg.io/reconcilePodSpec": "disabled"}}}
VOLUMES = [{"name": name, "emptyDir": {}} for name in ("data", "scratch", "shm")]
MOUNTS = [{"name": each["name"], "mountPath": f"/{each['name']}"} for each in VOLUMES]
ENV = [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]


@pytest.fixture
def run(tmp_path):
    def answered(command, live, desired=None):
        flags = ["--live", cli.save(tmp_path / "live.json", *live), "-n", "prod"]
        flags += ["-f", cli.save(tmp_path / "new.json", desired)] if desired else []
        return cli.answer(command, *flags)

    return answered


def resource(kind, group, patch=None, spec=None):
    obj = builders.placed(builders.custom(spec or {}, kind, group=group))
    return mergepatch.apply(obj, mergepatch.apply({"metadata": {"uid": "1"}}, patch or {}))


def cluster(patch=None):
    return resource("Cluster", "postgresql.cnpg.io", patch)


def instance(bootstrap=None, postgres=None, **pod):
    """As the operator renders it, with its record."""
    main = {"name": "postgres", "image": "pg:17", "env": ENV, "volumeMounts": MOUNTS}
    spec = {
        "initContainers": [{"name": "bootstrap-controller", "image": "op:1", **(bootstrap or {})}],
        "containers": [main | (postgres or {})],
        "volumes": VOLUMES,
        **pod,
    }
    obj = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "main-1"}, "spec": spec}
    obj = builders.annotated(obj, {POD_SPEC: json.dumps(spec)})
    return builders.placed(builders.owned(obj, cluster()))


def node(number, image="kafka:1", revision=None):
    metadata = {"name": f"main-{number}", "labels": {"pool": "main"}}
    obj = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata}
    obj["spec"] = {"containers": [{"name": "kafka", "image": image}]}
    return builders.annotated(obj, {REVISION: revision or image[-1] * 8})


def pod_set(*nodes):
    spec = {"selector": {"matchLabels": {"pool": "main"}}, "pods": list(nodes)}
    return resource("StrimziPodSet", "core.strimzi.io", spec=spec)


def running(*nodes):
    return [storage.create(builders.placed(builders.owned(each, pod_set()))) for each in nodes]


NODES = [node(number) for number in range(3)]


@pytest.mark.parametrize(
    ("owner", "new", "paths"),
    [
        (None, instance(), []),
        (None, instance({"image": "op:2"}), [BOOTSTRAP]),
        (IN_PLACE, instance({"image": "op:2"}), []),
        (None, instance({"command": ["other"]}), []),
        (None, instance(postgres={"args": ["-v"]}, priorityClassName="high"), []),
        (None, instance(postgres={"env": ENV[::-1]}), ["spec.containers[name=postgres].env"]),
        (IN_PLACE, instance({"image": "op:2"}, hostname="x"), ["spec.hostname"]),
        (FROZEN, instance({"image": "op:2"}, hostname="x", volumes=VOLUMES[:2]), []),
        (FROZEN, instance(postgres={"image": "pg:18"}), ["spec.containers[name=postgres].image"]),
    ],
)
def test_a_pod_restarts_for_the_fields_of_its_record_that_count(run, owner, new, paths):
    answer = run("preview", [cluster(owner), storage.create(instance())], new)

    item = answer.item()
    assert (item["outcome"], list(cli.causes(item))) == ("restart" if paths else "none", paths)
    assert (answer.code, item["pods"]["replaced"]) == (bool(paths), bool(paths))
    assert any("pending restart" in note for note in answer.report["notes"])


def test_no_order_of_volumes_and_mounts_restarts_it_or_hides_a_change(run):
    rng = random.Random(13)
    for _ in range(15):
        volumes, mounts = (rng.sample(each, len(each)) for each in (VOLUMES, MOUNTS))
        if changes := rng.random() < 0.5:
            mounts[0] = mounts[0] | {"readOnly": True}
        new = instance(postgres={"volumeMounts": mounts}, volumes=volumes)
        assert run("preview", [cluster(), storage.create(instance())], new).code == changes


def test_a_new_label_is_patched_onto_the_running_pod(run):
    new = objects.with_value(instance(), ("metadata", "labels"), {"tier": "gold"})
    answer = run("preview", [cluster(), storage.create(instance())], new)
    assert (answer.code, answer.item()["outcome"]) == (0, "in-place")


@pytest.mark.parametrize(
    "new",
    [
        objects.without(instance(), "metadata", "annotations"),
        builders.annotated(instance(), {POD_SPEC: "[]"}),
        {**instance(), "spec": instance(postgres={"image": "pg:18"})["spec"]},
        {**instance(), "spec": instance(postgres={"env": ENV[:1]})["spec"]},
    ],
)
def test_a_render_without_a_record_of_its_own_is_unknown(run, new):
    answer = run("preview", [cluster(), storage.create(instance())], new)
    assert (answer.code, answer.item()["outcome"]) == (3, "unknown")
    assert POD_SPEC in cli.message(answer.item(), "not-seen")


@pytest.mark.parametrize(
    ("text", "code"), [("", "last-applied-missing"), ("{", "last-applied-corrupt")]
)
def test_a_live_record_that_is_no_use_says_what_the_operator_does(run, text, code):
    live = [cluster(), storage.create(builders.annotated(instance(), {POD_SPEC: text}))]
    predicted = run("preview", live, instance())
    assert predicted.item()["outcome"] == "unknown"
    for item in predicted.item(), run("inspect", live).item("pod"):
        assert "compares only its environment" in cli.message(item, code)


def test_a_pod_without_a_revision_is_replaced(run):
    (pod,) = running(objects.without(node(0), "metadata", "annotations"))
    answer = run("preview", [pod_set(node(0)), pod], builders.placed(node(0)))
    assert answer.item()["outcome"] == "restart"
    assert cli.findings(answer.item()) == {"hash-missing": "error", "downtime": "warning"}


@pytest.mark.parametrize("pods", [running(*NODES), []])
@pytest.mark.parametrize(
    ("new", "outcome", "replaced", "code"),
    [
        (NODES, "none", 0, 0),
        ([*NODES, node(3)], "in-place", 0, 0),
        ([node(0, "kafka:2"), NODES[1], node(2, "kafka:2")], "restart", 2, 1),
        ([node(0, "kafka:2", revision="1" * 8), *NODES[1:]], "unknown", None, 3),
        (NODES[:2], "in-place", 0, 1),
    ],
)
def test_a_pod_set_restarts_the_pods_whose_revision_moves(run, pods, new, outcome, replaced, code):
    answer = run("preview", [pod_set(*NODES), *pods], pod_set(*new))

    item = answer.item()
    assert (answer.code, item["outcome"]) == (code, outcome)
    if replaced:
        assert item["pods"] == {"total": 3, "replaced": replaced}
        assert list(cli.causes(item)) == ["spec.containers[name=kafka].image"]
    assert ("pods-deleted" in cli.findings(item)) == (len(new) < 3)


def test_inspect_counts_the_pods_that_are_behind_their_set(run):
    current = run("inspect", [pod_set(*NODES), *running(*NODES)]).item("strimzipodset")
    assert "rollout-pending" not in cli.findings(current)
    late = run("inspect", [pod_set(node(0, "kafka:2"), *NODES[1:]), *running(*NODES)])
    assert cli.message(late.item("strimzipodset"), "rollout-pending").startswith("1 of 3 pods")


@pytest.mark.parametrize(
    ("obj", "setting"),
    [
        (cluster(), "ENABLE_INSTANCE_MANAGER_INPLACE_UPDATES"),
        (cluster(IN_PLACE), None),
        (resource("Kafka", "kafka.strimzi.io"), "spec.kafka.image"),
        (resource("Kafka", "kafka.strimzi.io", spec={"kafka": {"image": "mine:1"}}), None),
    ],
)
def test_inspect_names_the_setting_that_keeps_every_release_from_restarting_all(run, obj, setting):
    warnings = run("inspect", [obj]).item()["findings"]
    steps = [each["next"] for each in warnings if each["code"] == "version-in-template"]
    assert [setting in step for step in steps] == ([True] if setting else [])


def test_hash_shows_the_value_that_decides(run):
    pod = storage.create(builders.annotated(instance(), {"cnpg.io/podEnvHash": "abc"}))
    for owner, moves in (None, True), (IN_PLACE, False):
        record, other = run("hash", [cluster(owner), pod], instance({"image": "op:2"})).item()[
            "hashes"
        ]
        assert POD_SPEC in record["location"]
        assert (record["decidesRestart"], other["decidesRestart"]) == (True, False)
        assert (record["desired"] != record["stored"]) == moves

    new = pod_set(node(0, "kafka:2"), *NODES[1:])
    hashes = run("hash", [pod_set(*NODES), *running(*NODES)], new).item()["hashes"]
    assert [each["desired"] for each in hashes] == ["2" * 8, "1" * 8, "1" * 8]


def managed(labels, workload):
    return objects.with_value(workload, ("metadata", "labels"), labels)


ELASTIC = {"common.k8s.elastic.co/type": "elasticsearch"}
RABBIT = {"app.kubernetes.io/component": "rabbitmq", "app.kubernetes.io/part-of": "rabbitmq"}
PROMETHEUS = {"app.kubernetes.io/managed-by": "prometheus-operator"}


@pytest.mark.parametrize(
    ("labels", "outcome"),
    [
        (ELASTIC, "restart"),
        ({"application": "spilo", "cluster-name": "a"}, "restart"),
        (PROMETHEUS, "deferred"),
    ],
)
def test_on_delete_holds_nothing_back_if_the_operator_deletes_the_pods(run, labels, outcome):
    old, new = (
        mergepatch.apply(
            builders.placed(managed(labels, builders.workload("StatefulSet", image=image))),
            {"spec": {"updateStrategy": {"type": "OnDelete"}}},
        )
        for image in ("app:1", "app:2")
    )
    item = run("preview", [storage.create(old)], new).item()
    assert (item["outcome"], item["pods"]["replaced"]) == (outcome, 2 * (outcome == "restart"))


@pytest.mark.parametrize(("labels", "code"), [(RABBIT, 0), (PROMETHEUS, 0), (ELASTIC, 1)])
def test_some_operators_keep_a_restart_stamp(run, labels, code):
    render = builders.placed(managed(labels, builders.workload("StatefulSet")))
    stamp = {"kubectl.kubernetes.io/restartedAt": "2026-01-01T00:00:00Z"}
    live = storage.create(builders.annotated(render, stamp, "spec", "template"))
    assert run("preview", [live], render).code == code


@pytest.mark.parametrize(
    ("labels", "file", "text", "restarts"),
    [
        (ELASTIC, "elastic-agent.yml", "id: {}\n", True),
        (ELASTIC, "prepare-fs.sh", "exit {}\n", True),
        (ELASTIC, "suspended_pods.txt", "pod-{}\n", False),
        (
            {"app.kubernetes.io/managed-by": "strimzi-cluster-operator"},
            "capacity.json",
            '{{"a": {}}}',
            True,
        ),
        (
            RABBIT,
            "operatorDefaults.conf",
            "a = on\ncluster_formation.target_cluster_size_hint = {}\n",
            False,
        ),
        (
            RABBIT,
            "operatorDefaults.conf",
            "a = v{}\ncluster_formation.target_cluster_size_hint = 1\n",
            True,
        ),
    ],
)
def test_config_that_the_operator_watches(run, labels, file, text, restarts):
    old, new = (builders.placed(builders.config_map({file: text.format(n)})) for n in (1, 3))
    user = builders.placed(managed(labels, builders.mounting(old)))
    answer = run("preview", [storage.create(old), storage.create(user)], new)
    assert ("restart" in answer.outcomes.values()) == restarts


@pytest.mark.parametrize(("name", "restarts"), [("es-secure-settings", True), ("es-users", False)])
def test_every_key_of_a_keystore_is_watched(run, name, restarts):
    old, new = (builders.placed(builders.secret({"s3.key": key}, name)) for key in ("old", "new"))
    user = builders.placed(managed(ELASTIC, builders.mounting(old)))
    answer = run("preview", [storage.create(old), storage.create(user)], new)
    assert ("restart" in answer.outcomes.values()) == restarts
