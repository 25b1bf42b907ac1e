"""Reads JSON reports, and runs the command line in this process where no cluster is needed."""

import io
import json
import multiprocessing
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest import mock

from kubectl_rollsafe.cli import main
from tests.support import schema

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"

# Building the flags would be half the cost of a small run.
main.application = cache(main.application)


@dataclass
class Result:
    returncode: int
    stdout: str
    stderr: str


class Answer:
    """A run's JSON report. `done` comes from `run`, or from the control plane's `rollsafe`."""

    def __init__(self, done):
        assert done.returncode != 2 and done.stdout, done.stderr
        self.code, self.stdout, self.stderr = done.returncode, done.stdout, done.stderr
        self.report = json.loads(done.stdout)
        self.items = self.report["items"]

    def item(self, name=None):
        """The one item, or the one whose `kind/name` starts with this."""
        named = {f"{item['kind']}/{item['name']}".lower(): item for item in self.items}
        start = (name or "").lower()
        found = (
            [named[start]]
            if start in named
            else [i for n, i in named.items() if n.startswith(start)]
        )
        assert len(found) == 1, f"{name} among {list(named)}"
        return found[0]

    @property
    def outcomes(self):
        return {f"{i['kind']}/{i['name']}".lower(): i["outcome"] for i in self.items}

    @property
    def workloads(self):
        """The items that have pods, by name."""
        return {item["name"]: item for item in self.items if item["pods"]}

    @property
    def workload_outcomes(self):
        return {name: item["outcome"] for name, item in self.workloads.items()}

    @property
    def replaced(self):
        return {name: item["pods"]["replaced"] for name, item in self.workloads.items()}


def columns(args):
    """A width at which no row of a table is folded."""
    return "400" if "wide" in args else "100"


def run(*args, stdin=""):
    out, err = io.StringIO(), io.StringIO()
    fed = io.TextIOWrapper(io.BytesIO(stdin.encode()))
    with (
        redirect_stdout(out),
        redirect_stderr(err),
        mock.patch.object(sys, "stdin", fed),
        mock.patch.dict("os.environ", ROLLSAFE_TRACEBACK="1", COLUMNS=columns(args)),
    ):
        code = main.run([str(arg) for arg in args])
    return schema.check_output(Result(code, out.getvalue(), err.getvalue()))


def run_apart(args, stdin, env):
    """As `run`, in a process of its own that has been forked with the plugin imported."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "kubectl_rollsafe.cluster.session"])
    with context.Pool(1) as pool:
        return pool.apply_async(_run_with, (args, stdin, env)).get(300)


def _run_with(args, stdin, env):
    os.environ.clear()
    os.environ.update({name: str(value) for name, value in env.items()})
    return run(*args, stdin=stdin)


def answer(*args, stdin=""):
    return Answer(run(*args, "-o", "json", stdin=stdin))


def save(path, *objects):
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    return path


def causes(item):
    return {cause["path"]: cause["reason"] for cause in item["causes"]}


def findings(item):
    return {finding["code"]: finding["severity"] for finding in item["findings"]}


def message(item, code):
    return " ".join(f["message"] for f in item["findings"] if f["code"] == code)
