"""Keeps every test away from the user's clusters, and offers a throwaway one instead."""

import compileall
import os
import signal
import socket
import tempfile
from pathlib import Path

import pytest

from kubectl_rollsafe.sandbox import cache

pytest.register_assert_rewrite("tests.support.vectors", "tests.support.reports")

# They need root, and `make test-node` names them.
collect_ignore = ["node"]
_PLANES = {"plane", "own_plane", "bare_plane"}
# Folders and files that start a sandbox, build a release, or try very many cases.
_SLOW = {
    *("e2e", "sandbox", "release"),
    *("test_seeing_less", "test_save_accept", "test_growth", "test_damaged_templates"),
    *("test_fixes", "test_like_kubectl", "test_plainyaml", "test_writer", "test_completion"),
}


def pytest_itemcollected(item):
    names = item.path.with_suffix("").parts[len(item.config.rootpath.parts) :]
    if _SLOW.intersection(names) or _PLANES.intersection(item.fixturenames):
        item.add_marker("slow")


def pytest_configure(config):
    # Under PYTHONDONTWRITEBYTECODE, each of the tests' many processes would compile all this anew.
    for folder in "kubectl_rollsafe", "tests/support":
        compileall.compile_dir(config.rootpath / folder, quiet=1)
    # A shell starts its background jobs with Ctrl-C ignored, and our children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Before collection, so that imports and fixtures of any scope are covered too.
    home = tempfile.TemporaryDirectory(prefix="home-")
    patch = pytest.MonkeyPatch()
    config.add_cleanup(home.cleanup)
    config.add_cleanup(patch.undo)
    patch.setenv("ROLLSAFE_CACHE", str(cache.folder()))
    # No test asks Kubernetes' own registry: this port of ours takes no connection.
    config.add_cleanup((closed := socket.socket()).close)
    closed.bind(("127.0.0.1", 0))
    patch.setenv("ROLLSAFE_KUBERNETES_REGISTRY", f"127.0.0.1:{closed.getsockname()[1]}")
    patch.delenv("ROLLSAFE_ENGINE", raising=False)
    # With no KUBECONFIG a client falls back on ~/.kube/config, then on the pod it runs in.
    patch.setenv("KUBECONFIG", str(Path(home.name) / "no-cluster"))
    if (Path.home() / ".kube").exists():
        patch.setenv("HOME", home.name)
    for name in list(os.environ):
        if name.startswith(("KUBERNETES_", "HELM_KUBE")):
            patch.delenv(name)


@pytest.fixture(scope="session")
def plane():
    """One control plane for each pytest process. TEST_MINOR=31 runs it on Kubernetes 1.31."""
    from tests.support import tools
    from tests.support.plane import Plane

    with Plane(minor=int(os.environ.get("TEST_MINOR", tools.MINOR))) as running:
        yield running


@pytest.fixture
def namespace(plane):
    return plane.namespace()


@pytest.fixture
def stage(plane, namespace, tmp_path):
    from tests.support.stage import Stage

    return Stage(plane, namespace, tmp_path)


@pytest.fixture
def own_plane():
    """For a rehearsal of a release, which would ask about the widgets of every other test too."""
    from tests.support.plane import Plane

    with Plane() as running:
        yield running


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    """The widget operator's."""
    from tests.support import releases

    return releases.build_image(tmp_path_factory.mktemp("image") / "layout")


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """Keeps the user's image cache and registry logins out of a test."""
    from tests.support import releases

    folder = releases.cache_without_images(tmp_path / "cache")
    monkeypatch.setenv("ROLLSAFE_CACHE", str(folder))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path / "docker"))
    return folder
