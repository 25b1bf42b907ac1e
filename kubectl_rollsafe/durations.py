"""Durations as kubectl's flags take them: `30s`, `1m30s`, or a bare number of seconds."""

import re

from kubectl_rollsafe.errors import InputError

_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_PART = rf"([0-9]{{1,9}}(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_UNITS)})"


def seconds(text: str, flag: str, *, as_timeout: bool = False) -> float:
    """`as_timeout` follows kubectl's --request-timeout: zero is allowed, a bare fraction is not."""
    bare = "[0-9]+" if as_timeout else "[0-9.]+"
    spelled = f"{text}s" if re.fullmatch(bare, text) else text
    parts = re.findall(_PART, spelled) if re.fullmatch(f"(?:{_PART})+", spelled) else []
    total = sum(float(number) * _UNITS[unit] for number, unit in parts)
    if not (total or (parts and as_timeout)):
        raise InputError(f"{flag} {text!r}: expected a duration such as 30s, 2m or 1m30s")
    return total
