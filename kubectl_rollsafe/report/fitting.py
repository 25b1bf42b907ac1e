"""Fits a table's cells and lines of text into a width."""

import re
import textwrap
from collections.abc import Sequence

from kubectl_rollsafe.kube import resources

# The last column explains the row, so the others give way until it has this much.
_ROOM_TO_EXPLAIN = 30
# Names and the like are cut only to leave it this much, on each of these lines.
_LEAST_TO_EXPLAIN, _LINES_TO_EXPLAIN = 21, 2
_NARROWEST = 12
_SPARE_COLUMNS = ("NAMESPACE", "OWNER", "RECORD")
# A space inside `a command`, at which a line must not break.
_GLUE = "\0"


def table(cells: Sequence[Sequence[str]], width: int) -> list[list[str]]:
    """Gives up the columns that say least, then shortens the widest, and then wraps the last."""
    *columns, last = (list(column) for column in zip(*cells, strict=True))
    wanted = min(_widest(last), _ROOM_TO_EXPLAIN, width // 3)

    def room() -> int:
        return width - sum(_widest(column) + 2 for column in columns)

    columns = [column for column in columns if set(column[1:]) != {"-"}]
    for header in _SPARE_COLUMNS:
        if room() < wanted:
            columns = [c for c in columns if c[0] != header or _tells_apart(c)]
    if room() < wanted:
        columns = [list(map(_short_kind, c)) if c[0] == "OBJECT" else c for c in columns]
    while columns and room() < min(wanted, _LEAST_TO_EXPLAIN):
        widest = max(columns, key=lambda column: (column[0] != "OUTCOME", _widest(column)))
        if (limit := _widest(widest) - 1) < _NARROWEST:
            columns.pop()
        else:
            widest[:] = [_without_middle(cell, limit) for cell in widest]
    wrapper = textwrap.TextWrapper(
        room(), max_lines=_LINES_TO_EXPLAIN, placeholder=" ...", break_on_hyphens=False
    )
    return [
        [*(row if number == 0 else [""] * len(row)), line]
        for *row, cell in zip(*columns, last, strict=True)
        for number, line in enumerate(wrapper.wrap(cell))
    ]


def records(cells: Sequence[Sequence[str]], width: int) -> list[str]:
    """Each row as its object and named cells, for a table that is too wide to cut."""
    headers, *rows = cells
    lines = []
    for row in rows:
        named = dict(zip(headers, row, strict=True))
        name = named.pop("OBJECT")
        told = (f"{h.replace(' ', '-')}={cell}" for h, cell in named.items() if cell != "-")
        lines += prose("  ".join((name, *told)), width, "", "    ")
    return lines


def prose(text: str, width: int, indent: str, hanging: str) -> list[str]:
    def glued(command: re.Match[str]) -> str:
        fits = len(command[0]) + len(hanging) < width
        return command[0].replace(" ", _GLUE) if fits else command[0]

    parts = textwrap.wrap(
        re.sub("`[^`]*`", glued, text),
        width,
        initial_indent=indent,
        subsequent_indent=hanging,
        break_on_hyphens=False,
    )
    return [part.replace(_GLUE, " ") for part in parts]


def literal(text: str, width: int, indent: str) -> list[str]:
    """The whole text in lines. A command is continued so that a shell reads it as one."""
    if len(indent + text) <= width:
        return [indent + text]
    if text.startswith("kubectl "):
        return _continued(text, width - 1, indent)
    room = max(width - len(indent) - 4, _NARROWEST)
    # After a space or a comma if there is one in the second half, or else before a dot.
    ways = (
        f".{{1,{room}}}$",
        f".{{{room // 2},{room - 1}}}[ ,]",
        f".{{1,{room}}}(?=[.[])",
        f".{{{room}}}",
    )
    first, *others = (part.rstrip() for part in re.findall("|".join(ways), text))
    return [indent + first, *(f"{indent}    {part}" for part in others)]


def _continued(command: str, room: int, indent: str) -> list[str]:
    """The command in lines that end in a backslash, outside quotes and with no indent."""
    lines = [indent]
    for word in re.findall(r"(?:'[^']*'|[^ '])+ *|.", command):
        if len(lines[-1] + word) > room and lines[-1].strip():
            lines.append("")
        lines[-1] += word
    return [f"{line}\\" for line in lines[:-1]] + lines[-1:]


def _widest(column: Sequence[str]) -> int:
    return max(map(len, column))


def _tells_apart(column: Sequence[str]) -> bool:
    return column[0] == "NAMESPACE" and len(set(column[1:]) - {"-"}) > 1


def _short_kind(cell: str) -> str:
    """The cell with its kind's short name, as kubectl takes it: `deploy/web`."""
    kind, slash, name = cell.partition("/")
    found = resources.resolve(kind, resources.builtin()) if slash else None
    return f"{found.short_names[0]}/{name}" if found and found.short_names else cell


def _without_middle(text: str, room: int) -> str:
    """The text cut in the middle, since names differ most at their ends."""
    if len(text) <= room:
        return text
    head = (room - 3) // 2
    return f"{text[:head]}...{text[head + 3 - room :]}"
