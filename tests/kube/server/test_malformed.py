"""Whatever a manifest holds, the model stores it or refuses it, and leaves its arguments alone."""

from contextlib import suppress
from pathlib import Path
from random import Random

import pytest

from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.causes import RefusedError
from kubectl_rollsafe.kube.server import apply, storage
from tests.differential import workloads

(CASES,) = manifests.load_yaml(Path(__file__).with_name("kinds.yaml").read_bytes(), "kinds.yaml")
ROUNDS = 120
JUNK = (None, None, None, {}, {}, [], [None], [{}], "", "x", 0, -1, 1.5, True, {"unknown": {}})
OWNER = {"manager": "other", "operation": "Update", "fieldsV1": {"f:spec": {"f:replicas": {}}}}


def slots(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


def damaged(rng, manifest):
    """The manifest reader vouches for the kind, the version and the name."""
    identity = {name: manifest[name] for name in ("apiVersion", "kind")}
    result = objects.clone({k: v for k, v in manifest.items() if k not in (*identity, "metadata")})
    if found := list(slots(result)):
        holder, key = rng.choice(found)
        holder[key] = objects.clone(rng.choice(JUNK))
    return identity | {"metadata": manifest["metadata"]} | result


@pytest.mark.parametrize("minor", [29, 34, None])
def test_damaged_manifests(minor):
    rng, stored = Random(minor or 0), 0
    for number in range(ROUNDS):
        sound = rng.choice(CASES)["manifest"]
        if number % 2:
            sound = workloads.generate(rng, rng.choice(workloads.KINDS), "w")
        live = storage.defaulted(sound, minor=minor)
        live = objects.with_value(live, ("metadata", "managedFields"), [OWNER])
        body = damaged(rng, sound)
        untouched = objects.clone([live, body])
        with suppress(RefusedError):
            storage.create(body, minor=minor)
        with suppress(RefusedError):
            merged = apply.merge(live, body, manager="ours", force=True, minor=minor)
            storage.update(live, merged, minor=minor)
        with suppress(RefusedError):
            once = storage.update(live, body, minor=minor)
            assert storage.update(once, once, minor=minor) == once
            stored += 1
        assert [live, body] == untouched
    assert stored > ROUNDS // 10
