"""Resource quantities such as `500m` and `1Gi`, read and respelled as the API server does."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any

from kubectl_rollsafe.kube import gojson

DECIMAL = "DecimalSI"
BINARY = "BinarySI"
EXPONENT = "DecimalExponent"

# Far beyond any real amount. Go has no such limits, and spends minutes on `1e-999999999`.
_MAX_LENGTH = 256
_MAX_EXPONENT = 1000

_NANO = -9
_MAX_INT64 = 2**63 - 1
_POWERS_OF_TEN = dict(zip([*"num", "", *"kMGTPE"], range(_NANO, 19, 3), strict=True))
_DECIMAL_SUFFIXES = {power: suffix for suffix, power in _POWERS_OF_TEN.items()}
_BINARY_SUFFIXES = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
# The most digits with which Go keeps an amount in an int64.
_DECIMAL_DIGITS = 18
_BINARY_DIGITS = {"Ki": 11, "Mi": 8, "Gi": 5, "Ti": 2}
_SYNTAX = r"([-+]?)([0-9]*)(?:\.([0-9]*))?([numkMGTPE]?|[KMGTPE]i|[eE][-+]?[0-9]+)"


@dataclass(frozen=True)
class Quantity:
    """An amount, `value`, in Go's representation, on which its spelling and hashes depend.

    Go holds `unscaled * 10**scale`, in an int64 when `fits_int64` and else in an inf.Dec, whose
    own scale has the opposite sign. `remembered` is the input, if Go takes it for canonical.
    """

    unscaled: int
    scale: int
    format: str
    fits_int64: bool = True
    remembered: str = ""

    @property
    def value(self) -> Fraction:
        return self.unscaled * Fraction(10) ** self.scale

    def __str__(self) -> str:
        return self.remembered or spell(self.value, self.format)


def parse(amount: str | float) -> Quantity:
    """The quantity. Raises ValueError for anything that is none."""
    return _parse(_text(amount))


def canonical(amount: str | float) -> str:
    return _canonical(_text(amount))


def amounts(resources: Mapping[str, str | float] | None) -> dict[str, Fraction]:
    """The values in a map of quantities, such as a container's requests."""
    return {name: parse(amount).value for name, amount in (resources or {}).items()}


def equal(left: str | float, right: str | float) -> bool:
    return parse(left).value == parse(right).value


def is_respelled(left: Any, right: Any) -> bool:
    """As `equal`, but False if either is no quantity."""
    try:
        return equal(left, right)
    except ValueError:
        return False


def spell(value: Fraction, family: str) -> str:
    """A multiple of 1n, with the largest suffix of its family that leaves a whole number."""
    if not value:
        return "0"
    if family == BINARY and value.denominator == 1 and abs(value) >= 1024:
        digits, steps = _without_factors(value.numerator, 1024)
        return f"{digits}{_BINARY_SUFFIXES[steps]}"
    digits, steps = _without_factors(int(value * 10**-_NANO), 1000)
    power = _NANO + 3 * steps
    if family == EXPONENT:
        return f"{digits}e{power}" if power else str(digits)
    # Past the last suffix Go writes none, so `1000E` is stored as `1`.
    return f"{digits}{_DECIMAL_SUFFIXES.get(power, '')}"


def _without_factors(number: int, factor: int) -> tuple[int, int]:
    steps = 0
    while number % factor == 0:
        number //= factor
        steps += 1
    return number, steps


def _text(amount: object) -> str:
    if isinstance(amount, str):
        return amount.strip(" ")
    if isinstance(amount, bool) or not isinstance(amount, int | float):
        raise ValueError("a quantity is a string or a number")
    return gojson.number(amount)


@lru_cache(maxsize=4096)
def _canonical(text: str) -> str:
    return str(_parse(text))


@lru_cache(maxsize=4096)
def _parse(text: str) -> Quantity:
    found = re.fullmatch(_SYNTAX, text) if 0 < len(text) <= _MAX_LENGTH else None
    if not found:
        raise ValueError("a quantity is a number with an optional suffix, such as 500m or 1Gi")
    sign, whole, fraction, suffix = found.groups("")
    digits = (whole.lstrip("0") or "0") + fraction
    number = int(sign + digits)
    if suffix.endswith("i"):
        result = _binary(text, number, len(fraction), suffix)
    else:
        result = _decimal(text, number, digits, len(fraction), suffix)
    if not (result.fits_int64 or whole or fraction):
        raise ValueError("a quantity needs a digit")
    return result


def _binary(text: str, number: int, places: int, suffix: str) -> Quantity:
    amount = number * 1024 ** _BINARY_SUFFIXES.index(suffix)
    if not places and len(str(abs(number))) <= _BINARY_DIGITS.get(suffix, 0):
        return Quantity(amount, 0, BINARY, remembered=text if number % 8 else "")
    result = _rounded(amount, -places, BINARY)
    if abs(result.value) > _MAX_INT64:
        return Quantity(_MAX_INT64 if amount > 0 else -_MAX_INT64, 0, BINARY, fits_int64=False)
    return _rounded(amount, -places, DECIMAL) if 0 < abs(result.value) < 1 else result


def _decimal(text: str, number: int, digits: str, places: int, suffix: str) -> Quantity:
    family = DECIMAL if suffix in _POWERS_OF_TEN else EXPONENT
    power = _POWERS_OF_TEN[suffix] if family == DECIMAL else int(suffix[1:])
    if abs(power) > _MAX_EXPONENT:
        raise ValueError(f"a quantity's exponent may be at most {_MAX_EXPONENT}")
    scale = power - places
    if len(digits) > _DECIMAL_DIGITS or scale < _NANO:
        return _rounded(number, scale, family)
    looks_canonical = scale % 3 == 0 and not digits.startswith("0") and not digits.endswith("000")
    return Quantity(
        number, scale, family, remembered=text if looks_canonical or text == "0" else ""
    )


def _rounded(number: int, scale: int, family: str) -> Quantity:
    """The amount in whole nanos, away from zero, so that a little never becomes nothing."""
    if not number:
        return Quantity(0, scale, family, fits_int64=False)
    nanos = math.ceil(abs(number) * Fraction(10) ** (scale - _NANO))
    return Quantity(nanos if number > 0 else -nanos, _NANO, family, fits_int64=False)
