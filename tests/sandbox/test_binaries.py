import pytest

from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.sandbox import binaries


def supply(folder, version):
    folder.mkdir(parents=True)
    for name in ("etcd", "kube-apiserver"):
        (folder / name).write_text(f"#!/bin/sh\necho Kubernetes v{version}\n")
        (folder / name).chmod(0o755)
    return folder


@pytest.fixture
def places(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(supply(tmp_path / "assets", "1.30.1")))
    monkeypatch.setenv("PATH", str(supply(tmp_path / "path", "1.32.0")))
    monkeypatch.setenv("ROLLSAFE_CACHE", str(tmp_path / "cache"))
    for version in ("1.30.9", "1.34.3"):
        supply(tmp_path / "cache" / "kubernetes-server" / version / "bin", version)
    return tmp_path


@pytest.mark.parametrize(
    ("minor", "place", "version"),
    [
        (30, "assets", (1, 30, 1)),
        (31, "path", (1, 32, 0)),
        (32, "path", (1, 32, 0)),
        (36, "cache", (1, 34, 3)),
        (None, "cache", (1, 34, 3)),
    ],
)
def test_the_nearest_minor_wins_and_then_the_first_place(places, minor, place, version):
    found = binaries.find(minor)
    assert (found.apiserver.relative_to(places).parts[0], found.version) == (place, version)
    assert found.etcd == places / "assets" / "etcd"


def test_a_program_that_is_no_api_server_is_named(places):
    (places / "assets" / "kube-apiserver").write_text("#!/bin/sh\n")
    with pytest.raises(SandboxError, match="assets/kube-apiserver --version names no"):
        binaries.find(30)
