"""What a report says to people, apart from how a terminal or Markdown shows it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto


class Style(Enum):
    PROSE = auto()
    # Prose that says what to do. Only here can a `command` be our own.
    ADVICE = auto()
    # Never wrapped: a path, or a command to copy.
    LITERAL = auto()
    REMOVED = auto()
    ADDED = auto()
    # A finding's first line, by severity.
    ERROR = auto()
    WARNING = auto()


@dataclass(frozen=True)
class Line:
    text: str
    style: Style = Style.PROSE
    depth: int = 0


@dataclass(frozen=True)
class Section:
    title: str
    lines: Sequence[Line]


@dataclass(frozen=True)
class Page:
    """A report for people: the verdict, a table, and sections of detail under it."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    sections: Sequence[Section]
    # The answer in one sentence, which comes first.
    verdict: str
    # A sentence on what the rows leave out.
    unlisted: str = ""


def printable(text: str) -> str:
    """Text from objects stays text: no line break, escape sequence or change of direction."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
