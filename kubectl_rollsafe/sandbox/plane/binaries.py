"""Finds the control plane's programs: in KUBEBUILDER_ASSETS, on PATH, in the cache, or online.

Online is conda-forge, and for what that lacks, Kubernetes' own release images.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kubectl_rollsafe.errors import InputError, SandboxError
from kubectl_rollsafe.sandbox import cache, conda, engine
from kubectl_rollsafe.sandbox.conda import Progress, Version, dotted
from kubectl_rollsafe.sandbox.images import platforms
from kubectl_rollsafe.sandbox.plane import releaseimages
from kubectl_rollsafe.sandbox.plane.releaseimages import SERVERS

_OLDEST_MINOR = 29
# conda-forge's etcd is 3.4.16, which is known to serve no later Kubernetes than this.
_LAST_ON_OLD_ETCD = (1, 34)
_NEW_ETCD = (3, 5)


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
        return dotted(self.version)


def find(
    server_version: str | None, *, download: bool = False, progress: Progress = lambda _: None
) -> Binaries:
    """The control plane nearest to a version such as `v1.34.2-eks-1`; for None, the newest.

    That is its own patch, else the newest of its minor, else the newest of the nearest minor.
    """
    found = re.search(r"(?<![\d.])(1)\.(\d+)(?:\.(\d+))?", server_version or "")
    wanted = tuple(int(part) for part in found.groups() if part) if found else ()
    servers, online = _at_hand(), _Online(SERVERS, progress)
    best = _nearest(servers, wanted)
    if download and not (best and wanted in ((), best) and _controller_manager(best, servers)):
        # One that is at hand and lacks its controller manager needs its very patch.
        online.ask(best if best and best == wanted else wanted[:2], wanted)
        best = _nearest([*servers, *online.offers], wanted)
        online.require(bool(online.offers or _fitting(servers, wanted[:2])))
    if best is None:
        raise _missing(f"kube-apiserver 1.{_OLDEST_MINOR} or later", download)
    return _complete(best, servers, online, download)


def exact(text: str, *, download: bool = False, progress: Progress = lambda _: None) -> Binaries:
    """The patch that `text` names, or the newest of the minor that it names."""
    found = re.fullmatch(r"v?(?:1\.(\d{1,4})(?:\.(\d{1,4}))?|(\d{2,4}))", text.strip())
    if not found:
        raise InputError(f"--kubernetes {text}: expected a version such as 1.34 or 1.34.0")
    wanted = (1, *(int(part) for part in found.groups() if part))
    servers, online = _at_hand(), _Online(SERVERS, progress)
    is_complete = wanted in servers and _controller_manager(wanted, servers)
    if download and not is_complete and wanted[1] >= _OLDEST_MINOR:
        online.ask(wanted, wanted)
    if choices := _fitting([*servers, *online.offers], wanted):
        online.require(can_go_on=True)
        return _complete(max(choices), servers, online, download)
    elsewhere = [f"{_listed(online.offers, wanted)} can be fetched", *map(str, online.failures)]
    if wanted[1] < _OLDEST_MINOR:
        elsewhere = [f"1.{_OLDEST_MINOR} is the oldest that works"]
    elif not download:
        elsewhere = ["--download may fetch it"]
    raise SandboxError(
        f"Kubernetes {dotted(wanted)} is not available for linux/{platforms.architecture()}: "
        f"this machine has {_listed(servers, wanted)}; {'; '.join(elsewhere)}"
    )


class _Online:
    """The versions of a package that can be fetched, as far as anyone was asked."""

    def __init__(self, package: str, progress: Progress) -> None:
        self.progress = progress
        # Each fetches one version, and returns its `bin` folder.
        self.offers: dict[Version, Callable[[], Path]] = {}
        self.failures: list[SandboxError] = []
        self._package = package
        self._oldest = (1, _OLDEST_MINOR) if package == SERVERS else ()

    def ask(self, start: Version, wanted: Version) -> None:
        """Fills `offers` from conda-forge, and from the registry if none begins with `start`."""
        self.ask_conda()
        if not _fitting(self.offers, start):
            self.ask_registry(wanted)

    def ask_conda(self) -> None:
        try:
            versions = conda.published(self._package) if sys.platform == "linux" else []
        except SandboxError as error:
            self.failures.append(error)
        else:
            self.offers |= {v: partial(self._from_conda, v) for v in versions if v >= self._oldest}

    def ask_registry(self, wanted: Version = ()) -> None:
        try:
            tags = releaseimages.published(self._package, wanted, self.progress)
        except SandboxError as error:
            self.failures.append(error)
        else:
            usable = (version for version in tags if version >= self._oldest)
            self.offers = {v: partial(self._from_images, v, tags[v]) for v in usable} | self.offers

    def require(self, can_go_on: bool) -> None:
        """Raises for a source that failed, or only reports it if the run `can_go_on`."""
        if self.failures and not can_go_on:
            raise SandboxError("; and ".join(dict.fromkeys(map(str, self.failures))))
        for failure in self.failures:
            self.progress(f"{failure}; going on without that")

    def _from_conda(self, version: Version) -> Path:
        self.progress(f"fetching {self._package} {dotted(version)} from conda-forge")
        return conda.install(self._package, lambda _: version)

    def _from_images(self, version: Version, tag: str) -> Path:
        entry, machine = cache.folder() / self._package / dotted(version), platforms.architecture()
        folder = releaseimages.install(self._package, tag, entry, machine, self.progress)
        if (
            self._package == SERVERS
            and (found := _version_of(folder / "kube-apiserver")) != version
        ):
            shutil.rmtree(entry)
            raise SandboxError(
                f"{releaseimages.registry()} has {dotted(found)} under the tag {tag}"
            )
        return folder


def _fitting(versions: Iterable[Version], start: Version) -> list[Version]:
    return [version for version in versions if version[: len(start)] == start]


def _nearest(versions: Iterable[Version], wanted: Version) -> Version | None:
    """The version nearest to `wanted`. On a tie the newer, which knows the other's fields."""

    def rank(version: Version) -> tuple[bool, int, Version]:
        return version == wanted, -abs(version[1] - wanted[1]) if wanted else 0, version

    return max(versions, key=rank, default=None)


