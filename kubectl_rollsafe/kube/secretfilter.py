"""Hides known Secret values wherever they turn up: in other objects, messages and logs."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote, quote_plus

from kubectl_rollsafe.kube import secrets

# Not base64, so the API server refuses a masked patch and cannot store this as a value.
HIDDEN = "(hidden)"

# A judgment: a shorter value turns up inside names, and hiding it there would give it away.
_LONG = 12
_NAMING = re.compile(r"(?:name|namespace|kind|apiVersion|key|.*Name)")
_LABELS = ("labels", "matchLabels", "selector")


class SecretFilter:
    """Takes the Secret values that a run has read, and hides them in text and in objects."""

    def __init__(self, values: Iterable[bytes], names: Iterable[str] = ()) -> None:
        """`names` are those of objects. A value that is also a name stays as it is."""
        plain = {name.encode(errors="replace") for name in names}
        known = {value.strip() for value in values if not _is_withheld(value)} - plain - {b""}
        self._short: set[str] = set()
        # By their first characters, so that the number of values costs no time.
        self._long: dict[str, list[str]] = {}
        for value in known:
            text = value.decode(errors="replace")
            if len(text) < _LONG:
                self._short |= {text, base64.b64encode(value).decode()}
        spellings = {each for value in known for each in _spellings(value) if len(each) >= _LONG}
        for spelling in sorted(spellings, key=len, reverse=True):
            self._long.setdefault(spelling[:_LONG], []).append(spelling)

    def __bool__(self) -> bool:
        return bool(self._short or self._long)

    def text(self, text: str) -> str:
        """For a message, in which a short value shows only where a server quotes a field."""
        parts, start, at = [], 0, 0
        while self._long and at <= len(text) - _LONG:
            fitting = (
                s for s in self._long.get(text[at : at + _LONG], ()) if text.startswith(s, at)
            )
            if found := next(fitting, None):
                parts += [text[start:at], HIDDEN]
                start = at = at + len(found)
            else:
                at += 1
        return re.sub(
            r'(?<=value: ")[^"]*',
            lambda field: HIDDEN if field[0] in self._short else field[0],
            "".join(parts) + text[start:],
        )

    def value(self, value: Any, field: object = None) -> Any:
        """For the content of `field` in an object. Its keys and names stay."""
        if isinstance(value, dict):
            return {
                key: self.text(each)
                if field in _LABELS and isinstance(each, str)
                else self.value(each, key)
                for key, each in value.items()
            }
        if isinstance(value, list):
            return [self.value(each, field) for each in value]
        if not isinstance(value, str) or _NAMING.fullmatch(str(field)):
            return value
        if self._short and value.startswith("{"):
            # A last-applied record repeats the object.
            with suppress(ValueError, RecursionError):
                if (hidden := self.value(record := json.loads(value))) != record:
                    return json.dumps(hidden, separators=(",", ":"))
        flag, equals, argument = value.partition("=")
        if value in self._short:
            return HIDDEN
        return self.text(f"{flag}={HIDDEN}" if equals and argument in self._short else value)

    def log(self, lines: Iterable[str]) -> list[str]:
        """A line with a short value is left out whole."""
        given = list(lines)
        kept = [self.text(line) for line in given if not self._has_short(line)]
        if dropped := len(given) - len(kept):
            kept.append(f"(lines that may hold a Secret's value are left out: {dropped})")
        return kept

    def _has_short(self, line: str) -> bool:
        words = re.split(r"\W+", line)
        tokens = re.findall(r"(?<=Basic )[\w+/=]+", line)
        line += "".join(secrets.decoded(token).decode(errors="replace") for token in tokens)
        # One to three characters are in nearly every line, unless they stand alone.
        return any(
            short in words if len(short) < 4 else any(s in line for s in _escaped(short))
            for short in self._short
        )


def _is_withheld(value: bytes) -> bool:
    return secrets.is_digest(base64.b64encode(value[:24]).decode())


def _spellings(value: bytes) -> Iterator[str]:
    text = value.decode(errors="replace")
    if len(text) < _LONG:
        return
    yield from _escaped(text)
    yield from map(str.strip, text.splitlines())
    yield value.hex()
    # Inside a longer text, as in a Basic header, base64 can meet it at any of three offsets.
    for offset in range(3):
        whole = (len(value) - offset) // 3 * 3
        for encode in base64.b64encode, base64.urlsafe_b64encode:
            yield encode(value[offset:]).decode()
            yield encode(value[offset : offset + whole]).decode()


def _escaped(text: str) -> Iterator[str]:
    as_json = json.dumps(text, ensure_ascii=False)[1:-1]
    as_go = re.sub("[<>&]", lambda sign: f"\\u{ord(sign[0]):04x}", as_json)
    yield from (text, as_json, as_go, json.dumps(text)[1:-1])
    yield from (
        quote(text, errors="replace"),
        quote(text, "", errors="replace"),
        quote_plus(text, errors="replace"),
    )
