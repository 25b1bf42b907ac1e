"""A bare `-- COMMAND`: what it is given, its flags, and what is left when it is over."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml

from tests.support import cli, releases, tools, widget_operator
from tests.support import plane as planes
from tests.support.cli import Answer
from tests.support.plane import wait_for
from tests.support.processes import processes_in
from tests.support.widgets import DEPLOYMENT, STATEFUL_SET, Widgets, becoming

PLUGIN = Path(sysconfig.get_path("scripts"), "kubectl-rollsafe")
EXAMPLE = "examples/vector-volume-order/live.yaml"
SLEEP = os.fsencode(shutil.which("sleep"))

# Stores what it finds, and prints a Secret as a careless operator would.
LOOKOUT = """
import base64, json, os, socket, subprocess, sys
kubectl, source_port = sys.argv[1:]
listed = subprocess.check_output([kubectl, "get", "widgets,deploy,rs,pods,secrets", "-o", "json"])
with socket.socket() as attempt:
    reaches_source = attempt.connect_ex(("127.0.0.1", int(source_port))) == 0
found = {"env": dict(os.environ), "reachesSource": reaches_source, **json.loads(listed)}
literal = "--from-literal=found=" + json.dumps(found)
subprocess.run([kubectl, "create", "configmap", "findings", literal], capture_output=True)
print("the password is", os.environ["PASSWORD"], base64.b64encode(b"hunter2").decode())
"""


def test_it_gets_an_exact_copy_and_the_installed_operators_variables(plane, namespace, tmp_path):
    """For a user who may read only that namespace, and so no CRD."""
    Widgets(plane, namespace, tmp_path, web=DEPLOYMENT)
    plane.kubectl("-n", namespace, "create", "secret", "generic", "key", "--from-literal=k=hunter2")
    variables = [
        {"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "key", "key": "k"}}},
        releases.field("WATCH", "metadata.namespace"),
        {"name": "AGENT_IMAGE", "value": "agent:$(WATCH)"},
        {"name": "LEVEL", "value": "info"},
        {"name": "KUBERNETES_SERVICE_HOST", "value": "127.0.0.1"},
    ]

    def operator(image):
        found = releases.deployment(image, env=[*variables, {"name": "SIDECAR", "value": image}])
        found["spec"]["replicas"] = 0
        return {**found, "metadata": {"name": "op", "namespace": namespace}}

    plane.create(operator(releases.OLD_IMAGE))
    plane.settle(namespace)
    new = cli.save(tmp_path / "new.json", releases.crd(), operator(releases.NEW_IMAGE))
    reading = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]
    saved = tmp_path / "saved.yaml"
    flags = ("--kubeconfig", plane.user(namespace, reading, namespace), "-o", "json")
    flags += ("--crds", new, "--env-from", "deploy/op", "--env", "LEVEL=debug")
    flags += ("--save-desired", saved, "--with-secrets")
    command = (sys.executable, "-c", LOOKOUT, tools.path("kubectl"), plane.servers.port)

    answer = Answer(plane.rollsafe("rehearse", *flags, "--", *command, env={"CLOUD_TOKEN": "t"}))

    found = json.loads(yaml.safe_load(saved.read_text())["data"]["found"])
    env = found["env"]
    assert not found["reachesSource"]
    given = {"PASSWORD": "hunter2", "WATCH": namespace, "AGENT_IMAGE": f"agent:{namespace}"}
    assert env.items() >= {**given, "LEVEL": "debug"}.items()
    assert "CLOUD_TOKEN" not in env and env["KUBERNETES_SERVICE_HOST"] != "127.0.0.1"
    listed = plane.kubectl("-n", namespace, "get", "widgets,deploy,rs,pods,secrets", "-o", "json")
    originals = json.loads(listed.stdout)["items"]
    copies = [obj for obj in found["items"] if not obj["metadata"]["name"].startswith("rollsafe-")]
    for obj in originals + copies:
        del obj["metadata"]["resourceVersion"]
    assert copies == originals
    ran = answer.report["operator"]
    assert (answer.code, ran["ending"], ran["exitCode"]) == (3, "exited", 0)
    assert [line.endswith("are left out: 1)") for line in ran["log"]] == [True]
    assert any("AGENT_IMAGE" in note for note in answer.report["notes"])
    unseen = {gap["what"]: gap["next"] for gap in answer.report["unseen"]}
    assert " -f" in unseen["deployment/op"]
    assert "--env NAME=VALUE" in unseen["the new value of SIDECAR"]


@pytest.mark.parametrize(
    ("victim", "last_words"),
    [
        (b"sandbox.worker", "without a result"),
        (b"controller-manager", "controller-manager stopped"),
    ],
)
def test_a_part_that_dies_leaves_no_verdict_and_nothing_behind(tmp_path, victim, last_words):
    tools.servers()
    # The variable lets the command's process be told from those of other tests.
    command = [
        PLUGIN,
        "rehearse",
        "--live",
        EXAMPLE,
        f"--env=MARK={tmp_path}",
        "--",
        "sleep",
        "600",
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}

    def has_started():
        return any(line.startswith(SLEEP) for line in processes_in(tmp_path).values())

    with subprocess.Popen(command, env={**os.environ, "TMPDIR": str(tmp_path)}, **pipes) as plugin:
        try:
            wait_for(lambda: has_started() or plugin.poll() is not None, "the command to start")
            running = processes_in(tmp_path)
            os.kill(max(pid for pid, line in running.items() if victim in line), signal.SIGKILL)
            printed, said = plugin.communicate(timeout=60)
        finally:
            plugin.kill()
    assert (plugin.returncode, printed) == (2, "")
    assert last_words in said.splitlines()[-1]
    wait_for(lambda: not processes_in(tmp_path) and not any(tmp_path.iterdir()), "the clean-up", 15)


def test_without_a_controller_manager_what_only_it_could_show_is_unknown(
    plane, namespace, tmp_path
):
    specs = {
        "web": becoming("v1", DEPLOYMENT),
        "db": becoming("v1", STATEFUL_SET),
        "relabelled": becoming("relabel-pod", STATEFUL_SET),
    }
    widgets = Widgets(plane, namespace, tmp_path, **specs)
    assets, servers = tmp_path / "assets", tools.servers(plane.minor)
    assets.mkdir()
    # Not links, which would lead to the folder that has the controller manager.
    for program in servers.etcd, servers.apiserver:
        (assets / program.name).write_text(f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@"\n')
        (assets / program.name).chmod(0o755)
    (assets / "bwrap").symlink_to(tools.path("bwrap"))
    env = {"KUBEBUILDER_ASSETS": assets, "ROLLSAFE_CACHE": tmp_path / "cache"}
    env["PATH"] = f"{assets}{os.pathsep}{plane.env['PATH']}"
    approval = {"outcomes": ["unknown"], "reason": "So that the others decide the exit code"}

    answer = widgets.rehearse(
        "assorted", *widgets.accept({"statefulset/relabelled": approval}), env=env
    )

    found = {name: answer.workload_outcomes[name] for name in specs}
    assert found == {"web": "none", "db": "none", "relabelled": "unknown"}
    assert answer.code == 0
    assert "kube-controller-manager" in " ".join(answer.report["notes"])


def rehearse(*arguments, env=None):
    command = [PLUGIN, "rehearse", "--live", EXAMPLE, *map(str, arguments)]
    done = subprocess.run(
        command, env={**os.environ, **(env or {})}, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    return done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "no operator to run"),
        (("--", "./no-such-manager"), "it was not found; give the path"),
        (("--", "./README.md"), "it is not executable"),
        ((EXAMPLE,), f"write -f {EXAMPLE}"),
        (("--allow-network", "--", "true"), "No such option: --allow-network"),
        (("--settle", "soon", "--", "true"), "--settle 'soon': expected a duration"),
        (("--env", "KUBECONFIG=prod", "--", "true"), "away from the sandbox"),
        (("--env-from", "deploy/absent", "--", "true"), "there is no such workload"),
        (("--crds", EXAMPLE, "--", "true"), "there is no CustomResourceDefinition in it"),
        (("--kubernetes", "soon"), "soon"),
        (("-n", "typo", "--", "true"), "shows nothing in namespace typo"),
    ],
)
def test_bad_input_gets_one_line(arguments, message):
    assert message in rehearse(*arguments)


def test_a_version_that_cannot_be_had_names_those_that_can():
    at_hand = ".".join(map(str, tools.servers().version[:2]))
    said = rehearse("--kubernetes", "1.99")
    assert "1.99" in said and at_hand in said


def test_missing_binaries_are_not_fetched_unasked(tmp_path):
    for program in ("true", "unshare"):
        (tmp_path / program).symlink_to(shutil.which(program))
    cache = tmp_path / "cache"
    env = {"ROLLSAFE_CACHE": str(cache), "PATH": str(tmp_path), "KUBEBUILDER_ASSETS": ""}
    assert "pass --download" in rehearse("--", "true", env=env)
    assert not cache.exists()


def test_a_command_that_crashes_at_once_is_an_error():
    said = rehearse("--", *widget_operator.COMMAND, "crash", "default")
    assert "status 1 before it wrote anything: fatal: no licence for widgets;" in said


def test_a_new_version_that_needs_a_conversion_webhook_is_explained(tmp_path):
    crd = planes.definition("observability.kaasops.io", "VectorAggregator")
    (stored,) = crd["spec"]["versions"]
    crd["spec"]["versions"].append({**stored, "name": "v1alpha1", "storage": False})
    crd["spec"]["conversion"] = {"strategy": "Webhook"}
    (tmp_path / "crd.json").write_text(json.dumps(crd))
    said = rehearse("--crds", tmp_path, "--", "true")
    assert "needs a conversion webhook" in said and "pass the release with -f" in said
