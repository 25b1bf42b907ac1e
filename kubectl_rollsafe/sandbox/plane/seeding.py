"""Writes the database file with which etcd starts, so that objects keep their resource versions.

A resource version is the revision at which etcd stored the object, and no request can choose that.
Operators hash those of Secrets into pod templates, so a copy with other ones would restart pods.

The file is a bbolt tree (format 2) with one bucket, `key`, that maps each revision to a record.
"""

import struct
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO

from kubectl_rollsafe.kube import gojson, objects
from kubectl_rollsafe.kube.objects import Key, Object

_PAGE_BYTES = 4096
_BRANCH, _LEAF, _META, _FREE_LIST = 1, 2, 4, 16
_MAGIC, _FORMAT = 0xED0CDAED, 2
_ENTRY_BYTES = 16
_LEAF_ENTRIES = 100
# Revisions are signed 64-bit numbers, and the sandbox needs room for its own.
_LAST_REVISION = 2**62


def write(folder: Path, contents: Iterable[Object], path_of: Callable[[Key], str]) -> None:
    """`folder` is etcd's data directory, and `path_of` gives an object's key in etcd."""
    ordered = sorted(contents, key=_revision)
    (folder / "member" / "snap").mkdir(mode=0o700, parents=True)
    with (folder / "member" / "snap" / "db").open("wb") as file:
        file.seek(2 * _PAGE_BYTES)
        free_list, leaves = _page(file, _FREE_LIST, 0, b""), []
        for start in range(0, len(ordered) or 1, _LEAF_ENTRIES):
            part = enumerate(ordered[start : start + _LEAF_ENTRIES], start)
            records = [_record(obj, number, path_of(objects.key(obj))) for number, obj in part]
            leaves.append((records[0][0] if records else b"", _leaf(file, records)))
        top = _branch(file, leaves) if leaves[1:] else leaves[0][1]
        root = _leaf(file, [(b"key", struct.pack("<QQ", top, 0))], are_buckets=True)
        end = file.tell() // _PAGE_BYTES
        file.seek(0)
        for transaction in range(2):
            head = struct.pack("<4I", _MAGIC, _FORMAT, _PAGE_BYTES, 0)
            meta = head + struct.pack("<5Q", root, 0, free_list, end, transaction)
            _page(file, _META, 0, meta + struct.pack("<Q", _fnv1a(meta)))


def _revision(obj: Object) -> int:
    text = str(obj["metadata"].get("resourceVersion"))
    return int(text) if text.isascii() and text.isdigit() and 0 < int(text) < _LAST_REVISION else 1


def _record(obj: Object, number: int, path: str) -> tuple[bytes, bytes]:
    """The revision, which `number` makes unique, and etcd's KeyValue as a protobuf message."""
    revision, key = _revision(obj), path.encode()
    # As Go writes it: a ControllerRevision's data is compared byte for byte.
    value = gojson.dumps(objects.without(obj, "metadata", "resourceVersion")).encode()
    message = (
        *(b"\x0a", _varint(len(key)), key),
        *(b"\x10", _varint(revision), b"\x18", _varint(revision), b"\x20\x01"),
        *(b"\x2a", _varint(len(value)), value),
    )
    return struct.pack(">QcQ", revision, b"_", number), b"".join(message)


def _leaf(file: BinaryIO, pairs: Sequence[tuple[bytes, bytes]], are_buckets: bool = False) -> int:
    data = [key + value for key, value in pairs]
    entries = (
        struct.pack("<4I", are_buckets, offset, len(key), len(value))
        for offset, (key, value) in zip(_offsets(data), pairs, strict=True)
    )
    return _page(file, _LEAF, len(pairs), b"".join([*entries, *data]))


def _branch(file: BinaryIO, children: Sequence[tuple[bytes, int]]) -> int:
    """`children` has the first key and the page of each."""
    keys = [key for key, _ in children]
    entries = (
        struct.pack("<IIQ", offset, len(key), page)
        for offset, (key, page) in zip(_offsets(keys), children, strict=True)
    )
    return _page(file, _BRANCH, len(children), b"".join([*entries, *keys]))


def _offsets(data: Sequence[bytes]) -> list[int]:
    """From each entry of a page to its data, which follows all the entries."""
    starts = accumulate(map(len, data), initial=0)
    return [(len(data) - n) * _ENTRY_BYTES + next(starts) for n in range(len(data))]


def _page(file: BinaryIO, kind: int, count: int, body: bytes) -> int:
    """The number of the page that it writes, which overflows into as many as it needs."""
    number, overflow = file.tell() // _PAGE_BYTES, (len(body) + 15) // _PAGE_BYTES
    head = struct.pack("<QHHI", number, kind, count, overflow)
    file.write((head + body).ljust((overflow + 1) * _PAGE_BYTES, b"\0"))
    return number


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _fnv1a(data: bytes) -> int:
    digest = 0xCBF29CE484222325
    for byte in data:
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return digest
