"""Finds etcd and kube-apiserver: in KUBEBUILDER_ASSETS, then on PATH, then in the cache."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.sandbox import conda
from kubectl_rollsafe.sandbox.conda import Version

_SERVER_PACKAGE = "kubernetes-server"
_OLDEST_MINOR = 29


@dataclass(frozen=True)
class Binaries:
    etcd: Path
    apiserver: Path
    version: Version

    @property
    def minor(self) -> int:
        return self.version[1]

    @property
    def controller_manager(self) -> Path:
        return self.apiserver.with_name("kube-controller-manager")


def find(
    minor: int | None, *, download: bool = False, progress: Callable[[str], None] = lambda _: None
) -> Binaries:
    """The API server nearest to Kubernetes 1.`minor` (None: the newest), and an etcd."""
    servers: dict[Version, Path] = {}
    for program in _supplied("kube-apiserver"):
        servers.setdefault(_version_of(program), program)
    if not any(version[1] == minor for version in servers):
        for version, folder in conda.installed(_SERVER_PACKAGE).items():
            servers.setdefault(version, folder / "kube-apiserver")
    if download and not any(minor in (None, version[1]) for version in servers):
        progress("fetching kube-apiserver from conda-forge")
        folder = conda.install(_SERVER_PACKAGE, lambda published: nearest(published, minor))
        servers.setdefault(_version_of(folder / "kube-apiserver"), folder / "kube-apiserver")
    chosen = nearest(servers, minor)
    if chosen is None:
        raise _missing(f"kube-apiserver 1.{_OLDEST_MINOR} or later")
    return Binaries(_etcd(download, progress), servers[chosen], chosen)


def nearest(versions: Iterable[Version], minor: int | None) -> Version | None:
    """Between two minors equally far the newer wins: it knows every field of the older."""
    usable = [version for version in versions if version >= (1, _OLDEST_MINOR)]
    return max(usable, key=lambda v: (-abs(v[1] - minor) if minor else 0, v), default=None)


def _etcd(download: bool, progress: Callable[[str], None]) -> Path:
    if supplied := next(_supplied("etcd"), None):
        return supplied
    if cached := conda.installed("etcd"):
        return cached[max(cached)] / "etcd"
    if not download:
        raise _missing("etcd")
    progress("fetching etcd from conda-forge")
    return conda.install("etcd", lambda published: max(published, default=None)) / "etcd"


def _supplied(name: str) -> Iterator[Path]:
    for folders in (os.environ.get("KUBEBUILDER_ASSETS"), os.environ.get("PATH")):
        if folders and (found := shutil.which(name, path=folders)):
            yield Path(found).absolute()


def _version_of(program: Path) -> Version:
    try:
        answer = subprocess.run([program, "--version"], capture_output=True, timeout=60).stdout
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SandboxError(f"cannot run {program}: {error}") from error
    if found := re.search(rb"v(\d+)\.(\d+)\.(\d+)", answer):
        return tuple(map(int, found.groups()))
    raise SandboxError(f"{program} --version names no Kubernetes version; replace or remove it")


def _missing(what: str) -> SandboxError:
    return SandboxError(
        f"found no {what} in KUBEBUILDER_ASSETS, on PATH or in {conda.cache()}; "
        "pass --download to fetch it from conda-forge"
    )
