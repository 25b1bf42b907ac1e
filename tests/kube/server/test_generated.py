"""Seeded workloads and edits. ORACLE_SEEDS=2000 runs more of them."""

import json
import os
from random import Random

import pytest

from kubectl_rollsafe.kube import differences, objects, paths
from kubectl_rollsafe.kube.causes import RefusedError
from kubectl_rollsafe.kube.server import apply, migration, storage
from tests.differential import edits, workloads
from tests.support import plane

SEEDS = range(int(os.environ.get("ORACLE_SEEDS", 48)))
STRATEGIC = "application/strategic-merge-patch+json"


def generated(seed):
    rng = Random(seed)
    return rng, workloads.generate(rng, workloads.KINDS[seed % 4], f"w{seed}")


def scheduled(pod):
    return "nodeName" in pod["spec"] and pod


def interfere(oracle, rng, manifest):
    for _ in range(rng.randint(0, 2)):
        patch = edits.interference(rng, manifest)
        oracle.plane.request(
            "PATCH", f"{oracle.url(manifest)}?fieldManager=other", patch, STRATEGIC
        )


@pytest.mark.parametrize("seed", SEEDS)
def test_create_and_update(oracle, seed):
    rng, manifest = generated(seed)
    # The value of a cluster's own PriorityClass is not known to the model.
    assert isinstance(oracle.check_create(manifest, ignore=[("spec", "priority")]), dict)
    oracle.create(manifest)
    for _ in range(3):
        oracle.check_update(edits.next_release(rng, manifest))
    if manifest["kind"] == "Pod":
        live = plane.wait_for(lambda: scheduled(oracle.read(manifest)), "a node")
        for _ in range(5):
            oracle.check_update(edits.next_release(rng, live))


@pytest.mark.parametrize("seed", SEEDS)
def test_server_side_apply(oracle, seed):
    rng, manifest = generated(seed)
    if rng.random() < 0.2 or not oracle.apply(manifest, "operator"):
        oracle.create(manifest)
    interfere(oracle, rng, manifest)
    if rng.random() < 0.3:
        oracle.apply(edits.next_release(rng, manifest, mistakes=False), "second-operator")
    for _ in range(4):
        oracle.check_apply(edits.next_release(rng, manifest), "operator", rng.random() < 0.6)


@pytest.mark.parametrize("manager", [apply.KUBECTL, "pipeline"])
def test_kubectl_migrates_from_client_side_apply(oracle, manager):
    def kubectl(manifests, *flags):
        stream = "\n".join(map(json.dumps, manifests))
        words = ("apply", "-n", oracle.namespace, "-o", "name", "-f", "-", *flags)
        return oracle.plane.kubectl(*words, stdin=stream, check=False).stdout

    cases = [generated(seed) for seed in SEEDS if seed % 4 != 3]
    dropped = ("spec", "template", "spec", "hostname")
    kubectl([objects.with_value(manifest, dropped, "legacy") for _, manifest in cases])
    configs = []
    for rng, manifest in cases:
        interfere(oracle, rng, manifest)
        config = edits.next_release(rng, edits.next_release(rng, manifest, mistakes=False))
        configs.append(objects.with_value(config, ("metadata", "namespace"), oracle.namespace))
    firsts = [oracle.check_apply(config, manager, force=False) for config in configs]
    lives = [oracle.read(config) for config in configs]
    written = kubectl(configs, "--server-side", f"--field-manager={manager}")

    pruned = 0
    for config, first, live in zip(configs, firsts, lives, strict=True):
        refused = isinstance(first, RefusedError)
        assert refused == (f"/{objects.name(config)}\n" not in written)
        ours = storage.defaulted(live, **oracle.options)
        if not refused:
            ours = migration.finish(first, config, manager=manager, **oracle.options)
            pruned += ours["spec"] != first["spec"]
        real = oracle.read(config)
        found = differences.between(real["spec"], ours["spec"], None)
        assert [(paths.render(c.path), c.before, c.after) for c in found] == [], objects.name(real)
        assert objects.annotations(ours) == objects.annotations(real)
        assert objects.labels(ours) == objects.labels(real)
    assert pruned, "no case needed the second apply"
