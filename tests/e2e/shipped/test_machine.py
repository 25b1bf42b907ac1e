"""What a rehearsal leaves on the user's machine, and what it needs of it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path
from types import SimpleNamespace

import pytest

from kubectl_rollsafe import __version__
from kubectl_rollsafe.sandbox import engine
from tests.support import cli, releases, tools
from tests.support.plane import wait_for
from tests.support.processes import processes_in
from tests.support.releases import APPS, HOME, NEW_IMAGE, make
from tests.support.widget_operator import GROUP, MANAGER

pytestmark = pytest.mark.usefixtures("own_cache")

CANARY = "canary-0123456789"
PLUGIN = (sys.executable, "-m", "kubectl_rollsafe")
# No engine can run in the tests. This one records its words, and runs the entry point in place.
ENGINE = """#!{python}
import json, os, sys
with open({calls!r}, "a") as calls:
    print(json.dumps(sys.argv[1:]), file=calls)
if sys.argv[1] != "run":
    sys.exit("it says no" if sys.argv[1] in {failing!r} else 0)
(at,) = (n for n, word in enumerate(sys.argv) if word.startswith("--entrypoint="))
program = sys.argv[at].partition("=")[2]
os.execve(program, [program, *sys.argv[at + 2 :]], {{"TMPDIR": {disk!r}}})
"""


@pytest.fixture
def flags(tmp_path, image):
    """Of a release whose operator gets a Secret's value as an argument."""
    cluster = [
        *(make("v1", "Namespace", name, None) for name in (HOME, APPS)),
        releases.crd(),
        make(f"{GROUP}/v1", "Widget", "web", APPS, spec={"kind": "Deployment"}),
    ]
    for number, obj in enumerate(cluster):
        obj["metadata"]["uid"] = f"00000000-0000-4000-8000-00000000000{number}"
    tag = {"name": "TAG", "valueFrom": {"secretKeyRef": {"name": "login", "key": "tag"}}}
    mark = {"name": "MARK", "value": str(tmp_path / "scratch")}
    release = releases.release(NEW_IMAGE, "v1", "--tag=$(TAG)", env=[tag, mark])
    release.append(make("v1", "Secret", "login", stringData={"tag": CANARY}))
    live, new = (
        cli.save(tmp_path / "live.json", *cluster),
        cli.save(tmp_path / "new.json", *release),
    )
    (tmp_path / "scratch").mkdir()
    return ["rehearse", "--live", live, "--allow-new", "-f", new, image.flag, "--settle", "1s"]


def cramped(folder, size):
    """The words that run a command with only so many bytes of room in the folder."""
    return [tools.path("bwrap"), "--dev-bind", "/", "/", "--size", str(size), "--tmpfs", folder]


def test_no_secret_outlives_a_run_that_is_killed_whole(flags, tmp_path):
    scratch = tmp_path / "scratch"
    env = {**os.environ, "TMPDIR": str(scratch)}
    with subprocess.Popen([*PLUGIN, *flags], env=env, stderr=subprocess.PIPE, text=True) as plugin:
        try:
            wait_for(
                lambda: (
                    plugin.poll() is not None
                    or any(CANARY.encode() in line for line in processes_in(scratch).values())
                ),
                "the operator to start",
            )
            # Stopped first, so that none can clean up after another.
            for how in signal.SIGSTOP, signal.SIGKILL:
                for pid in processes_in(scratch):
                    subprocess.run(["kill", f"-{how.value}", str(pid)], capture_output=True)
            said = plugin.communicate(timeout=60)[1]
        finally:
            plugin.kill()
    assert plugin.returncode == -signal.SIGKILL, said
    assert [path for path in scratch.rglob("*") if path.parent != scratch or path.is_file()] == []
    before, _, after = said.partition(f"deployment/{MANAGER} takes a value of secret/login as an")
    assert "starting Kubernetes" in after and CANARY not in before + after


