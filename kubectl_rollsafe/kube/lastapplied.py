"""The copy of a manifest that `kubectl apply` keeps on the object, to tell what gets removed."""

import json
import math
from functools import lru_cache
from typing import Any

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import gojson, objects
from kubectl_rollsafe.kube.objects import Object

ANNOTATION = "kubectl.kubernetes.io/last-applied-configuration"

# Several times the depth of the largest CRDs, and shallow enough to walk by recursion.
_MAX_DEPTH = 200


class CorruptRecordError(InputError):
    """An annotation that should hold an object and does not. The caller adds whose it is."""


def text(manifest: Object) -> str:
    """What kubectl stores for a manifest whose namespace is already filled in."""
    others = {
        key: "" if value is None else value
        for key, value in objects.annotations(manifest).items()
        if key != ANNOTATION
    }
    return gojson.dumps(objects.with_value(manifest, ("metadata", "annotations"), others)) + "\n"


def read(obj: Object) -> Object | None:
    """The manifest in the object's annotation, or None. Raises `CorruptRecordError`."""
    return parse(objects.annotations(obj).get(ANNOTATION) or "")


# Several steps of one object's preview read its record.
@lru_cache(maxsize=32)
def parse(record: str) -> Object | None:
    """The object in a record's JSON text; None for an empty record."""
    if not record:
        return None
    try:
        value = _DECODER.decode(record)
    except (ValueError, RecursionError):
        raise CorruptRecordError("the last-applied annotation is not valid JSON") from None
    if value is not None and not isinstance(value, dict):
        raise CorruptRecordError("the last-applied annotation is not a JSON object")
    if record.count("{") + record.count("[") > _MAX_DEPTH and _depth(value) > _MAX_DEPTH:
        raise CorruptRecordError(f"the last-applied annotation nests deeper than {_MAX_DEPTH}")
    return value


def _integer(literal: str) -> float:
    """The number as Go reads it: a float, if it is too long for an int64."""
    return int(literal) if len(literal) <= 20 else _finite(literal)


def _finite(literal: str) -> float:
    if not math.isfinite(number := float(literal)):
        raise ValueError("not a finite number")
    return number


_DECODER = json.JSONDecoder(parse_int=_integer, parse_float=_finite, parse_constant=_finite)


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [v for v in level if isinstance(v, dict | list)]:
        depth += 1
        level = [child for v in level for child in (v.values() if isinstance(v, dict) else v)]
    return depth
