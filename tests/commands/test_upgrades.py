"""Upgrades whose real course is on record: see upgrades, outages and syncs in tests/data."""

import json
import re

import pytest

from tests.support import cli, clusters

DATA = cli.ROOT / "tests/data"
REPORTED = sorted(path.parent for path in DATA.glob("upgrades/*/expected.json"))
OUTAGES = sorted(path.parent for path in DATA.glob("outages/*/expected.json"))
SYNCS = sorted(DATA.glob("syncs/*.json"))


@pytest.mark.parametrize("folder", REPORTED, ids=lambda folder: folder.name)
def test_an_upgrade_from_a_public_report(folder, monkeypatch):
    case = json.loads((folder / "expected.json").read_text())
    monkeypatch.chdir(folder)
    answer = cli.answer("preview", "--live", "live.yaml", "-f", "desired.yaml", *case["args"])
    right = [(case["outcome"], case["exit"])] + [("unknown", 3)] * case.get("unknown_will_do", 0)
    assert (answer.item(case["object"])["outcome"], answer.code) in right


@pytest.mark.parametrize("folder", OUTAGES, ids=lambda folder: folder.name)
def test_an_outage_fails_and_its_look_alike_passes(folder, monkeypatch):
    case = json.loads((folder / "expected.json").read_text())
    monkeypatch.chdir(folder)
    command = ("preview", "--live", "live.yaml", "-f", "desired.yaml", *case["args"])
    answer = cli.answer(*command)
    assert answer.code in (case["exit"] if isinstance(case["exit"], list) else [case["exit"]])
    if "object" in case:
        assert answer.item(case["object"])["outcome"] == case["outcome"]
    if lost := case.get("pods_lost"):
        assert re.match(rf"{lost} pods? (is|are) lost", cli.run(*command).stdout)


@pytest.mark.parametrize("file", SYNCS, ids=lambda file: file.stem)
def test_a_sync_by_the_real_code(file, tmp_path):
    case = json.loads(file.read_text())
    live, seen = clusters.snapshot(tmp_path / "live.json", case["live"]), case["observed"]
    flags = ("--live", live, "-n", case["namespace"], "-f", "-")
    answer = cli.answer("preview", *flags, stdin=case["desired"])
    waits = file.stem == "rollouts-paused-new-image"
    assert ("deferred" in answer.outcomes.values()) == waits
    assert answer.code == int(seen["refused"] or seen["podsGone"] > 0 or waits)
    assert ("rejected" in answer.outcomes.values()) == seen["refused"]
    deleted = {name for name, outcome in answer.outcomes.items() if outcome == "delete"}
    assert seen["refused"] or deleted == set(seen["deleted"])
    if set(answer.outcomes.values()) <= {"none", "restart"}:
        assert sum(answer.replaced.values()) == seen["podsGone"]
