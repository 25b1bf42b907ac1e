"""Help fits a small terminal, and its examples are commands that exist."""

import re
import shlex

import pytest

from kubectl_rollsafe import __version__
from kubectl_rollsafe.cli import main
from tests.support import cli


@pytest.fixture(params=["", *main.COMMANDS])
def text(request, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")
    assert main.run([*request.param.split(), "-h"]) == 0
    shown = capsys.readouterr().out
    assert shown.startswith(f"Usage: kubectl rollsafe {request.param}")
    return shown


def test_it_fits_80_columns(text):
    assert [line for line in text.splitlines() if len(line) > 80] == []


def test_its_examples_parse(text):
    block = text.partition("Examples:\n")[2].partition("\n\n")[0].replace("\\\n", "")
    examples = re.findall(r"kubectl rollsafe ([^|>\n]*)", block)
    assert examples
    for name, *words in map(shlex.split, examples):
        main.application().commands[name].make_context(name, words)


def test_no_summary_is_cut_short(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")
    main.run(["--help"])
    summaries = capsys.readouterr().out.partition("Commands:\n")[2].splitlines()
    assert [line.split()[0] for line in summaries] == list(main.COMMANDS)
    assert [line for line in summaries if line.endswith("...")] == []


def test_version():
    done = cli.run("--version")
    assert (done.returncode, done.stdout) == (0, f"kubectl rollsafe {__version__}\n")


@pytest.mark.parametrize("name", main.COMMANDS)
def test_each_flag_is_in_one_short_group(name):
    text = cli.run(name, "-h").stdout
    groups = [re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", part) for part in text.split("\n\n")]
    shown = (each for each in main.application().commands[name].params if not each.hidden)
    listed = [flag for group in groups for flag in group]
    assert sorted(listed) == sorted(["--help", *(each.opts[0] for each in shown)])
    assert max(map(len, groups)) <= 11
