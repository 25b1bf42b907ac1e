import os
import pty
import subprocess
import sys

import pytest
import yaml

from tests.support import cli
from tests.support.builders import applied, workload
from tests.support.incidents import VECTOR

BROKEN = ("preview", "--live", VECTOR / "live.yaml", "-f", VECTOR / "desired-broken.yaml")
PROGRAM = (sys.executable, "-m", "kubectl_rollsafe")


@pytest.mark.parametrize("form", ["table", "wide", "diff", "patch", "markdown", "json", "yaml"])
def test_text_from_objects_cannot_drive_a_terminal(tmp_path, form):
    hostile = "x\x1b[2J\r\x9b\u202e\nNo pod is replaced"
    live = cli.save(tmp_path / "live.json", applied(workload()))
    desired = cli.save(
        tmp_path / "desired.json", workload(container={"args": [hostile]}, image=hostile)
    )
    printed = cli.run("preview", "--live", live, "-f", desired, "-o", form).stdout
    assert "2J" in printed
    assert not set(printed) & set("\x1b\r\x9b\u202e")
    assert "\nNo pod" not in printed


def test_a_name_that_looks_like_a_number_stays_as_it_is(tmp_path):
    live = cli.save(tmp_path / "live.json", applied(workload(), "007"))
    assert "\n007 " in cli.run("inspect", "--live", live).stdout


def test_yaml_says_what_json_says():
    assert yaml.safe_load(cli.run(*BROKEN, "-o=yaml").stdout) == cli.answer(*BROKEN).report


def test_the_diff_shows_only_what_is_stored():
    lines = cli.run(*BROKEN, "-o", "diff").stdout.splitlines()
    assert lines[1] == "+++ stored/logging/deployment/main-aggregator\trestart"
    removed, added = (sorted(n[1:] for n in lines[2:] if n.startswith(sign)) for sign in "-+")
    assert removed == added != []


def on_terminal(**variables):
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"} | variables
    subprocess.run([*PROGRAM, *BROKEN], stdout=terminal, env=environment)
    shown = os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)
    return shown.decode()


@pytest.mark.parametrize(("no_colour", "coloured"), [("", True), ("1", False)])
def test_colour_needs_a_terminal_and_no_objection(no_colour, coloured):
    assert "\x1b" not in cli.run(*BROKEN).stdout
    assert ("\x1b[" in on_terminal(NO_COLOR=no_colour)) == coloured


@pytest.mark.parametrize(("columns", "has_owner"), [(80, False), (120, True)])
def test_a_narrow_terminal_keeps_the_reason(columns, has_owner):
    lines = on_terminal(NO_COLOR="1", COLUMNS=str(columns)).splitlines()
    assert lines[0] == "2 pods restart in 1 of 1 object."
    header = next(at for at, line in enumerate(lines) if line.endswith("WHY"))
    assert lines[header + 1].endswith("volumes reordered (avoidable)")
    assert ("OWNER" in lines[header]) == has_owner
    assert max(map(len, lines)) <= columns


def test_a_closed_pipe_keeps_the_verdict():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*PROGRAM, *BROKEN], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")
