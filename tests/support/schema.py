"""Holds reports against their published schema. The helpers that run the plugin all call it."""

import json
from functools import cache
from pathlib import Path

import jsonschema

from kubectl_rollsafe import report

SCHEMA = json.loads(Path(report.__file__).with_name("schema.json").read_text())


@cache
def _validator():
    return jsonschema.Draft202012Validator(SCHEMA)


def problems(document):
    return [f"{e.json_path}: {e.message[:200]}" for e in _validator().iter_errors(document)]


def check_output(done):
    """Returns the finished run. If it printed a JSON report, that fits the schema and the run."""
    if done.stdout.startswith('{\n  "apiVersion": "rollsafe/'):
        document = json.loads(done.stdout)
        found = problems(document)
        assert not found, f"does not fit report/schema.json: {found[:5]}"
        # A command can still fail after it has printed its report.
        assert done.returncode in (document["exitCode"], 2)
    return done
