"""Field paths: `spec.containers[name=app].env`, `metadata.labels["a.b/c"]`, `args[0]`.

A path is a tuple of steps. A string is a map key, an integer a list position, and a `Match` the
list entries whose field has a value. `ANY`, written `[*]`, stands for every entry or key.
"""

import json
import re
from collections.abc import Iterator
from enum import Enum
from typing import Any, NamedTuple, Self

from kubectl_rollsafe.errors import InputError


class Match(NamedTuple):
    """A step to the entries of a list whose `field` has this value."""

    field: str
    value: str

    def selects(self, entry: Any) -> bool:
        return isinstance(entry, dict) and str(entry.get(self.field)) == self.value


class Wildcard(Enum):
    ANY = "*"


ANY = Wildcard.ANY
Step = str | int | Match | Wildcard
Path = tuple[Step, ...]

_KEY = r"[A-Za-z_][A-Za-z0-9_-]*"
_BARE_VALUE = r"[A-Za-z0-9_./:@+-]+"
_QUOTED = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
_STEP = re.compile(
    rf"(?:^|(?<=.)\.)(?P<key>{_KEY})"
    rf"|\[(?:(?P<quoted>{_QUOTED})|(?P<index>[0-9]{{1,9}})|\*"
    rf"|(?P<field>{_KEY})=(?P<value>{_QUOTED}|{_BARE_VALUE}))\]"
)


class FieldError(ValueError):
    """A problem at a path, which grows as the error passes up. It never quotes the value."""

    def __init__(self, problem: str, path: Path = ()) -> None:
        super().__init__(problem)
        self.problem = problem
        self.path = path

    def under(self, step: Step) -> Self:
        return type(self)(self.problem, (step, *self.path))

    def __str__(self) -> str:
        return f"{render(self.path)}: {self.problem}" if self.path else self.problem


def parse(text: str) -> Path:
    """The path that this text spells. Raises `InputError`, naming the character at fault."""
    source = text.removeprefix(".")
    steps: list[Step] = []
    position = 0
    while position < len(source) or not steps:
        found = _STEP.match(source, position)
        if not found:
            raise InputError(
                f"field path {text!r} is malformed at character {position + 1}; "
                'paths read spec.containers[name=app].env or metadata.labels["a.b/c"]'
            )
        steps.append(_parsed_step(found))
        position = found.end()
    return tuple(steps)


def _parsed_step(found: re.Match[str]) -> Step:
    if found["key"]:
        return found["key"]
    if found["quoted"]:
        return str(json.loads(found["quoted"]))
    if found["index"]:
        return int(found["index"])
    if value := found["value"]:
        return Match(found["field"], json.loads(value) if value.startswith('"') else value)
    return ANY


def from_pointer(pointer: str, value: Any) -> Path:
    """A JSON pointer's path in this value, which tells a position from a key made of digits."""
    path: Path = ()
    for token in pointer.split("/")[1:]:
        is_position = token.isdecimal() and isinstance(get(value, path), list)
        path += (int(token) if is_position else token.replace("~1", "/").replace("~0", "~"),)
    return path or (pointer,)


def render(path: Path) -> str:
    """The path as text that `parse` reads back."""
    return "".join(map(_rendered_step, path)).removeprefix(".")


def _rendered_step(step: Step) -> str:
    if isinstance(step, Match):
        bare = re.fullmatch(_BARE_VALUE, step.value)
        return f"[{step.field}={step.value if bare else _quote(step.value)}]"
    if isinstance(step, str):
        return f".{step}" if re.fullmatch(_KEY, step) else f"[{_quote(step)}]"
    return "[*]" if step is ANY else f"[{step}]"


def _quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def covers(prefix: Path, path: Path) -> bool:
    """Whether `path` is `prefix` or lies below it."""
    return len(prefix) <= len(path) and all(
        outer is ANY or outer == inner for outer, inner in zip(prefix, path, strict=False)
    )


def find(value: Any, path: Path) -> Iterator[Any]:
    """Every value that the path selects."""
    if not path:
        yield value
        return
    for slot in _slots(value, path[0]):
        yield from find(value[slot], path[1:])


def get(value: Any, path: Path) -> Any:
    """The first value that the path selects, or None."""
    return next(find(value, path), None)


def remove(value: Any, path: Path) -> Any:
    """A copy without what the path selects. Only the containers along the way are copied."""
    slots = _slots(value, path[0])
    if not slots:
        return value
    result = value.copy()
    for slot in reversed(slots):
        if len(path) == 1:
            del result[slot]
        else:
            result[slot] = remove(value[slot], path[1:])
    return result


def graft(target: Any, source: Any, path: Path) -> Any:
    """A copy of `target` in which what the path selects is as in `source`, or absent as there.

    Missing maps along the way are made. A list entry is only added when the path ends at it.
    `ANY` stands for what the source has, if it has any: other entries of the target stay.
    """
    if not path:
        return source
    step, rest = path[0], path[1:]
    offered = _slots(source, step)
    if not offered:
        return remove(target, path)
    if isinstance(source, dict):
        result = dict(target) if isinstance(target, dict) else {}
        for name in offered:
            grafted = graft(result.get(name), source[name], rest)
            if grafted is not None or not rest:
                result[name] = grafted
        return result or target
    entries = list(target) if isinstance(target, list) else []
    for position in offered:
        own = _slots(entries, _counterpart(step, source[position], position))
        if own:
            entries[own[0]] = graft(entries[own[0]], source[position], rest)
        elif not rest:
            entries.insert(position, source[position])
    return entries or target


def _counterpart(step: Step, entry: Any, position: int) -> Step:
    if step is not ANY:
        return step
    named = isinstance(entry, dict) and "name" in entry
    return Match("name", str(entry["name"])) if named else position


def _slots(value: Any, step: Step) -> list[Any]:
    if isinstance(value, dict):
        if step is ANY:
            return list(value)
        return [step] if isinstance(step, str) and step in value else []
    if not isinstance(value, list) or isinstance(step, str):
        return []
    if isinstance(step, Match):
        return [i for i, entry in enumerate(value) if step.selects(entry)]
    if isinstance(step, int):
        return [step] if step < len(value) else []
    return list(range(len(value)))
