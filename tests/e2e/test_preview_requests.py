"""A preview asks only for what its answer needs."""

import json

from kubectl_rollsafe.kube import objects
from tests.support import cli
from tests.support.builders import workload


def preview(plane, namespace, *desired):
    """The answer, and the requests about workloads that it took."""
    flags = ("-n", namespace, "-f", "-", "-o", "json", "-v", "6")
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
    assert sum("dryRun" in line for line in asked) == 1
    assert not any("/pods" in line or "/replicasets" in line for line in asked)


def test_pods_are_read_where_the_status_cannot_tell(plane, namespace):
    paused = objects.with_value(workload(image="app:2"), ("spec", "paused"), True)
    apply(plane, namespace, workload())
    apply(plane, namespace, paused)
    answer, _ = preview(plane, namespace, workload())
    assert answer.item()["pods"] == {"total": 2, "replaced": 0}

    before = plane.pod_uids(namespace)
    apply(plane, namespace, workload())
    assert plane.pod_uids(namespace) == before
