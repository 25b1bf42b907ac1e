"""A preview asks only for what its answer needs."""

import json

import pytest

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.predict.writes import noop
from tests.support import cli, webhook
from tests.support.builders import annotated, config_map, mounting, secret, workload


def preview(plane, namespace, *desired, flags=()):
    """The answer, and the requests about workloads that it took."""
    flags = ("-n", namespace, "-f", "-", "-o", "json", "-v", "6", *flags)
    done = plane.rollsafe("preview", *flags, stdin="".join(map(json.dumps, desired)))
    return cli.Answer(done), [line for line in done.stderr.splitlines() if "/namespaces/" in line]


def apply(plane, namespace, *manifests):
    plane.kubectl("apply", "-n", namespace, "-f", "-", stdin="".join(map(json.dumps, manifests)))
    plane.settle(namespace)


def test_a_fleet_is_listed_once_and_only_changes_are_tried(plane, namespace):
    idle = [workload(name=f"idle-{number}", replicas=0) for number in range(20)]
    apply(plane, namespace, *idle, workload())
    answer, asked = preview(plane, namespace, *idle, workload(image="app:2"))
    assert answer.item("deployment/web")["pods"] == {"total": 2, "replaced": 2}
    assert sum("/deployments?" in line for line in asked) == 1
    # The write, and the pod that would replace the old ones.
    assert sum("dryRun" in line for line in asked) == 2
    reads = (line for line in asked if "dryRun" not in line)
    assert [line for line in reads if "/pods" in line or "/replicasets" in line] == []


def test_secrets_are_read_so_that_their_copies_stay_hidden(plane, namespace):
    values = {"used": "Xq7-used-0123456789", "other": "Xq7-other-0123456789"}
    made = [secret({"password": value}, name) for name, value in values.items()]
    copier = mounting(made[0])
    copier["spec"]["template"]["spec"]["containers"][0]["args"] = list(values.values())
    apply(plane, namespace, *made, copier)
    reads = {"apiGroups": ["apps"], "resources": ["*"], "verbs": ["get", "list"]}
    by_name = {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}
    tenant = ("--kubeconfig", plane.user("by-name", [reads, by_name], namespace))

    def shown(*flags):
        said = preview(plane, namespace, mounting(made[0]), flags=flags)[0].stdout
        inspected = plane.rollsafe("inspect", "-n", namespace, "-o", "wide", *flags).stdout
        return [[name for name, v in values.items() if v in text] for text in (said, inspected)]

    assert shown() == [[], []]
    assert shown(*tenant) == [["other"], ["other"]]


def test_a_patch_that_only_restates_a_list_is_not_tried(plane, namespace):
    def database(number, size="1Gi"):
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
        claims = [{"metadata": {"name": "data"}, "spec": spec}]
        manifest = workload("StatefulSet", f"db-{number}", replicas=0)
        return objects.with_value(manifest, ("spec", "volumeClaimTemplates"), claims)

    fleet = list(map(database, range(noop.WORTHWHILE)))
    apply(plane, namespace, *fleet)
    answer, asked = preview(plane, namespace, database(0, "2Gi"), *fleet[1:])
    assert answer.report["summary"] == {"rejected": 1, "none": len(fleet) - 1}
    assert answer.item("statefulset/db-1")["patch"]["sent"]
    assert sum("dryRun" in line for line in asked) == 1


def test_pods_are_read_where_the_status_cannot_tell(plane, namespace):
    paused = objects.with_value(workload(image="app:2"), ("spec", "paused"), True)
    apply(plane, namespace, workload())
    apply(plane, namespace, paused)
    answer, _ = preview(plane, namespace, workload())
    assert answer.item()["pods"] == {"total": 2, "replaced": 0}

    before = plane.pod_uids(namespace)
    apply(plane, namespace, workload())
    assert plane.pod_uids(namespace) == before


@pytest.fixture
def applied_fleet(plane, namespace):
    """Enough server-side applied objects for unchanged ones to be worth skipping."""
    fleet = [config_map({"a": "1"}, f"c{number}") for number in range(noop.WORTHWHILE)]
    for manifest in fleet:
        path = f"{plane.path('cm', namespace, objects.name(manifest))}?fieldManager=kubectl"
        plane.must("PATCH", path, manifest, "application/apply-patch+yaml")
    return fleet


def test_a_key_that_an_apply_drops_from_an_atomic_map_is_seen(plane, namespace, applied_fleet):
    plane.kubectl(
        *("apply", "--server-side", "-n", namespace, "-f", "-"),
        stdin=workload(replicas=0, nodeSelector={"a": "1", "b": "2"}),
    )
    narrower = workload(replicas=0, nodeSelector={"a": "1"})
    answer, _ = preview(plane, namespace, *applied_fleet, narrower)
    assert [*cli.causes(answer.item("deployment/web"))] == ["spec.template.spec.nodeSelector.b"]


def test_idle_applies_are_tried_only_if_admission_may_see_them(plane, namespace, applied_fleet):
    def tried(*flags):
        desired = [config_map({"a": "2"}, "c0"), *applied_fleet[1:]]
        answer, asked = preview(plane, namespace, *desired, flags=flags)
        return sum("dryRun" in line for line in asked), answer.report["summary"]

    everything, quiet = len(applied_fleet), {"in-place": 1, "none": len(applied_fleet) - 1}
    assert tried() == (1, quiet)
    assert tried("--dry-run", "server") == (everything, quiet)

    rules = [{"apiGroups": ["", "apps"], "resources": ["*"], "verbs": ["get", "list", "patch"]}]
    assert tried("--kubeconfig", plane.user("tenant", rules, namespace)) == (everything, quiet)

    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["*"]}
    spec = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "true"}]}
    policies = plane.path("ValidatingAdmissionPolicy")
    plane.must("POST", policies, {"metadata": {"name": namespace}, "spec": spec})
    try:
        assert tried() == (everything, quiet)
    finally:
        plane.must("DELETE", f"{policies}/{namespace}")

    def stamp(obj):
        return annotated(obj, {"seen": "true"})

    with webhook.mutating(plane, namespace, [{"resources": ["configmaps"]}], stamp):
        assert tried() == (everything, {"in-place": everything})
