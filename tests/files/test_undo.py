import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.files import undo
from tests.support import cli, incidents

HEADER = {"apiVersion": "rollsafe/v1", "kind": undo.KIND}


def entry(name, keys=("metadata", "annotations", "a/b")):
    return undo.UndoEntry("v1", "Pod", "prod", name, "uid", keys, None, undo.fingerprint("value"))


def test_runs_that_share_a_file_lose_no_entry(tmp_path):
    path, entries = tmp_path / "undo.json", [entry(str(number)) for number in range(16)]
    path.touch()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda one: undo.add(path, one), entries))
    assert set(undo.read(path)) == set(entries)
    assert entries[0].wrote("value") and not entries[0].wrote("other")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# notes", "not a backfill's undo file"),
        ("notes", "not a backfill's undo file"),
        (json.dumps(HEADER | {"apiVersion": "rollsafe/v2"}), "valid choices: rollsafe/v1"),
        (json.dumps(HEADER | {"entries": {}}), "must be a list"),
        (
            json.dumps(HEADER | {"entries": [{"path": ["status"]}]}),
            r"entries\[0\]\.apiVersion is missing",
        ),
    ],
)
def test_another_file_is_never_written_over(tmp_path, content, message):
    path = tmp_path / "undo.json"
    path.write_text(content)
    with pytest.raises(InputError, match=message):
        undo.add(path, entry("a"))
    assert path.read_text() == content


def test_file_of_another_cluster_or_with_an_edited_path(tmp_path):
    path = tmp_path / "undo.json"
    command = ("backfill", "--live", incidents.KOPERATOR / "live.yaml", "--undo", path)
    undo.add(path, entry("a"))
    assert cli.run(*command).returncode == 3
    undo.add(path, entry("a", ("spec", "replicas")))
    assert "no backfill writes spec.replicas" in cli.run(*command).stderr
