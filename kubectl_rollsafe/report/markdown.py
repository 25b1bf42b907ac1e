"""A page for a change ticket or a pull request."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from kubectl_rollsafe.report.page import Line, Page, Style, printable

_VERBATIM = (Style.LITERAL, Style.REMOVED, Style.ADDED)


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
        # Every line starts with a sign or with four spaces, so none can close the fence.
        body = (("    " if n.style == Style.LITERAL else "") + printable(n.text) for n in run)
        yield "\n".join(["```diff", *body, "```"])


def _text(text: str) -> str:
    """No markup, link, HTML or mention can come from an object; `commands` stay code."""
    parts = re.split(r"(`[^`|<\\]+`)", printable(text))
    return "".join(part if position % 2 else _escaped(part) for position, part in enumerate(parts))


def _escaped(text: str) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    text = re.sub(r"[\\`*_\[\]|#~$]|^[-+=]|:(?=//)|(?<=www)\.", r"\\\g<0>", text)
    return re.sub(r"@(?=\w)", "@&#8203;", text)
