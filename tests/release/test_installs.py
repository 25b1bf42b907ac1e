"""Each way to install it gives a plugin that kubectl finds, completes and runs."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import yaml

from kubectl_rollsafe import __version__
from tests.support import cli, schema, tools

VECTOR = cli.EXAMPLES / "vector-volume-order"


def deployment(image):
    labels = {"app": "web"}
    pod = {"containers": [{"name": "app", "image": image}]}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "web"},
        "spec": {
            "replicas": 2,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        },
    }


@pytest.fixture
def check_plugin_in(plane, namespace, tmp_path):
    """Far from the checkout, with nothing on PATH but kubectl and the folder given."""

    def check(folder):
        path = os.pathsep.join([str(folder), str(tools.path("kubectl").parent)])
        env = {"PATH": path, "HOME": str(tmp_path), "KUBECONFIG": str(plane.kubeconfig)}

        def kubectl(*args, stdin=""):
            done = subprocess.run(
                ["kubectl", *args],
                input=stdin,
                env=env,
                cwd=tmp_path,
                capture_output=True,
                text=True,
            )
            return schema.check_output(done)

        plane.kubectl("apply", "-n", namespace, "-f", "-", stdin=deployment("web:1"))
        plane.settle(namespace)
        preview = ("rollsafe", "preview", "-o", "json", "-f")
        stdin = json.dumps(deployment("web:2"))
        answer = cli.Answer(kubectl(*preview, "-", "-n", namespace, stdin=stdin))
        item = answer.item()
        assert (answer.code, item["outcome"], item["evidence"]) == (1, "restart", "server")
        assert item["pods"] == {"total": 2, "replaced": 2}

        # This one needs the packaged profiles and type table.
        files = (VECTOR / "desired-broken.yaml", "--live", VECTOR / "live.yaml")
        assert (
            cli.Answer(kubectl(*preview, *files)).report
            == cli.answer("preview", "-f", *files).report
        )
        assert kubectl("rollsafe", "--version").stdout == f"kubectl rollsafe {__version__}\n"
        offered = kubectl("__complete", "rollsafe", "preview", "--profile", "vec").stdout
        assert offered.split() == ["vector-operator", ":0"]

    return check


def test_krew_installs_an_archive_that_needs_no_python(
    krew, dist, archive, tmp_path, check_plugin_in
):
    root, manifest = tmp_path / "krew", dist / "rollsafe.yaml"
    env = {"KREW_ROOT": str(root), "KREW_NO_UPGRADE_CHECK": "1", "HOME": str(tmp_path)}
    subprocess.run(
        [krew, "install", f"--manifest={manifest}", f"--archive={archive}"], env=env, check=True
    )
    caveats = yaml.safe_load(manifest.read_text())["spec"]["caveats"].splitlines()
    (for_completion,) = (line for line in caveats if "kubectl_complete" in line)
    subprocess.run(for_completion, shell=True, env={**os.environ, **env}, check=True)

    assert (root / "store" / "rollsafe" / f"v{__version__}" / "LICENSE").is_file()
    for folder in root / "bin", tools.path("kubectl").parent:
        assert not list(folder.glob("python*"))
    check_plugin_in(root / "bin")


@pytest.mark.skipif(not shutil.which("git"), reason="there is no `git` on PATH")
def test_pip_installs_the_wheel_and_a_git_url(dist, tmp_path, check_plugin_in):
    """Into a new virtual environment, which gets only the declared dependencies."""
    scripts, (wheel,) = tmp_path / "venv" / "bin", dist.glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", scripts.parent], check=True)
    pip = [sys.executable, "-m", "pip", "--quiet", "--python", scripts / "python"]
    subprocess.run([*pip, "install", "--no-compile", wheel], check=True)
    check_plugin_in(scripts)

    subprocess.run([*pip, "uninstall", "--yes", "kubectl-rollsafe"], check=True)
    # A repository of the work tree as it is, so that .gitignore counts and HEAD does not.
    repository = tmp_path / "repository.git"
    git = ["git", f"--git-dir={repository}", f"--work-tree={cli.ROOT}"]
    author = ["-c", "user.name=tests", "-c", "user.email=tests@example.com"]
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    for command in (
        ["git", "init", "--quiet", "--bare", repository],
        [*git, "add", "--all"],
        [*git, *author, "commit", "--quiet", "--message=All"],
    ):
        subprocess.run(command, cwd=cli.ROOT, env=env, check=True)
    subprocess.run([*pip, "install", "--no-compile", f"git+{repository.as_uri()}"], check=True)
    check_plugin_in(scripts)
