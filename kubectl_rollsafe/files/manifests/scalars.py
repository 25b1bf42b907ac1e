"""What a YAML scalar means to kubectl, which reads YAML 1.1 with Go's number syntax into JSON.

PyYAML's own rules differ in dozens of ways, and each difference would invent or hide a change.
"""

import base64
import binascii
import math
import re
import struct
from decimal import Decimal

Scalar = str | int | float | bool | None

STANDARD_TAG = "tag:yaml.org,2002:"
_INT64 = range(-(2**63), 2**63)

_MEANINGS: dict[str, Scalar] = {
    "y yes true on": True,
    "n no false off": False,
    "null ~": None,
}
_WORDS: dict[str, Scalar] = {
    "": None,
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **{
        sign + word: float(f"{sign}inf")
        for sign in ("", "+", "-")
        for word in (".inf", ".Inf", ".INF")
    },
    **{
        spelling: meaning
        for words, meaning in _MEANINGS.items()
        for word in words.split()
        for spelling in (word, word.title(), word.upper())
    },
}
# Longer runs of digits overflow 64 bits, and are floats or strings.
_INTEGER = r"[-+]?(?:0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(0[0-7]*)|[1-9][0-9]{0,19})"
_FLOAT = r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
_FRACTION = r"\.[0-9]+(?:_[0-9]+)*(?:[eE][-+]?[0-9]+(?:_[0-9]+)*)?"


def plain(text: str) -> Scalar:
    """The value of an unquoted word, before JSON has had its say: see `in_json`."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    if text[0] == ".":
        is_float = re.fullmatch(_FRACTION, text)
    elif (whole := _integer(digits)) is not None:
        return whole
    else:
        is_float = re.fullmatch(_FLOAT, digits)
    return float(digits) if is_float and math.isfinite(float(digits)) else text


def tagged(tag: str, text: str) -> Scalar:
    """The value of a scalar with an explicit tag. A tag that kubectl does not know is ignored."""
    name = tag.removeprefix(STANDARD_TAG)
    if name == "binary":
        try:
            data = base64.b64decode(re.sub("[\r\n]", "", text).encode(), validate=True)
        except binascii.Error:
            raise ValueError("a !!binary value is not base64") from None
        return without_surrogates(data.decode("utf-8", "surrogateescape"))
    types = {"int": (int,), "float": (int, float), "bool": (bool,), "null": (type(None),)}
    if name not in types:
        return text
    value = plain(text)
    if type(value) not in types[name]:
        raise ValueError(f"the value does not fit its tag !!{name}")
    return value


def in_json(value: Scalar) -> Scalar:
    """The value once Go has written it as JSON and read it back: `1.0` is 1, 2**63 a float."""
    if isinstance(value, float):
        if not math.isfinite(value):
            raise ValueError("JSON has no infinity or NaN: quote the value if it is text")
        if value.is_integer() and (whole := int(Decimal(repr(value)))) in _INT64:
            return whole
    elif isinstance(value, int) and not _INT64.start <= value < _INT64.stop:
        return float(value)
    return value


def as_key(value: object) -> str:
    """JSON keys are text, so `on:` becomes "true" and `0644:` becomes "420"."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) and value in _INT64:
        return str(value)
    if isinstance(value, float):
        return _float_key(value)
    if isinstance(value, dict | list):
        raise ValueError("a map or list is used as a key (is this an unrendered template?)")
    raise ValueError("a key is null or too large a number: quote it")


def without_surrogates(text: str) -> str:
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def _integer(digits: str) -> int | None:
    if re.fullmatch("0b[-+][01]+", digits):
        digits = f"{digits[2]}0b{digits[3:]}"
    match = re.fullmatch(_INTEGER, digits)
    if not match:
        return None
    value = int(digits, 8 if match[1] else 0)
    return value if value in _INT64 or (digits[0].isdigit() and value < 2**64) else None


def _float_key(value: float) -> str:
    """Go's `%g` of the nearest 32-bit float."""
    if math.isnan(value):
        return ".nan"
    single = _single(value)
    if math.isinf(single):
        return ".inf" if single > 0 else "-.inf"
    spellings = (f"{single:.{places}e}" for places in range(9))
    shortest = next(text for text in spellings if _single(float(text)) == single)
    return f"{Decimal(shortest):f}" if -4 <= int(shortest.partition("e")[2]) < 6 else shortest


def _single(value: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)
