"""Hides known Secret values wherever they turn up: in other objects, messages and logs."""

import base64
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote, quote_plus

from kubectl_rollsafe.kube import secretparts, secrets
from kubectl_rollsafe.kube.secretparts import LONG

# Not base64, so the API server refuses a masked patch and cannot store this as a value.
HIDDEN = "(hidden)"

# Values are looked up by this many first characters, so that their number costs no time.
_HEAD = 6
# What a flag or a setting is set to, or the value of a field that a server quotes.
_ASSIGNED = re.compile(
    r"""(?:=|: |":)\s?["']?(?!true\b|false\b)(?=([^\s"',;&]{4,20})(?![^\s"',;&]))"""
)
_QUOTED = re.compile(r'value: "([^"]+)')

Span = tuple[int, int]


class SecretFilter:
    """Hides the Secret values that a run has read, private keys, and the passwords in URLs."""

    def __init__(
        self,
        values: Iterable[bytes],
        names: Iterable[str] = (),
        parts: Callable[[str], Iterable[str]] | None = None,
    ) -> None:
        """A value that is among the `names` of objects stays. `parts` gives those inside one.

        By default those are its lines, and all that is notable in it.
        """
        public = {"", *names}
        self._short: set[str] = set()
        # A value's spellings are worked out only once the start of one has been met.
        self._waiting: dict[str, list[bytes]] = {}
        self._spelled: dict[str, dict[int, set[str]]] = {}
        for value in {value.strip() for value in values}:
            text = value.decode(errors="replace")
            if secrets.STAND_IN.fullmatch(text):
                continue
            if text not in public:
                self._learn(value)
            for part in {*(parts or secretparts.notable)(text)} - {text} - public:
                self._learn(part.encode(errors="replace"))
            if not parts and "\n" in text:
                for line in map(str.strip, secretparts.CERTIFICATE.sub("", text).splitlines()):
                    if len(line) >= LONG and line not in public:
                        self._add(line)
        self._in_logs: dict[str, set[str]] = {}
        for spelling in (each for short in self._short for each in _escaped(short)):
            self._in_logs.setdefault(spelling[:4], set()).add(spelling)

    def __bool__(self) -> bool:
        """Whether it knows any value."""
        return bool(self._short or self._spelled)

    def text(self, text: str, by: Callable[[str], str] = lambda _: HIDDEN) -> str:
        """The text with each value replaced. A short word counts only where it is assigned."""
        _, equals, argument = text.partition("=")
        if text in self._short:
            return by(text)
        spans = [*self._spans(text)]
        if equals and argument in self._short:
            spans.append((len(text) - len(argument), len(text)))
        pieces, done = [], 0
        for start, end in _merged(spans):
            pieces += [text[done:start], by(text[start:end])]
            done = end
        return "".join(pieces) + text[done:] if pieces else text

    def value(self, value: Any, by: Callable[[str], str] = lambda _: HIDDEN) -> Any:
        """The JSON data with each Secret value replaced, whatever its fields are called."""
        if isinstance(value, dict):
            return {
                self.text(key, by) if len(str(key)) >= LONG else key: self.value(each, by)
                for key, each in value.items()
            }
        if isinstance(value, list):
            return [self.value(each, by) for each in value]
        if not isinstance(value, str):
            # A config file is parsed, and its password may be a number.
            is_long = type(value) is int and len(str(value)) >= _HEAD
            return hidden if is_long and (hidden := self.text(str(value), by)) == HIDDEN else value
        if self._short and value.startswith("{"):
            # A last-applied record repeats the object.
            with suppress(ValueError, RecursionError):
                if (hidden := self.value(record := json.loads(value), by)) != record:
                    value = json.dumps(hidden, separators=(",", ":"))
        return self.text(value, by)

    def found(self, value: Any) -> set[str]:
        """All that would be hidden in JSON data."""
        met: set[str] = set()

        def note(text: str) -> str:
            met.add(text)
            return HIDDEN

        self.value(value, note)
        return met

    def log(self, lines: Iterable[str]) -> list[str]:
        """The lines with each value replaced. A line with a short value is left out whole."""
        given = list(lines)
        kept = [self.text(line) for line in given if not (self._short and self._has_short(line))]
        if dropped := len(given) - len(kept):
            kept.append(f"(lines that may hold a Secret's value are left out: {dropped})")
        return kept

    def _learn(self, value: bytes) -> None:
        start = value[: 4 * LONG]
        if len(text := start.decode(errors="replace")) >= LONG:
            for head in {spelling[:_HEAD] for spelling in _spellings(start)}:
                self._waiting.setdefault(head, []).append(value)
                self._spelled.setdefault(head, {})
            return
        self._short |= {text, base64.b64encode(value).decode()}
        if secretparts.is_credential("", text):
            for spelling in (each for each in _spellings(value) if len(each) >= _HEAD):
                self._add(spelling)

    def _add(self, spelling: str) -> None:
        self._spelled.setdefault(spelling[:_HEAD], {}).setdefault(len(spelling), set()).add(
            spelling
        )

    def _spans(self, text: str) -> Iterator[Span]:
        if "://" in text:
            yield from (found.span(1) for found in secretparts.URL_PASSWORD.finditer(text))
        if "PRIVATE KEY" in text:
            yield from (found.span() for found in secretparts.PRIVATE_KEY.finditer(text))
        if secrets.MARK in text:
            yield from (found.span() for found in secrets.STAND_IN.finditer(text))
        if self._short:
            assigned = (*_ASSIGNED.finditer(text), *_QUOTED.finditer(text))
            yield from (found.span(1) for found in assigned if found[1] in self._short)
        heads = self._spelled
        for at in [at for at in range(len(text) if heads else 0) if text[at : at + _HEAD] in heads]:
            head = text[at : at + _HEAD]
            for spelling in (s for v in self._waiting.pop(head, ()) for s in _spellings(v)):
                if spelling.startswith(head):
                    self._add(spelling)
            yield from ((at, at + n) for n, of in heads[head].items() if text[at : at + n] in of)

    def _has_short(self, line: str) -> bool:
        # One to three characters are in nearly every line, unless they stand alone.
        if not self._short.isdisjoint(re.split(r"\W+", line)):
            return True
        tokens = re.findall(r"(?<=Basic )[\w+/=]+", line)
        line += "".join(secrets.decoded(token).decode(errors="replace") for token in tokens)
        heads = self._in_logs.keys() & {line[at : at + 4] for at in range(len(line) - 3)}
        return any(short in line for head in heads for short in self._in_logs[head])


def _merged(spans: list[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def _spellings(value: bytes) -> Iterator[str]:
    yield from _escaped(value.decode(errors="replace"))
    yield value.hex()
    # Inside a longer text, as in a Basic header, base64 can meet it at any of three offsets.
    for offset in range(3):
        whole = (len(value) - offset) // 3 * 3
        for encode in base64.b64encode, base64.urlsafe_b64encode:
            yield encode(value[offset:]).decode()
            yield encode(value[offset : offset + whole]).decode()


def _escaped(text: str) -> set[str]:
    if text.isascii() and text.isalnum():
        return {text}
    as_json = json.dumps(text, ensure_ascii=False)[1:-1]
    as_go = re.sub("[<>&]", lambda sign: f"\\u{ord(sign[0]):04x}", as_json)
    data = text.encode(errors="replace")
    in_urls = quote(data), quote(data, ""), quote_plus(data)
    return {text, as_json, as_go, json.dumps(text)[1:-1], *in_urls}
