"""A page for a change ticket or a pull request."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from kubectl_rollsafe.report.page import Line, Page, Style, printable

_VERBATIM = (Style.LITERAL, Style.REMOVED, Style.ADDED)
_COMMAND = re.compile(r"(?<!`)(`(?:kubectl|helm) [^`|<\\]*[^`|<\\ ]`)(?!`)")


def render(page: Page, source: str) -> str:
    blocks = [f"**{_text(page.closing)}**", _text(f"Live objects: {source}")]
    if page.rows:
        rule = "|" + "---|" * len(page.headers)
        headers = [header.capitalize() for header in page.headers]
        blocks.append("\n".join([_row(headers), rule, *map(_row, page.rows)]))
    for section in page.sections:
        blocks += [f"### {_text(section.title)}", *_paragraphs(section.lines)]
    return "\n\n".join(blocks) + "\n"


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(map(_text, cells)) + " |"


def _paragraphs(lines: Sequence[Line]) -> Iterator[str]:
    for verbatim, run in groupby(lines, key=lambda line: line.style in _VERBATIM):
        if not verbatim:
            yield from (_text(line.text) for line in run)
            continue
        body = [("  " if n.style == Style.LITERAL else "") + printable(n.text) for n in run]
        # Longer than any run of backticks inside, so that no line can close it.
        fence = "`" * max(len(ticks) + 1 for ticks in ("``", *re.findall("`+", "\n".join(body))))
        yield "\n".join([f"{fence}diff", *body, fence])


def _text(text: str) -> str:
    """No markup, link, HTML or mention can come from an object; our `commands` stay code."""
    parts = _COMMAND.split(printable(text).strip())
    line = "".join(part if position % 2 else _escaped(part) for position, part in enumerate(parts))
    # What would start a list or a rule.
    return re.sub(r"^([0-9]+(?=[.)])|(?=[-+=]))", r"\1\\", line)


def _escaped(text: str) -> str:
    text = re.sub(r"[\\`*_\[\]|#~$]|:(?=//)|(?<=www)\.", r"\\\g<0>", text, flags=re.IGNORECASE)
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # Hosts find mentions and addresses after they have parsed it, where a backslash is too late.
    return text.replace("@", "@&#8203;")
