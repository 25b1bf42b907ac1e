"""What differs between two values, as the fewest and deepest field paths."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from kubectl_rollsafe.kube import objects, podspecs, quantity
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import Match, Path

if TYPE_CHECKING:
    from kubectl_rollsafe.kube.gotypes import GoType

# Their keys are unrelated to each other, so each is named even when the whole map comes or goes.
_BAGS = frozenset({"metadata", "labels", "annotations", "data", "binaryData", "stringData"})


def between(before: Any, after: Any, gotype: GoType | None, prefix: Path = ()) -> list[Cause]:
    """Gives a cause for each place where two JSON values differ, below the path `prefix`.

    A null and an absent field are the same. `gotype` says how lists pair up; without one they
    pair by `name`.
    """
    return list(_walk(before, after, gotype, prefix, merge_key=None))


def identity(value: Any) -> str:
    """A hashable stand-in for a JSON value."""
    return json.dumps(value, sort_keys=True)


def _walk(
    before: Any, after: Any, gotype: GoType | None, path: Path, merge_key: str | None
) -> Iterator[Cause]:
    if objects.same(before, after):
        return
    gotype = gotype.target if gotype else None
    if path and path[-1] in _BAGS and all(isinstance(v, dict | None) for v in (before, after)):
        yield from _maps(before or {}, after or {}, gotype, path)
    elif before is None or after is None or _is_emptied(before, after, path):
        yield _came_or_went(before, after, path)
    elif isinstance(before, dict) and isinstance(after, dict):
        yield from _maps(before, after, gotype, path)
    elif isinstance(before, list) and isinstance(after, list):
        yield from _lists(before, after, gotype, path, merge_key)
    elif gotype and gotype.kind == "quantity" and quantity.is_respelled(before, after):
        yield Cause(path, Reason.RESPELLED, before, after, avoidable=True)
    else:
        yield Cause(path, Reason.CHANGED, before, after, avoidable=_is_inert_metadata(path))


def _is_emptied(before: Any, after: Any, path: Path) -> bool:
    """Whether `resources` goes from or to `{}`, which is how Go writes its absence."""
    sides = (before, after)
    return path[-1:] == ("resources",) and {} in sides and all(isinstance(s, dict) for s in sides)


def _came_or_went(before: Any, after: Any, path: Path) -> Cause:
    if path and all(v is None or podspecs.is_hollow(path[-1], v) for v in (before, after)):
        return Cause(path, Reason.RESPELLED, before, after, avoidable=True)
    added = after is not None and before in (None, {})
    reason = Reason.ADDED if added else Reason.REMOVED
    return Cause(path, reason, before, after, avoidable=_is_inert_metadata(path, gone=not added))


def _is_inert_metadata(path: Path, *, gone: bool = False) -> bool:
    match path:
        case (*_, "template", "metadata", "labels", str(label)):
            return podspecs.is_version_label(label)
        case (*_, "template", "metadata", "annotations", str(annotation)):
            # A new stamp is somebody's wish for a restart; a lost one is an accident.
            return gone and podspecs.is_restart_stamp(annotation)
    return False


def _maps(before: Object, after: Object, gotype: GoType | None, path: Path) -> Iterator[Cause]:
    names = before.keys() | after.keys()
    if before.get("serviceAccountName") != after.get("serviceAccountName"):
        names.discard("serviceAccount")  # the server's copy of it under the old name
    for name in sorted(names):
        field = gotype.fields.get(name) if gotype and gotype.kind == "struct" else None
        shared = gotype.elem if gotype and gotype.kind == "map" else None
        member = field.type if field else shared
        merge_key = field.merge_key if field else "name"
        yield from _walk(before.get(name), after.get(name), member, (*path, name), merge_key)


def _lists(
    before: list[Any], after: list[Any], gotype: GoType | None, path: Path, merge_key: str | None
) -> Iterator[Cause]:
    member = gotype.elem if gotype and gotype.kind == "slice" else None
    old, new = _by_key(before, merge_key), _by_key(after, merge_key)
    if old is not None and new is not None:
        for step in old | new:
            yield from _walk(old.get(step), new.get(step), member, (*path, step), None)
        if [s for s in old if s in new] != [s for s in new if s in old]:
            inert = all(podspecs.order_is_inert(path[-1], side) for side in (before, after))
            names = [[step.value for step in side] for side in (old, new)]
            yield Cause(path, Reason.REORDERED, names[0], names[1], avoidable=inert)
    elif Counter(map(identity, before)) == Counter(map(identity, after)):
        inert = bool(path) and podspecs.order_is_inert(path[-1], before)
        yield Cause(path, Reason.REORDERED, before, after, avoidable=inert)
    elif len(before) == len(after) and all(isinstance(e, dict) for e in before + after):
        for position, pair in enumerate(zip(before, after, strict=True)):
            yield from _walk(*pair, member, (*path, position), None)
    else:
        yield Cause(path, Reason.CHANGED, before, after)


def _by_key(entries: list[Any], key: str | None) -> dict[Match, Any] | None:
    """The entries by their merge key. None unless each has a key of its own."""
    if not key or not all(isinstance(entry, dict) and key in entry for entry in entries):
        return None
    keyed = {Match(key, str(entry[key])): entry for entry in entries}
    return keyed if len(keyed) == len(entries) else None
