import random
from urllib.parse import quote

import pytest

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import selectors

LABELS = [{}, {"a": "b"}, {"a": ""}, {"a": "2", "b": "a"}, {"a": "10", "x.io/y": "b"}, {"in": "in"}]


def random_selector(rng):
    def requirement():
        key = rng.choice(["a", "a", "b", "x.io/y", "in", "X.io/y", "-a"])
        value, other = rng.choices(["a", "b", "2", "02", "", "in", "b_"], k=2)
        forms = [key, f"!{key}", f"{key} in ({value}, {other})", f"{key} notin({value})"]
        signs = ["=", "==", "!=", " = ", "<", ">"]
        return rng.choice([*forms, *(f"{key}{sign}{value}" for sign in signs)])

    text = ",".join(requirement() for _ in range(rng.randint(1, 2)))
    at = rng.randint(0, len(text))
    return text[:at] + rng.choice(" ,!=()") + text[at:] if rng.random() < 0.3 else text


def test_agrees_with_the_api_server(plane, namespace):
    path = plane.path("secrets", namespace)
    for index, labels in enumerate(LABELS):
        plane.must("POST", path, {"metadata": {"name": str(index), "labels": labels}})

    def theirs(text):
        status, answer = plane.request("GET", f"{path}?labelSelector={quote(text)}")
        return [int(i["metadata"]["name"]) for i in answer["items"]] if status == 200 else None

    rng = random.Random(11)
    for text in ["", " ", *(random_selector(rng) for _ in range(400))]:
        try:
            selector = selectors.parse(text)
        except InputError:
            assert theirs(text) is None, text
        else:
            ours = [index for index, labels in enumerate(LABELS) if selector.matches(labels)]
            assert ours == theirs(text) == theirs(str(selector)), text


def test_from_spec():
    expressions = [
        {"key": "tier", "operator": "NotIn", "values": ["a", "b"]},
        {"key": "old", "operator": "DoesNotExist"},
    ]
    selector = selectors.from_spec({"matchLabels": {"app": "db"}, "matchExpressions": expressions})
    assert str(selector) == "app=db,tier notin (a,b),!old"
    assert selector.matches({"app": "db"})
    assert not selector.matches({"app": "db", "tier": "b"})


def test_an_empty_selector_matches_everything_and_a_missing_one_nothing():
    assert all(map(selectors.from_spec({}).matches, LABELS))
    assert not any(map(selectors.from_spec(None).matches, LABELS))


@pytest.mark.parametrize(
    "spec", ["a=b", {"matchLabels": ["a"]}, {"matchExpressions": [{"key": "a", "operator": "Is"}]}]
)
def test_a_malformed_spec(spec):
    with pytest.raises(InputError):
        selectors.from_spec(spec)
