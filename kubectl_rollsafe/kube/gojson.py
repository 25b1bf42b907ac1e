"""JSON text byte for byte as Go writes it, for hashes and annotations."""

import json
import re
from typing import Any

_ESCAPED_FOR_HTML = "<>&\u2028\u2029"
# Python and Go differ on floats, on two escapes and on lone surrogates, all of them rare. This
# finds every text that might hold one, so that the others can keep the C encoder's output.
_MAY_DIFFER = re.compile(r"\.0(?:[,\]}]|$)|e[-+][0-9]+(?:[,\]}]|$)|\\[bf]")
_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|-?[0-9]+[.e][-+e0-9]*')
_SURROGATE = re.compile("[\ud800-\udfff]")
_LONG_ESCAPES = {r"\b": r"\u0008", r"\f": r"\u000c"}
# JSON data has no cycles to look for.
_ENCODERS = {
    sort_keys: json.JSONEncoder(
        sort_keys=sort_keys,
        ensure_ascii=False,
        allow_nan=False,
        check_circular=False,
        separators=(",", ":"),
    )
    for sort_keys in (False, True)
}


def dumps(value: Any, *, sort_keys: bool = True, jsoniter: bool = False) -> str:
    """Compact JSON as encoding/json writes it, or as json-iterator does.

    Go sorts the keys of a map but not of a struct: pass `sort_keys=False` for the result of
    `roundtrip.through`, which has put both in order. Raises ValueError for NaN and infinity.
    """
    text = _ENCODERS[sort_keys].encode(value)
    if _MAY_DIFFER.search(text):
        text = _TOKEN.sub(lambda found: _respelled(found[0], jsoniter), text)
    for character in _ESCAPED_FOR_HTML:
        text = text.replace(character, f"\\u{ord(character):04x}")
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _respelled(token: str, jsoniter: bool) -> str:
    if not token.startswith('"'):
        return number(float(token), jsoniter=jsoniter)
    if not jsoniter:
        return token
    return re.sub(r"\\.", lambda escape: _LONG_ESCAPES.get(escape[0], escape[0]), token)


def number(value: float, *, jsoniter: bool = False) -> str:
    """The shortest digits that read back the same, with an exponent only at the extremes."""
    text = repr(value)
    if "e" not in text:
        return text.removesuffix(".0")
    if 1e-6 <= abs(value) < 1e21:
        from decimal import Decimal

        return format(Decimal(text), "f")
    return text if jsoniter else text.replace("e-0", "e-")


def through_float64(value: Any) -> Any:
    """The value after Go has read every number as a float64 and written it again."""
    if isinstance(value, dict):
        return {name: through_float64(member) for name, member in value.items()}
    if isinstance(value, list):
        return [through_float64(entry) for entry in value]
    if isinstance(value, float) or (isinstance(value, int) and abs(value) > 2**53):
        return json.loads(number(float(value)))
    return value
