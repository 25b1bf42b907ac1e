"""The per-user cache of programs and images. An entry counts only while it is whole."""

import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kubectl_rollsafe.errors import SandboxError

# The list of an entry's files, where and as a conda package has it.
_INVENTORY = "info/paths.json"


def folder() -> Path:
    if chosen := os.environ.get("ROLLSAFE_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kubectl-rollsafe"


def is_whole(entry: Path) -> bool:
    """Whether each of its files is there, at its size."""
    try:
        for file in json.loads((entry / _INVENTORY).read_bytes())["paths"]:
            size = (entry / file["_path"]).lstat().st_size
            if file["path_type"] == "hardlink" and size != file["size_in_bytes"]:
                return False
    except (OSError, ValueError, LookupError, TypeError):
        return False
    return True


def keep(entry: Path, fill: Callable[[Path], object]) -> None:
    """Has `fill` make the entry in an empty folder, unless it is whole already."""
    with _locked(entry.parent):
        if is_whole(entry):  # another run was first
            return
        # The rename makes it appear whole or not at all.
        staging = entry.with_name(".partial")
        shutil.rmtree(staging, ignore_errors=True)
        try:
            staging.mkdir(mode=0o700)
            fill(staging)
            _take_inventory(staging)
            shutil.rmtree(entry, ignore_errors=True)
            staging.rename(entry)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def writing(what: str) -> Iterator[None]:
    """Turns a failure to write the cache into a message about `what`."""
    try:
        yield
    except OSError as error:
        raise SandboxError(
            f"cannot keep {what}: {error.strerror or error}; check that {folder()} is writable "
            "and has room, or name another folder in ROLLSAFE_CACHE"
        ) from error


def _take_inventory(entry: Path) -> None:
    files = [
        {
            "_path": str(path.relative_to(entry)),
            "path_type": "softlink" if path.is_symlink() else "hardlink",
            "size_in_bytes": path.lstat().st_size,
        }
        for path in entry.rglob("*")
        if path.is_symlink() or not path.is_dir()
        if not path.is_relative_to(entry / "info")
    ]
    (entry / _INVENTORY).parent.mkdir(exist_ok=True)
    (entry / _INVENTORY).write_text(json.dumps({"paths": files}))


@contextmanager
def _locked(parent: Path) -> Iterator[None]:
    parent.mkdir(parents=True, exist_ok=True)
    with (parent / ".lock").open("w") as lock:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX)
        yield
