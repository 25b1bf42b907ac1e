import random

import pytest

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import objects, paths
from kubectl_rollsafe.kube.paths import ANY, Match

WORDS = ("spec", "a-b", "a.b/c", "", "0", "*", "a b", '"', "\\", "]", "x=y", "é", "\n", "a\n")


def random_path(rng):
    def step():
        return rng.choice(
            (rng.choice(WORDS), rng.randrange(99), ANY, Match("id", rng.choice(WORDS)))
        )

    return tuple(step() for _ in range(rng.randint(1, 5)))


def random_tree(rng, depth=0):
    def entries():
        return [
            random_tree(rng, depth + 1) | {"name": n} for n in rng.sample("xyz", rng.randint(1, 3))
        ]

    tree = {key: rng.randrange(3) for key in "uv" if rng.random() < 0.7}
    if depth < 2 and rng.random() < 0.7:
        tree["map"] = random_tree(rng, depth + 1)
    if depth < 2 and rng.random() < 0.7:
        tree["list"] = entries()
    return tree


def path_into_a_tree(rng):
    ways = (("map",), ("list", ANY), ("list", Match("name", rng.choice("xyz"))))
    ends = (("u",), ("v",), *ways)
    return sum(rng.choices(ways, k=rng.randrange(3)), ()) + rng.choice(ends)


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("spec.containers[name=app].env", ("spec", "containers", Match("name", "app"), "env")),
        ('.metadata.labels["a.b/c"]', ("metadata", "labels", "a.b/c")),
        ("args[0]", ("args", 0)),
        ("volumes[*].name", ("volumes", ANY, "name")),
    ],
)
def test_parse(text, path):
    assert paths.parse(text) == path


@pytest.mark.parametrize("text", ["", ".", "a..b", "..a", "a.", "a[", "a[-1]", "a[0]b", "a[b]"])
def test_malformed(text):
    with pytest.raises(InputError, match="malformed at character"):
        paths.parse(text)


def test_a_rendered_path_parses_back():
    rng = random.Random(6)
    for _ in range(3000):
        path = random_path(rng)
        assert paths.parse(paths.render(path)) == path


def test_any_text_is_refused_or_means_one_path():
    rng = random.Random(7)
    pieces = (*'.[]"\\=*0a\n', "name", '["', '"]', "\\u00e9", "\\ud800", "[0]", ".b", "[a=b]")
    accepted = 0
    for _ in range(10000):
        try:
            path = paths.parse("".join(rng.choices(pieces, k=rng.randint(1, 5))))
        except InputError:
            continue
        accepted += 1
        assert paths.parse(paths.render(path)) == path
    assert accepted > 500


def test_remove_takes_what_the_path_selects_and_nothing_else():
    rng = random.Random(8)
    for _ in range(2000):
        tree, path = random_tree(rng), path_into_a_tree(rng)
        before = objects.clone(tree)
        removed = paths.remove(tree, path)
        assert tree == before
        assert not list(paths.find(removed, path))
        assert (removed == tree) == (not list(paths.find(tree, path)))
        assert paths.graft(removed, tree, path) == tree


def test_graft_makes_the_target_agree_with_the_source():
    rng = random.Random(9)
    for _ in range(3000):
        target, source, path = random_tree(rng), random_tree(rng), path_into_a_tree(rng)
        before = objects.clone([target, source])
        grafted = paths.graft(target, source, path)
        assert [target, source] == before
        allowed = [*paths.find(source, path), *(paths.find(target, path) if ANY in path else ())]
        assert all(value in allowed for value in paths.find(grafted, path))
        assert paths.graft(grafted, source, path) == grafted


def test_graft_keeps_empty_and_null_values():
    source = {"a": {"empty": {}, "null": None, "off": False}}
    assert paths.graft({"a": {"null": 1}}, source, ("a", ANY)) == source


def test_a_wildcard_grafts_by_name_and_leaves_other_entries():
    target = [{"name": "a", "v": 1}, {"name": "b", "v": 1}]
    source = [{"name": "b", "v": 2}, {"name": "c", "v": 2}]
    assert paths.graft(target, source, (ANY, "v")) == [target[0], source[0]]
