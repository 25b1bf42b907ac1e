"""The one reader of our own formats, and the rules of approvals and saved reports."""

import json
from pathlib import Path

import pytest

from kubectl_rollsafe.cli import options
from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.fields import Field
from kubectl_rollsafe.files import approvals, reports, snapshots, undo
from kubectl_rollsafe.files.manifests import limits
from kubectl_rollsafe.kube.objects import Key
from tests.support import builders, cli

READERS = {
    "approvals": approvals.read,
    "profile": options.load_profile,
    "report": reports.read,
    "snapshot": snapshots.read,
    "undo": lambda name: undo.read(Path(name)),
}
ITEM = {"apiVersion": "v1", "kind": "Pod", "name": "a", "outcome": "none"}


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_every_format_has_the_same_size_limit(tmp_path, read):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(InputError, match="big: larger than the limit of 512 MiB"):
        read(str(tmp_path / "big"))


@pytest.mark.parametrize(
    "words",
    [
        "preview --live SOUND -f BIG",
        "preview --live BIG -f SOUND",
        "preview --live SOUND -f SOUND --previous BIG",
        "preview --live SOUND -f -",
        "stabilize --live SOUND -f -",
        "inspect --kubeconfig BIG",
        "inspect --kubeconfig BIG --contexts all",
        "inspect --kubeconfig CONFIG --context authority",
        "inspect --kubeconfig CONFIG --context certificate",
    ],
)
def test_every_other_input_has_it_too(tmp_path, monkeypatch, words):
    monkeypatch.setattr(limits, "FILE_BYTES", 1 << 20)
    text, server = "#" * (limits.FILE_BYTES + 1), {"server": "https://127.0.0.1:1"}
    (tmp_path / "BIG").write_text(text)
    cli.save(tmp_path / "SOUND", builders.workload())
    config = {
        "clusters": [
            {"name": "plain", "cluster": server},
            {"name": "big", "cluster": server | {"certificate-authority": "BIG"}},
        ],
        "users": [{"name": "big", "user": {"client-certificate": "BIG", "client-key": "BIG"}}],
        "contexts": [
            {"name": "authority", "context": {"cluster": "big"}},
            {"name": "certificate", "context": {"cluster": "plain", "user": "big"}},
        ],
    }
    (tmp_path / "CONFIG").write_text(json.dumps(config))
    monkeypatch.chdir(tmp_path)
    done = cli.run(*words.split(), stdin=text)
    assert done.returncode == 2
    assert done.stderr.endswith(": larger than the limit of 1 MiB\n")


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_another_kind_of_file_is_refused_and_not_quoted(tmp_path, read):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}}
    (tmp_path / "other").write_text(json.dumps(secret | {"stringData": {"key": "hunter2"}}))
    with pytest.raises(InputError, match=r"other(:| is) not ") as refusal:
        read(str(tmp_path / "other"))
    assert "hunter2" not in str(refusal.value)


def approval(**keys):
    (only,) = approvals.parse(Field({"items": [{"object": "pod/a", **keys}]}, "ok.yaml"))
    return only


@pytest.mark.parametrize("outcome", ["delete", "unknown"])
def test_approving_what_cannot_be_shown_harmless_needs_a_reason(outcome):
    assert approval(outcomes=[outcome], reason="Retired").outcomes == (outcome,)
    for reason in ({}, {"reason": " "}, {"reason": None}):
        with pytest.raises(InputError, match=rf"items\[0\]\.reason is needed .* {outcome}"):
            approval(outcomes=["loop", outcome], paths=["spec"], **reason)


def test_paths_may_be_left_out_if_something_else_is_named():
    assert approval(outcomes=["restart"]).paths == approval(findings=["downtime"]).paths == ()
    with pytest.raises(InputError, match=r"items\[0\] approves nothing"):
        approval(paths=[], outcomes=[], reason="All of it")


@pytest.mark.parametrize(
    ("word", "groups"),
    [
        ("sts", ["apps"]),
        ("statefulsets.apps", ["apps"]),
        ("StatefulSet", ["apps", "example.com"]),
        ("statefulset.example.com", ["example.com"]),
        ("deploy", []),
    ],
)
def test_an_approval_names_a_kind_as_kubectl_does(word, groups):
    named = approval(object=f"{word}/a", paths=["spec"])
    keys = (Key(group, "StatefulSet", "", "a") for group in ("apps", "example.com"))
    assert [key.group for key in keys if named.is_for(key)] == groups


def report(tmp_path, **keys):
    path = tmp_path / "report.json"
    path.write_text(json.dumps({"apiVersion": "rollsafe/v1", "kind": "Rehearsal", **keys}))
    return reports.read(str(path))


def test_a_report_says_what_is_the_operator_and_what_was_left_out(tmp_path):
    coverage = {"leftOut": ["db/deployment/operator"]}
    saved = report(tmp_path, items=[ITEM | {"operator": True}], coverage=coverage)
    assert (saved.items[0].is_operator, saved.items[0].replaced) == (True, None)
    assert saved.left_out == ("db/deployment/operator",)


@pytest.mark.parametrize(
    ("items", "said"),
    [
        (None, "items is missing"),
        ([ITEM, ITEM | {"outcome": "fine"}], r"items\[1\]\.outcome cannot be 'fine'"),
        ([ITEM | {"pods": {"replaced": "2"}}], r"items\[0\]\.pods\.replaced must be a whole"),
        ([ITEM | {"name": None}], r"items\[0\]\.name is missing"),
    ],
)
def test_a_damaged_report_is_refused_by_place(tmp_path, items, said):
    with pytest.raises(InputError, match=rf"report\.json: {said}.*; save the report again"):
        report(tmp_path, items=items)


def test_every_outcome_that_is_written_can_be_read():
    schema = json.loads((cli.ROOT / "kubectl_rollsafe" / "report" / "schema.json").read_text())
    assert set(reports.OUTCOMES) == set(schema["$defs"]["outcome"]["enum"])
