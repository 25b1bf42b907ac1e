"""Durations as kubectl's flags take them: `30s`, `1m30s`, or a bare number of seconds."""

import re

from kubectl_rollsafe.errors import InputError

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_NUMBER = r"[0-9]{1,9}(?:\.[0-9]*)?|\.[0-9]+"
_PART = rf"({_NUMBER})({'|'.join(_UNITS)})"


def seconds(text: str, flag: str) -> float:
    """More than zero."""
    spelled = f"{text}s" if re.fullmatch(_NUMBER, text) else text
    parts = re.findall(_PART, spelled) if re.fullmatch(f"(?:{_PART})+", spelled) else []
    total = sum(float(number) * _UNITS[unit] for number, unit in parts)
    if total <= 0:
        raise InputError(f"{flag} {text!r}: expected a duration such as 30s, 2m or 1m30s")
    return total
