"""What the rehearsed command can see and reach, and what is left when it is over."""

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

from tests.support import plane as planes
from tests.support import tools
from tests.support.cli import Answer
from tests.support.plane import wait_for
from tests.support.processes import processes_in
from tests.support.widgets import DEPLOYMENT, STATEFUL_SET, Widgets, becoming

PLUGIN = Path(sysconfig.get_path("scripts"), "kubectl-rollsafe")
EXAMPLE = "examples/vector-volume-order/live.yaml"

# Notes what it finds, and prints a Secret as a careless operator would.
LOOKOUT = """
import base64, json, os, socket, subprocess, sys
kubectl, source_port, findings = sys.argv[1:]
def get(*words):
    return subprocess.run([kubectl, "get", *words, "-o", "json"], capture_output=True).stdout
with socket.socket() as attempt:
    reaches_source = attempt.connect_ex(("127.0.0.1", int(source_port))) == 0
found = {"env": dict(os.environ), "reachesSource": reaches_source}
found["objects"] = json.loads(get("widgets,deploy,rs,pods,secrets,leases"))["items"]
found["hooks"] = json.loads(get("mutatingwebhookconfigurations"))["items"]
if not os.path.exists(findings):
    json.dump(found, open(findings, "w"))
print("the password is", os.environ["PASSWORD"], base64.b64encode(b"hunter2").decode())
"""


