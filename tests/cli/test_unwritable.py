"""A file that cannot be written is refused before anything is read or started."""

import os

import pytest

from kubectl_rollsafe.cli import main
from tests.support import builders, cli

# What else each command needs to get as far as its first contact with a cluster.
NEEDS = {"rehearse": ("-f", "{}"), "preview": ("-f", "{}"), "backfill": ("-f", "{}", "--apply")}
NEEDS |= {"verify": ("{}",), "snapshot": ("--to", "{}")}
FLAGS = [
    (name, flag)
    for name, command in main.application().commands.items()
    for parameter in command.params
    for flag in parameter.opts
    if flag in ("--to", "--undo-file") or flag.startswith("--save-")
]


@pytest.mark.parametrize(("command", "flag"), FLAGS)
@pytest.mark.parametrize("place", ["missing/file", ".", "x" * 300, "/proc/self/file"])
def test_it_is_refused_at_the_start(tmp_path, command, flag, place):
    given = cli.save(tmp_path / "new.json", builders.workload())
    cli.run("snapshot", "--live", given, "--to", given)
    words = (word.format(given) for word in NEEDS.get(command, ()))
    done = cli.run(command, *words, "--kubeconfig", tmp_path / "none", flag, tmp_path / place)
    assert done.returncode == 2 and f"{tmp_path / place}: " in done.stderr, done.stderr
    assert os.listdir(tmp_path) == ["new.json"]  # noqa: PTH208


def test_the_folder_of_a_bundle_points_to_rehearse(tmp_path):
    for part in "manifests", "metadata":
        (tmp_path / part).mkdir()
    done = cli.run("preview", "-f", tmp_path)
    assert done.returncode == 2 and "kubectl rollsafe rehearse" in done.stderr
