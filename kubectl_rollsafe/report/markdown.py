"""A page for a change ticket or a pull request."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from kubectl_rollsafe.report.page import Line, Page, Section, Style, printable

# A GitHub comment takes 65,536 characters.
_LONGEST = 60_000
_VERBATIM = (Style.LITERAL, Style.REMOVED, Style.ADDED)
# Advice quotes names from objects, so only the commands that we do advise count.
_COMMAND = re.compile(
    r"(?<!`)(`(?:kubectl (?:rollsafe|get|logs|describe)|helm (?:get|template|upgrade))"
    r"(?: [\w./*'=:-]+)*`)(?!`)"
)


def render(page: Page, source: str) -> str:
    """What does not fit is left out. The rows and sections that matter most come first."""
    blocks = [f"**{_advice(page.verdict)}**", _text(f"Live objects: {source}")[: _LONGEST // 10]]
    rows = _within(map(_row, page.rows), _LONGEST // 2)
    if rows:
        rule = "|" + "---|" * len(page.headers)
        headers = [header.capitalize() for header in page.headers]
        blocks.append("\n".join([_row(headers), rule, *rows]))
    blocks += [_text(page.unlisted)] if page.unlisted else []
    sections = _within(map(_folded, page.sections), _LONGEST - sum(map(len, blocks)))
    if cut := len(page.rows) - len(rows) + len(page.sections) - len(sections):
        sections.append(f"{cut} more rows and details do not fit here. `-o json` has them all.")
    return "\n\n".join([*blocks, *sections]) + "\n"


def _within(parts: Iterable[str], room: int) -> list[str]:
    kept = []
    for part in parts:
        if len(part) + 2 <= room:
            kept.append(part)
            room -= len(part) + 2
    return kept


def _folded(section: Section) -> str:
    # No Markdown is read in a summary, but HTML and mentions are.
    escaped = html.escape(printable(section.title), quote=False)
    title = re.sub(r"[@#]|:(?=//)|www(?=\.)", r"\g<0>&#8203;", escaped)
    parts = [f"<details><summary>{title}</summary>", *_paragraphs(section.lines), "</details>"]
    return "\n\n".join(parts)


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(map(_text, cells)) + " |"


def _paragraphs(lines: Sequence[Line]) -> Iterator[str]:
    for verbatim, run in groupby(lines, key=lambda line: line.style in _VERBATIM):
        if not verbatim:
            yield from ((_advice if n.style == Style.ADVICE else _text)(n.text) for n in run)
            continue
        body = [("  " if n.style == Style.LITERAL else "") + printable(n.text) for n in run]
        # Longer than any run of backticks inside, so that no line can close it.
        fence = "`" * max(len(ticks) + 1 for ticks in ("``", *re.findall("`+", "\n".join(body))))
        yield "\n".join([f"{fence}diff", *body, fence])


def _text(text: str) -> str:
    """No markup, link, HTML or mention can come from an object."""
    return _joined([printable(text).strip()])


def _advice(text: str) -> str:
    """The same, with our `commands` as code."""
    return _joined(_COMMAND.split(printable(text).strip()))


def _joined(parts: Sequence[str]) -> str:
    line = "".join(part if position % 2 else _escaped(part) for position, part in enumerate(parts))
    # What would start a list or a rule.
    return re.sub(r"^([0-9]+(?=[.)])|(?=[-+=]))", r"\1\\", line)


def _escaped(text: str) -> str:
    text = re.sub(r"[\\`*_\[\]|#~$]|:(?=//)|(?<=www)\.", r"\\\g<0>", text, flags=re.IGNORECASE)
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # Hosts find mentions and addresses after they have parsed it, where a backslash is too late.
    return text.replace("@", "@&#8203;")
