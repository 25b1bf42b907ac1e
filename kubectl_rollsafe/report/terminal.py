"""A page for a terminal."""

import os
import shutil
import sys
from collections.abc import Iterator

from tabulate import tabulate

from kubectl_rollsafe.report import fitting
from kubectl_rollsafe.report.page import Line, Page, Style, printable

_RED, _GREEN, _YELLOW, _BOLD = "31", "32", "33", "1"
_COLOURS = {Style.REMOVED: _RED, Style.ADDED: _GREEN, Style.ERROR: _RED, Style.WARNING: _YELLOW}
_WIDEST_PROSE = 100
_NARROWEST_PAGE = 40


def uses_colour() -> bool:
    return (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )


def paint(text: str, style: Style) -> str:
    return _painted(text, _COLOURS.get(style))


def render(page: Page, source: str, *, wide: bool = False) -> str:
    columns = max(shutil.get_terminal_size((_WIDEST_PROSE, 0)).columns, _NARROWEST_PAGE)
    width = min(columns, _WIDEST_PROSE)
    # Into a pipe, a row or a path stays on one line.
    fit = columns if sys.stdout.isatty() or "COLUMNS" in os.environ else None
    verdict = [_painted(part, _BOLD) for part in _prose(page.verdict, width)]
    blocks = [[*verdict, *_prose(f"Live objects: {source}", width)]]
    table = _table(page, fit, wide=wide) if page.rows else []
    blocks.append([*table, *_prose(page.unlisted, width)])
    for section in (*page.sections, *page.appendix):
        title = [_painted(part, _BOLD) for part in _prose(section.title, width, "", "    ")]
        blocks.append([*title, *(p for line in section.lines for p in _line(line, width, fit))])
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _table(page: Page, fit: int | None, *, wide: bool) -> list[str]:
    # Headers go in as a row, since tabulate pads them, and all as text, or 1.10 would become 1.1.
    cells = [list(page.headers), *([printable(cell) or "-" for cell in row] for row in page.rows)]
    fitted = fitting.table(cells, fit) if fit and not wide else cells
    table = tabulate(fitted, tablefmt="plain", disable_numparse=True)
    lines = [line.rstrip() for line in table.splitlines()]
    return fitting.records(cells, fit) if fit and max(map(len, lines)) > fit else lines


def _line(line: Line, width: int, fit: int | None) -> Iterator[str]:
    indent = "  " * (line.depth + 1)
    if line.style in (Style.LITERAL, Style.REMOVED, Style.ADDED):
        parts = fitting.literal(printable(line.text), fit or sys.maxsize, indent)
    else:
        hanging = indent if line.style in (Style.PROSE, Style.ADVICE) else f"{indent}  "
        parts = _prose(line.text, width, indent, hanging)
    return (paint(part, line.style) for part in parts)


def _prose(text: str, width: int, indent: str = "", hanging: str = "") -> list[str]:
    return fitting.prose(printable(text), width, indent, hanging)


def _painted(text: str, colour: str | None) -> str:
    return f"\x1b[{colour}m{text}\x1b[0m" if colour and uses_colour() else text
