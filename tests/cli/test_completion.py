"""Completion, as the shell asks kubectl for it."""

import os
import subprocess
import sysconfig

import pytest

from kubectl_rollsafe.cli import main
from kubectl_rollsafe.operators.hashes import recipes
from kubectl_rollsafe.operators.profiles import catalog
from tests.support import tools

FILES, NO_FILES = ":0", ":4"


def complete(*words):
    folders = [sysconfig.get_path("scripts"), str(tools.path("kubectl").parent)]
    done = subprocess.run(
        ["kubectl", "__complete", "rollsafe", *words],
        env={**os.environ, "PATH": os.pathsep.join(folders)},
        capture_output=True,
        text=True,
        check=True,
    )
    *lines, directive = done.stdout.splitlines()
    return dict(line.partition("\t")[::2] for line in lines), directive


@pytest.mark.parametrize(
    ("line", "candidates", "directive"),
    [
        ("", main.COMMANDS, NO_FILES),
        ("s", ["stabilize", "snapshot"], NO_FILES),
        ("--v", ["--version"], NO_FILES),
        ("preview --wr", ["--write"], NO_FILES),
        ("preview -A --compare ", ["always", "three-way", "intent", "hash"], NO_FILES),
        ("preview --write re", ["replace", "recreate"], NO_FILES),
        ("preview --dry-run=s", ["server"], NO_FILES),
        ("preview -o d", ["diff"], NO_FILES),
        ("inspect -o ", ["table", "wide", "json", "yaml", "markdown"], NO_FILES),
        ("rehearse --profile ", list(catalog.builtin()), FILES),
        ("hash --recipe ", recipes.NAMES, NO_FILES),
        ("preview -f ", [], FILES),
        ("preview --ignore ", [], NO_FILES),
        ("verify -A ", [], FILES),
        ("rehearse --wor", [], NO_FILES),
        ("rehearse -- ./manager --", [], FILES),
        ("nonsense --", [], NO_FILES),
    ],
)
def test_offers(line, candidates, directive):
    offered, given = complete(*line.split(" "))
    assert (list(offered), given) == (list(candidates), directive)


def test_commands_and_flags_come_with_descriptions():
    for words in [""], ["preview", "-"]:
        offered, _ = complete(*words)
        assert offered
        assert all(about.endswith(".") for about in offered.values()), offered
