"""The questions that one seed gives, and rollsafe's answers to them."""

import contextlib
import json
import random
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from kubectl_rollsafe.kube import (
    gojson,
    gotypes,
    mergepatch,
    objects,
    quantity,
    roundtrip,
    strategic,
)
from kubectl_rollsafe.kube.gotypes import GoType
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators import objectmatcher, records
from tools.patchcheck import samples

# The minor of the libraries in tools/patchoracle/go.mod.
MINOR = 36

_ANNOTATION = "banzaicloud.com/last-applied"
_VECTORS = Path(__file__).parents[2] / "tests" / "data" / "vectors"
_WORKLOADS = (
    "v1 Pod",
    "apps/v1 Deployment",
    "apps/v1 StatefulSet",
    "apps/v1 DaemonSet",
    "batch/v1 CronJob",
)
_OTHERS = (
    "v1 Service",
    "v1 Secret",
    "v1 ConfigMap",
    "v1 ServiceAccount",
    "v1 PersistentVolumeClaim",
    "policy/v1 PodDisruptionBudget",
    "autoscaling/v2 HorizontalPodAutoscaler",
    "networking.k8s.io/v1 Ingress",
    "rbac.authorization.k8s.io/v1 ClusterRole",
    "admissionregistration.k8s.io/v1 MutatingWebhookConfiguration",
)


def about_types() -> Iterator[Object]:
    for kind in _WORKLOADS + _OTHERS:
        yield {"operation": "fields", "typed": True, **_identity(kind)}


def of_seed(seed: int) -> Iterator[Object]:
    rng = random.Random(seed)
    yield from _about_a_builtin(rng)
    yield from _about_a_custom_resource(rng)
    yield _about_repeated_keys(rng)
    for _ in range(3):
        yield {"operation": "quantity", "value": samples.quantity(rng)}
    yield {"operation": "quantity", "value": samples.damaged(str(samples.quantity(rng)), rng)}


def _identity(kind: str) -> Object:
    return dict(zip(("apiVersion", "kind"), kind.split(), strict=True))


@cache
def _stored_workloads() -> list[Object]:
    """Workloads as a real API server returned them."""
    files = (_VECTORS / f"hash-{kind}.jsonl" for kind in ("deployment", "statefulset", "daemonset"))
    lines = (json.loads(line) for file in files for line in file.read_bytes().splitlines())
    return [objects.without(line["object"], "metadata", "managedFields") for line in lines]


def _about_a_builtin(rng: random.Random) -> Iterator[Object]:
    sampler = samples.Sampler(rng)
    stored = rng.choice(_stored_workloads()) if rng.random() < 0.3 else {}
    kind = f"{stored['apiVersion']} {stored['kind']}" if stored else None
    identity = _identity(kind or rng.choice(_WORKLOADS * 6 + _OTHERS))
    gotype = _gotype(identity)
    original = stored or identity | sampler.value(gotype)
    modified, current = sampler.edited(original, gotype, 6), sampler.edited(original, gotype, 6)
    about = {"typed": True, **identity}
    versions = {"original": original, "modified": modified}
    yield {"operation": "strategic-two-way", **about, **versions}
    yield {"operation": "strategic-three-way", **about, **versions, "current": current}
    yield {"operation": "round-trip", **about, "value": modified}
    applying = {"operation": "strategic-apply", **about, "current": current}
    with contextlib.suppress(strategic.PatchError):
        yield applying | {"patch": strategic.three_way(original, modified, current, gotype)}
    # A two-way patch meets an object that it was not made for, as an operator's does.
    with contextlib.suppress(strategic.PatchError):
        yield applying | {"patch": strategic.two_way(original, modified, gotype)}
    yield from _about_an_operator(about, original, modified, current)


