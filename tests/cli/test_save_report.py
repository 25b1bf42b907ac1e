"""`--save-report`: one run serves both the reader and `verify --expect`."""

import base64

from tests.support import cli


def secret(value):
    data = {"password": base64.b64encode(value).decode()}
    metadata = {"name": "db", "namespace": "db"}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}


def test_it_saves_what_json_prints_with_secrets_hidden(tmp_path):
    old, new = secret(b"the old one"), secret(b"the new one")
    files = ("--live", cli.save(tmp_path / "old", old), "-f", cli.save(tmp_path / "new", new))
    preview = ("preview", *files, "--write", "replace")

    done = cli.run(*preview, "--save-report", tmp_path / "report.json")

    assert done == cli.run(*preview)
    saved = (tmp_path / "report.json").read_text()
    assert saved == cli.run(*preview, "-o", "json").stdout
    assert "data.password" in saved
    assert new["data"]["password"] not in saved

    failed = cli.run(*preview, "--save-report", tmp_path / "no-folder" / "report.json")
    assert (failed.returncode, failed.stderr.count("\n")) == (2, 1)
    assert "no-folder" in failed.stderr
