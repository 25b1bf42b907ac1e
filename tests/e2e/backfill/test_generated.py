"""Over generated workloads: a backfill replaces no pod, and makes a later removal visible."""

import random

from kubectl_rollsafe.kube import lastapplied, objects, podspecs
from tests.differential import cluster, workloads
from tests.support import cli

DOOMED = {"name": "DOOMED", "value": "1"}


def with_doomed(manifest):
    result = objects.clone(manifest)
    container = podspecs.template(result)["spec"]["containers"][0]
    container["env"] = [*(container.get("env") or ()), DOOMED]
    return result


def has_repeated_keys(manifest):
    """kubectl's own merge mangles such a list, with or without a record."""
    return any(
        len({entry[key] for entry in container.get(field) or ()}) < len(container.get(field) or ())
        for container in podspecs.containers(podspecs.template(manifest)["spec"])
        for field, key in (("env", "name"), ("ports", "containerPort"))
    )


def generated(count):
    rng = random.Random(5)
    while count:
        manifest = workloads.generate(rng, workloads.KINDS[count % 3], f"w{count}")
        if not has_repeated_keys(manifest):
            count -= 1
            yield manifest


def test_backfill_then_apply(plane, tmp_path):
    stage = cluster.Sandbox(plane)
    namespace, later = stage.namespace, list(generated(12))
    flags = ("--kubeconfig", plane.kubeconfig, "-n", namespace)
    running = cli.save(tmp_path / "running.json", *map(with_doomed, later))
    removal = cli.save(tmp_path / "removal.json", *later)
    plane.kubectl("create", "-n", namespace, "-f", running)
    stage.settle()
    pods = plane.pod_uids(namespace)
    assert len(pods) >= len(later)

    def live():
        return [obj for kind in workloads.KINDS[:3] for obj in plane.list(kind, namespace)]

    early = cli.answer("backfill", *flags, "-f", removal)
    assert early.report["summary"] == {"refused": len(later)}
    specs = [obj["spec"] for obj in live()]
    done = cli.answer("backfill", *flags, "-f", running, "--apply", "--undo-file", tmp_path / "u")
    assert done.report["summary"] == {"written": len(later)}
    ours = [objects.annotations(obj)[lastapplied.ANNOTATION] for obj in live()]

    plane.kubectl("apply", "-n", namespace, "-f", running)
    stage.settle()
    assert [objects.annotations(obj)[lastapplied.ANNOTATION] for obj in live()] == ours
    assert [obj["spec"] for obj in live()] == specs
    assert plane.pod_uids(namespace) == pods

    for item in cli.answer("preview", *flags, "-f", removal).items:
        assert any(".env" in path for path in cli.causes(item)), item["name"]
    plane.kubectl("apply", "-n", namespace, "-f", removal)
    assert not any("DOOMED" in str(obj["spec"]) for obj in live())
    plane.must("DELETE", f"/api/v1/namespaces/{namespace}")
