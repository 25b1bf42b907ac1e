import pytest

from kubectl_rollsafe.errors import InputError, SandboxError
from kubectl_rollsafe.sandbox.plane import binaries, conda

MANAGER = "kube-controller-manager"


def supply(folder, version, names=("etcd", "kube-apiserver")):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / name).write_text(f"#!/bin/sh\necho Kubernetes v{version}\n")
        (folder / name).chmod(0o755)
    return folder


def cache(version):
    folder = conda.cache() / "kubernetes-server" / version / "bin"
    return supply(folder, version, ("kube-apiserver", MANAGER))


@pytest.fixture
def places(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(supply(tmp_path / "assets", "1.30.1")))
    monkeypatch.setenv("PATH", str(supply(tmp_path / "path", "1.32.0")))
    monkeypatch.setenv("ROLLSAFE_CACHE", str(tmp_path / "cache"))
    for version in ("1.30.9", "1.34.0", "1.34.3"):
        cache(version)
    published = [(1, 28, 0), (1, 30, 1), (1, 34, 1), (1, 34, 4)]
    monkeypatch.setattr(conda, "published", lambda _: published)
    monkeypatch.setattr(
        conda, "install", lambda _, choose: cache(".".join(map(str, choose(published))))
    )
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
        ("1.34.2", True, "conda-forge has 1.30.1, 1.34.1, 1.34.4"),
        ("1.28", True, "1.29 is the oldest that works"),
    ],
)
def test_a_version_that_cannot_be_had_names_those_that_can(places, text, download, ending):
    with pytest.raises(SandboxError) as raised:
        binaries.exact(text, download=download)
    here = "this machine has 1.30.1, 1.30.9, 1.32.0, 1.34.0, 1.34.3"
    assert str(raised.value) == f"Kubernetes {text} is not available: {here}; {ending}"


@pytest.mark.parametrize("text", ["", "latest", "2.0", "1", "1.34.0.1"])
def test_what_is_no_version_is_refused(text):
    with pytest.raises(InputError, match="expected a version such as"):
        binaries.exact(text)


def test_a_program_that_is_no_api_server_is_named(places):
    (places / "assets" / "kube-apiserver").write_text("#!/bin/sh\n")
    with pytest.raises(SandboxError, match="assets/kube-apiserver --version names no"):
        binaries.find("v1.30.1")
