"""The archive, krew's manifest, and the workflows that publish them."""

import hashlib
import json
import subprocess
import sys
import tarfile
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement

from kubectl_rollsafe import __version__
from tests.support import cli, images, tools
from tools.release import image

WORKFLOWS = cli.ROOT / ".github" / "workflows"


def release(*args):
    command = [sys.executable, "-m", "tools.release", *args]
    return subprocess.run(command, cwd=cli.ROOT, capture_output=True, text=True)


def test_the_archive_is_small_licensed_and_free_of_links(archive):
    assert archive.stat().st_size <= 50_000_000
    with tarfile.open(archive) as packed:
        assert [m.name for m in packed if not (m.isfile() or m.isdir())] == []
        assert packed.extractfile("LICENSE").read() == (cli.ROOT / "LICENSE").read_bytes()
        notices = packed.extractfile("THIRD-PARTY-NOTICES").read().decode()
    for name in "Python", "PyYAML", "kubernetes", "py-rattler", "PySocks":
        assert f"==== {name} " in notices


def test_the_manifest_names_the_archive_that_was_built(dist, archive):
    spec = yaml.safe_load((dist / "rollsafe.yaml").read_text())["spec"]
    (platform,) = spec["platforms"]
    assert spec["version"] == f"v{__version__}"
    assert platform["uri"] == f"https://releases.invalid/v1/{archive.name}"
    assert platform["sha256"] == hashlib.sha256(archive.read_bytes()).hexdigest()


def test_one_manifest_lists_every_platform_that_the_workflow_builds(tmp_path):
    jobs = yaml.safe_load((WORKFLOWS / "release.yml").read_text())["jobs"]
    built = sorted(entry["platform"] for entry in jobs["build"]["strategy"]["matrix"]["include"])
    assert built == ["darwin_amd64", "darwin_arm64", "linux_amd64", "linux_arm64"]
    for name in built:
        (tmp_path / f"kubectl-rollsafe_v{__version__}_{name}.tar.gz").write_text(name)

    urls = ("--url", "https://example.com/v", "--homepage", "https://example.com")
    done = release(*urls, "--to", tmp_path, *tmp_path.iterdir())

    assert done.returncode == 0, done.stderr
    spec = yaml.safe_load((tmp_path / "rollsafe.yaml").read_text())["spec"]
    assert spec["homepage"] == "https://example.com"
    for name, platform in zip(built, spec["platforms"], strict=True):
        assert "{os}_{arch}".format(**platform["selector"]["matchLabels"]) == name
        assert platform["uri"].endswith(f"/v/kubectl-rollsafe_v{__version__}_{name}.tar.gz")
        assert platform["sha256"] == hashlib.sha256(name.encode()).hexdigest()


@pytest.mark.parametrize(
    "name", ["v0.0.1_linux_amd64", f"v{__version__}_plan9_amd64", f"v{__version__}_linux_amd64"]
)
def test_a_stray_or_missing_archive_writes_no_manifest(tmp_path, name):
    path = tmp_path / f"kubectl-rollsafe_{name}.tar.gz"
    done = release("--url", "https://example.com", "--to", tmp_path, path)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    assert path.name in done.stderr
    assert not list(tmp_path.iterdir())


def test_actionlint_passes_the_workflows():
    files = sorted(WORKFLOWS.glob("*.yml"))
    assert [file.stem for file in files] == ["ci", "release"]
    done = subprocess.run([tools.path("actionlint"), *files], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(("ci", "fails"), [("true", True), ("", False)])
@pytest.mark.parametrize(
    "source",
    [
        "def test_skipped(): pytest.skip('no Go')",
        "@pytest.mark.skipif(True, reason='no Go')\ndef test_skipped(): pass",
        "pytest.skip('no Go', allow_module_level=True)",
    ],
)
def test_a_skip_says_why_and_fails_only_in_ci(tmp_path, monkeypatch, source, ci, fails):
    (tmp_path / "test_skipped.py").write_text(f"import pytest\n{source}\n")
    (tmp_path / "test_sound.py").write_text("def test_sound(): pass\n")
    monkeypatch.setenv("CI", ci)
    settings = ("-c", cli.ROOT / "pyproject.toml", "-p", "no:cacheprovider")
    command = [sys.executable, "-m", "pytest", *settings, tmp_path]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "no Go" in done.stdout
    assert (done.returncode != 0) == fails, done.stdout


def test_the_image_file_is_sound_and_open_to_any_user(tmp_path):
    (private := tmp_path / "root" / "private").mkdir(parents=True, mode=0o700)
    (private / "su").touch(mode=0o4700)
    (tmp_path / "root" / "tmp").mkdir()

    image.save(tmp_path / "root", "arm64", tmp_path / "image.tar")

    assert "PASS" in images.crane("validate", "--tarball", tmp_path / "image.tar")
    with tarfile.open(tmp_path / "image.tar") as saved:
        config = json.load(saved.extractfile("config.json"))
        with tarfile.open(fileobj=saved.extractfile("layer.tar")) as layer:
            modes = {entry.name: entry.mode for entry in layer}
    assert modes == {"private": 0o755, "private/su": 0o755, "tmp": 0o1777}
    assert (config["architecture"], config["config"]["User"]) == ("arm64", "65532:65532")


def test_an_intel_mac_gets_a_cryptography_that_has_a_wheel():
    project = tomllib.loads((cli.ROOT / "pyproject.toml").read_text())["project"]
    mac = {"sys_platform": "darwin", "platform_machine": "x86_64"}
    asked = [r for r in map(Requirement, project["dependencies"]) if r.name == "cryptography"]
    applying = [r.specifier for r in asked if not r.marker or r.marker.evaluate(mac)]
    assert [v for v in ("48.0.1", "49.0.0") if all(v in each for each in applying)] == ["48.0.1"]
