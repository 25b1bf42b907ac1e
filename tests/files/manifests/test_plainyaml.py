"""The quick reader gives what libyaml's does, or leaves the document to it."""

import json
import random
from unittest import mock

import pytest

from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.files.manifests import builder, plainyaml
from tests.support import builders

KEYS = ["a", "b", "a.b/c-d", "on", "y", "null", "items", "1", "<<", "? a", "'a'", "a b", "é"]
VALUES = [
    *("x", "a b", "1", "010", "1e3", "1.0", "0x1F", "1_000", "yes", "Null", "~", "9" * 30, ".inf"),
    *(
        "--a=b",
        "-",
        "- x",
        "-1",
        "---",
        "a:b",
        "a: b",
        "a:",
        "a #b",
        "a#b",
        "x ",
        " x",
        "/a",
        "$(A)",
    ),
    *('""', "''", '"a: b"', r'"a\n"', "'it''s'", '"a" b', "{}", "[]", "[a]", "a, {b}", "|", "&a x"),
    *("*a", "!!str 1", "x\t", "x\r", "é", "a'b", "12:30", "2026-01-01", "", "", "", "", ""),
]


def general(text):
    with mock.patch.object(plainyaml, "build", return_value=None):
        reader = builder.Builder()
        return reader.build(text), reader.first_line


def line(rng):
    key = rng.choice(KEYS if rng.random() < 0.1 else KEYS[:3])
    setting = rng.choice([f"{key}: {rng.choice(VALUES)}"] * 4 + [f"{key}:", rng.choice(VALUES)])
    dash = rng.choice(["", "", "", "- ", "- ", "- - ", "-  ", "# "])
    return " " * rng.choice([0, 0, 1, 2, 2, 4, 6]) + dash + setting


@pytest.mark.parametrize("seed", range(8))
def test_it_never_disagrees(seed):
    rng, lines, compared = random.Random(seed), [], 0
    for _ in range(6000):
        # A document grows by each line that keeps it plain, so that it gets deep.
        tried = [*lines, line(rng)]
        if found := plainyaml.build(text := "\n".join([*tried, ""])):
            assert json.dumps(found) == json.dumps(general(text)), text
            compared += 1
            lines = tried if len(tried) < 10 else []
    assert compared > 300


def test_it_reads_a_usual_manifest():
    workload = builders.applied(builders.mounting(builders.config_map({})))
    del workload["metadata"]["annotations"]
    assert plainyaml.build(f"# Source: a\n{manifests.dump([workload])}") == (workload, 1)
