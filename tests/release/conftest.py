"""One real release for the whole run, and real krew to install it."""

import fcntl
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest

from kubectl_rollsafe.sandbox import cache
from tests.support import cli

KREW = "sigs.k8s.io/krew/cmd/krew@v0.5.0"


def _once(folder, fill):
    """Whichever process comes first fills the folder. It appears whole or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f".{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as staging:
                fill(Path(staging, "content"))
                Path(staging, "content").rename(folder)
    return folder


@pytest.fixture(scope="session")
def dist(tmp_path_factory):
    """What `make dist` writes, and the archive's contents in `unpacked`."""

    def build(folder):
        url = "https://releases.invalid/v1/"
        command = [sys.executable, "-m", "tools.release", "--url", url, "--to", folder]
        subprocess.run(command, cwd=cli.ROOT, check=True)
        with tarfile.open(next(folder.glob("*.tar.gz"))) as packed:
            packed.extractall(folder / "unpacked", filter="data")

    own = tmp_path_factory.getbasetemp()
    return _once((own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "dist", build)


@pytest.fixture(scope="session")
def archive(dist):
    (only,) = dist.glob("*.tar.gz")
    return only


@pytest.fixture(scope="session")
def krew():
    def build(folder):
        if not shutil.which("go"):
            pytest.skip("krew is built from its Go module, and there is no `go` on PATH")
        env = {**os.environ, "GOBIN": str(folder)}
        quickly = "-gcflags=all=-N -l -dwarf=false"
        subprocess.run(["go", "install", quickly, KREW], cwd=folder.parent, env=env, check=True)

    return _once(cache.folder() / "krew" / KREW.partition("@")[2], build) / "krew"
