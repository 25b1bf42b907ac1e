"""Text from the cluster stays text in a plan's script."""

import json
import subprocess

import pytest

from kubectl_rollsafe.commands.rehearse.waves.holds import Hold
from kubectl_rollsafe.commands.rehearse.waves.plan import Plan
from kubectl_rollsafe.impact.results import Report
from kubectl_rollsafe.report import plans

# It notes its arguments, and knows every resource.
KUBECTL = """#!/bin/sh
printf '%s\\n' "$@" >> calls
echo found
"""


@pytest.mark.parametrize(
    "text",
    ["$(touch made)", "`touch made`", "'; touch made; '", '"; touch made; "', "a\ntouch made"],
)
def test_nothing_from_an_object_runs(tmp_path, text):
    metadata = {"name": text, "namespace": text, "annotations": {"held": text}}
    resource = {"apiVersion": "example.com/v1", "kind": "Database", "metadata": metadata}
    hold = Hold(resource, {"metadata": {"annotations": {"held": "yes"}}})
    plan = Plan(text, "", {hold.key: [text]}, [[hold]], {}, [], [text])
    (tmp_path / "plan.sh").write_text(plans.script(plan, Report("Rehearsal", "", ())))
    (tmp_path / "kubectl").write_text(KUBECTL)
    (tmp_path / "kubectl").chmod(0o700)

    codes = [
        subprocess.run(
            ["bash", "plan.sh", step], cwd=tmp_path, env={"PATH": f"{tmp_path}:/usr/bin:/bin"}
        ).returncode
        for step in ("hold", "status", "waves", "release-all")
    ]

    assert (codes, (tmp_path / "made").exists()) == ([0, 0, 2, 0], False)
    calls = (tmp_path / "calls").read_text().splitlines()
    patches = [json.loads(w.partition("=")[2]) for w in calls if w.startswith("--patch=")]
    assert [patch["metadata"]["annotations"]["held"] for patch in patches] == ["yes", text]
