"""The program in the archive does what the package does, and keeps its libraries to itself."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import cli, images, releases, schema, tools, widgets
from tests.support.installed import Installed
from tests.support.widget_operator import MANAGER, webhooks

KOPERATOR = cli.EXAMPLES / "koperator-affinity-loop"
KUBEBLOCKS = cli.EXAMPLES / "kubeblocks-legacy-sidecar"
YDB = cli.EXAMPLES / "ydb-missing-hosts"


@pytest.fixture
def frozen(dist, tmp_path):
    def run(*args, **env):
        inherited = {k: v for k, v in os.environ.items() if k != "LD_LIBRARY_PATH"}
        done = subprocess.run(
            [dist / "unpacked" / "kubectl-rollsafe", *args],
            env={**inherited, "COLUMNS": cli.columns(args), "ROLLSAFE_TRACEBACK": "1", **env},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        return schema.check_output(done)

    return run


def variables(path):
    return dict(line.split("=", 1) for line in path.read_text().splitlines() if "=" in line)


def of_the_loader(env):
    return {name: value for name, value in env.items() if name.startswith(("LD_LIBRARY", "_PYI"))}


@pytest.mark.parametrize(
    "args",
    [
        # This one imports every command.
        ("--help",),
        ("inspect", "--live", KOPERATOR / "live.yaml", "-o", "wide"),
        ("preview", "--live", YDB / "live.yaml", "-f", YDB / "desired-broken.yaml", "-o", "diff"),
        ("hash", "--live", KUBEBLOCKS / "live.yaml", "-f", KUBEBLOCKS / "desired-broken.yaml"),
        ("backfill", "--live", KOPERATOR / "live.yaml", "-f", KOPERATOR / "desired.yaml"),
        ("stabilize", "--live", YDB / "live.yaml", "-f", YDB / "desired-broken.yaml"),
    ],
    ids=lambda args: " ".join(args[:2]),
)
def test_answers_as_the_package_does(frozen, args):
    done, expected = frozen(*args), cli.run(*args)
    assert expected.stdout
    assert (done.returncode, done.stdout) == (expected.returncode, expected.stdout), done.stderr


@pytest.mark.parametrize("own", [{}, {"LD_LIBRARY_PATH": "/opt/the-users/lib"}])
def test_a_credential_plugin_gets_the_users_library_path(frozen, plane, namespace, tmp_path, own):
    config = json.loads(plane.kubeconfig.read_text())
    types = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential"}
    credential = json.dumps({**types, "status": {"token": config["users"][0]["user"]["token"]}})
    script = f"env > {tmp_path / 'env'}; echo {shlex.quote(credential)}"
    plugin = {"command": "sh", "args": ["-c", script], "interactiveMode": "Never"}
    config["users"][0]["user"] = {"exec": {"apiVersion": types["apiVersion"], **plugin}}
    (tmp_path / "config").write_text(json.dumps(config))

    done = frozen("inspect", "-n", namespace, "--kubeconfig", tmp_path / "config", **own)

    assert done.returncode == 0, done.stderr
    assert of_the_loader(variables(tmp_path / "env")) == own


def test_snapshot_download_rehearse_and_verify(frozen, plane, namespace, tmp_path):
    installed = widgets.Widgets(plane, namespace, tmp_path, web=widgets.DEPLOYMENT)
    cluster = ("--kubeconfig", plane.kubeconfig, "-n", namespace, "-o", "json")
    assert frozen("snapshot", *cluster, "--to", "before.json").returncode == 0

    # The API server is on PATH, so that only the much smaller etcd has to be fetched.
    (tmp_path / "bin").mkdir()
    for program in (
        tools.servers(plane.minor).apiserver,
        tools.path("bwrap"),
        *map(shutil.which, ("unshare", "sh", "env")),
    ):
        (tmp_path / "bin" / Path(program).name).symlink_to(program)
    env = {"ROLLSAFE_CACHE": tmp_path / "cache", "PATH": tmp_path / "bin", "KUBEBUILDER_ASSETS": ""}
    # It fails if a variable of the archive's loader has reached it.
    script = 'case "$(env)" in *_PYI*|*LD_LIBRARY*) exit 1;; esac; '
    script += f"exec {shlex.join(installed.command('reorder'))}"
    flags = ("--live", "before.json", "-o", "json", "--download", "--settle", "1s")
    answer = cli.Answer(frozen("rehearse", *flags, "--", "sh", "-c", script, **env))
    assert cli.causes(answer.item("deployment/web")) == {"spec.template.spec.volumes": "reordered"}
    assert list(tmp_path.glob("cache/etcd/*/bin/etcd"))

    installed.upgrade("reorder")
    answer = cli.Answer(frozen("verify", "before.json", *cluster))
    assert (answer.code, answer.outcomes["deployment/web"]) == (1, "restart")


def test_a_release_from_a_registry(frozen, own_plane, tmp_path, image, own_cache):
    """Its webhook is already installed, and a new certificate for it takes a native library."""

    def release(reference, *flags):
        tls = {"/tls": {"secret": {"secretName": webhooks.SECRET}}}
        operator = releases.release(reference, "v1", "--certificates=/tls", *flags, volumes=tls)
        return [*operator, *releases.certified_webhook()]

    old = release(releases.OLD_IMAGE, "--tag=1")
    specs = {"web": {"tagFlag": True}, "defaulted": {"defaulted": True}}
    specs = {name: widgets.DEPLOYMENT | spec for name, spec in specs.items()}
    installed = Installed(own_plane, tmp_path, old, **specs)
    before, seen = installed.pods(), len(own_plane.audit())
    with images.registry(tmp_path) as host:
        images.crane("push", image.layout, reference := f"{host}/{MANAGER}:2")
        new = release(reference, "--tag=2", "--default-tag=2")
        words = ("--kubeconfig", own_plane.kubeconfig, "-o", "json", "--settle", "1s")
        answer = cli.Answer(frozen("rehearse", *words, "-f", installed.shipped(new)))

    assert {event["verb"] for event in own_plane.audit()[seen:]} == {"get", "list"}
    assert answer.workload_outcomes == {
        "web": "restart",
        "defaulted": "deferred",
        MANAGER: "restart",
    }
    assert answer.report["operator"]["images"][0]["digest"] == image.digest
    installed.apply(new)
    with installed.really_running() as after:
        after(2)
    assert installed.replaced_since(before) == {"web": 2, "defaulted": 0}
