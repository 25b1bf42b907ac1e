"""A copy of workloads that a real 1.33 made: what the controllers leave alone, and what not."""

import json
import shlex

import pytest

from kubectl_rollsafe.sandbox.results import Ending
from tests.support import sandboxes
from tests.support.plane import Plane, definition
from tests.support.sandboxes import deleted_by_controllers, finish, key, made, pod_uids

KINDS = ("StatefulSet", "Deployment", "ReplicaSet", "DaemonSet", "ControllerRevision", "Pod")
ABSENT = sandboxes.owned_by(made("Thing", "absent"))
PRESENT = made("Thing", "present")


@pytest.fixture(scope="module")
def live():
    """Without its Nodes, and without the Thing that owns the StatefulSet."""
    fast = {"matchExpressions": [{"key": "disk", "operator": "In", "values": ["ssd", "nvme"]}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [fast]}}
    placement = {"nodeSelector": {"pool": "db"}, "affinity": {"nodeAffinity": required}}
    with Plane(version=(1, 33, 4)) as plane:
        plane.namespace("db")
        plane.kubectl("label", "node", "node-a", "pool=db", "disk=nvme")
        plane.create(sandboxes.workload("StatefulSet", "db"))
        plane.create(sandboxes.workload("Deployment", "web"))
        plane.create(sandboxes.workload("DaemonSet", "agent", **placement))
        plane.settle("db")
        found = [obj for kind in KINDS for obj in plane.list(kind, "db")]
    found[0]["metadata"] |= ABSENT
    for pod in (obj for obj in found if obj["kind"] == "Pod"):
        for condition in pod["status"]["conditions"]:
            condition["lastTransitionTime"] = "2020-01-01T00:00:00Z"
    both = ABSENT["ownerReferences"] + sandboxes.owned_by(PRESENT)["ownerReferences"]
    both[1]["controller"] = False
    return [
        *found,
        definition("example.com", "Thing"),
        PRESENT,
        made("ConfigMap", "owned", sandboxes.owned_by(PRESENT)),
        made("ConfigMap", "shared", {"ownerReferences": both}),
    ]


@pytest.fixture(scope="module")
def opened(live, tmp_path_factory):
    """One sandbox for the tests below, in their order."""
    with sandboxes.loaded(live) as (sandbox, loaded):
        yield sandboxes.Scripted(sandbox, tmp_path_factory.mktemp("operator")), loaded


def test_an_untouched_copy_stays_as_it_is(live, opened):
    loaded = opened[1]
    assert loaded.requests == []
    assert len(pod_uids(loaded.state)) == 5
    for name, served in loaded.served.items():
        if name.kind in (*KINDS, "ConfigMap"):
            after = loaded.state[name]
            assert after.get("spec") == served.get("spec")
            version = {"resourceVersion": "", "managedFields": ""}
            assert after["metadata"] | version == served["metadata"] | version
    assert sorted(k.kind for k in loaded.reconciled) == sorted(KINDS[:4])
    assert loaded.served[key("StatefulSet", "db")]["status"] == live[0]["status"]


def test_a_removed_workload_leaves_its_pods_to_the_one_that_restores_it(opened):
    sandbox, saved = opened
    keys = [key("StatefulSet", "db"), key("Deployment", "web")]
    sandbox.remove(keys)
    copies = shlex.quote("".join(json.dumps(saved.state[each]) for each in keys))
    script = f"! kubectl get sts/db; printf %s {copies} | kubectl create -f -; sleep 99"
    probe = sandbox.run(script, settle=60, timeout=40, awaited=frozenset(keys))
    assert probe.ending == Ending.QUIET
    assert [(r.verb, r.key) for r in probe.requests] == [("create", each) for each in keys]
    assert pod_uids(probe.state) - pod_uids(probe.state, "rollsafe") == pod_uids(saved.state)
    owner = probe.state[key("Pod", "db-0")]["metadata"]["ownerReferences"][0]
    assert owner["uid"] == probe.state[keys[0]]["metadata"]["uid"]


def test_the_pods_that_a_last_write_replaces_are_in_the_run(opened):
    script = """kubectl patch sts/db -p '{"spec": {"minReadySeconds": 600}}'
    kubectl set image sts/db ds/agent app=app:2"""
    run = finish(opened[0], script)
    deleted = deleted_by_controllers(run)
    assert [name for name in deleted if name.startswith("db")] == ["db-1", "db-0"]
    assert len(deleted) == 3
    assert len(pod_uids(run.state, "agent")) == 1
    steps = [(r.verb, r.key.name) for r in run.requests if r.key.name.startswith("db")]
    assert steps[1:4] == [("patch", "db"), ("delete", "db-1"), ("create", "db-1")]


def test_a_deleted_owner_takes_only_what_no_absent_owner_holds(opened):
    run = finish(opened[0], "kubectl delete thing/present")
    assert deleted_by_controllers(run, "ConfigMap") == ["owned"]
    assert key("ConfigMap", "shared") in run.state
    assert all(request.accepted for request in run.requests)


def test_a_dead_owner_that_the_operator_writes_cascades(opened):
    dead = '[{"apiVersion": "example.com/v1", "kind": "Thing", "name": "x", "uid": "dead"}]'
    patch = f'{{"metadata": {{"ownerReferences": {dead}}}}}'
    run = finish(opened[0], f"kubectl patch sts/db --type=merge -p '{patch}'")
    assert sorted(deleted_by_controllers(run)) == ["db-0", "db-1"]
    last_held = next(r.result for r in run.requests if r.key == key("Pod", "db-0"))
    assert last_held["spec"]["hostname"] == "db-0"
