"""The four walks that server-side apply is made of: list, merge, compare and remove fields."""

from collections import Counter, deque
from collections.abc import Iterator
from typing import Any

from kubectl_rollsafe.kube import fieldsets, objects
from kubectl_rollsafe.kube.fieldsets import Field, FieldSet
from kubectl_rollsafe.kube.server.shapes import Shape

# Unlike null, which is a value that can be applied and owned.
_ABSENT: Any = object()


def _is_struct(value: Any, shape: Shape) -> bool:
    return isinstance(value, dict) and not shape.atomic_map


def _is_keyed(value: Any, shape: Shape) -> bool:
    return isinstance(value, list) and shape.list_type != "atomic"


def _element(entry: Any, shape: Shape) -> str:
    if shape.list_type == "set" or not isinstance(entry, dict):
        return fieldsets.value_element(entry)
    keys = {name: entry.get(name, default) for name, default in shape.keys.items()}
    return fieldsets.key_element({name: key for name, key in keys.items() if key is not None})


def _grouped(entries: Any, shape: Shape) -> dict[str, list[Any]]:
    """Entries by their element. Updates can store several under one key, though an apply cannot."""
    groups: dict[str, list[Any]] = {}
    for entry in entries if isinstance(entries, list) else ():
        groups.setdefault(_element(entry, shape), []).append(entry)
    return groups


def fields(value: Any, shape: Shape) -> FieldSet:
    """What a manager comes to own by applying the value."""
    found: FieldSet = set()
    _collect(value, shape, (), found)
    return found


def _collect(value: Any, shape: Shape, at: Field, found: FieldSet) -> None:
    if _is_struct(value, shape):
        for name, child in value.items():
            field = (*at, f"f:{name}")
            if not isinstance(child, dict | list):
                found.add(field)
                continue
            if child == {} or not shape.declares(name):
                found.add(field)
            _collect(child, shape.child(name), field, found)
    elif _is_keyed(value, shape):
        for element, group in _grouped(value, shape).items():
            found.add((*at, element))
            if len(group) == 1:
                _collect(group[0], shape.item(), (*at, element), found)
    else:
        found.add(at)


def ambiguous(value: Any, shape: Shape, at: Field = ()) -> Iterator[Field]:
    """List entries that their keys do not tell apart, atomic fields included."""
    if isinstance(value, dict):
        for name, child in value.items():
            if isinstance(child, dict | list):
                yield from ambiguous(child, shape.child(name), (*at, f"f:{name}"))
    elif _is_keyed(value, shape):
        for element, group in _grouped(value, shape).items():
            if len(group) > 1 or element == "k:{}" or group[0] is None:
                yield (*at, element)
            else:
                yield from ambiguous(group[0], shape.item(), (*at, element))


def with_structs(owned: FieldSet, shape: Shape) -> FieldSet:
    """The set with every struct field on the way to a member, so that emptied structs go too."""
    result = set(owned)
    shapes: dict[Field, Shape] = {(): shape}
    for field in owned:
        for depth in range(1, len(field)):
            prefix = field[:depth]
            if prefix in shapes:
                continue
            parent, element = shapes[prefix[:-1]], prefix[-1]
            named = element.startswith("f:")
            shapes[prefix] = parent.child(element[2:]) if named else parent.item()
            if named and parent.declares(element[2:]):
                result.add(prefix)
    return result


def fitted(field: Field, shape: Shape) -> Field:
    """A field recorded under an older schema, cut where today's schema is atomic."""
    for depth, element in enumerate(field):
        named = element.startswith("f:")
        if shape.atomic_map if named else shape.list_type == "atomic":
            return field[:depth]
        shape = shape.child(element[2:]) if named else shape.item()
    return field


