"""Finds the control plane's programs: in KUBEBUILDER_ASSETS, on PATH, in the cache, or online."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from kubectl_rollsafe.errors import InputError, SandboxError
from kubectl_rollsafe.sandbox.plane import conda
from kubectl_rollsafe.sandbox.plane.conda import Version

_SERVER_PACKAGE = "kubernetes-server"
_OLDEST_MINOR = 29

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Binaries:
    """The programs of one control plane."""

    etcd: Path
    apiserver: Path
    version: Version
    # Of the API server's own version. envtest's assets have none.
    controller_manager: Path | None

    @property
    def minor(self) -> int:
        return self.version[1]

    @property
    def dotted(self) -> str:
        return _dotted(self.version)


def find(
    server_version: str | None, *, download: bool = False, progress: Progress = lambda _: None
) -> Binaries:
    """The nearest to a cluster's version, such as `v1.34.2-eks-1`; for None, the newest.

    That is its own patch, else the newest of its minor, else the newest of the nearest minor.
    """
    found = re.search(r"(?<![\d.])(1)\.(\d+)(?:\.(\d+))?", server_version or "")
    wanted = tuple(int(part) for part in found.groups() if part) if found else ()
    servers = _at_hand()
    best = _nearest(servers, wanted)
    if download and not (best and wanted in ((), best) and _controller_manager(best, servers)):
        usable = bool(best and best[:2] == wanted[:2]) or bool(best and not wanted)
        best = _nearest([*servers, *_published(progress, optional=usable)], wanted)
    if best is None:
        raise _missing(f"kube-apiserver 1.{_OLDEST_MINOR} or later")
    return _complete(best, servers, download, progress)


def exact(text: str, *, download: bool = False, progress: Progress = lambda _: None) -> Binaries:
    """The patch that `text` names, or the newest of the minor that it names."""
    found = re.fullmatch(r"v?(?:1\.(\d{1,4})(?:\.(\d{1,4}))?|(\d{2,4}))", text.strip())
    if not found:
        raise InputError(f"--kubernetes {text}: expected a version such as 1.34 or 1.34.0")
    wanted = (1, *(int(part) for part in found.groups() if part))

    def fitting(versions: Iterable[Version]) -> list[Version]:
        return [version for version in versions if version[: len(wanted)] == wanted]

    servers = _at_hand()
    online: list[Version] = []
    if download and wanted not in servers:
        online = _published(progress, optional=bool(fitting(servers)))
    if choices := fitting([*servers, *online]):
        return _complete(max(choices), servers, download, progress)
    elsewhere = f"conda-forge has {_listed(online)}" if download else "--download may fetch it"
    if wanted[1] < _OLDEST_MINOR:
        elsewhere = f"1.{_OLDEST_MINOR} is the oldest that works"
    raise SandboxError(
        f"Kubernetes {_dotted(wanted)} is not available: this machine has {_listed(servers)}; "
        f"{elsewhere}"
    )


def _nearest(versions: Iterable[Version], wanted: Version) -> Version | None:
    """Between two minors equally far the newer wins: it knows every field of the older."""

    def rank(version: Version) -> tuple[bool, int, Version]:
        return version == wanted, -abs(version[1] - wanted[1]) if wanted else 0, version

    return max(versions, key=rank, default=None)


def _at_hand() -> dict[Version, list[Path]]:
    """Each version's API servers, in the order of the places searched."""
    cached = conda.installed(_SERVER_PACKAGE)
    found = [(_version_of(program), program) for program in _supplied("kube-apiserver")]
    found += [(version, folder / "kube-apiserver") for version, folder in cached.items()]
    return {
        version: [program for other, program in found if other == version]
        for version, _ in found
        if version >= (1, _OLDEST_MINOR)
    }


def _published(progress: Progress, *, optional: bool) -> list[Version]:
    """Where something at hand will do, being offline is no failure."""
    try:
        return [v for v in conda.published(_SERVER_PACKAGE) if v >= (1, _OLDEST_MINOR)]
    except SandboxError as error:
        if not optional:
            raise
        progress(f"{error}; going on with what is on this machine")
        return []


def _complete(
    version: Version, servers: dict[Version, list[Path]], download: bool, progress: Progress
) -> Binaries:
    manager = _controller_manager(version, servers)
    lacks_manager = download and not manager
    if version not in servers or (lacks_manager and version in _published(progress, optional=True)):
        progress(f"fetching Kubernetes {_dotted(version)} from conda-forge")
        servers = {version: [conda.install(_SERVER_PACKAGE, lambda _: version) / "kube-apiserver"]}
        manager = _controller_manager(version, servers)
    return Binaries(_etcd(download, progress), servers[version][0], version, manager)


def _controller_manager(version: Version, servers: dict[Version, list[Path]]) -> Path | None:
    name = "kube-controller-manager"
    candidates = [
        *(server.with_name(name) for server in servers.get(version, ())),
        *_supplied(name),
    ]
    cached = conda.installed(_SERVER_PACKAGE).get(version)
    for program in filter(shutil.which, candidates):
        if program.parent == cached or _version_of(program) == version:
            return program
    return None


def _etcd(download: bool, progress: Progress) -> Path:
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


def _dotted(version: Version) -> str:
    return ".".join(map(str, version))


def _listed(versions: Iterable[Version]) -> str:
    return ", ".join(map(_dotted, sorted(versions))) or "none"


def _missing(what: str) -> SandboxError:
    return SandboxError(
        f"found no {what} in KUBEBUILDER_ASSETS, on PATH or in {conda.cache()}; "
        "pass --download to fetch it from conda-forge"
    )
