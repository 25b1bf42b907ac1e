"""`make demo` checks what it shows."""

import os
import shutil
import subprocess
import sysconfig

from tests.support import cli


def demo(examples):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    env = {**os.environ, "PATH": path}
    return subprocess.run([examples / "demo.sh"], env=env, capture_output=True, text=True)


def test_it_previews_every_incident():
    done = demo(cli.EXAMPLES)
    assert done.returncode == 0, done.stderr
    for live in cli.EXAMPLES.glob("*/live.yaml"):
        assert f"examples/{live.parent.name}\n" in done.stdout


def test_it_fails_on_an_unexpected_answer(tmp_path):
    examples = shutil.copytree(cli.EXAMPLES, tmp_path / "examples")
    vector = examples / "vector-volume-order"
    shutil.copy(vector / "desired-fixed.yaml", vector / "desired-broken.yaml")
    done = demo(examples)
    assert done.returncode == 1
    assert "Exit code 0, but 1 was expected." in done.stdout