def merge(live: Any, config: Any, shape: Shape) -> Any:
    """The live value with the applied one merged in. Nothing is taken away here."""
    if _is_struct(live, shape) and live and (config is None or isinstance(config, dict)):
        applied = (config or {}).items()
        return live | {k: merge(live.get(k), v, shape.child(k)) for k, v in applied}
    if _is_keyed(live, shape) and live and (config is None or isinstance(config, list)):
        return _merged_list(live, config or [], shape)
    return config


def _merged_list(live: list[Any], config: list[Any], shape: Shape) -> list[Any]:
    """The merged list. Applied entries take the applied order; the others keep their place."""
    stored = [(_element(entry, shape), entry) for entry in live]
    counts = Counter(element for element, _ in stored)
    bases = {element: entry for element, entry in stored if counts[element] == 1}
    applied = {_element(entry, shape): entry for entry in config}
    waiting = deque(applied)
    result = []

    def place_next() -> str:
        element = waiting.popleft()
        result.append(merge(bases.get(element), applied[element], shape.item()))
        return element

    for element, entry in stored:
        if element not in applied:
            result.append(entry)
            continue
        next_shared = next((e for e in waiting if e in counts), None)
        if element == next_shared:
            while place_next() != element:
                pass
        elif next_shared is None and waiting:
            place_next()
    while waiting:
        place_next()
    return result


def compare(before: Any, after: Any, shape: Shape) -> tuple[FieldSet, FieldSet]:
    """The fields that are set or changed, and those that are removed."""
    written: FieldSet = set()
    removed: FieldSet = set()
    for field, gone in _changes(before, after, shape, ()):
        (removed if gone else written).add(field)
    return written, removed


def _changes(before: Any, after: Any, shape: Shape, at: Field) -> Iterator[tuple[Field, bool]]:
    if objects.same(before, after):
        return
    sides = [side for side in (before, after) if side is not _ABSENT and side is not None]
    structs = any(sides) and all(_is_struct(side, shape) for side in sides)
    lists = any(sides) and all(_is_keyed(side, shape) for side in sides)
    if before is _ABSENT or after is _ABSENT or not (structs or lists):
        yield at, after is _ABSENT
    if structs:
        old, new = (side if isinstance(side, dict) else {} for side in (before, after))
        for name in old | new:
            pair = old.get(name, _ABSENT), new.get(name, _ABSENT)
            yield from _changes(*pair, shape.child(name), (*at, f"f:{name}"))
    elif lists:
        yield from _entry_changes(_grouped(before, shape), _grouped(after, shape), shape, at)


def _entry_changes(
    before: dict[str, list[Any]], after: dict[str, list[Any]], shape: Shape, at: Field
) -> Iterator[tuple[Field, bool]]:
    for element in before | after:
        old, new = before.get(element, []), after.get(element, [])
        if objects.same(old, new):
            continue
        # Entries that share a key are one indivisible field.
        if len(old) > 1 or len(new) > 1:
            yield (*at, element), len(new) <= 1
        pair = [group[0] if len(group) == 1 else _ABSENT for group in (old, new)]
        yield from _changes(pair[0], pair[1], shape.item(), (*at, element))


def remove(value: Any, doomed: FieldSet, shape: Shape) -> Any:
    """A copy without those fields. A map or list that loses its last member becomes null."""
    return _without(value, fieldsets.encode(doomed), shape) if doomed else value


def _without(value: Any, tree: dict[str, Any], shape: Shape) -> Any:
    def survives(element: str) -> bool:
        return element not in tree or (bool(tree[element]) and "." not in tree[element])

    def thinned(element: str, child: Any, below: Shape) -> Any:
        return _without(child, tree[element], below) if element in tree else child

    if _is_struct(value, shape):
        kept = ((name, child) for name, child in value.items() if survives(f"f:{name}"))
        return {name: thinned(f"f:{name}", v, shape.child(name)) for name, v in kept} or None
    if _is_keyed(value, shape):
        entries = ((_element(entry, shape), entry) for entry in value)
        return [thinned(e, entry, shape.item()) for e, entry in entries if survives(e)] or None
    return None if isinstance(value, dict | list) else value
