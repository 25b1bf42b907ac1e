"""A page for a terminal."""

import os
import re
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence

from kubectl_rollsafe.report.page import Line, Page, Style, printable

_RED, _GREEN, _YELLOW, _BOLD = "31", "32", "33", "1"
_COLOURS = {Style.REMOVED: _RED, Style.ADDED: _GREEN, Style.ERROR: _RED, Style.WARNING: _YELLOW}
_WIDEST_PROSE = 100
# Below this the last column says nothing, and it is better to let the row run over.
_NARROWEST_CELL = 16
_SPARE_COLUMNS = ("NAMESPACE", "OWNER", "RECORD")
# A space inside `a command`, at which a line must not break.
_GLUE = "\0"


def uses_colour() -> bool:
    return (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )


def paint(text: str, style: Style) -> str:
    return _painted(text, _COLOURS.get(style))


def render(page: Page, source: str, *, wide: bool = False) -> str:
    columns = shutil.get_terminal_size((_WIDEST_PROSE, 0)).columns
    width = min(columns, _WIDEST_PROSE)
    fit = columns if sys.stdout.isatty() and not wide else None
    blocks = [_table(page.headers, page.rows, fit)] if page.rows else []
    for section in page.sections:
        title = [_painted(part, _BOLD) for part in _wrapped(section.title, width, "", "    ")]
        blocks.append(
            "\n".join([*title, *(p for line in section.lines for p in _line(line, width))])
        )
    ending = [printable(f"Live objects: {source}"), *_wrapped(page.closing, width, "", "")]
    blocks.append("\n".join(ending))
    return "\n\n".join(blocks) + "\n"


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]], fit: int | None) -> str:
    from tabulate import tabulate

    # Headers go in as a row, since tabulate pads them, and all as text, or 1.10 would become 1.1.
    cells = [list(headers), *([printable(cell) or "-" for cell in row] for row in rows)]
    table = tabulate(_fitted(cells, fit) if fit else cells, tablefmt="plain", disable_numparse=True)
    return "\n".join(line.rstrip() for line in table.splitlines())


def _fitted(cells: list[list[str]], width: int) -> list[list[str]]:
    """Give up the columns that say least, and then cut the last."""
    *columns, last = zip(*cells, strict=True)

    def room() -> int:
        return width - sum(max(map(len, column)) + 2 for column in columns)

    for header in _SPARE_COLUMNS:
        if room() < min(max(map(len, last)), 2 * _NARROWEST_CELL):
            columns = [c for c in columns if c[0] != header or _tells_apart(c)]
    cut = [_cut(cell, max(room(), _NARROWEST_CELL)) for cell in last]
    return [list(row) for row in zip(*columns, cut, strict=True)]


def _tells_apart(column: Sequence[str]) -> bool:
    return column[0] == "NAMESPACE" and len(set(column[1:]) - {"-"}) > 1


def _cut(text: str, room: int) -> str:
    return text if len(text) <= room else f"{text[: room - 3]}..."


def _line(line: Line, width: int) -> Iterator[str]:
    indent = "  " * (line.depth + 1)
    if line.style in (Style.LITERAL, Style.REMOVED, Style.ADDED):
        parts = [indent + printable(line.text)]
    else:
        hanging = indent if line.style == Style.PROSE else f"{indent}  "
        parts = _wrapped(line.text, width, indent, hanging)
    return (paint(part, line.style) for part in parts)


def _wrapped(text: str, width: int, indent: str, hanging: str) -> list[str]:
    glued = re.sub("`[^`]*`", lambda command: command[0].replace(" ", _GLUE), printable(text))
    parts = textwrap.wrap(
        glued,
        width,
        initial_indent=indent,
        subsequent_indent=hanging,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [part.replace(_GLUE, " ") for part in parts]


def _painted(text: str, colour: str | None) -> str:
    return f"\x1b[{colour}m{text}\x1b[0m" if colour and uses_colour() else text