def _at_hand() -> dict[Version, list[Path]]:
    """Each version's API servers, in the order of the places searched."""
    cached = conda.installed(SERVERS)
    found = [(_version_of(program), program) for program in _supplied("kube-apiserver")]
    found += [(version, folder / "kube-apiserver") for version, folder in cached.items()]
    return {
        version: [program for other, program in found if other == version]
        for version, _ in found
        if version >= (1, _OLDEST_MINOR)
    }


def _complete(
    version: Version, servers: dict[Version, list[Path]], online: _Online, download: bool
) -> Binaries:
    manager = _controller_manager(version, servers)
    if version not in servers or (not manager and version in online.offers):
        servers = {version: [online.offers[version]() / "kube-apiserver"]}
        manager = _controller_manager(version, servers)
    return Binaries(
        _etcd(version, download, online.progress), servers[version][0], version, manager
    )


def _controller_manager(version: Version, servers: dict[Version, list[Path]]) -> Path | None:
    name, cached = "kube-controller-manager", conda.installed(SERVERS).get(version)
    beside = filter(shutil.which, (server.with_name(name) for server in servers.get(version, ())))
    for program in (*beside, *_supplied(name)):
        if program.parent == cached or _version_of(program) == version:
            return program
    return None


def _etcd(kubernetes: Version, download: bool, progress: Progress) -> Path:
    if supplied := next(_supplied("etcd"), None):
        return supplied
    cached, online = conda.installed("etcd"), _Online("etcd", progress)
    least = _NEW_ETCD if kubernetes[:2] > _LAST_ON_OLD_ETCD else (3,)
    if download and max(cached, default=()) < least:
        online.ask_conda()
        if max(online.offers, default=()) < least:
            online.ask_registry()
        online.require(bool(cached or online.offers))
    if not (newest := max([*cached, *online.offers], default=None)):
        raise _missing("etcd", download)
    return (cached.get(newest) or online.offers[newest]()) / "etcd"


def _supplied(name: str) -> Iterator[Path]:
    if engine.is_used():
        yield engine.PROGRAMS / name
        return
    for folders in (os.environ.get("KUBEBUILDER_ASSETS"), os.environ.get("PATH")):
        if folders and (found := shutil.which(name, path=folders)):
            yield Path(found).absolute()


def _version_of(program: Path) -> Version:
    words = [*(engine.command(program) if engine.is_used() else [str(program)]), "--version"]
    try:
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SandboxError(f"cannot run {program}: {error}; replace or remove it") from error
    if found := re.search(rb"v(\d+)\.(\d+)\.(\d+)", done.stdout):
        return tuple(map(int, found.groups()))
    raise SandboxError(f"{program} --version names no Kubernetes version; replace or remove it")


def _listed(versions: Iterable[Version], wanted: Version) -> str:
    """Every patch of the wanted minor, and the newest of each other."""
    shown = {v if v[:2] == wanted[:2] else v[:2]: v for v in sorted(versions)}
    return ", ".join(map(dotted, shown.values())) or "none"


def _missing(what: str, download: bool) -> SandboxError:
    step = "pass --download to fetch it"
    if download:
        step = (
            f"neither conda-forge nor {releaseimages.registry()} has one for "
            f"linux/{platforms.architecture()}"
        )
    return SandboxError(
        f"found no {what} in KUBEBUILDER_ASSETS or on PATH, and no whole one in {cache.folder()}; "
        f"{step}"
    )
