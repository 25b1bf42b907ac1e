"""A per-user cache of programs from conda-forge. Only `install` touches the network."""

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


def install(package: str, choose: Callable[[Sequence[Version]], Version | None]) -> Path:
    """The `bin` folder of the version that `choose` picks from those published."""
    import asyncio

    try:
        with _locked(cache() / package):
            return asyncio.run(_install(package, choose))
    except SandboxError:
        raise
    except Exception as error:  # rattler's exceptions share no other base
        cause = " ".join(str(error).split())
        raise SandboxError(f"cannot fetch {package} from conda-forge: {cause}") from error


async def _install(package: str, choose: Callable[[Sequence[Version]], Version | None]) -> Path:
    import rattler
    from rattler.package_streaming import download_and_extract

    gateway = rattler.Gateway(cache_dir=cache() / ".index")
    platform = rattler.Subdir.current()
    answers = await gateway.query(["conda-forge"], [platform], [package], recursive=False)
    records: dict[Version, RepoDataRecord] = {}
    for record in sorted((r for a in answers for r in a), key=lambda r: r.build_number):
        if release := _release(str(record.version)):
            records[release] = record
    version = choose(sorted(records))
    if version is None:
        raise SandboxError(f"conda-forge has no suitable {package} for {platform}")
    folder = cache() / package / ".".join(map(str, version))
    if not folder.exists():
        # These are self-contained Go programs, so unpacking one package is a whole install.
        # The rename makes it appear complete or not at all.
        staging = Path(tempfile.mkdtemp(prefix=".partial-", dir=folder.parent))
        try:
            record = records[version]
            await download_and_extract(rattler.Client(), record.url, staging, record.sha256)
            staging.rename(folder)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    return folder / "bin"


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _release(text: str) -> Version | None:
    return tuple(map(int, text.split("."))) if re.fullmatch(r"\d+(\.\d+)+", text) else None
