import base64
import gzip
import random

import pytest

from kubectl_rollsafe.errors import InputError, UndecidedError
from kubectl_rollsafe.kube import objects, secrets
from kubectl_rollsafe.operators.hashes import recipes
from tests.support import vectors

SECRET_RECIPES = [name for name, kinds in recipes.KINDS.items() if "Secret" in kinds]


def secret(**fields):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, **fields}


def encoded(data):
    return base64.b64encode(data).decode()


def shuffled(value, rng):
    if isinstance(value, dict):
        return {key: shuffled(value[key], rng) for key in rng.sample(list(value), len(value))}
    return [shuffled(entry, rng) for entry in value] if isinstance(value, list) else value


@pytest.mark.parametrize(
    ("name", "file"),
    [
        *((name, name) for name in ("statefulset", "deployment", "daemonset", "kubeblocks")),
        *((name, name) for name in ("vector-pipeline", "kustomize", "reloader")),
        ("openstack-config-hash", "openstack-configmap-secret"),
    ],
)
def test_key_order_never_counts_and_the_manifest_is_left_alone(name, file):
    rng = random.Random(name)
    for vector in vectors.load(f"hash-{file}")[:15]:
        mixed = shuffled(vector["object"], rng)
        assert recipes.compute(name, mixed) == recipes.compute(name, vector["object"])
        assert mixed == vector["object"]


@pytest.mark.parametrize("name", ["statefulset", "deployment", "daemonset", "kubeblocks"])
def test_any_new_variable_moves_a_revision(name):
    rng = random.Random(name)
    for vector in vectors.load(f"hash-{name}")[:15]:
        obj = objects.clone(vector["object"])
        env = rng.choice(obj["spec"]["template"]["spec"]["containers"]).setdefault("env", [])
        env.insert(rng.randint(0, len(env)), {"name": f"V{rng.random()}"})
        assert recipes.compute(name, obj, minor=34) != vector["expected"]


def test_what_kubeblocks_changes_in_place_never_moves_its_revision():
    rng = random.Random(1)
    for vector in vectors.load("hash-kubeblocks"):
        obj = objects.clone(vector["object"])
        template = obj["spec"]["template"]
        template["metadata"]["labels"] = {"a": str(rng.random())}
        template["spec"]["activeDeadlineSeconds"] = rng.randrange(1, 99)
        container = rng.choice(template["spec"]["containers"])
        container["image"] = "other"
        container.setdefault("resources", {}).setdefault("limits", {})["cpu"] = rng.randrange(9)
        assert recipes.compute("kubeblocks", obj) == vector["expected"]


@pytest.mark.parametrize("name", SECRET_RECIPES)
def test_a_secret_hashes_as_the_server_would_store_it(name):
    written = secret(data={"agent.json": encoded(b"old")}, stringData={"agent.json": "né"})
    stored = secret(data={"agent.json": encoded("né".encode())}, type="Opaque")
    assert recipes.compute(name, written) == recipes.compute(name, stored)


@pytest.mark.parametrize("name", SECRET_RECIPES)
@pytest.mark.parametrize("field", ["data", "stringData"])
def test_a_withheld_secret_is_not_hashed(name, field):
    withheld = secrets.withhold(secret(**{field: {"agent.json": encoded(b"{}")}}), "salt")
    with pytest.raises(UndecidedError, match="withheld"):
        recipes.compute(name, withheld)


@pytest.mark.parametrize("name", SECRET_RECIPES)
@pytest.mark.parametrize("data", [{"agent.json": "hunter2!"}, {"agent.json": 7}, ["hunter2"]])
def test_a_malformed_secret_is_refused_without_its_value(name, data):
    with pytest.raises(InputError, match="secret/s: data") as caught:
        recipes.compute(name, secret(data=data))
    assert "hunter2" not in str(caught.value)


def test_a_compressed_vector_config_hashes_as_its_text():
    vector = vectors.load("hash-vector-config")[0]
    packed = secret(data={"config.json": encoded(gzip.compress(vector["config"].encode()))})
    assert recipes.compute("vector-config", packed) == str(vector["expected"])


@pytest.mark.parametrize("size", [None, 65 * 2**20], ids=["corrupt", "huge"])
def test_decompression_is_bounded(size):
    packed = gzip.compress(bytes(size), 1) if size else b"\x1f\x8bnot gzip"
    with pytest.raises(InputError, match=r"secret/s: agent\.json"):
        recipes.compute("vector-config", secret(data={"agent.json": encoded(packed)}))


@pytest.mark.parametrize("name", ["statefulset", "deployment", "kubeblocks", "openstack-podspec"])
def test_a_wrongly_typed_field_is_named(name):
    obj = {"kind": "X", "metadata": {"name": "a"}, "spec": {"template": {"spec": {"volumes": 1}}}}
    with pytest.raises(InputError, match=r"x/a cannot be hashed: .*volumes: expected a list"):
        recipes.compute(name, obj)
