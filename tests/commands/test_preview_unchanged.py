"""The one comparison that settles an unchanged object agrees with the whole patch."""

import random
from unittest import mock

import pytest

from kubectl_rollsafe.kube import gotypes, objects, strategic
from kubectl_rollsafe.predict.writes.attempt import Attempt
from tests.support import builders, cli

CONTAINER = {
    "args": ["a", "b"],
    "env": [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}],
    "ports": [{"containerPort": 53, "protocol": protocol} for protocol in ("TCP", "UDP")],
    "resources": {"requests": {"cpu": "1", "memory": "1Gi"}},
}
MANIFEST = builders.patched(
    builders.workload(
        container=CONTAINER,
        nodeSelector={"a": "1", "b": "2"},
        tolerations=[{"key": "a", "operator": "Exists"}],
        volumes=[{"name": "a", "emptyDir": {}}, {"name": "b", "configMap": {"name": "b"}}],
    ),
    spec={"strategy": {"type": "Recreate"}},
)


def altered(rng, obj):
    """A copy with one member of its spec removed, changed or moved."""
    copy = objects.clone(obj)
    holders = [copy["spec"]]
    for holder in holders:
        members = holder.values() if isinstance(holder, dict) else holder
        holders += [each for each in members if isinstance(each, dict | list) and each]
    holder = rng.choice(holders)
    key = rng.choice(list(holder)) if isinstance(holder, dict) else rng.randrange(len(holder))
    if (how := rng.randrange(3)) == 0:
        del holder[key]
    elif how == 1 and isinstance(holder, list):
        holder.reverse()
    else:
        holder[key] = rng.choice([None, "x", 1, True, {}, [], holder[key]])
    return copy


def test_what_is_stored_leaves_a_patch_nothing_to_set():
    rng, live, stored = random.Random(1), builders.applied(MANIFEST), 0
    for _ in range(1500):
        manifest = altered(rng, MANIFEST)
        if strategic.is_stored(manifest, live, gotypes.of(live)):
            assert strategic.three_way(manifest, manifest, live, gotypes.of(live)) == {}
            stored += 1
    assert 100 < stored < 1400


@pytest.mark.parametrize("side", ["manifest", "live"])
def test_a_preview_is_the_same_without_it(tmp_path, side):
    rng, live, desired = random.Random(side), [], []
    for number in range(60):
        manifest = builders.patched(MANIFEST, metadata={"name": f"web-{number}"})
        stored = builders.applied(manifest)
        if side == "manifest":
            manifest = altered(rng, manifest) if number else manifest
        else:
            field = rng.choice(["nodeSelector", "tolerations", "volumes", "dnsPolicy"])
            stored = objects.without(stored, "spec", "template", "spec", field)
        live.append(stored)
        desired.append(manifest)
    flags = ("--live", cli.save(tmp_path / "a", *live), "-f", cli.save(tmp_path / "b", *desired))

    quick = cli.answer("preview", *flags)
    with mock.patch.object(Attempt, "idle_patch", return_value=None):
        assert cli.answer("preview", *flags).report == quick.report
    assert {"none", "restart"} <= set(quick.outcomes.values())
