"""Kubernetes' Go types, which decide how an object is encoded, merged and hashed.

OpenAPI lacks the field order, the Go names and the pointers, so `tools/typetable` takes them from
the source of each minor. A `minor` argument means Kubernetes 1.MINOR: None is the newest in the
table, and one outside it the nearest.
"""

import json
import re
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from kubectl_rollsafe.kube import paths
from kubectl_rollsafe.kube.objects import Object

MINORS = tuple(range(29, 37))

_FORMAT_VERSION = "1"
_PACKAGES_BY_PREFERENCE = ("core/v1", "meta/v1", "apps/v1", "batch/v1", "policy/v1")
_BUILTIN_KINDS = {
    "string": "string",
    "bool": "bool",
    "int": "int",
    "int32": "int",
    "int64": "int",
    "float64": "float",
    "[]uint8": "bytes",
}


class GoType:
    """One type of one minor. Its parts are looked up when first used.

    `kind` is struct, pointer, slice, map, string, bool, int, float or bytes, or for a type that
    encodes itself quantity, intstr, time or raw. `name` is as reflection prints it.
    """

    def __init__(self, reference: str, minor: int) -> None:
        self.name = re.sub(r"[a-z]+/", "", reference)
        self.minor = minor
        self._entry: Object = _lookup(reference, minor) or {}
        self.atomic: bool = self._entry.get("atomic", False)
        self.underlying: str = self._entry.get("is", reference)
        if "is" in self._entry and _lookup(self.underlying, minor):
            self.underlying = _type(self.underlying, minor).underlying
        self.kind, self._elem = self._shape()

    def _shape(self) -> tuple[str, str]:
        spelling = self.underlying
        if kind := self._entry.get("kind") or _BUILTIN_KINDS.get(spelling):
            return kind, ""
        if spelling.startswith("*"):
            return "pointer", spelling[1:]
        return "slice" if spelling.startswith("[]") else "map", spelling.partition("]")[2]

    @cached_property
    def elem(self) -> "GoType":
        """What a pointer, slice or map holds."""
        if not self._elem:
            raise TypeError(f"{self.name} holds no other type")
        return _type(self._elem, self.minor)

    @cached_property
    def target(self) -> "GoType":
        return self.elem.target if self.kind == "pointer" else self

    @cached_property
    def declared(self) -> tuple["GoField", ...]:
        """A struct's fields in order, with embedded structs as they are."""
        return tuple(GoField(self.minor, *entry) for entry in self._entry.get("fields", ()))

    @cached_property
    def fields(self) -> dict[str, "GoField"]:
        """A struct's fields by JSON name and in order, with inlined structs flattened."""
        flattened: dict[str, GoField] = {}
        for field in self.declared:
            flattened.update(field.type.target.fields if field.inline else {field.name: field})
        return flattened

    def __repr__(self) -> str:
        return f"<{self.name} of 1.{self.minor}>"


class GoField:
    """One field of a struct.

    `merge_key` and `strategies` steer strategic merge; the `list_*` pair, server-side apply.
    """

    def __init__(
        self, minor: int, go_name: str, tag: str, reference: str, rules: Object | None = None
    ) -> None:
        self._minor = minor
        self._reference = reference
        self._rules = rules or {}
        self.go_name = go_name
        self.name, *options = tag.split(",")
        self.inline = not self.name
        self.omitempty = "omitempty" in options
        self.omitzero = "omitzero" in options
        self.merge_key: str = self._rules.get("mergeKey", "")
        self.strategies = self._words("strategy")
        self.default: Any = self._rules.get("default")

    def _words(self, rule: str) -> tuple[str, ...]:
        return tuple(self._rules[rule].split(",")) if rule in self._rules else ()

    @cached_property
    def type(self) -> GoType:
        return _type(self._reference, self._minor)

    @cached_property
    def list_type(self) -> str:
        """atomic, set or map. Without a marker the server goes by the patch strategy."""
        if "listType" in self._rules:
            return str(self._rules["listType"])
        if "merge" not in self.strategies:
            return "atomic"
        return "map" if self.merge_key else "set"

    @cached_property
    def list_keys(self) -> tuple[str, ...]:
        if self.list_type != "map":
            return ()
        return self._words("listKeys") or (self.merge_key,)

    @cached_property
    def atomic(self) -> bool:
        """Whether a struct or map is owned whole. The field's marker overrides its type's."""
        marker = self._rules.get("atomicity")
        return bool(marker == "atomic") if marker else self.type.target.atomic

    def __repr__(self) -> str:
        return f"<field {self.go_name} {self._reference}>"


def of(obj: Object, minor: int | None = None) -> GoType | None:
    """The type of a built-in object; None for a custom resource.

    A version that this minor lacks is taken from the nearest minor that has it.
    """
    return _kind(f"{obj.get('apiVersion')} {obj.get('kind')}", _nearest(minor))


def named(name: str, minor: int | None = None) -> GoType:
    """A type of the core, meta, apps, batch or policy group, such as `PodSpec`."""
    minor = _nearest(minor)
    for package in _PACKAGES_BY_PREFERENCE:
        if _lookup(f"{package}.{name}", minor):
            return _type(f"{package}.{name}", minor)
    raise KeyError(name)


def missing_step(gotype: GoType, path: Sequence[object]) -> int | None:
    """The position of the first step of a field path that the type lacks. None if it has all."""
    for position, step in enumerate(path):
        gotype = gotype.target
        if gotype.kind == "struct" and step in gotype.fields:
            gotype = gotype.fields[str(step)].type
        elif gotype.kind == "map" or (gotype.kind == "slice" and not isinstance(step, str)):
            gotype = gotype.elem
        else:
            # A wildcard stands for each field, and raw JSON may hold any.
            is_open = gotype.kind == "raw" or (gotype.kind == "struct" and step is paths.ANY)
            return None if is_open else position
    return None


def _nearest(minor: int | None) -> int:
    return MINORS[-1] if minor is None else min(max(minor, MINORS[0]), MINORS[-1])


@cache
def _kind(key: str, minor: int) -> GoType | None:
    for candidate in sorted(MINORS, key=lambda other: abs(other - minor)):
        if reference := _lookup(key, candidate):
            return _type(reference, candidate)
    return None


@cache
def _type(reference: str, minor: int) -> GoType:
    return GoType(reference, minor)


@cache
def _lookup(key: str, minor: int) -> Any:
    for minors, definition in _table().get(key, ()):
        if str(minor) in minors.split(","):
            return json.loads(definition)
    return None


@cache
def _table() -> dict[str, list[tuple[str, str]]]:
    header, *lines = Path(__file__).with_name("gotypes.tsv").read_text("utf-8").splitlines()
    if header.split("\t")[1:] != [",".join(map(str, MINORS)), _FORMAT_VERSION]:
        raise RuntimeError("gotypes.tsv does not match gotypes.py; run `make typetable`")
    table: dict[str, list[tuple[str, str]]] = {}
    for line in lines:
        key, minors, definition = line.split("\t")
        table.setdefault(key, []).append((minors, definition))
    return table
