import random

import pytest

from kubectl_rollsafe.kube import differences, gotypes, objects, paths


def between(before, after):
    found = differences.between(before, after, gotypes.named("Container"))
    return {paths.render(cause.path): (cause.reason, cause.avoidable) for cause in found}


def env(*pairs):
    return {"env": [{"name": name, "value": value} for name, value in pairs]}


def mounts(*folders):
    return {"volumeMounts": [{"name": "v", "mountPath": folder} for folder in folders]}


def memory(amount):
    return {"resources": {"limits": {"memory": amount}}}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (env("A1", "B2"), env("B2", "A1"), {"env": ("reordered", True)}),
        (env("A1", ("B", "$(A)")), env(("B", "$(A)"), "A1"), {"env": ("reordered", False)}),
        (env("A1", "A2"), env("A2", "A1"), {"env": ("reordered", False)}),
        (env("A1", "B2"), env("C3", "A1", "B2"), {"env[name=C]": ("added", False)}),
        (mounts("/a", "/ab"), mounts("/ab", "/a"), {"volumeMounts": ("reordered", True)}),
        (mounts("/a/", "/a/b"), mounts("/a/b", "/a/"), {"volumeMounts": ("reordered", False)}),
        ({"args": ["a", "b"]}, {"args": ["b", "a"]}, {"args": ("reordered", False)}),
        (memory("1Gi"), memory("1073741824"), {"resources.limits.memory": ("respelled", True)}),
        (memory("1Gi"), memory("1G"), {"resources.limits.memory": ("changed", False)}),
        (env(("A", "1Gi")), env(("A", "1024Mi")), {"env[name=A].value": ("changed", False)}),
        (memory("1Gi"), {"resources": {}}, {"resources": ("removed", False)}),
        ({}, {"securityContext": {"capabilities": {}}}, {"securityContext": ("respelled", True)}),
        ({}, {"labelSelector": {}}, {"labelSelector": ("added", False)}),
        ({"novel": 0}, {"novel": False}, {"novel": ("changed", False)}),
        ({"lifecycle": None}, {}, {}),
    ],
)
def test_causes(before, after, expected):
    assert between(before, after) == expected


def value(rng, depth=3):
    kind = rng.randrange(6 if depth else 3)
    if kind < 3:
        return rng.choice([0, 1, True, False, "", "a"])
    if kind == 3:
        return {key: value(rng, depth - 1) for key in rng.sample("abc", rng.randrange(4))}
    if kind == 4:
        return [
            {"name": n, "v": value(rng, depth - 1)} for n in rng.choices("xyz", k=rng.randrange(4))
        ]
    return [value(rng, depth - 1) for _ in range(rng.randrange(3))]


@pytest.mark.parametrize("seed", range(5))
def test_any_difference_has_a_cause_that_points_at_it(seed):
    rng = random.Random(seed)
    for _ in range(1000):
        before, after = {"spec": value(rng)}, {"spec": value(rng)}
        causes = differences.between(before, after, None)
        assert bool(causes) != objects.same(before, after)
        for cause in causes:
            assert not objects.same(paths.get(before, cause.path), paths.get(after, cause.path))
