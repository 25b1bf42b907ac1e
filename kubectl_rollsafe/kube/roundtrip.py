"""What JSON becomes when Go decodes it into a struct and encodes it again.

Empty values vanish or appear, quantities and times are respelled, and keys come out in Go's order.
Unlike Go, this keeps a field that the type lacks: it may come from a newer Kubernetes, and
dropping it would hide a change.
"""

import base64
import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import Any

from kubectl_rollsafe.kube import paths, quantity
from kubectl_rollsafe.kube.gotypes import GoField, GoType
from kubectl_rollsafe.kube.objects import Object

_Convert = Callable[[Any], Any]
_OMITTED_WHEN_FALSY = frozenset({"string", "bool", "int", "float", "bytes", "slice", "map"})
_JSON_NAMES = {
    dict: "a map",
    list: "a list",
    str: "a string",
    bool: "a boolean",
    int: "a number",
    float: "a number",
}
_RFC_3339 = r"(?a)\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d:\d\d)"


class DecodeError(paths.FieldError):
    """A value that its Go type cannot hold."""


def through(value: Any, gotype: GoType, *, jsoniter: bool = False) -> Any:
    """The value as encoding/json writes it, or as k8s-objectmatcher's json-iterator does.

    The result shares only unknown fields and raw JSON with the argument.
    """
    return _converter(gotype, jsoniter)(value)


@cache
def _converter(gotype: GoType, jsoniter: bool) -> _Convert:
    """The function that takes a value through this type. It is made once for each."""
    match gotype.kind:
        case "struct":
            return _struct(gotype, jsoniter)
        case "pointer":
            return lambda v: None if v is None else _converter(gotype.elem, jsoniter)(v)
        case "slice":
            return lambda v: _slice(v, gotype, jsoniter)
        case "map":
            return lambda v: _map(v, gotype, jsoniter)
        case "int":
            bits = 32 if gotype.underlying == "int32" else 64
            return lambda v: _integer(v, bits)
        case "time":
            precision = "microseconds" if gotype.name == "v1.MicroTime" else "seconds"
            return lambda v: _time(v, precision)
        case "intstr" if jsoniter:
            return _int_or_string_by_jsoniter
    return _SCALARS[gotype.kind]


def _struct(gotype: GoType, jsoniter: bool) -> _Convert:
    known = gotype.fields
    rules = [
        (name, *_omission(field, jsoniter), field.type.kind == "string", field.type)
        for name, field in known.items()
    ]

    # A value sets few of its type's fields, and most set the same few.
    @lru_cache(maxsize=256)
    def rules_for(names: tuple[str, ...]) -> list[tuple[str, bool, bool, bool, _Convert]]:
        return [
            (name, omit_null, omit_falsy, is_string, _converter(field_type, jsoniter))
            for name, omit_null, omit_falsy, is_string, field_type in rules
            if name in names or not omit_null
        ]

    def convert(value: Any) -> Object:
        if not isinstance(value, dict):
            value = _zero_if_null(value, {}, "a map")
        result = {}
        for name, omit_null, omit_falsy, is_string, convert_member in rules_for(tuple(value)):
            member = value.get(name)
            if member is None and omit_null:
                continue
            if not (is_string and type(member) is str):
                try:
                    member = convert_member(member)
                except DecodeError as error:
                    raise error.under(name) from None
            if member or not omit_falsy:
                result[name] = member
        if not value.keys() <= known.keys():
            result.update({name: v for name, v in value.items() if name not in known})
        return result

    return convert


def _omission(field: GoField, jsoniter: bool) -> tuple[bool, bool]:
    """Whether the field is left out when unset, and whether when it is set but empty."""
    kind = field.type.kind
    if field.omitempty and kind in _OMITTED_WHEN_FALSY:
        return True, True
    if field.omitzero and not jsoniter:
        return True, kind not in ("pointer", "slice", "map")
    return field.omitempty and kind == "pointer", False


def _slice(value: Any, gotype: GoType, jsoniter: bool) -> Any:
    if not isinstance(value, list):
        return _zero_if_null(value, None, "a list")
    convert = _converter(gotype.elem, jsoniter)
    result: list[Any] = []
    try:
        for entry in value:
            result.append(convert(entry))
    except DecodeError as error:
        raise error.under(len(result)) from None
    return result


def _map(value: Any, gotype: GoType, jsoniter: bool) -> Any:
    if not isinstance(value, dict):
        return _zero_if_null(value, None, "a map")
    convert = _converter(gotype.elem, jsoniter)
    result = {}
    for key in sorted(value):
        try:
            result[key] = convert(value[key])
        except DecodeError as error:
            raise error.under(key) from None
    return result


def _zero_if_null(value: Any, zero: Any, expected: str) -> Any:
    if value is not None:
        raise DecodeError(f"expected {expected}, found {_JSON_NAMES.get(type(value), 'no JSON')}")
    return zero


def _string(value: Any) -> Any:
    return value if isinstance(value, str) else _zero_if_null(value, "", "a string")


def _boolean(value: Any) -> Any:
    return value if isinstance(value, bool) else _zero_if_null(value, False, "a boolean")


def _float(value: Any) -> Any:
    return value if type(value) in (int, float) else _zero_if_null(value, 0, "a number")


def _integer(value: Any, bits: int) -> Any:
    # Clients send 2.0 as 2.
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is not int:
        return _zero_if_null(value, 0, "an integer")
    if not -(1 << bits - 1) <= value < 1 << bits - 1:
        raise DecodeError(f"the number does not fit in {bits} bits")
    return value


def _int_or_string(value: Any) -> Any:
    return value if isinstance(value, str) else _integer(value, 32)


def _int_or_string_by_jsoniter(value: Any) -> Any:
    """The value as k8s-objectmatcher writes it: zero as unset, and numerals as numbers."""
    value = _int_or_string(value)
    if value in (0, "0", ""):
        return None
    numeral = isinstance(value, str) and re.fullmatch(r"[-+]?[0-9]{1,18}", value)
    return (int(value) or value) if numeral else value


def _bytes(value: Any) -> Any:
    if not isinstance(value, str):
        return _zero_if_null(value, None, "a base64 string")
    try:
        return base64.b64encode(decode_base64(value)).decode()
    except ValueError:
        raise DecodeError("the string is not base64") from None


def decode_base64(text: str) -> bytes:
    """The bytes, as Go reads them: line breaks may be anywhere, and padding is exact."""
    joined = text.replace("\n", "").replace("\r", "")
    if len(joined) % 4 or joined.endswith("==="):
        raise ValueError("wrong padding")
    return base64.b64decode(joined, validate=True)


def _quantity(value: Any) -> str:
    try:
        return "0" if value is None else quantity.canonical(value)
    except ValueError as error:
        raise DecodeError(str(error)) from None


def _time(value: Any, precision: str) -> Any:
    if not isinstance(value, str):
        return _zero_if_null(value, None, "a time")
    try:
        if re.fullmatch(_RFC_3339, value):
            moment = datetime.fromisoformat(value).astimezone(UTC).replace(tzinfo=None)
            return None if moment == datetime.min else moment.isoformat("T", precision) + "Z"
    except (ValueError, OverflowError):
        pass
    raise DecodeError("expected a time such as 2006-01-02T15:04:05Z")


_SCALARS: dict[str, _Convert] = {
    "string": _string,
    "bool": _boolean,
    "float": _float,
    "bytes": _bytes,
    "quantity": _quantity,
    "intstr": _int_or_string,
    "raw": lambda value: value,
}
