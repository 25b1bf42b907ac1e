"""The undo file of a backfill: a JSON log of its writes, oldest first, that only ever grows."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.files import atomic
from kubectl_rollsafe.kube import secrets

VERSION = "rollsafe/v1"
KIND = "BackfillUndo"

_TEXTS = ("apiVersion", "kind", "namespace", "name", "uid")


@dataclass(frozen=True)
class Entry:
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
    return secrets.digest(value.encode(), os.urandom(16).hex())


def read(path: Path) -> list[Entry]:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: it is not a regular file")
        data = path.read_bytes()
        document = json.loads(data) if data else {"apiVersion": VERSION, "kind": KIND}
    except OSError as error:
        raise InputError(f"{path}: {(error.strerror or 'cannot be read').lower()}") from error
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict) or document.get("kind") != KIND:
        raise InputError(f"{path}: this is not a backfill's undo file")
    if document.get("apiVersion") != VERSION:
        raise InputError(f"{path}: only undo files of version {VERSION} can be read")
    entries = document.get("entries", [])
    if not isinstance(entries, list):
        raise InputError(f"{path}: entries must be a list")
    return [_entry(fields, f"{path}: entries[{at}]") for at, fields in enumerate(entries)]


def earlier(path: Path) -> list[Entry]:
    """What a file that is about to be added to holds. Raises for any other kind of file."""
    return read(path) if os.path.exists(path) else []  # noqa: PTH110 (Path.exists may raise)


def add(path: Path, entry: Entry) -> None:
    """The entry is on disk when this returns."""
    with _locked(path):
        _save(path, [*earlier(path), entry])


def withdraw(path: Path, entry: Entry) -> None:
    """For a write that the server turned down: the same value may yet come from the operator."""
    with _locked(path):
        _save(path, [other for other in earlier(path) if other != entry])


def _entry(fields: Any, place: str) -> Entry:
    keys = fields.get("path") if isinstance(fields, dict) else None
    if not (
        isinstance(keys, list)
        and all(isinstance(text, str) for text in (*keys, *map(fields.get, _TEXTS)))
        and isinstance(fields.get("previous", False), str | None)
        and secrets.is_digest(fields.get("written"))
    ):
        raise InputError(f"{place} is damaged")
    version, kind, namespace, name, uid = (fields[key] for key in _TEXTS)
    previous, written = fields["previous"], fields["written"]
    return Entry(version, kind, namespace, name, uid, tuple(keys), previous, written)


def _save(path: Path, entries: list[Entry]) -> None:
    listed = [
        dict(zip(_TEXTS, (e.api_version, e.kind, e.namespace, e.name, e.uid), strict=True))
        | {"path": e.keys, "previous": e.previous, "written": e.written}
        for e in entries
    ]
    document = {"apiVersion": VERSION, "kind": KIND, "entries": listed}
    atomic.write_private(path, json.dumps(document, indent=2) + "\n")


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Two runs may share a file. It is replaced at each save, so its folder carries the lock."""
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl

            folder = os.open(path.parent, os.O_RDONLY)
            stack.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield
