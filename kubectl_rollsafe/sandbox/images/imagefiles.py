"""Unpacks an image's files, and follows paths among them. Neither may lead out of their folder."""

import os
import shutil
import tarfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import IO

from kubectl_rollsafe.errors import SandboxError

# How much of a manifest or config is read. Registries take 4 MiB of a manifest.
DESCRIPTION_BYTES = 16 << 20
# Linux's own limit.
_MOST_LINKS = 40
_PROGRESS_SECONDS = 5
# The upper layers come first, so what is in an entry's way has replaced it.
_REPLACED = (FileExistsError, NotADirectoryError)


def unpack(stream: IO[bytes], root: Path, progress: Callable[[int], None]) -> None:
    """Everything becomes the user's to read and remove. Devices and set-id bits are left out.

    Links are made last, so that no file is written through one.
    """
    root.mkdir()
    links: list[tuple[Path, tarfile.TarInfo]] = []
    told = time.monotonic()
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for entry in archive:
            if not (path := _place(root, entry.name)):
                continue
            with suppress(*_REPLACED):
                path.parent.mkdir(parents=True, exist_ok=True)
                if entry.isdir():
                    path.mkdir()
                elif entry.issym() or entry.islnk():
                    links.append((path, entry))
                elif entry.isreg() and (content := archive.extractfile(entry)):
                    with path.open("xb") as file:
                        shutil.copyfileobj(content, file)
                    path.chmod(entry.mode & 0o755 | 0o600)
                    # Python checks its compiled files against this.
                    os.utime(path, (0, min(max(entry.mtime, 0), time.time())))
            if time.monotonic() - told >= _PROGRESS_SECONDS:
                told = time.monotonic()
                progress(entry.offset)
    # Every link's folder exists by now, so none is made through another link either.
    for path, entry in sorted(links, key=lambda link: link[1].issym()):
        with suppress(*_REPLACED, FileNotFoundError):
            if entry.issym():
                path.symlink_to(entry.linkname)
            elif (original := _place(root, entry.linkname)) and original.is_file():
                path.hardlink_to(original)


def resolve(root: Path, name: str) -> PurePosixPath:
    """The absolute path, free of links, that `name` is to a process whose root is `root`."""
    done: list[str] = []
    left, followed = name.split("/"), 0
    while left:
        part = left.pop(0)
        if part == "..":
            del done[-1:]
        elif part not in ("", "."):
            if not os.path.islink(path := root.joinpath(*done, part)):  # noqa: PTH114
                done.append(part)
                continue
            if (followed := followed + 1) > _MOST_LINKS:
                raise SandboxError(f"the links on the way to {name} go round in a circle")
            target = path.readlink()
            left = [*str(target).split("/"), *left]
            done = [] if target.is_absolute() else done
    return PurePosixPath("/", *done)


def locate(root: Path, name: str) -> Path:
    """The same, as a path on this machine."""
    return root.joinpath(*resolve(root, name).parts[1:])


def _place(root: Path, name: str) -> Path | None:
    parts = [part for part in name.split("/") if part not in ("", ".")]
    return root.joinpath(*parts) if parts and ".." not in parts else None
