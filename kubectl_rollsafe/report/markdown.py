"""A page for a change ticket or a pull request."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from kubectl_rollsafe.report.page import Line, Page, Section, Style, printable

# A GitHub comment takes 65,536 characters.
_LONGEST = 60_000
_FENCED = {Style.LITERAL: "diff", Style.REMOVED: "diff", Style.ADDED: "diff", Style.YAML: "yaml"}
# Advice quotes names from objects, so only the commands that we do advise count.
_COMMAND = re.compile(
    r"(?<!`)(`(?:kubectl (?:rollsafe|get|logs|describe)|helm (?:get|template|upgrade))"
    r"(?: [\w./*'=:-]+)*`|`helm show crds CHART \| kubectl apply --server-side -f -`"
    r"|`--[a-z-]+ [\w-]+`)(?!`)"
)


def render(page: Page, source: str) -> str:
    """The page with one fold, within the size of a comment. What matters most gets room first."""
    fold = page.fold or Page((), [], page.sections, "Details")
    page = page if page.fold else replace(page, sections=())
    verdict = _advice(page.verdict)
    top = [f"**{_text(page.heading[:500])}**", verdict] if page.heading else [f"**{verdict}**"]
    top += _body(page, _LONGEST * 2 // 3)
    origin = _text(f"Live objects: {source}"[:500])
    rest = _body(fold, _LONGEST - sum(len(block) + 2 for block in (*top, origin)))
    # No Markdown is read in a summary, so it holds only our own words.
    summary = f"<details><summary>{fold.verdict}</summary>"
    return "\n\n".join([*top, summary, *rest, origin, "</details>"]) + "\n"


def _body(page: Page, room: int) -> list[str]:
    """The table and the sections, without those that do not fit."""
    rows, blocks = _within(map(_row, page.rows), room // 2), []
    if rows:
        rule = "|" + "---|" * len(page.headers)
        headers = [header.capitalize() for header in page.headers]
        blocks.append("\n".join([_row(headers), rule, *rows]))
    blocks += [_text(page.unlisted)] if page.unlisted else []
    # The last sections have the gaps and the approvals, which must not be the ones to go.
    last, first = list(map(_section, page.sections[-2:])), map(_section, page.sections[:-2])
    last = _within(last, room := room - sum(map(len, blocks)))
    sections = [*_within(first, room - sum(map(len, last))), *last]
    if cut := len(page.rows) - len(rows) + len(page.sections) - len(sections):
        sections.append(f"Rows and details that do not fit here: {cut}. The JSON report has them.")
    return [*blocks, *sections]


def _within(parts: Iterable[str], room: int) -> list[str]:
    kept = []
    for part in parts:
        if len(part) + 2 <= room:
            kept.append(part)
            room -= len(part) + 2
    return kept


def _section(section: Section) -> str:
    return "\n\n".join([f"#### {_text(section.title)}", *_paragraphs(section.lines)])


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(map(_text, cells)) + " |"


def _paragraphs(lines: Sequence[Line]) -> Iterator[str]:
    for language, run in groupby(lines, key=lambda line: _FENCED.get(line.style)):
        if not language:
            yield from ((_advice if n.style == Style.ADVICE else _text)(n.text) for n in run)
            continue
        body = [("  " if n.style == Style.LITERAL else "") + printable(n.text) for n in run]
        # Longer than any run of backticks inside, so that no line can close it.
        fence = "`" * max(len(ticks) + 1 for ticks in ("``", *re.findall("`+", "\n".join(body))))
        yield "\n".join([f"{fence}{language}", *body, fence])


def _text(text: str) -> str:
    """The text, escaped so that it can make no markup, link, HTML or mention."""
    return _joined([printable(text).strip()])


def _advice(text: str) -> str:
    """The text, escaped but for the `commands` that we advise, which become code."""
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
