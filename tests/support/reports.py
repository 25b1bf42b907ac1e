"""The cases in tests/data/reports, whose outcomes were observed on a real cluster."""

import json
from pathlib import Path

from tests.support import cli

FOLDERS = sorted(
    path.parent for path in (Path(__file__).parents[1] / "data/reports").glob("*/live.yaml")
)


def expected(folder):
    return json.loads((folder / "expected.json").read_text())


def flags(case):
    manager = ["--field-manager", case["field_manager"]] if "field_manager" in case else []
    force = ["--force-conflicts"] if case.get("force_conflicts") else []
    return ["--write", case["write"], *manager, *force]


def check(answer, case):
    item, observed = answer.item(case["object"]), case["observed"]
    assert item["outcome"] == case["outcome"]
    assert set(case["paths"]) <= set(cli.causes(item))
    assert (case["outcome"] == "none") == (item["causes"] == [])
    if case["outcome"] in ("restart", "deferred"):
        assert item["pods"] == {
            "total": observed["pods_before"],
            "replaced": observed["pods_deleted"],
        }
    disruptive = case["outcome"] in ("restart", "deferred", "rejected") or observed["pods_deleted"]
    assert answer.code == (1 if disruptive else 0)
