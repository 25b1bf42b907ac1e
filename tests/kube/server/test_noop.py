"""An apply that is proven idle must leave the object as it is on a real server."""

import os
from contextlib import suppress
from random import Random

import pytest

from kubectl_rollsafe.kube import gotypes, objects, paths, strategic
from kubectl_rollsafe.kube.server import noop
from tests.differential import edits, workloads
from tests.support.builders import config_map, workload

APPLY = "application/apply-patch+yaml"
STRATEGIC = "application/strategic-merge-patch+json"


def is_proven(oracle, config, manager="operator"):
    live = oracle.read(config)
    proven = noop.is_proven(live, config, manager=manager, minor=oracle.plane.minor)
    if proven:
        url = f"{oracle.url(config)}?dryRun=All&fieldManager={manager}"
        status, stored = oracle.plane.request("PATCH", url, config, APPLY)
        assert status == 200, stored
        bare = (objects.without(obj, "metadata", "managedFields") for obj in (stored, live))
        assert next(bare) == next(bare)
    return proven


def test_generated_workloads(oracle):
    answers = []
    for seed in range(int(os.environ.get("ORACLE_SEEDS", 30))):
        rng = Random(seed)
        manifest = workloads.generate(rng, workloads.KINDS[seed % 3], f"w{seed}")
        oracle.apply(manifest, "operator") or oracle.create(manifest)
        answers.append(is_proven(oracle, manifest))
        for _ in range(6):
            is_proven(oracle, edits.next_release(rng, manifest))
        patch = edits.interference(rng, manifest)
        oracle.plane.request("PATCH", f"{oracle.url(manifest)}?fieldManager=b", patch, STRATEGIC)
        is_proven(oracle, manifest)
    assert sum(answers) > len(answers) / 4


POD_NAME = {"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}
TOLERATION = {"key": "spot", "operator": "Exists", "effect": "NoSchedule"}
INSTALLED = workload(
    container={"env": [POD_NAME, {"name": "A"}], "resources": {"limits": {"cpu": 0.5}}},
    tolerations=[TOLERATION],
    hostNetwork=False,
    securityContext={"runAsUser": None},
)


def test_defaults_spellings_and_zeros_do_not_hinder_it(oracle):
    assert oracle.apply(INSTALLED, "operator")
    assert is_proven(oracle, INSTALLED)
    assert not is_proven(oracle, INSTALLED, "newcomer")


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("containers[name=app].env", [{"name": "A"}, POD_NAME]),
        ("containers[name=app].env", [POD_NAME]),
        ("containers[name=app].resources", {}),
        ("tolerations", [objects.without(TOLERATION, "effect")]),
        ("tolerations", []),
        ("hostNetwork", True),
        ("securityContext.runAsUser", 0),
    ],
)
def test_a_quiet_edit_is_not_idle(oracle, path, value):
    assert oracle.apply(INSTALLED, "operator")
    edited = objects.clone(INSTALLED)
    *parent, last = paths.parse(f"spec.template.spec.{path}")
    paths.get(edited, tuple(parent))[last] = value
    assert not is_proven(oracle, edited)


def test_a_dropped_key_is_not_idle(oracle):
    assert oracle.apply(config_map({"a": "1", "b": "2"}), "operator")
    assert is_proven(oracle, config_map({"a": "1", "b": "2"}))
    assert not is_proven(oracle, config_map({"a": "1"}))


def test_a_patch_that_only_restates_leaves_the_object_as_it_is(oracle):
    answers = []
    for seed in range(int(os.environ.get("ORACLE_SEEDS", 30))):
        rng = Random(seed)
        manifest = workloads.generate(rng, workloads.KINDS[seed % 3], f"r{seed}")
        oracle.create(manifest)
        live = oracle.read(manifest)
        for sent in manifest, *(edits.next_release(rng, manifest) for _ in range(4)):
            with suppress(strategic.PatchError):
                patch = strategic.three_way(manifest, sent, live, gotypes.of(live))
                if patch and noop.restates(live, patch, oracle.plane.minor):
                    url = f"{oracle.url(manifest)}?dryRun=All"
                    status, stored = oracle.plane.request("PATCH", url, patch, STRATEGIC)
                    assert (status, stored["spec"]) == (200, live["spec"])
                    answers.append(sent is manifest)
    assert answers.count(True) >= 5
