"""`rehearse --contexts`: several clusters at once, in one report."""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys

import pytest

from tests.support.cli import Answer
from tests.support.plane import Plane, wait_for
from tests.support.processes import processes_in
from tests.support.widget_operator import COMMAND
from tests.support.widgets import DEPLOYMENT, Widgets, becoming

# Each context is for one namespace, which is the bare command's own.
NAMESPACE = "$(cat /var/run/secrets/kubernetes.io/serviceaccount/namespace)"
SLEEP = os.fsencode(shutil.which("sleep"))


@pytest.fixture(scope="module")
def plane():
    """Each context copies all of it, so it has no other test's objects."""
    with Plane() as running:
        yield running


@pytest.fixture
def kubeconfig(plane, tmp_path):
    """Makes one with a context for each namespace, and `down`, where nothing listens."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))

        def make(**namespaces):
            config = json.loads(plane.kubeconfig.read_text())
            context, cluster = config["contexts"][0]["context"], config["clusters"][0]["cluster"]
            nowhere = {"server": f"https://127.0.0.1:{closed.getsockname()[1]}"}
            config["clusters"].append({"name": "down", "cluster": cluster | nowhere})
            config["contexts"] = [
                {"name": "down", "context": context | {"cluster": "down"}},
                *(
                    {"name": k, "context": context | {"namespace": v}}
                    for k, v in namespaces.items()
                ),
            ]
            (tmp_path / "kubeconfig").write_text(json.dumps(config))
            return tmp_path / "kubeconfig"

        yield make


def test_they_run_at_once_and_one_that_is_down_is_not_seen(plane, kubeconfig, tmp_path):
    east, west = plane.namespace(), plane.namespace()
    Widgets(plane, east, tmp_path, web=becoming("image", DEPLOYMENT))
    Widgets(plane, west, tmp_path, web=becoming("v1", DEPLOYMENT))
    script = f"exec {shlex.join(COMMAND)} assorted {NAMESPACE}"
    flags = ("--kubeconfig", kubeconfig(east=east, west=west), "--contexts", "*", "--settle", "2s")

    answer = Answer(plane.rollsafe("rehearse", *flags, "-o", "json", "--", "sh", "-c", script))

    found = {item["context"]: item["outcome"] for item in answer.items if item["pods"]}
    assert (answer.code, found) == (1, {"east": "restart", "west": "none"})
    assert [gap["what"] for gap in answer.report["unseen"]] == ["context down"]
    before_either_ran = answer.stderr.partition(": running sh")[0]
    assert all(f"{name}: starting Kubernetes" in before_either_ran for name in found)


def test_ctrl_c_ends_every_sandbox_before_the_exit(plane, kubeconfig, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    names = {f"prod-{number}": plane.namespace() for number in range(5)}
    flags = ("--kubeconfig", kubeconfig(**names), "--contexts", "prod-*")
    # The variable lets each command's process be told from those of other tests.
    flags += (f"--env=MARK={scratch}", "--", "sleep", "600")
    command = [sys.executable, "-m", "kubectl_rollsafe", "rehearse", *flags]

    def sleepers():
        return [line for line in processes_in(scratch).values() if line.startswith(SLEEP)]

    env = {**os.environ, "TMPDIR": str(scratch)}
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as plugin:
        try:
            wait_for(lambda: sleepers()[1:] or plugin.poll(), "two operators")
            plugin.send_signal(signal.SIGINT)
            said = plugin.communicate(timeout=60)[1]
        finally:
            plugin.kill()

    assert (plugin.returncode, "Traceback" in said) == (130, False), said
    assert (processes_in(scratch), list(scratch.iterdir())) == ({}, [])
    assert "prod-1: running" in said and "prod-4" not in said