def _about_repeated_keys(rng: random.Random) -> Object:
    """Against itself reversed, every entry's partner in a long list shows in the patch."""
    env = samples.Sampler(rng).long_list(gotypes.named("EnvVar", MINOR), "name")
    original, modified = (
        {"spec": {"containers": [{"name": "app", "env": entries}]}} for entries in (env, env[::-1])
    )
    about = {"operation": "strategic-two-way", "typed": True, **_identity("v1 Pod")}
    return {**about, "original": original, "modified": modified}


def _about_a_custom_resource(rng: random.Random) -> Iterator[Object]:
    identity = _identity("example.com/v1 Widget")
    original, modified, current = (
        {**identity, "metadata": {"name": "w"}, "spec": samples.plain_json(rng)} for _ in range(3)
    )
    versions = {"original": original, "modified": modified}
    yield {"operation": "merge-two-way", **gojson.through_float64(versions)}
    yield {"operation": "merge-three-way", **versions, "current": current}
    yield {"operation": "merge-apply", "current": current, "patch": modified}
    yield {"operation": "json-text", "value": modified}
    yield from _about_an_operator({"typed": False}, original, modified, current)


def _about_an_operator(
    about: Object, original: Object, modified: Object, current: Object
) -> Iterator[Object]:
    yield {"operation": "record", **about, "value": original}
    record = records.encode(records.text(original, _ANNOTATION, _gotype_if_typed(about)))
    current = objects.with_value(current, ("metadata", "annotations", _ANNOTATION), record)
    yield {"operation": "objectmatcher", **about, "current": current, "modified": modified}


def _gotype(identity: Object) -> GoType:
    gotype = gotypes.of(identity, MINOR)
    assert gotype
    return gotype


def _gotype_if_typed(question: Object) -> GoType | None:
    return _gotype(question) if question["typed"] else None


def _fields(gotype: GoType, structs: Object) -> Object:
    if gotype.kind in ("pointer", "slice", "map"):
        return _fields(gotype.elem, structs)
    if gotype.kind == "struct" and gotype.name not in structs:
        structs[gotype.name] = []
        for field in gotype.declared:
            words = field.go_name, field.name, field.type.name, field.merge_key
            structs[gotype.name].append(" ".join((*words, ",".join(field.strategies))))
            _fields(field.type, structs)
    return structs


_ANSWERS: dict[str, Callable[[Object], Any]] = {
    "strategic-two-way": lambda q: strategic.two_way(q["original"], q["modified"], _gotype(q)),
    "strategic-three-way": lambda q: strategic.three_way(
        q["original"], q["modified"], q["current"], _gotype(q)
    ),
    "strategic-apply": lambda q: strategic.apply(q["current"], q["patch"], _gotype(q)),
    "merge-two-way": lambda q: mergepatch.two_way(q["original"], q["modified"]),
    "merge-three-way": lambda q: mergepatch.three_way(q["original"], q["modified"], q["current"]),
    "merge-apply": lambda q: mergepatch.apply(q["current"], q["patch"]),
    "round-trip": lambda q: gojson.dumps(
        roundtrip.through(q["value"], _gotype(q)), sort_keys=False
    ),
    "json-text": lambda q: gojson.dumps(q["value"]),
    "quantity": lambda q: quantity.canonical(q["value"]),
    "fields": lambda q: _fields(_gotype(q), {}),
    "record": lambda q: records.text(q["value"], _ANNOTATION, _gotype_if_typed(q)),
    "objectmatcher": lambda q: objectmatcher.calculate(
        q["current"], q["modified"], annotation=_ANNOTATION, gotype=_gotype_if_typed(q)
    ),
}
OPERATIONS = tuple(_ANSWERS)


def reply(question: Object) -> Object:
    try:
        return {"answer": _ANSWERS[question["operation"]](question)}
    except ValueError as error:
        return {"error": str(error)}


def agree(ours: Object, theirs: Object) -> bool:
    """The same answer, or a refusal on both sides."""
    return ours.keys() == theirs.keys() and objects.same(ours.get("answer"), theirs.get("answer"))
