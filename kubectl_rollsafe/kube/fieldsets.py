"""Field ownership, as `metadata.managedFields` records it.

A field is a tuple of elements in the server's own notation: `f:NAME` is a map key, `k:{...}` the
list entry with those key values, and `v:VALUE` a member of a set.
"""

import json
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import ANY, Match, Path, Step

Field = tuple[str, ...]
FieldSet = set[Field]

_compact = json.JSONEncoder(sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode


def entries(obj: Object) -> list[Object]:
    return objects.dig(obj, "metadata", "managedFields") or []


def key_element(key_values: Object) -> str:
    if len(key_values) == 1 and isinstance(name := key_values.get("name"), str):
        return _named_element(name)
    return "k:" + _compact(key_values)


@lru_cache(maxsize=4096)
def _named_element(name: str) -> str:
    return "k:" + _compact({"name": name})


def value_element(value: Any) -> str:
    return "v:" + _compact(value)


def decode(entry: Object) -> FieldSet:
    """The fields of one managedFields entry."""
    found: FieldSet = set()
    _collect(entry.get("fieldsV1"), (), found)
    return found


def _collect(tree: Any, prefix: Field, found: FieldSet) -> None:
    for element, below in tree.items() if isinstance(tree, dict) else ():
        if element == ".":
            found.add(prefix)
        elif below:
            _collect(below, (*prefix, _normalised(element)), found)
        else:
            found.add((*prefix, _normalised(element)))


@lru_cache(maxsize=4096)
def _normalised(element: str) -> str:
    """The element with its JSON written anew, since Go escapes more characters."""
    return element if element.startswith("f:") else element[:2] + _compact(payload(element))


def payload(element: str) -> Any:
    """The key values of a `k:` element, or the value of a `v:` element."""
    try:
        return json.loads(element[2:])
    except ValueError:
        return element[2:]


def encode(fields: Iterable[Field]) -> Object:
    """The `fieldsV1` tree of a set."""
    tree: Object = {}
    for field in sorted(fields, key=len, reverse=True):
        node = tree
        for element in field:
            node = node.setdefault(element, {})
        if node:
            node["."] = {}
    return tree


def managers(obj: Object, path: Path) -> list[str]:
    """Who owns the path, something below it, or the atomic field that it lies in."""
    trees = [(entry.get("manager", ""), entry.get("fieldsV1") or {}) for entry in entries(obj)]
    return list(dict.fromkeys(_owners(trees, obj, path)))


def _owners(trees: list[tuple[str, Object]], value: Any, path: Path) -> Iterator[str]:
    # A field that anybody owns a part of is not atomic, even if another owns it as a bare `{}`.
    if not path or not any(tree for _, tree in trees):
        yield from (manager for manager, _ in trees)
        return
    elements = dict.fromkeys(element for _, tree in trees for element in tree if element != ".")
    for element in elements:
        slot = _slot(value, element)
        child = None if slot is None else value[slot]
        if _selects(path[0], element, slot, child):
            below = [(manager, tree[element]) for manager, tree in trees if element in tree]
            if element.startswith("k:") and path[1:] and not any(tree for _, tree in below):
                continue
            yield from _owners(below, child, path[1:])


def _selects(step: Step, element: str, slot: str | int | None, child: Any) -> bool:
    if isinstance(step, str):
        return element == f"f:{step}"
    if isinstance(step, Match):
        return element.startswith("k:") and step.selects(child or payload(element))
    return step is ANY or step == slot


def _slot(value: Any, element: str) -> str | int | None:
    """Where in a map or list an element is found."""
    if element.startswith("f:"):
        return element[2:] if isinstance(value, dict) and element[2:] in value else None
    if not isinstance(value, list):
        return None
    wanted = payload(element)
    if element.startswith("k:") and isinstance(wanted, dict):
        found = (
            position
            for position, entry in enumerate(value)
            if isinstance(entry, dict)
            and not wanted.keys().isdisjoint(entry)
            and all(entry.get(name, key) == key for name, key in wanted.items())
        )
        return next(found, None)
    return value.index(wanted) if wanted in value else None


def owned(obj: Object, manager: str) -> list[Path]:
    """The leaves that a manager owns, over all of its entries."""
    fields = {f for e in entries(obj) if e.get("manager") == manager for f in decode(e)}
    parents = {field[:depth] for field in fields for depth in range(len(field))}
    return [located(obj, field)[0] for field in sorted(fields - parents)]


def located(obj: Object, field: Field) -> tuple[Path, Any]:
    """A field as a path for people, and the value there."""
    steps: list[Step] = []
    value: Any = obj
    for element in field:
        slot = _slot(value, element)
        steps.append(_step(element, slot))
        value = None if slot is None else value[slot]
    return tuple(steps), value


def _step(element: str, slot: str | int | None) -> Step:
    if element.startswith("f:"):
        return element[2:]
    keys = payload(element)
    if element.startswith("k:") and isinstance(keys, dict) and keys:
        name = "name" if "name" in keys else min(keys, key=lambda key: (key == "protocol", key))
        return Match(name, str(keys[name]))
    return ANY if slot is None else slot
