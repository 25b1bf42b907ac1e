"""Fields that a server does not know: it drops them, or under strict validation refuses them."""

from collections.abc import Iterable, Iterator
from typing import Any

from kubectl_rollsafe.kube import gotypes, objects, paths
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.kube.gotypes import GoType
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import Match, Path
from kubectl_rollsafe.kube.server import schemas

_NOTE = "is not a field that the server knows"


def fields(obj: Object, live: Object | None, minor: int | None, crd: Object | None) -> list[Path]:
    """The fields that the server is sure not to know. It needs a modelled version or a CRD."""
    gotype = gotypes.of(obj, minor)
    if gotype is None:
        schema = schemas.of(obj, crd)
        return list(schemas.undeclared(obj, schema)) if schema else []
    return beyond_table(obj, live, minor) if gotype.minor == minor else []


def beyond_table(obj: Object, live: Object | None, minor: int | None) -> list[Path]:
    """What the nearest version's types lack. A field that the server has stored, it knows."""
    gotype = gotypes.of(obj, minor)
    found = _undeclared(obj, gotype, ()) if gotype else ()
    return [path for path in found if paths.get(live, path) is None]


def dropped(obj: Object, found: Iterable[Path]) -> Object:
    for path in found:
        obj = paths.remove(obj, path)
    return obj


def causes(found: Iterable[Path]) -> list[Cause]:
    return [Cause(path, Reason.INVALID, note=_NOTE) for path in found]


def is_cause(cause: Cause) -> bool:
    return cause.note == _NOTE


def _undeclared(value: Any, gotype: GoType, at: Path) -> Iterator[Path]:
    gotype = gotype.target
    if gotype.kind == "slice" and isinstance(value, list):
        for position, entry in enumerate(value):
            name = objects.dig(entry, "name")
            step = Match("name", name) if isinstance(name, str) else position
            yield from _undeclared(entry, gotype.elem, (*at, step))
    elif gotype.kind in ("struct", "map") and isinstance(value, dict):
        for name, member in value.items():
            if gotype.kind == "struct" and name not in gotype.fields:
                # Clients leave a null out, or send it as the order to delete.
                yield from () if member is None else [(*at, name)]
            elif isinstance(member, dict | list):
                below = gotype.elem if gotype.kind == "map" else gotype.fields[name].type
                yield from _undeclared(member, below, (*at, name))
