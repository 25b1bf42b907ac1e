"""Unpacks an image's layers, and follows paths among its files. Neither leads out of its folder.

`crane export` would be shorter, but it gives a hard link the content that a later layer put under
the other name, and cannot read a file whose layers are compressed in different ways.
"""

import gzip
import hashlib
import io
import os
import shutil
import sys
import tarfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.kube.objects import Object

# How much of a manifest or config is read. Registries take 4 MiB of a manifest.
DESCRIPTION_BYTES = 16 << 20
# Linux's own limit.
_MOST_LINKS = 40
_WHITEOUT, _OPAQUE = ".wh.", ".wh..wh..opq"
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"

Opener = Callable[[str], AbstractContextManager[IO[bytes]]]


class DamageError(SandboxError):
    """A layer is not what the image's config says."""


class Contents(NamedTuple):
    """An image at its source."""

    name: str
    config: Object
    # Lowest first: what `opened` calls each, and the digest of its plain tar.
    layers: Sequence[tuple[str, str]]
    opened: Opener

    @classmethod
    def of(cls, name: str, config: Object, layers: Sequence[str], opened: Opener) -> "Contents":
        digests = map(str, config["rootfs"]["diff_ids"] or ())
        return cls(name, config, list(zip(layers, digests, strict=True)), opened)

    def each_layer(self, take: Callable[[IO[bytes]], object]) -> None:
        """Hands on each as a plain tar, and then checks its digest."""
        for layer, digest in self.layers:
            with self.opened(layer) as stream, _checked(stream, digest, self.name) as plain:
                take(plain)


def apply(layer: IO[bytes], root: Path) -> None:
    """Puts one more layer on `root`.

    Everything becomes the user's to read and remove. Devices and set-id bits are left out.
    """
    root.mkdir(exist_ok=True)
    # A whiteout is only for what the lower layers have.
    own: set[Path] = set()
    with tarfile.open(fileobj=layer, mode="r|") as archive:
        for entry in archive:
            if not (path := _place(root, entry.name)):
                continue
            if path.name == _OPAQUE:
                own.update(path.parents)
                _remove(path.parent, own)
            elif not path.name.startswith(_WHITEOUT):
                own.update((path, *path.parents))
                # No runtime can put an entry below a file.
                with suppress(FileExistsError, NotADirectoryError):
                    _write(archive, entry, path, root)
            elif (name := path.name.removeprefix(_WHITEOUT)) not in ("", ".", ".."):
                _remove(path.with_name(name), own)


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
    """The path on this machine that `name` resolves to inside `root`."""
    return root.joinpath(*resolve(root, name).parts[1:])


def _place(root: Path, name: str) -> Path | None:
    """Where an entry goes. Only its last part can be a link."""
    parts = [part for part in name.split("/") if part not in ("", ".")]
    return locate(root, "/".join(parts[:-1])) / parts[-1] if parts and ".." not in parts else None


def _write(archive: tarfile.TarFile, entry: tarfile.TarInfo, path: Path, root: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if entry.isdir() and _is_folder(path):
        return
    # Never written over: a hard link to it keeps the old content.
    _remove(path, set())
    if entry.isdir():
        path.mkdir()
    elif entry.issym():
        path.symlink_to(entry.linkname)
    elif entry.islnk() and (original := _place(root, entry.linkname)):
        with suppress(FileNotFoundError):
            os.link(original, path, follow_symlinks=False)
    elif entry.isreg() and (content := archive.extractfile(entry)):
        with path.open("xb") as file:
            shutil.copyfileobj(content, file)
        path.chmod(entry.mode & 0o755 | 0o600)
        # Python checks its compiled files against this.
        os.utime(path, (0, min(max(entry.mtime, 0), time.time())))


def _remove(path: Path, kept: set[Path]) -> None:
    if is_folder := _is_folder(path):
        for inner in path.iterdir():
            _remove(inner, kept)
    if path not in kept:
        with suppress(FileNotFoundError, NotADirectoryError):
            (path.rmdir if is_folder else path.unlink)()


def _is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


class _Hashing(io.RawIOBase):
    def __init__(self, source: Any, algorithm: str) -> None:
        self._source, self.hash = source, hashlib.new(algorithm)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count: int = self._source.readinto(buffer)
        except Exception as error:  # each decompressor has its own
            raise tarfile.ReadError(error) from error
        self.hash.update(buffer[:count])
        return count


@contextmanager
def _checked(stream: Any, digest: str, name: str) -> Iterator[IO[bytes]]:
    damaged = f"{name} is damaged: a layer does not match its digest; save or push it again"
    if stream.peek(4).startswith(_GZIP):
        stream = gzip.open(stream)  # noqa: SIM115
    elif stream.peek(4).startswith(_ZSTD):
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        stream = zstd.open(stream)
    hashing = _Hashing(stream, "sha512" if digest.startswith("sha512:") else "sha256")
    try:
        yield (plain := io.BufferedReader(hashing, 1 << 16))
        while plain.read(1 << 20):
            pass
    except tarfile.TarError as error:
        raise DamageError(damaged) from error
    if digest != f"{hashing.hash.name}:{hashing.hash.hexdigest()}":
        raise DamageError(damaged)
