"""What a container is given and shown, under the real bubblewrap and with no control plane."""

import os
import sys
from pathlib import Path

import pytest

from kubectl_rollsafe.sandbox.pods import bubblewrap, containers, environment
from tests.support import tools
from tests.support.plane import wait_for

POD = {"metadata": {"name": "op"}, "spec": {}}
# Prints the name of each file that it can read, of those in its variable. Each holds its name.
READ = 'for file in $FILES; do cat "$file" 2>/dev/null; done; true'


def output(folder, local, variables, *, container=None, given=None, mounts=(), logins=()):
    tools.path("bwrap")
    runtime = bubblewrap.find(download=False, progress=print, logins=logins)
    spec = {"name": "main", **(container or {})}
    process = containers.process(POD, spec, None, local, variables, mounts, given or {})
    folder.mkdir()
    child = bubblewrap.start(runtime, process, folder, folder)
    wait_for(lambda: child.exit_code() is not None, "the container")
    lines = child.take_output()
    assert child.exit_code() == 0, lines
    return lines


@pytest.mark.parametrize("has_volume_at_tmp", [False, True])
@pytest.mark.parametrize("workdir", ["home/project", "home"])
def test_a_local_build_sees_of_the_users_files_only_what_the_command_names(
    tmp_path, monkeypatch, workdir, has_volume_at_tmp
):
    named = ["home/in-a-flag", "home/in-a-variable", "home/linked", "home/tool/lib/module"]
    of_project = ["home/project/template"]
    secret = ["home/.kube/config", "home/.docker/config.json", "home/.ssh/key", "home/tool/token"]
    secret += ["home/project/kubeconfig", "elsewhere/docker/config.json", "elsewhere/by-flag"]
    for name in *named, *of_project, *secret:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{name}\n")
    home = tmp_path / "home"
    (home / "link").symlink_to("linked")
    (home / "project/planted").symlink_to("../.ssh")
    (program := home / "tool/bin/manager").parent.mkdir()
    program.write_text(f"#!/bin/sh\n{READ}\n")
    program.chmod(0o755)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("KUBECONFIG", f"/absent{os.pathsep}{home}/project/kubeconfig")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path / "elsewhere/docker"))
    monkeypatch.chdir(tmp_path / workdir)
    (tmp_path / "volume").mkdir()
    files = " ".join(str(tmp_path / name) for name in (*named, *of_project, *secret))

    seen = output(
        tmp_path / "container",
        [
            str(program),
            f"--config={home}/in-a-flag",
            f"{home}/link",
            "planted",
            str(tmp_path / "elsewhere"),
        ],
        {"FILES": files},
        # The release may be a stranger's too.
        container={"args": [f"{home}/.ssh/key"]},
        given={"SETTINGS": f"{home}/in-a-variable"},
        mounts=[bubblewrap.Mount(tmp_path / "volume", "/tmp", False)] if has_volume_at_tmp else [],
        logins=[tmp_path / "elsewhere/by-flag"],
    )

    assert seen == named + (of_project if workdir != "home" else [])


def test_an_interpreter_in_the_home_folder_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(Path(sys.prefix).parent))
    monkeypatch.chdir(tmp_path)
    command = [sys.executable, "-c", "import ssl, yaml; print('ran')"]
    assert output(tmp_path / "container", command, {}) == ["ran"]


def test_a_pod_starts_beside_a_thousand_services(tmp_path):
    spec = {"clusterIP": "10.96.0.9", "ports": [{"name": "sql", "port": 5432}]}
    services = [{"metadata": {"name": f"db-{n}"}, "spec": spec} for n in range(1000)]
    variables = environment.service_variables(services)
    seen = dict(line.split("=", 1) for line in output(tmp_path / "container", ["env"], variables))
    assert len(variables) == 8000 and variables.items() <= seen.items()


@pytest.mark.parametrize(
    ("words", "exposed"),
    [
        (["--password=$(PASSWORD)"], {"login"}),
        (["--dsn", "$(DSN)"], {"login"}),
        (["-c", "exec op --token ${X_TOKEN}"], {"tokens"}),
        (["--token=a-token-in-the-clear"], {"tokens"}),
        (["--port=5432", "--level=$(LEVEL)", "$(X_PORT)", "$(TOKEN)"], set()),
    ],
)
def test_which_secrets_an_argument_holds(words, exposed):
    container = {
        "args": words,
        "envFrom": [{"prefix": "X_", "secretRef": {"name": "tokens"}}],
        "env": [
            {"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "login", "key": "p"}}},
            {"name": "DSN", "value": "postgres://app:$(PASSWORD)@db"},
            {"name": "LEVEL", "value": "debug"},
            {"name": "X_PORT", "value": "80"},
        ],
    }
    held = {"tokens": {"TOKEN": b"a-token-in-the-clear", "PORT": b"5432"}}
    assert containers.secrets_in_arguments(container, held) == exposed
