"""A per-user cache of programs from conda-forge. Only `published` and `install` use the network."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from kubectl_rollsafe.errors import SandboxError

if TYPE_CHECKING:
    from rattler import RepoDataRecord

Version = tuple[int, ...]


def cache() -> Path:
    if chosen := os.environ.get("ROLLSAFE_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kubectl-rollsafe"


def installed(package: str) -> dict[Version, Path]:
    """The `bin` folder of each cached version."""
    return {
        version: folder / "bin"
        for folder in (cache() / package).glob("*")
        if (version := _release(folder.name))
    }


def program(name: str, package: str, download: bool, progress: Callable[[str], None]) -> Path:
    """From PATH, else the cache, else conda-forge."""
    if found := shutil.which(name):
        return Path(found).absolute()
    if cached := installed(package):
        return cached[max(cached)] / name
    if not download:
        raise SandboxError(
            f"found no {name} on PATH or in {cache()}; pass --download to fetch it from conda-forge"
        )
    progress(f"fetching {package} from conda-forge")
    return install(package, lambda published: max(published, default=None)) / name


def published(package: str) -> list[Version]:
    with _fetching(package):
        return sorted(_records(package))


def install(package: str, choose: Callable[[Sequence[Version]], Version | None]) -> Path:
    """The `bin` folder of the version that `choose` picks from those published."""
    import asyncio

    with _fetching(package):
        records = _records(package)
        version = choose(sorted(records))
        if version is None:
            raise SandboxError(f"conda-forge has no suitable {package} for this platform")
        folder = cache() / package / ".".join(map(str, version))
        asyncio.run(_unpack(records[version], folder))
    return folder / "bin"


@contextmanager
def _fetching(package: str) -> Iterator[None]:
    try:
        with locked(cache() / package):
            yield
    except SandboxError:
        raise
    except Exception as error:  # rattler's exceptions share no other base
        cause = " ".join(str(error).split())
        raise SandboxError(f"cannot fetch {package} from conda-forge: {cause}") from error


def _records(package: str) -> dict[Version, "RepoDataRecord"]:
    """The latest build of each release."""
    import asyncio

    import rattler

    gateway = rattler.Gateway(cache_dir=cache() / ".index")
    query = gateway.query(["conda-forge"], [rattler.Subdir.current()], [package], recursive=False)
    builds = sorted(
        (r for found in asyncio.run(query) for r in found), key=lambda r: r.build_number
    )
    return {release: build for build in builds if (release := _release(str(build.version)))}


async def _unpack(record: "RepoDataRecord", folder: Path) -> None:
    import rattler
    from rattler.package_streaming import download_and_extract

    if not folder.exists():
        # These programs need nothing but the system's libraries, so one package is enough.
        # The rename makes it appear complete or not at all.
        staging = Path(tempfile.mkdtemp(prefix=".partial-", dir=folder.parent))
        try:
            await download_and_extract(rattler.Client(), record.url, staging, record.sha256)
            staging.rename(folder)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _release(text: str) -> Version | None:
    return tuple(map(int, text.split("."))) if re.fullmatch(r"\d+(\.\d+)+", text) else None
