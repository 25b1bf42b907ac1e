"""Vector files: one JSON object a line, with inputs and the answer that the Go code gave."""

import json
import os
from pathlib import Path

from kubectl_rollsafe.kube import gotypes, objects

BUNDLED = Path(__file__).parents[1] / "data" / "vectors"
FOLDER = Path(os.environ.get("VECTORS") or BUNDLED)


def load(name):
    """The lines of NAME.jsonl; none if the folder has no such file."""
    path = FOLDER / f"{name}.jsonl"
    if not path.is_file():
        return []
    # Not splitlines(), which would also break at a U+2028 inside a string.
    return [json.loads(line) for line in path.read_bytes().split(b"\n") if line.strip()]


def each(*names):
    """Decorate a test that takes `vector`, to run it once for each line of these files."""

    def decorate(test):
        test.vector_files = names
        return test

    return decorate


def gotype(kind):
    """The newest Go type of a kind, for vectors that name no API version."""
    versions = ("v1", "apps/v1", "batch/v1", "policy/v1", "autoscaling/v2", "networking.k8s.io/v1")
    groups = ("rbac.authorization", "admissionregistration", "storage", "scheduling", "discovery")
    for version in (*versions, *(f"{group}.k8s.io/v1" for group in groups)):
        if found := gotypes.of({"apiVersion": version, "kind": kind}):
            return found
    raise LookupError(f"no Go type for the kind {kind}")


def assert_same(actual, expected):
    assert actual == expected
    assert objects.same(actual, expected), "a boolean stands for a number, or the reverse"
