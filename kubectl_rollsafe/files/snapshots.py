"""The snapshot file: a `v1` List with one more top-level key, `rollsafe`, that describes it."""

import gzip
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kubectl_rollsafe.errors import Gap, InputError
from kubectl_rollsafe.fields import Field
from kubectl_rollsafe.files import atomic, manifests
from kubectl_rollsafe.kube.objects import GroupKind, Object
from kubectl_rollsafe.kube.resources import Resource

VERSION = 1
_KEY = "rollsafe"
_RESOURCE = ("group", "version", "kind", "plural", "namespaced")


@dataclass(frozen=True)
class Header:
    """Where and when a snapshot was taken, and what it covers."""

    server_version: str | None = None
    source: str = ""
    taken: str = ""
    # None: every namespace.
    namespaces: tuple[str, ...] | None = None
    # As `Deployment.apps` or `ConfigMap`. An object of these that the file lacks did not exist.
    kinds: tuple[str, ...] = ()
    # What could not be read: kinds as above, or API versions.
    unseen: tuple[Gap, ...] = ()
    # None when Secret values are kept.
    salt: str | None = None
    # Every version of every resource that the server served. An older snapshot has none.
    served: tuple[Resource, ...] = ()
    # The whole answer to `GET /version`.
    version_info: Object | None = None

    @property
    def minor(self) -> int | None:
        found = re.match(r"v?1\.(\d{1,4})", self.server_version or "")
        return int(found[1]) if found else None

    def lists(self, kind: GroupKind, namespace: str | None) -> bool:
        """Whether it has every object of that kind in the namespace; for None, in its own."""
        in_scope = namespace is None or self.namespaces is None or namespace in self.namespaces
        return in_scope and str(kind) in self.kinds


@dataclass(frozen=True)
class Snapshot:
    """A cluster's objects at one moment."""

    header: Header
    objects: Sequence[Object]


def header(list_metadata: Object | None, origin: str) -> Header | None:
    """The header in a List's top-level fields. None for a List that is no snapshot."""
    if not list_metadata or _KEY not in list_metadata:
        return None
    about = Field(list_metadata[_KEY], origin, (_KEY,), "take the snapshot again")
    version = about["version"].number()
    if version < 1:
        raise about["version"].error("is not the version of a snapshot")
    if version > VERSION:
        raise InputError(
            f"{origin}: this snapshot has version {version}, and this release reads up to "
            f"{VERSION}; upgrade kubectl rollsafe"
        )
    return Header(
        server_version=about["serverVersion"].optional(Field.text) or None,
        source=about["source"].otherwise("").text(),
        taken=about["taken"].otherwise("").text(),
        namespaces=about["namespaces"].optional(Field.texts),
        kinds=about["kinds"].otherwise([]).texts(),
        unseen=about["unseen"].otherwise([]).each(_gap),
        salt=about["salt"].optional(Field.text) or None,
        served=about["served"].otherwise([]).each(_resource),
        version_info=about["versionInfo"].optional(Field.mapping),
    )


def read(source: str) -> Snapshot:
    """The snapshot in a file, or for `-` on standard input."""
    documents = manifests.read([source])
    found = header(documents[0].list_metadata, source) if documents else None
    if found is None:
        raise InputError(
            f"{source} is not a snapshot; take one with `kubectl rollsafe snapshot --to FILE`"
        )
    return Snapshot(found, [document.obj for document in documents])


def write(snapshot: Snapshot, path: Path) -> None:
    """Saves it as JSON, which reads many times faster than YAML, with one object a line."""
    about = snapshot.header
    fields = {
        "version": VERSION,
        "serverVersion": about.server_version,
        "source": about.source,
        "taken": about.taken,
        "namespaces": about.namespaces,
        "kinds": about.kinds,
        "unseen": [{"what": gap.what, "reason": gap.reason} for gap in about.unseen],
        "salt": about.salt,
        "served": [{name: getattr(r, name) for name in _RESOURCE} for r in about.served],
        "versionInfo": about.version_info,
    }
    items = ",\n".join(json.dumps(obj, separators=(",", ":")) for obj in snapshot.objects)
    start = f'{{"apiVersion": "v1", "kind": "List",\n"{_KEY}": {json.dumps(fields)},\n'
    data = f'{start}"items": [\n{items}\n]}}\n'.encode()
    atomic.write_private(path, gzip.compress(data, 6, mtime=0) if path.suffix == ".gz" else data)


def _gap(gap: Field) -> Gap:
    return Gap(gap["what"].text(), gap["reason"].text())


def _resource(entry: Field) -> Resource:
    version, kind, plural = (entry[name].word() for name in ("version", "kind", "plural"))
    return Resource(entry["group"].text(), version, kind, plural, entry["namespaced"].flag())
