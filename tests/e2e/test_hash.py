"""Predicts revision names, then lets the real controllers make them."""

import json
import subprocess

import pytest

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.operators.profiles import catalog
from tests.support.plane import definition

KINDS = ("Deployment", "StatefulSet", "DaemonSet")


def workloads(memory, image="app:1"):
    container = {
        "name": "app",
        "image": image,
        "env": [{"name": "NOTE", "value": "a<b> & né"}],
        "ports": [{"name": "http", "containerPort": 80}],
        "readinessProbe": {"httpGet": {"port": "http"}},
        "resources": {"limits": {"cpu": 0.5, "memory": memory, "ephemeral-storage": "100Ti"}},
    }
    items = [
        {
            "apiVersion": "apps/v1",
            "kind": kind,
            "metadata": {"name": kind.lower()},
            "spec": {
                **({"serviceName": "peers"} if kind == "StatefulSet" else {}),
                "selector": {"matchLabels": {"app": kind}},
                "template": {
                    "metadata": {"labels": {"app": kind}},
                    "spec": {"containers": [container]},
                },
            },
        }
        for kind in KINDS
    ]
    return {"apiVersion": "v1", "kind": "List", "items": items}


def ask(plane, *arguments, **options):
    done = plane.rollsafe("hash", "-o", "json", *arguments, **options)
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    return done.returncode, {item["kind"]: item["hashes"][0] for item in report["items"]}, report


def revision_names(entries):
    return {
        entry["desired"] if kind == "StatefulSet" else f"{kind.lower()}-{entry['desired']}"
        for kind, entry in entries.items()
    }


def apply(plane, namespace, desired):
    """The names of all ReplicaSets and ControllerRevisions afterwards."""
    plane.kubectl("apply", "-n", namespace, "-f", "-", stdin=desired)
    plane.settle(namespace)
    kinds = ("ReplicaSet", "ControllerRevision")
    return {objects.name(obj) for kind in kinds for obj in plane.list(kind, namespace)}


def test_predicts_the_next_replica_set_and_controller_revisions(plane, namespace):
    first = workloads("1Gi")
    _, entries, _ = ask(plane, "-n", namespace, "-f", "-", "--allow-new", stdin=first)
    known = apply(plane, namespace, first)
    assert revision_names(entries) == known

    second = workloads("1536Mi", "app:2")
    predicted = []
    for where in "client", "server":
        code, entries, _ = ask(plane, "-n", namespace, "-f", "-", "--dry-run", where, stdin=second)
        assert (code, [entry["state"] for entry in entries.values()]) == (1, ["match"] * 3)
        assert all(len(entry["movedBy"]) == 2 for entry in entries.values())
        predicted.append(revision_names(entries))
    assert predicted == [apply(plane, namespace, second) - known] * 2

    _, entries, _ = ask(plane, "-n", namespace, "-f", "-", stdin=first)
    assert revision_names(entries) == known


def test_a_respelled_quantity_moves_two_hashes_and_restarts_one_workload(plane, namespace):
    known = apply(plane, namespace, workloads("1Gi"))
    respelled = workloads("1073741824")
    _, entries, report = ask(plane, "-n", namespace, "-f", "-", stdin=respelled)
    before = plane.pod_uids(namespace)

    assert apply(plane, namespace, respelled) - known == revision_names(entries) - known
    assert {k for k, e in entries.items() if e["desired"] != e["stored"]} == set(KINDS[1:])
    replaced = [p for p in plane.list("Pod", namespace) if objects.uid(p) not in before]
    assert [objects.labels(pod)["app"] for pod in replaced] == ["StatefulSet"]
    assert [i["kind"] for i in report["items"] if i["outcome"] == "restart"] == ["StatefulSet"]
    code, entries, _ = ask(plane, "-n", namespace)
    assert (code, [entry["state"] for entry in entries.values()]) == (0, ["match"] * 3)


def test_a_forbidden_kind_is_not_seen_and_the_rest_is_reported(plane, namespace):
    apply(plane, namespace, workloads("1Gi"))
    rules = [
        {"apiGroups": ["apps"], "resources": ["statefulsets", "daemonsets"], "verbs": ["list"]}
    ]
    env = {"KUBECONFIG": plane.user(f"reader-{namespace}", rules, namespace)}
    code, entries, report = ask(plane, env=env)
    states = {kind: entry["state"] for kind, entry in entries.items()}
    assert (code, states) == (3, {"StatefulSet": "match", "DaemonSet": "opaque"})
    assert "deployments.apps" in [unseen["what"] for unseen in report["unseen"]]


STRIMZI_PAUSED = ("metadata", "annotations", "strimzi.io/pause-reconciliation")


@pytest.mark.parametrize(
    ("profile", "kinds", "path", "value"),
    [
        ("strimzi", ["Kafka", "KafkaNodePool"], STRIMZI_PAUSED, "true"),
        ("prometheus-operator", ["Alertmanager"], ("spec", "paused"), True),
    ],
)
def test_a_pause_command_runs_in_a_shell(plane, namespace, profile, kinds, path, value):
    """The command is that of the last kind, and pauses the first."""
    found = catalog.builtin()[profile]
    group = next(iter(found.holds)).partition(".")[2]
    for kind in kinds:
        plane.install_crd(definition(group, kind))
        metadata = {"name": kind.lower(), "labels": {"strimzi.io/cluster": "kafka"}}
        last = plane.create(
            {"apiVersion": f"{group}/v1", "kind": kind, "metadata": metadata}, namespace
        )
    subprocess.run(["sh", "-ec", found.pause_command(last, namespace)], env=plane.env, check=True)
    assert objects.dig(plane.get(kinds[0], kinds[0].lower(), namespace), *path) == value
