import os
import shutil

import pytest

from kubectl_rollsafe.errors import InputError, SandboxError
from kubectl_rollsafe.sandbox import cache, conda
from kubectl_rollsafe.sandbox.plane import binaries, releaseimages
from tests.support import images, tools

MANAGER = "kube-controller-manager"


def supply(folder, version, names=("etcd", "kube-apiserver")):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / name).write_text(f"#!/bin/sh\necho Kubernetes v{version}\n")
        (folder / name).chmod(0o755)
    return folder


def cached(version, package="kubernetes-server", names=("kube-apiserver", MANAGER)):
    folder = cache.folder() / package / version
    cache.keep(folder, lambda staging: supply(staging / "bin", version, names))
    return folder / "bin"


@pytest.fixture
def places(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(supply(tmp_path / "assets", "1.30.1")))
    monkeypatch.setenv("PATH", str(supply(tmp_path / "path", "1.32.0")))
    monkeypatch.setenv("ROLLSAFE_CACHE", str(tmp_path / "cache"))
    for version in ("1.30.9", "1.34.0", "1.34.3"):
        cached(version)
    published = [(1, 28, 0), (1, 30, 1), (1, 34, 1), (1, 34, 4)]
    monkeypatch.setattr(conda, "published", lambda _: published)
    monkeypatch.setattr(
        conda, "install", lambda _, choose: cached(".".join(map(str, choose(published))))
    )
    monkeypatch.setattr(releaseimages, "published", lambda *_: {})
    return tmp_path


@pytest.mark.parametrize(
    ("cluster", "download", "place", "version"),
    [
        ("v1.30.1", False, "assets", (1, 30, 1)),
        ("v1.30.2-eks-a1b2", False, "cache", (1, 30, 9)),
        ("v1.31.0", False, "path", (1, 32, 0)),
        ("v1.34.0+k3s1", False, "cache", (1, 34, 0)),
        ("v1.34.1", False, "cache", (1, 34, 3)),
        ("v1.34.1", True, "cache", (1, 34, 1)),
        ("v1.34.2", True, "cache", (1, 34, 4)),
        ("v1.36.0", False, "cache", (1, 34, 3)),
        (None, True, "cache", (1, 34, 3)),
    ],
)
def test_the_clusters_patch_wins_and_then_the_nearest_minor(
    places, cluster, download, place, version
):
    found = binaries.find(cluster, download=download)
    assert (found.apiserver.relative_to(places).parts[0], found.version) == (place, version)
    assert found.etcd == places / "assets" / "etcd"


def test_being_offline_matters_only_if_the_minor_is_not_at_hand(places, monkeypatch):
    def offline(_):
        raise SandboxError("cannot fetch")

    monkeypatch.setattr(conda, "published", offline)
    assert binaries.find("v1.34.1", download=True).version == (1, 34, 3)
    with pytest.raises(SandboxError, match="cannot fetch"):
        binaries.find("v1.33.1", download=True)


def test_a_controller_manager_must_be_of_the_same_version(places):
    supply(places / "path", "1.32.0", [MANAGER])
    assert binaries.find("v1.32.0").controller_manager == places / "path" / MANAGER
    assert binaries.find("v1.30.1").controller_manager is None
    fetched = binaries.find("v1.30.1", download=True).controller_manager
    assert fetched == places / "cache" / "kubernetes-server" / "1.30.1" / "bin" / MANAGER


@pytest.mark.parametrize(
    ("text", "download", "patch"),
    [
        ("1.34", False, 3),
        ("v1.34", False, 3),
        ("34", True, 4),
        ("1.34.0", True, 0),
        ("1.34.1", True, 1),
    ],
)
def test_an_exact_request_names_a_patch_or_a_minors_newest(places, text, download, patch):
    assert binaries.exact(text, download=download).version == (1, 34, patch)


@pytest.mark.parametrize(
    ("text", "download", "ending"),
    [
        ("1.34.1", False, "--download may fetch it"),
        ("1.34.2", True, "1.30.1, 1.34.1, 1.34.4 can be fetched"),
        ("1.28", True, "1.29 is the oldest that works"),
    ],
)
def test_a_version_that_cannot_be_had_names_those_that_can(places, text, download, ending):
    with pytest.raises(SandboxError) as raised:
        binaries.exact(text, download=download)
    here = f"this machine has 1.30.9, 1.32.0, {'1.34.0, ' if '34' in text else ''}1.34.3"
    wanted = f"Kubernetes {text} is not available for linux/{images.ARCHITECTURE}"
    assert str(raised.value) == f"{wanted}: {here}; {ending}"


@pytest.mark.parametrize("text", ["", "latest", "2.0", "1", "1.34.0.1"])
def test_what_is_no_version_is_refused(text):
    with pytest.raises(InputError, match="expected a version such as"):
        binaries.exact(text)


def test_a_program_that_is_no_api_server_is_named(places):
    (places / "assets" / "kube-apiserver").write_text("#!/bin/sh\n")
    with pytest.raises(SandboxError, match="assets/kube-apiserver --version names no"):
        binaries.find("v1.30.1")


@pytest.mark.parametrize("name", ["kube-apiserver", MANAGER])
@pytest.mark.parametrize("damage", [os.remove, lambda path: os.truncate(path, 5)])
def test_a_damaged_server_is_fetched_again(places, name, damage):
    program = cached("1.34.4") / name
    whole = program.read_text()
    damage(program)
    assert binaries.find("v1.34.4").version == (1, 34, 3)
    assert binaries.find("v1.34.4", download=True).version == (1, 34, 4)
    assert program.read_text() == whole


