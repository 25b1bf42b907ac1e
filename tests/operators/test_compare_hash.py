"""`--compare hash` needs a profile that says where the hash is."""

import pytest

from tests.support import cli
from tests.support.incidents import OPENSTACK, VECTOR

HASH = ("--compare", "hash")
CONFIG = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "namespace": "other"}}
DESIRED = ("-f", VECTOR / "desired-fixed.yaml")


@pytest.mark.parametrize(
    "command",
    [
        ("preview", *DESIRED),
        ("stabilize", *DESIRED),
        ("hash", *DESIRED),
        ("hash", "-A"),
        ("backfill", *DESIRED),
        ("backfill", "-A"),
    ],
)
def test_with_no_such_profile_it_asks_where_the_hash_is(command):
    done = cli.run(*command, "--live", VECTOR / "live.yaml", *HASH)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "where is the hash? No profile says so for " in done.stderr
    assert "--profile FILE" in done.stderr


def test_it_asks_for_an_object_without_pods_too(tmp_path):
    config = cli.save(tmp_path / "config.json", CONFIG)
    done = cli.run("preview", "--live", config, "-f", config, *HASH)
    assert (done.returncode, "where is the hash?" in done.stderr) == (2, True)


def test_a_located_hash_does_not_excuse_another_workload():
    live = ("--live", OPENSTACK / "live.yaml", "--live", VECTOR / "live.yaml")
    done = cli.run("preview", *live, "-f", OPENSTACK / "desired.yaml", *DESIRED, *HASH)
    assert (done.returncode, "for deployment/main-aggregator." in done.stderr) == (2, True)


def test_a_located_hash_is_compared_beside_config_that_has_none(tmp_path):
    config = cli.save(tmp_path / "config.json", CONFIG)
    live = ("--live", OPENSTACK / "live.yaml", "--live", config)
    answer = cli.answer("preview", *live, "-f", OPENSTACK / "desired.yaml", "-f", config, *HASH)
    compared = {item["kind"]: item["compare"] for item in answer.items}
    assert (answer.item("pod/")["outcome"], compared) == (
        "none",
        {"Pod": "hash", "ConfigMap": "always"},
    )


@pytest.mark.parametrize("command", ["hash", "backfill"])
def test_a_listing_lends_no_location_to_other_workloads(command):
    live = ("-A", "--live", OPENSTACK / "live.yaml", "--live", VECTOR / "live.yaml")
    answer = cli.answer(command, *live, *HASH)
    assert answer.item("pod/openstackclient")["profile"] == "openstack-client"
    assert answer.report == cli.answer(command, *live).report


def test_a_profile_file_says_where(tmp_path):
    profile = tmp_path / "mine.yaml"
    profile.write_text(
        "apiVersion: rollsafe/v1\nkind: Profile\nname: mine\nwrite: replace\n"
        "hashes: [{recipe: deployment, path: metadata.annotations.digest}]"
    )
    answer = cli.answer(
        "preview", "--live", VECTOR / "live.yaml", *DESIRED, *HASH, "--profile", profile
    )
    assert answer.item()["compare"] == "hash"
    assert "hash-missing" in {finding["code"] for finding in answer.item()["findings"]}