def test_a_full_cache_is_named(flags, own_cache):
    (own_cache / "images").mkdir()
    command = [*cramped(own_cache / "images", 1 << 20), *PLUGIN, *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert f"No space left on device; check that {own_cache} is" in done.stderr


def test_a_full_sandbox_folder_is_named(tmp_path):
    code = "import sys; from kubectl_rollsafe.sandbox.network import isolation as i; "
    code += "open(sys.argv[1] + '/log', 'wb').write(bytes(3 << 19)); i.require_room(sys.argv[1])"
    command = [*cramped(tmp_path, 2 << 20), sys.executable, "-c", code, tmp_path]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    assert "the sandbox's folder is full: it is kept in memory, and may take 2 MiB" in said


def test_a_tiny_temporary_folder_is_enough(tmp_path):
    live = cli.save(tmp_path / "live.json", make("v1", "Namespace", APPS, None))
    (scratch := tmp_path / "scratch").mkdir()
    command = [*cramped(scratch, 64 << 10), *PLUGIN, "rehearse", "--live", live, "-A"]
    env = {**os.environ, "TMPDIR": str(scratch)}
    done = subprocess.run([*command, "--kubernetes=1.34"], env=env, capture_output=True, text=True)
    assert "Ran on Kubernetes 1.34" in done.stdout, done.stderr


@pytest.fixture
def mac(tmp_path, monkeypatch):
    """Returns a function that installs an engine, of which the commands in `failing` fail."""
    servers, programs = tools.servers(), tmp_path / "programs"
    for folder in "programs", "empty", "path", "container-disk":
        (tmp_path / folder).mkdir()
    plugin = Path(sysconfig.get_path("scripts"), "kubectl-rollsafe")
    others = tools.path("bwrap"), *(Path(shutil.which(n)) for n in ("unshare", "stat")), plugin
    for program in servers.etcd, servers.apiserver, servers.controller_manager, *others:
        (programs / program.name).symlink_to(program.resolve())
    monkeypatch.setattr(engine, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(engine, "PROGRAMS", programs)
    monkeypatch.setattr(engine, "EMPTY_FOLDER", tmp_path / "empty")
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    monkeypatch.setenv("ROLLSAFE_IMAGE", "images.invalid/rollsafe:1")

    def install(*failing):
        places = {"calls": str(tmp_path / "calls"), "disk": str(tmp_path / "container-disk")}
        script = tmp_path / "path" / "podman"
        script.write_text(ENGINE.format(python=sys.executable, failing=failing, **places))
        script.chmod(0o755)

    return install


def test_on_macos_the_sandbox_is_in_a_container(flags, mac, own_cache, tmp_path):
    mac("image")

    answer = cli.answer(*flags, "--download")

    assert answer.outcomes["deployment/web"] == "create"
    calls = [json.loads(line) for line in (tmp_path / "calls").read_text().splitlines()]
    assert ["pull", "images.invalid/rollsafe:1"] in calls
    assert calls[-1][-2:] == ["rehearse", "--worker"]
    for words in (words for words in calls if words[0] == "run"):
        assert {"--network=none", "--log-driver=none", "--cap-drop=ALL"} <= set(words)
        shared = [word for word in words if word.startswith(("--volume", "--env", "--priv"))]
        assert shared == [f"--volume={own_cache}:{own_cache}:ro"]
    # The image stays packed outside, where two names may differ only by case.
    assert {path.parent.name for path in own_cache.glob("images/*/*/*")} == {"layers", "info"}
    places = (
        tmp_path / "calls",
        *own_cache.glob("images/**/*"),
        *tmp_path.glob("container-*/**/*"),
    )
    files = [path for path in places if path.is_file() and not path.is_symlink()]
    assert not any(CANARY.encode() in file.read_bytes() for file in files)


@pytest.mark.parametrize(
    ("failing", "more", "advice"),
    [
        (None, ["--download"], "install Docker Desktop, or Podman"),
        (("image", "info"), ["--download"], "podman does not answer: it says no; start it"),
        (("image", "pull"), ["--download"], "cannot pull images.invalid/rollsafe:1: it says no"),
        (("image",), [], "pass --download"),
        ((), ["--", "./manager"], "build an image of it"),
    ],
)
def test_on_macos_what_is_lacking_is_named(mac, failing, more, advice):
    if failing is not None:
        mac(*failing)
    done = cli.run("rehearse", "--kubernetes=1.34", *more)
    assert (done.returncode, advice in done.stderr) == (2, True), done.stderr
    assert "--download" not in more or "--download" not in done.stderr


def test_an_image_of_another_version_is_refused(mac, monkeypatch):
    mac()
    monkeypatch.setattr(engine, "__version__", f"{__version__}.1")
    assert "is not of version" in cli.run("rehearse", "--kubernetes=1.34").stderr
