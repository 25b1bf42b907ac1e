"""Schemas: pruning, defaults, nulls, checks, the status subresource, and list and map types."""

from random import Random

import pytest

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.causes import Reason, RefusedError
from kubectl_rollsafe.kube.server import apply, storage
from tests.differential.fields import either, some, struct
from tests.support import plane

TEXT = {"type": "string"}
TEXTS = {"type": "object", "additionalProperties": TEXT}
FREE = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
LISTENER = {
    "type": "object",
    "required": ["port"],
    "properties": {
        "port": {"type": "integer"},
        "protocol": {"type": "string", "default": "TCP"},
        "tls": {"type": "boolean", "default": False},
        "name": TEXT,
    },
}
SPEC = {
    "size": {"type": "integer", "default": 3, "minimum": 1, "maximum": 9},
    "mode": {"type": "string", "enum": ["fast", "safe"]},
    "note": {"type": "string", "nullable": True, "maxLength": 5},
    "budget": {"x-kubernetes-int-or-string": True},
    "engine": {"type": "string", "x-kubernetes-validations": [{"rule": "self == oldSelf"}]},
    "storage": {
        "type": "object",
        "default": {},
        "properties": {"class": {"type": "string", "default": "standard"}, "path": TEXT},
    },
    "labels": TEXTS,
    "selector": {**TEXTS, "x-kubernetes-map-type": "atomic"},
    "config": FREE,
    "claim": {**FREE, "x-kubernetes-embedded-resource": True},
    "args": {"type": "array", "items": TEXT},
    "zones": {"type": "array", "items": TEXT, "x-kubernetes-list-type": "set"},
    "listeners": {
        "type": "array",
        "items": LISTENER,
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["port", "protocol"],
    },
}
SCHEMA = {
    "type": "object",
    "properties": {"spec": {"type": "object", "properties": SPEC}, "status": FREE},
}

PAIRS = struct(a=either("1", "2"), b="<&>", c="")
SOUND = {
    "size": either(1, 5, None),
    "mode": either("fast", "safe"),
    "note": either("hi", None),
    "budget": either(1, "10%"),
    "engine": either("a"),
    "storage": struct(path=either("/a", None), **{"class": either("fast", None)}),
    "labels": PAIRS,
    "selector": PAIRS,
    "config": struct(deep=struct(list=some(1, 2, {"x": None}), map=PAIRS, gone=None), flag=False),
    "claim": struct({"apiVersion": "v1", "kind": "Thing"}, metadata=struct(labels={"a": "b"})),
    "args": some("x", "y", "z"),
    "zones": some("a", "b", "c", "<d>", most=4),
    "listeners": some(
        *(struct({"port": port}, tls=True, name=either("a", "b")) for port in (1, 2, 3, 4)),
        {"port": 1, "protocol": "UDP"},
        most=5,
    ),
}
FLAWS = either(
    {"size": 0},
    {"size": "3"},
    {"size": True},
    {"mode": "slow"},
    {"note": "too long"},
    {"engine": "b"},
    {"zones": ["a", "a"]},
    {"listeners": [{"name": "a"}]},
    {"undeclared": 1},
    {"storage": {"undeclared": 1}},
)


@pytest.fixture(params=["Widget", "Flat"])
def kind(oracle, request):
    """A Flat has no status subresource."""
    crd = plane.definition("schemas.example.com", request.param, SCHEMA)
    if request.param == "Flat":
        del crd["spec"]["versions"][0]["subresources"]
    oracle.crd = oracle.plane.install_crd(crd)
    return request.param


def resource(rng, kind, name, flawed=False):
    spec = struct(**SOUND)(rng) | (FLAWS(rng) if flawed else {})
    header = {"apiVersion": "schemas.example.com/v1", "kind": kind, "metadata": {"name": name}}
    return header | {"spec": spec} | struct(status=struct(phase=either("a", "b")))(rng)


def test_updates(oracle, kind):
    refusals = set()
    for seed in range(40):
        rng = Random(seed)
        first = resource(rng, kind, f"r{seed}")
        oracle.check_create(first)
        oracle.create(first)
        for flawed in (False, False, True):
            result = oracle.check_update(resource(rng, kind, f"r{seed}", flawed))
            refusals |= {cause.reason for cause in getattr(result, "causes", ())}
    assert refusals == {Reason.INVALID, Reason.IMMUTABLE}


def test_applies(oracle, kind):
    conflicts = 0
    for seed in range(40):
        rng, name = Random(seed), f"r{seed}"
        oracle.create(resource(rng, kind, name))
        for manager in ("ours", "theirs", "ours")[: rng.randint(1, 3)]:
            oracle.apply(resource(rng, kind, name), manager)
        for flawed in (False, False, False, True):
            config = resource(rng, kind, name, flawed)
            result = oracle.check_apply(config, "ours", force=flawed or rng.random() < 0.6)
            conflicts += any(c.reason is Reason.CONFLICT for c in getattr(result, "causes", ()))
    assert conflicts


def test_without_the_schema_list_keys_are_read_from_managed_fields(oracle, kind):
    def config(**spec):
        return resource(Random(0), kind, "r") | {"spec": spec, "status": {}}

    ours = config(listeners=[{"port": 1, "protocol": "TCP"}], zones=["a"], selector={"a": "1"})
    assert oracle.apply(ours, "ours")
    assert oracle.apply(config(listeners=[{"port": 2, "protocol": "TCP"}], zones=["b"]), "theirs")
    live = oracle.read(ours)

    def spec_after(config):
        return storage.update(live, apply.merge(live, config, manager="ours", force=False))["spec"]

    assert spec_after(ours) == live["spec"]
    changed = config(listeners=[{"port": 1, "protocol": "TCP", "name": "n"}], selector={"b": "2"})
    assert spec_after(changed) == oracle.check_apply(changed, "ours", force=False)["spec"]


def test_an_apply_without_managed_fields_is_undecided():
    live = resource(Random(0), "Widget", "r")
    with pytest.raises(UndecidedError) as raised:
        apply.merge(live, live, manager="ours", force=True)
    assert "--show-managed-fields" in raised.value.next_step


def test_a_wrongly_typed_label_is_refused_by_its_path():
    obj = objects.with_value(resource(Random(0), "Widget", "r"), ("metadata", "labels", "n"), 1)
    with pytest.raises(RefusedError, match=r"^metadata\.labels\.n: expected a string"):
        storage.create(obj)
