import random

import pytest

from kubectl_rollsafe.kube import gotypes, strategic
from kubectl_rollsafe.kube.strategic import ties

CONTAINER = gotypes.named("Container")


def env(*names):
    return {"env": [{"name": name} for name in names]}


def applied(original, modified, current):
    patch = strategic.three_way(original, modified, current, CONTAINER)
    return strategic.apply(current, patch, CONTAINER)


def test_a_replacement_lands_after_an_injected_entry():
    assert applied(env("A", "B"), env("A", "N"), env("A", "B", "X")) == env("A", "X", "N")


def test_a_field_that_the_table_lacks_is_compared():
    old, new = {"future": {"a": [1], "b": 1}}, {"future": {"a": [2]}}
    assert strategic.two_way(old, new, CONTAINER) == {"future": {"a": [2], "b": None}}
    assert applied(old, new, old) == new


def test_zero_is_not_false():
    old, new = {"future": 0, "list": [0]}, {"future": False, "list": [False]}
    assert strategic.two_way(old, new, CONTAINER).keys() == {"future", "list"}


def test_an_error_names_the_list():
    old = {"containers": [{"name": "app", **env("A")}]}
    new = {"containers": [{"name": "app", "env": [{"value": "hunter2"}]}]}
    message = r"^containers\[name=app\].env: an entry lacks the merge key name$"
    with pytest.raises(strategic.PatchError, match=message):
        strategic.two_way(old, new, gotypes.named("PodSpec"))


def test_repeats_in_a_list_of_strings_move_as_in_go():
    patch = {"finalizers": ["n"], "$setElementOrder/finalizers": ["n"]}
    merged = strategic.apply({"finalizers": ["a", "a", "b"]}, patch, gotypes.named("ObjectMeta"))
    assert merged == {"finalizers": ["a", "n", "b"]}


@pytest.mark.parametrize(
    ("patch", "result"),
    [
        ({"env": [{"name": "N"}, {"$patch": "replace"}]}, env("N")),
        ({"env": [{"name": "A", "$patch": "delete"}]}, env("B")),
        ({"$patch": "replace", "name": "new"}, {"name": "new"}),
        ({"$patch": "delete"}, {}),
        ({"$retainKeys": ["name"], "name": "new"}, {"name": "new"}),
    ],
)
def test_directives(patch, result):
    assert strategic.apply(env("A", "B"), patch, CONTAINER) == result


@pytest.mark.parametrize(
    "patch",
    [
        {"$patch": "other"},
        {"$retainKeys": ["env"], "name": "new"},
        {"$setElementOrder/env": "A"},
        {"env": [{"$patch": "delete"}]},
        {"env": [{"name": ["A"]}]},
        {"env": [None]},
        {"env": ["A"]},
    ],
)
def test_malformed_patches_are_refused(patch):
    with pytest.raises(strategic.PatchError):
        strategic.apply(env("A", "B"), patch, CONTAINER)


def test_declared_entries_come_in_their_order_and_foreign_ones_stay():
    rng = random.Random(3)
    for _ in range(500):
        original, modified, current = (rng.sample("ABCDEFGH", rng.randint(1, 6)) for _ in range(3))
        result = applied(env(*original), env(*modified), env(*current))
        names = [entry["name"] for entry in result["env"]]
        assert [name for name in names if name in modified] == modified
        foreign = [name for name in current if name not in original + modified]
        assert [name for name in names if name not in modified] == foreign


def test_gos_sort_sorts_whatever_the_ties():
    rng = random.Random(4)
    for _ in range(300):
        variety = rng.choice((1, 3, 50, 500))
        keys = [str(rng.randrange(variety)) for _ in range(rng.randrange(130))]
        positions = ties.sorted_positions(keys)
        assert sorted(positions) == list(range(len(keys)))
        assert [keys[position] for position in positions] == sorted(keys)
