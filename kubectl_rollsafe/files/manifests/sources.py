"""The files that a `-f` argument names, and their text."""

import codecs
import glob
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.files.manifests import limits

STDIN = "-"
_EXTENSIONS = (".json", ".yaml", ".yml")


def display_name(source: str) -> str:
    return "stdin" if source == STDIN else source


def texts(source: str, recursive: bool) -> Iterator[tuple[str, str]]:
    """The name and text of each file."""
    with _reading(source):
        if source == STDIN:
            yield display_name(source), _standard_input()
            return
        for path in _files(source, recursive):
            yield str(path), file_text(str(path))


def file_text(name: str) -> str:
    """The text of one file or pipe, within the size limit."""
    with _reading(name):
        return decode(_unzipped(file_bytes(Path(name), name), name))


def file_bytes(path: Path, name: str) -> bytes:
    """The file's bytes. Raises `OSError`, or if it is too large an `InputError` on `name`."""
    with path.open("rb") as stream:
        return _limited(stream, name, os.fstat(stream.fileno()).st_size)


@contextmanager
def _reading(source: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = error.filename or display_name(source)
        raise InputError(f"{place}: {(error.strerror or 'cannot be read').lower()}") from error


def decode(data: bytes) -> str:
    """UTF-8, or UTF-16 after its byte order mark, as kubectl reads a file."""
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if utf16 else "utf-8-sig", "replace")


def _standard_input() -> str:
    if sys.stdin is None:
        raise InputError("stdin: it is closed")
    return decode(_unzipped(_limited(sys.stdin.buffer, "stdin", 0), "stdin"))


def _unzipped(data: bytes, name: str) -> bytes:
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        return _limited(gzip.GzipFile(fileobj=io.BytesIO(data)), name, 0)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{name}: this gzip file is damaged or cut short") from None


def _limited(stream: BinaryIO | gzip.GzipFile, name: str, size: int) -> bytes:
    read = io.BytesIO()
    while max(size, read.tell()) <= limits.FILE_BYTES and (block := stream.read(1 << 20)):
        read.write(block)
    if max(size, read.tell()) > limits.FILE_BYTES:
        raise InputError(f"{name}: larger than the limit of {limits.FILE_BYTES >> 20} MiB")
    return read.getvalue()


def _files(source: str, recursive: bool) -> Iterator[Path]:
    if not source:
        raise InputError("a file name is empty")
    if source.startswith(("http://", "https://")):
        raise InputError("URLs are not read: download the file, or pipe it to `-f -`")
    # Like kubectl, expand a pattern that the shell did not.
    matches = [] if os.path.lexists(source) else sorted(glob.glob(source))  # noqa: PTH207
    for path in map(Path, matches or [source]):
        if not path.is_dir():
            yield path
        elif inside := list(_folder(path, recursive)):
            yield from inside
        elif (path / "manifests").is_dir() and (path / "metadata").is_dir():
            raise InputError(
                f"{path}: this is an operator bundle, which `kubectl rollsafe rehearse -f` reads"
            )
        else:
            hint = "" if recursive else " (-R reads subfolders too)"
            raise InputError(f"{path}: no .json, .yaml or .yml file in this folder{hint}")


def _folder(folder: Path, recursive: bool) -> Iterator[Path]:
    for path in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if not path.is_dir():
            if path.name.endswith(_EXTENSIONS):
                yield path
        elif recursive and not path.is_symlink():
            yield from _folder(path, recursive)
