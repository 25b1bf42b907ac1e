"""`make demo` checks what it shows. tests/docs runs its rehearsal."""

import os
import shutil
import subprocess
import sysconfig

import pytest

from tests.support import cli


@pytest.fixture
def examples(tmp_path):
    ignored = shutil.ignore_patterns("*.tar")
    return shutil.copytree(cli.EXAMPLES, tmp_path / "examples", ignore=ignored)


def demo_without_namespaces(examples):
    unshare = examples.parent / "unshare"
    unshare.write_text("#!/bin/sh\necho 'unshare: Operation not permitted' >&2\nexit 1\n")
    unshare.chmod(0o755)
    path = os.pathsep.join([str(unshare.parent), sysconfig.get_path("scripts"), os.environ["PATH"]])
    env = {**os.environ, "PATH": path}
    return subprocess.run([examples / "demo.sh"], env=env, capture_output=True, text=True)


def test_it_previews_every_incident_and_says_why_it_cannot_rehearse(examples):
    done = demo_without_namespaces(examples)
    assert done.returncode == 0, done.stderr
    for live in examples.glob("*/live.yaml"):
        assert f"examples/{live.parent.name}\n" in done.stdout
    assert "Operation not permitted" in done.stderr
    assert "The rehearsal could not run here" in done.stdout


def test_it_fails_on_an_unexpected_answer(examples):
    vector = examples / "vector-volume-order"
    shutil.copy(vector / "desired-fixed.yaml", vector / "desired-broken.yaml")
    done = demo_without_namespaces(examples)
    assert done.returncode == 1
    assert "Exit code 0, but 1 was expected." in done.stdout