def test_the_command_gets_an_exact_copy_and_nothing_else(plane, namespace, tmp_path):
    Widgets(plane, namespace, tmp_path, web=DEPLOYMENT)
    plane.kubectl("-n", namespace, "create", "secret", "generic", "key", "--from-literal=k=hunter2")
    lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "l"}}
    plane.create(lease, namespace)
    variables = [
        {"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "key", "key": "k"}}},
        {"name": "WATCH", "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}},
        {"name": "AGENT_IMAGE", "value": "agent:$(WATCH)"},
        {"name": "LEVEL", "value": "info"},
        {"name": "KUBERNETES_SERVICE_HOST", "value": "127.0.0.1"},
    ]
    plane.kubectl("-n", namespace, "create", "deployment", "op", "--image=op:1", "--replicas=0")
    patch = [{"op": "add", "path": "/spec/template/spec/containers/0/env", "value": variables}]
    plane.must("PATCH", plane.path("deploy", namespace, "op"), patch, "application/json-patch+json")
    plane.settle(namespace)
    findings = tmp_path / "findings.json"
    command = (sys.executable, "-c", LOOKOUT, tools.path("kubectl"), plane.servers.port, findings)

    flags = ("-n", namespace, "-o", "json", "--settle", "3s")
    flags += ("--env-from", "deploy/op", "--env", "LEVEL=debug")
    answer = Answer(plane.rollsafe("rehearse", *flags, "--", *command, env={"CLOUD_TOKEN": "t"}))

    found = json.loads(findings.read_text())
    env = found["env"]
    assert not found["reachesSource"]
    given = {"PASSWORD": "hunter2", "WATCH": namespace, "AGENT_IMAGE": f"agent:{namespace}"}
    assert env.items() >= {**given, "LEVEL": "debug"}.items()
    assert env.keys() - given.keys() - {"LC_CTYPE"} == {
        "HOME",
        "KUBECONFIG",
        "LEVEL",
        "PATH",
        "TMPDIR",
    }
    assert not Path(env["HOME"]).exists()
    listed = plane.kubectl("-n", namespace, "get", "widgets,deploy,rs,pods,secrets", "-o", "json")
    originals = json.loads(listed.stdout)["items"]
    for obj in originals + found["objects"]:
        del obj["metadata"]["resourceVersion"]
    assert (found["objects"], found["hooks"]) == (originals, [])
    (said,) = answer.report["operator"]["log"]
    assert said.endswith("are left out: 1)")
    assert any("AGENT_IMAGE" in note for note in answer.report["notes"])


@pytest.mark.parametrize(
    ("victim", "how", "flags", "exit_code"),
    [
        ("plugin", signal.SIGINT, (), 130),
        ("plugin", signal.SIGTERM, ("--allow-network",), 143),
        ("plugin", signal.SIGKILL, (), -9),
        ("worker", signal.SIGKILL, ("--allow-network",), 2),
    ],
)
def test_nothing_is_left_behind(tmp_path, victim, how, flags, exit_code):
    tools.servers()
    scratch, started = tmp_path / "scratch", tmp_path / "started"
    scratch.mkdir()
    script = f"sleep 600 & touch {started}; wait"
    command = [PLUGIN, "rehearse", "--live", EXAMPLE, *flags, "--", "sh", "-c", script]
    env = {**os.environ, "TMPDIR": str(scratch)}
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as plugin:
        try:
            wait_for(lambda: started.exists() or plugin.poll() is not None, "the command to start")
            running = processes_in(scratch)
            assert any(b"kube-apiserver" in line for line in running.values())
            worker = max(pid for pid, line in running.items() if b"sandbox.worker" in line)
            os.kill(plugin.pid if victim == "plugin" else worker, how)
            said = plugin.communicate(timeout=60)[1]
        finally:
            plugin.kill()
    assert (plugin.returncode, "Traceback" in said) == (exit_code, False)
    wait_for(lambda: not processes_in(scratch) and not any(scratch.iterdir()), "the clean-up", 15)


def test_a_controller_manager_that_dies_leaves_no_verdict(plane, namespace, tmp_path):
    operator = shlex.join(Widgets(plane, namespace, tmp_path, web=DEPLOYMENT).command("v1"))
    scratch, started = tmp_path / "scratch", tmp_path / "started"
    scratch.mkdir()
    script = f"touch {started}; exec {operator}"
    command = [PLUGIN, "rehearse", "-n", namespace, "-o", "json", "--", "sh", "-c", script]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env={**plane.env, "TMPDIR": str(scratch)}, **pipes) as plugin:
        try:
            wait_for(lambda: started.exists() or plugin.poll() is not None, "the command to start")
            programs = {pid: line.split(b"\0")[0] for pid, line in processes_in(scratch).items()}
            (manager,) = (p for p, name in programs.items() if name.endswith(b"controller-manager"))
            os.kill(manager, signal.SIGKILL)
            printed, said = plugin.communicate(timeout=120)
        finally:
            plugin.kill()
    assert (plugin.returncode, printed) == (2, "")
    assert "kube-controller-manager" in said.splitlines()[-1]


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
    env = {"KUBEBUILDER_ASSETS": assets, "ROLLSAFE_CACHE": tmp_path / "cache"}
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
        (("--", "docker", "run", "operator"), "copy the binary out of the image"),
        (
            ("--", "sh", "-c", "exec /usr/bin/podman run operator"),
            "podman runs the operator outside",
        ),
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


def test_a_system_without_namespaces_is_refused(tmp_path):
    unshare = tmp_path / "unshare"
    unshare.write_text("#!/bin/sh\necho 'unshare: Operation not permitted' >&2; exit 1\n")
    unshare.chmod(0o755)
    said = rehearse("--", "true", env={"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"})
    assert "Operation not permitted" in said and "--allow-network" in said


def test_a_new_version_that_needs_a_conversion_webhook_is_explained(tmp_path):
    crd = planes.definition("observability.kaasops.io", "VectorAggregator")
    (stored,) = crd["spec"]["versions"]
    crd["spec"]["versions"].append({**stored, "name": "v1alpha1", "storage": False})
    crd["spec"]["conversion"] = {"strategy": "Webhook"}
    (tmp_path / "crd.json").write_text(json.dumps(crd))
    said = rehearse("--crds", tmp_path, "--", "true")
    assert "needs a conversion webhook" in said and "give --live the VectorAggregator" in said
