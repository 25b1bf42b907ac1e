"""The undo file of a backfill: a JSON log of its writes, oldest first, that only ever grows."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.fields import Field
from kubectl_rollsafe.files import atomic, stored
from kubectl_rollsafe.files.manifests import sources
from kubectl_rollsafe.kube import secrets

KIND = "BackfillUndo"

_TEXTS = ("apiVersion", "kind", "namespace", "name", "uid")
_OPENING, _CLOSING = '"entries": [\n', "\n  ]\n}\n"


@dataclass(frozen=True)
class UndoEntry:
    """One write: the object, the place in it, and the values before and after."""

    api_version: str
    kind: str
    namespace: str
    name: str
    uid: str
    keys: tuple[str, ...]
    # None: there was no value.
    previous: str | None
    # A salted digest, since a record may hold a Secret's values.
    written: str

    def wrote(self, value: Any) -> bool:
        return isinstance(value, str) and secrets.is_digest_of(self.written, value.encode())


def fingerprint(value: str) -> str:
    """The digest of a value, for `UndoEntry.written`."""
    return secrets.digest(value.encode(), os.urandom(8).hex())


def read(path: Path) -> list[UndoEntry]:
    """The entries of an undo file, oldest first. An empty file has none."""
    # Path's own methods raise where a folder may not be searched, which `stored` words better.
    if os.path.exists(path):  # noqa: PTH110
        if not path.is_file():
            raise InputError(f"{path}: it is not a regular file")
        if not path.stat().st_size:
            return []
    document = stored.read(str(path), "a backfill's undo file", [KIND], "the file is damaged")
    return list(document["entries"].otherwise([]).each(_entry))


def earlier(path: Path) -> list[UndoEntry]:
    """What a file that is about to be added to holds. Raises for any other kind of file."""
    return read(path) if os.path.exists(path) else []  # noqa: PTH110 (Path.exists may raise)


def add(path: Path, entry: UndoEntry) -> None:
    """Appends the entry, which is on disk when this returns."""
    with _locked(path):
        text = sources.file_text(str(path)) if os.path.isfile(path) else ""  # noqa: PTH113
        new = _text([entry])
        head, opening, added = new.partition(_OPENING)
        # Parsing all earlier entries for each new one would take quadratic time.
        if text.startswith(head + opening) and text.endswith(_CLOSING):
            new = f"{text.removesuffix(_CLOSING)},\n{added}"
        else:
            new = _text([*earlier(path), entry])
        atomic.write_private(path, new)


def withdraw(path: Path, entry: UndoEntry) -> None:
    """Removes the entry of a refused write, since the operator may yet write the same value."""
    with _locked(path):
        atomic.write_private(path, _text([other for other in earlier(path) if other != entry]))


def _entry(entry: Field) -> UndoEntry:
    version, kind, namespace, name, uid = (entry[key].text() for key in _TEXTS)
    # Left out is not null: taking it for null would remove a value that should be put back.
    if "previous" not in entry.mapping():
        raise entry["previous"].error("is missing")
    if not secrets.is_digest(written := entry["written"].text()):
        raise entry["written"].error("is not a digest")
    keys, previous = entry["path"].texts(), entry["previous"].optional(Field.text)
    return UndoEntry(version, kind, namespace, name, uid, keys, previous, written)


def _text(entries: list[UndoEntry]) -> str:
    listed = [
        dict(zip(_TEXTS, (e.api_version, e.kind, e.namespace, e.name, e.uid), strict=True))
        | {"path": e.keys, "previous": e.previous, "written": e.written}
        for e in entries
    ]
    document = {"apiVersion": stored.VERSION, "kind": KIND, "entries": listed}
    return json.dumps(document, indent=2) + "\n"


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Keeps other runs off the file. It is replaced at each save, so its folder is locked."""
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl

            folder = os.open(path.parent, os.O_RDONLY)
            stack.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield
