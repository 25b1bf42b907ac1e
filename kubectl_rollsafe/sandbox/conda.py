"""Programs from conda-forge, kept in the cache. Only `published` and `install` use the network."""

import atexit
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.sandbox import cache

if TYPE_CHECKING:
    from rattler import RepoDataRecord

Version = tuple[int, ...]
# Takes a line that tells the user what is going on.
Progress = Callable[[str], None]

# How rattler words a disk that is full, read-only or another user's.
_DISK_FAULT = re.compile(r"os error (13|28|30|69|122)\b")


def installed(package: str) -> dict[Version, Path]:
    """The `bin` folder of each version that is whole in the cache."""
    return {
        version: folder / "bin"
        for folder in (cache.folder() / package).glob("*")
        if (version := _release(folder.name)) and cache.is_whole(folder)
    }


def program(name: str, package: str, download: bool, progress: Progress) -> Path:
    """From PATH, else the cache, else conda-forge."""
    if found := shutil.which(name):
        return Path(found).absolute()
    if cached := installed(package):
        return cached[max(cached)] / name
    if not download:
        raise SandboxError(
            f"found no {name} on PATH, and no whole one in {cache.folder()}; "
            "pass --download to fetch it"
        )
    progress(f"fetching {package} from conda-forge")
    return install(package) / name


def published(package: str) -> list[Version]:
    with _fetching(package):
        return sorted(_records(package, None))


def install(
    package: str,
    choose: Callable[[Sequence[Version]], Version | None] = max,
    platform: str | None = None,
) -> Path:
    """The `bin` folder of the version that `choose` picks from those published.

    `platform` is conda's name for another one than this machine's, such as `linux-aarch64`.
    """
    import asyncio

    import rattler
    from rattler.package_streaming import download_and_extract

    with _fetching(package):
        records = _records(package, platform)
        if not (records and (version := choose(sorted(records)))):
            raise SandboxError(
                f"conda-forge has no {package} for {platform or rattler.Subdir.current()}; "
                "install it yourself, on PATH"
            )
        url, digest = records[version].url, records[version].sha256
        folder = cache.folder() / (platform or "") / package / dotted(version)
        # These programs need nothing but the system's libraries, so one package is enough.
        cache.keep(
            folder, lambda to: asyncio.run(download_and_extract(rattler.Client(), url, to, digest))
        )
    return folder / "bin"


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


@contextmanager
def _fetching(package: str) -> Iterator[None]:
    # A thread of rattler's outlasts its answer by a moment, and aborts a Python that is exiting.
    atexit.unregister(time.sleep)
    atexit.register(time.sleep, 0.2)
    with cache.writing(package):
        (cache.folder() / ".index").mkdir(parents=True, exist_ok=True)
        try:
            yield
        except Exception as error:  # rattler's exceptions share no other base
            if isinstance(error, SandboxError) or getattr(error, "errno", None):
                raise
            cause = " ".join(str(error).split())
            if fault := _DISK_FAULT.search(cause):
                raise OSError(os.strerror(int(fault[1]))) from error
            raise SandboxError(f"cannot fetch {package} from conda-forge: {cause}") from error


def _records(package: str, platform: str | None) -> dict[Version, "RepoDataRecord"]:
    """The latest build of each release."""
    import asyncio

    import rattler

    gateway = rattler.Gateway(cache_dir=cache.folder() / ".index")
    subdir = rattler.Subdir(platform) if platform else rattler.Subdir.current()
    query = gateway.query(["conda-forge"], [subdir], [package], recursive=False)
    builds = sorted(
        (r for found in asyncio.run(query) for r in found), key=lambda r: r.build_number
    )
    return {release: build for build in builds if (release := _release(str(build.version)))}


def _release(text: str) -> Version | None:
    return tuple(map(int, text.split("."))) if re.fullmatch(r"\d+(\.\d+)+", text) else None
