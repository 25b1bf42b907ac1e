"""The changes that do nothing to pods: the rows of `inert.yaml`, and those that profiles add."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path as File

import yaml

from kubectl_rollsafe.fields import Field
from kubectl_rollsafe.kube import gotypes, paths
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import Path
from kubectl_rollsafe.operators.profiles import catalog
from kubectl_rollsafe.operators.profiles.model import Behaviour

TABLE = File(__file__).with_name("inert.yaml")
_KEYS = ("kinds", "paths", "added", "but", "created", "unless", "deleted", "reason", "example")
_ANY_KIND = "*"


@dataclass(frozen=True)
class Row:
    """One row, as it holds for one kind. The top of `inert.yaml` explains the keys."""

    paths: tuple[Path, ...] = ()
    added: tuple[Path, ...] = ()
    but: tuple[str, ...] = ()
    created: bool = False
    unless: tuple[Path, ...] = ()
    deleted: bool = False

    def covers(self, path: Path, *, is_added: bool) -> bool:
        claimed = (*self.paths, *self.added) if is_added else self.paths
        return any(paths.covers(each, path) for each in claimed) and not any(
            fnmatchcase(str(path[-1]), pattern) for pattern in self.but
        )


def rows(obj: Object, behaviour: Behaviour) -> Sequence[Row]:
    """The rows for an object. The table knows only built-in kinds."""
    own = catalog.inert(obj, behaviour)
    return (*(of_kind(obj["kind"]) if gotypes.of(obj) else ()), *([Row(own)] if own else ()))


def covers(obj: Object, *, is_deleted: bool) -> bool:
    """Whether it is inert to create this built-in object, or to delete it."""
    return any(
        (row.deleted if is_deleted else row.created)
        and all(paths.get(obj, path) in (None, False, "false") for path in row.unless)
        for row in of_kind(obj["kind"])
    )


@cache
def of_kind(kind: str) -> tuple[Row, ...]:
    return tuple(
        _row(entry, kind) for entry in _entries() if {kind, _ANY_KIND} & {*entry["kinds"].texts()}
    )


@cache
def _entries() -> tuple[Field, ...]:
    table = Field(yaml.load(TABLE.read_bytes(), yaml.CSafeLoader), TABLE.name)
    return table.each(lambda entry: entry)


def _row(entry: Field, kind: str) -> Row:
    entry.members(_KEYS)
    entry["reason"].word()
    listed = {
        key: entry[key].otherwise([]).each(Field.field_path) for key in ("paths", "added", "unless")
    }
    return Row(
        paths=listed["paths"],
        added=listed["added"],
        but=entry["but"].otherwise({})[kind].otherwise([]).texts(),
        created=entry["created"].otherwise(False).flag(),
        unless=listed["unless"],
        deleted=entry["deleted"].otherwise(False).flag(),
    )
