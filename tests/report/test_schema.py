"""The schema itself. Every other test's JSON report is held against it by `schema.check_output`."""

import copy
import json

import jsonschema
import pytest
import yaml

from kubectl_rollsafe.impact.findings import Severity
from kubectl_rollsafe.impact.results import Evidence
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube.causes import Reason
from kubectl_rollsafe.operators.hashes.checks import State
from kubectl_rollsafe.operators.profiles.model import Compare, WriteMode
from kubectl_rollsafe.sandbox.results import Ending
from tests.support import cli, incidents, schema

LIVE = ("--live", incidents.KOPERATOR / "live.yaml")
DESIRED = ("-f", incidents.KOPERATOR / "desired.yaml")
HASHED = (
    *("--live", incidents.OPENSTACK / "live.yaml"),
    *("-f", incidents.OPENSTACK / "desired-new-image.yaml"),
)
# What these hold comes from the objects.
FREE = ("before", "after", "body", "value")


def test_it_is_a_schema():
    jsonschema.Draft202012Validator.check_schema(schema.SCHEMA)


@pytest.mark.parametrize(
    ("words", "definition", "key"),
    [
        (Outcome, "outcome", None),
        (Reason, "reason", None),
        (Severity, "finding", "severity"),
        (Compare, "item", "compare"),
        (WriteMode, "item", "write"),
        (Evidence, "item", "evidence"),
        (State, "hash", "state"),
        ([ending.name.lower().replace("_", "-") for ending in Ending], "operator", "ending"),
    ],
)
def test_it_lists_the_words_that_the_code_has(words, definition, key):
    rule = schema.SCHEMA["$defs"][definition]
    assert set((rule["properties"][key] if key else rule)["enum"]) - {None} == set(words)


def places(value, path=()):
    """The path of each key, going into only the first entry of a list."""
    members = value.items() if isinstance(value, dict) else enumerate(value[:1])
    for key, member in members:
        if isinstance(key, str):
            yield (*path, key)
        if key not in FREE and isinstance(member, dict | list):
            yield from places(member, (*path, key))


@pytest.mark.parametrize(
    "args",
    [
        ("preview", *LIVE, *DESIRED),
        ("inspect", *LIVE),
        ("hash", *HASHED),
        ("backfill", *LIVE, *DESIRED),
    ],
    ids=lambda args: args[0],
)
def test_it_catches_any_renamed_key(args):
    report = cli.answer(*args).report
    assert yaml.safe_load(cli.run(*args, "-o", "yaml").stdout) == report
    report["items"] = report["items"][:1]
    assert report["items"] and not schema.problems(report)
    for *way, key in places(report):
        holder = changed = copy.deepcopy(report)
        for step in way:
            holder = holder[step]
        holder[f"{key}2"] = holder.pop(key)
        assert schema.problems(changed), (*way, key)


def test_the_helpers_refuse_a_report_that_does_not_fit():
    done = cli.run("preview", *LIVE, *DESIRED, "-o", "json")
    done.stdout = json.dumps(json.loads(done.stdout) | {"verdict": "safe"}, indent=2)
    with pytest.raises(AssertionError, match="verdict"):
        schema.check_output(done)
