"""Text into documents. kubectl cuts a stream at `---` lines before any YAML parser sees it."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.files.manifests import builder, limits, scalars

_SPACE = re.compile(r"[ \t\r\n]*")
_SEPARATOR = re.compile(r"\n---([^\n]*)")


class Parsed(NamedTuple):
    """One document as plain data, and the line that it starts on."""

    value: Any
    line: int
    item_lines: Sequence[int] = ()
    """Where each entry of a top-level `items` starts, when that is known."""


def parse(text: str, name: str) -> list[Parsed]:
    """The documents that are not empty."""
    start = _skip_space(text, 0)
    if text.startswith("{", start):
        return _json(text, name, start)
    return list(_yaml(text, name, 1))


def _yaml(text: str, name: str, first_line: int) -> Iterator[Parsed]:
    documents = builder.Builder()
    # kubectl ends the last line too, which shows in a block scalar at the end of a file.
    pieces = _SEPARATOR.split("\n" + text.removesuffix("\n"))
    line = first_line
    for position, piece in enumerate(pieces):
        if position % 2:
            if piece.strip()[:1] not in ("", "#"):
                raise InputError(f"{name}:{line}: only a comment may follow `---` on its line")
            line += 1
            continue
        try:
            value = documents.build(piece[1:] + "\n")
        except builder.BuildError as error:
            raise InputError(f"{name}:{line + error.line}: {error}") from None
        if value is not None:
            item_lines = [line + offset for offset in documents.item_lines]
            yield Parsed(value, line + documents.first_line, item_lines)
        line += piece.count("\n")


def _json(text: str, name: str, start: int) -> list[Parsed]:
    decoder = json.JSONDecoder(parse_float=_number, parse_int=_integer, parse_constant=_no_constant)
    found: list[Parsed] = []
    line = 1 + text.count("\n", 0, start)
    while start < len(text):
        try:
            value, end = decoder.raw_decode(text, start)
            _check_depth(value)
        except json.JSONDecodeError as error:
            problem = error.msg.removesuffix(" at").removesuffix(" starting")
            failure = InputError(f"{name}:{error.lineno}: invalid JSON: {problem.lower()}")
            return found + _yaml_after_all(text[start:], name, line, len(found), failure)
        except RecursionError:
            raise InputError(f"{name}:{line}: {limits.TOO_DEEP}") from None
        except ValueError as error:
            failure = InputError(f"{name}:{line}: invalid JSON: {error}")
            return found + _yaml_after_all(text[start:], name, line, len(found), failure)
        if re.compile(r"\\u[dD][89a-fA-F]").search(text, start, end):
            value = json.loads(scalars.without_surrogates(json.dumps(value, ensure_ascii=False)))
        if value is not None:
            found.append(Parsed(value, line))
        end = _skip_space(text, end)
        line += text.count("\n", start, end)
        start = end
    return found


def _yaml_after_all(
    rest: str, name: str, line: int, objects_read: int, failure: InputError
) -> list[Parsed]:
    """The rest as YAML, which may begin with a brace too. After two JSON objects it is JSON."""
    if objects_read > 1:
        raise failure
    try:
        return list(_yaml(rest, name, line))
    except InputError:
        if rest.startswith(("---", "{{")):
            raise
        raise failure from None


def _skip_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def _integer(text: str) -> scalars.Scalar:
    if len(text) < 19:
        return int(text)
    return scalars.in_json(int(text)) if len(text) < 22 else _number(text)


def _number(text: str) -> scalars.Scalar:
    return scalars.in_json(float(text))


def _no_constant(_: str) -> None:
    raise ValueError("there is no infinity or NaN")


def _check_depth(value: Any) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limits.DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return
    raise RecursionError