def test_a_damaged_package_is_fetched_again_from_conda_forge(tmp_path, monkeypatch):
    tools.path("bwrap")
    for part in "bubblewrap", ".index":
        shutil.copytree(cache.folder() / part, tmp_path / part)
    monkeypatch.setenv("ROLLSAFE_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", "")
    for program in tmp_path.glob("bubblewrap/*/bin/bwrap"):
        program.unlink()
    with pytest.raises(SandboxError, match=r"no whole one in .*; pass --download"):
        conda.program("bwrap", "bubblewrap", False, print)
    assert conda.program("bwrap", "bubblewrap", True, print).read_bytes().startswith(b"\x7fELF")


def test_a_cache_that_cannot_be_written_names_the_setting(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ROLLSAFE_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.raises(SandboxError, match=r"^cannot keep bubblewrap: .* in ROLLSAFE_CACHE$"):
        conda.install("bubblewrap")


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    """Release images for two architectures, whose programs say which they are."""
    folder = tmp_path_factory.mktemp("mirror")
    tags = {"etcd": ["3.4.13-0", "3.6.6-0", "3.7.0-0"]}
    tags["kube-apiserver"] = tags[MANAGER] = ["v1.35.2", "v1.36.0-rc.1", "v1.36.1"]
    with images.registry(folder) as host:
        for program, tag in ((each, tag) for each in tags for tag in tags[each]):
            name, said = f"{host}/k8s/{program}:{tag}", tag.replace("1.36.1", "1.35.2")
            for machine in "amd64", "arm64":
                file = {f"usr/local/bin/{program}": f"#!/bin/sh\necho {said} {machine}\n"}
                images.layout(
                    built := folder / machine / program / tag, [images.layer(file)], machine
                )
                images.crane("push", built, f"{name}-{machine}x")
            parts = (f"--manifest={name}-{machine}x" for machine in ("amd64", "arm64"))
            images.crane("index", "append", *parts, f"--tag={name}")
        yield host


@pytest.fixture
def mirrored(mirror, tmp_path, monkeypatch):
    """A machine that has only crane, and for which conda-forge has nothing."""
    monkeypatch.setenv("PATH", str(tools.path("crane").parent))
    monkeypatch.setenv("KUBEBUILDER_ASSETS", "")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("ROLLSAFE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("ROLLSAFE_KUBERNETES_REGISTRY", f"{mirror}/k8s/")
    monkeypatch.setattr(conda, "published", lambda _: [])


@pytest.mark.parametrize(
    ("machine", "built_for", "cluster"),
    [("aarch64", "arm64", "v1.35.2"), ("x86_64", "amd64", "v1.35.0-eks-1")],
)
def test_what_conda_forge_lacks_comes_from_the_release_images(
    mirrored, monkeypatch, machine, built_for, cluster
):
    monkeypatch.setattr("platform.machine", lambda: machine)
    if built_for == "amd64":
        cached("1.34.3"), cached("3.4.16", "etcd", ["etcd"])
    found = binaries.find(cluster, download=True)
    programs = found.apiserver, found.controller_manager, found.etcd
    said = [program.read_text().split()[-2:] for program in programs]
    assert said == [["v1.35.2", built_for], ["v1.35.2", built_for], ["3.6.6-0", built_for]]
    assert binaries.find(cluster) == found


def test_what_the_mirror_cannot_give_is_refused_with_what_it_can(mirrored, monkeypatch):
    with pytest.raises(SandboxError, match=r"has none; 1\.35\.2, 1\.36\.1 can be fetched$"):
        binaries.exact("1.37", download=True)
    with pytest.raises(SandboxError, match=r"has 1\.35\.2 under the tag v1\.36\.1"):
        binaries.exact("1.36", download=True)
    monkeypatch.setattr("platform.machine", lambda: "s390x")
    with pytest.raises(SandboxError, match="is for linux/amd64, linux/arm64, and this machine is"):
        binaries.exact("1.35", download=True)
    assert conda.installed("kubernetes-server") == {}


def test_a_program_that_does_not_match_its_digest_is_not_kept(mirrored, mirror, monkeypatch):
    with images.guarded(mirror, login=None, edit=lambda b: b.replace(b"echo", b"evil")) as host:
        monkeypatch.setenv("ROLLSAFE_KUBERNETES_REGISTRY", f"{host}/k8s")
        with pytest.raises(SandboxError, match="does not match its digest"):
            binaries.exact("1.35.2", download=True)
    assert conda.installed("kubernetes-server") == {}


def test_without_the_registry_the_nearest_minor_serves_and_that_is_said(places, monkeypatch):
    def unreachable(*_):
        raise SandboxError("cannot pull")

    monkeypatch.setattr(releaseimages, "published", unreachable)
    said = []
    assert binaries.find("v1.36.2", download=True, progress=said.append).version == (1, 34, 4)
    assert said[0].startswith("cannot pull")


def test_a_supplied_server_gets_its_controller_manager_from_the_release_images(
    mirrored, tmp_path, monkeypatch
):
    monkeypatch.setattr(conda, "published", lambda _: [(1, 35, 0)])
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(supply(tmp_path / "assets", "1.35.2")))
    found = binaries.find("v1.35.2", download=True)
    assert found.controller_manager == cache.folder() / "kubernetes-server/1.35.2/bin" / MANAGER
