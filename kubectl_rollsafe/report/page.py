"""What a report says to people, apart from how a terminal or Markdown shows it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto


class View(Enum):
    """How much a page tells."""

    TABLE = auto()
    WIDE = auto()
    # For a reader who cannot run the command again.
    COMMENT = auto()


class Style(Enum):
    PROSE = auto()
    # Prose that says what to do. Only here can a `command` be our own.
    ADVICE = auto()
    # Never wrapped: a path, or a command to copy.
    LITERAL = auto()
    YAML = auto()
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
    # Further sections that are about no object.
    appendix: Sequence[Section] = ()
    # Only Markdown has these: a line above the verdict, and a page that is folded under its own.
    heading: str = ""
    fold: "Page | None" = None


def printable(text: str) -> str:
    """The text with its line breaks, escape sequences and changes of direction spelled out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
