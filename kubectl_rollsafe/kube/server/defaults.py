"""Defaults of built-in kinds. As in the server, they belong to Go types, wherever those occur."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from kubectl_rollsafe.kube import objects, quantity, roundtrip
from kubectl_rollsafe.kube.gotypes import GoType
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.server import kinddefaults, poddefaults

_CONSTANTS: dict[str, Object] = poddefaults.CONSTANTS | kinddefaults.CONSTANTS
_RULES: dict[str, Callable[[Object], None]] = poddefaults.RULES | kinddefaults.RULES


def fill(value: Any, gotype: GoType) -> None:
    """Sets the defaults in place, in a value fresh from the typed round trip."""
    gotype = gotype.target
    if gotype.kind == "struct":
        _fill_struct(value, gotype)
    elif gotype.name == "v1.ResourceList":
        value.update({name: _whole_millis(amount) for name, amount in value.items()})
    elif gotype.kind in ("slice", "map") and gotype.elem.target.kind == "struct":
        for entry in value.values() if gotype.kind == "map" else value:
            if entry is not None:
                fill(entry, gotype.elem)


def _fill_struct(value: Object, gotype: GoType) -> None:
    fields = gotype.fields
    for name, default in _CONSTANTS.get(gotype.name, {}).items():
        current = value.get(name)
        if current or name not in fields:
            continue
        # Only a pointer can tell a chosen zero from no choice.
        if current is None if fields[name].type.kind == "pointer" else default:
            value[name] = objects.clone(default)
    if rule := _RULES.get(gotype.name):
        rule(value)
    if gotype.name == "v1.JSONSchemaProps":
        _fill_subschemas(value, gotype)
    for name, child in value.items():
        if isinstance(child, dict | list) and name in fields:
            if not child and fields[name].type.kind in ("slice", "map"):
                # Protobuf, in which objects are stored, has no empty list or map.
                value[name] = None
            else:
                fill(child, fields[name].type)


def _fill_subschemas(schema: Object, gotype: GoType) -> None:
    """Sets the defaults in nested schemas, which the round trip has left as raw JSON."""
    for name in ("items", "additionalProperties"):
        if isinstance(schema.get(name), dict):
            schema[name] = roundtrip.through(schema[name], gotype)
            fill(schema[name], gotype)


def _whole_millis(amount: str) -> str:
    parsed = quantity.parse(amount)
    if parsed.scale >= -3:
        return amount
    millis = math.ceil(abs(parsed.value) * 1000)
    return quantity.spell(Fraction(millis if parsed.unscaled > 0 else -millis, 1000), parsed.format)
