"""The page for a backfill, and for its undoing."""

import shlex
from collections.abc import Iterator

from kubectl_rollsafe.commands.backfill import steps
from kubectl_rollsafe.impact.details import Action
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.wording import counted
from kubectl_rollsafe.report import causes, outcomes
from kubectl_rollsafe.report.page import Line, Page, Section, Style

_HEADERS = ("NAMESPACE", "OBJECT", "OWNER", "RECORD", "ACTION", "NEXT PREVIEW", "WHY")
_LONGEST_RECORD = 300


def page(report: Report, wide: bool) -> Page:
    """A row for each record, and a section for each that is to be written or has a finding."""
    items = report.worst_first
    several = len({item.key.namespace for item in items} - {""}) > 1
    sections = [
        Section(_title(item, qualified=several), list(_lines(item, wide)))
        for item in items
        if item.findings or "preview" in item.details
    ]
    sections += outcomes.general_sections(report)
    return Page(_HEADERS, list(map(_row, items)), sections, _closing(report))


def _row(item: Item) -> list[str]:
    location = (item.details.get("record") or {}).get("location", "")
    preview = item.details.get("preview")
    codes = ", ".join(dict.fromkeys(finding.code for finding in item.findings))
    return [
        item.key.namespace,
        str(item.key),
        causes.owner(item),
        location.removeprefix('metadata.annotations["').removesuffix('"]'),
        steps.action(item),
        f"{preview['without']} -> {preview['with']}" if preview else "",
        codes or next(iter(item.notes), "").removesuffix("."),
    ]


def _title(item: Item, *, qualified: bool) -> str:
    name = f"{item.key} in {item.key.namespace}" if qualified and item.key.namespace else item.key
    profile = f" for {item.profile} ({item.compare})" if item.profile and item.compare else ""
    tried = "; checked by a server dry-run" if item.evidence == "server" else ""
    return f"{name}: {steps.action(item)}{profile}{tried}"


def _lines(item: Item, wide: bool) -> Iterator[Line]:
    record = item.details.get("record") or {}
    if "text" in record:
        what = "Replacement for the record" if record["replaces"] else "New record"
        yield Line(f"{what} at {record['location']} on {record['holder']}:", Style.LITERAL)
        yield Line(f"+ {_shown(record['text'], wide)}", Style.ADDED, depth=1)
    if preview := item.details.get("preview"):
        yield Line(f"Next preview: {preview['without']} without it, {preview['with']} with it.")
        for other in preview["alternatives"]:
            both = f"{other['without']} without it, {other['with']} with it"
            yield Line(f"With {other['assumption']}: {both}.")
    yield from causes.lines(item.causes, wide=wide)
    yield from map(Line, item.notes)
    yield from causes.finding_lines(item.findings)


def _shown(text: str | None, wide: bool) -> str:
    if text is None:
        return "(hidden: it holds the Secret's values)"
    if wide or len(text) <= _LONGEST_RECORD:
        return text.strip()
    return f"{text[:_LONGEST_RECORD]}... ({len(text)} characters; -o wide shows all)"


def _closing(report: Report) -> str:
    summary = report.details["summary"]
    if not summary:
        return "Nothing to undo." if "undoes" in report.details else "No record is expected here."
    tally = ", ".join(f"{summary[action]} {action}" for action in Action if action in summary)
    sentences = [f"{counted(len(report.items), 'object')}: {tally}."]
    is_sound = not (report.unseen or any(item.findings for item in report.items))
    if is_sound and set(summary) == {Action.KEPT} and "undoes" not in report.details:
        sentences.insert(0, "No record is missing.")
    if Action.WRITTEN in summary:
        sentences.insert(0, f"Stored {counted(summary[Action.WRITTEN], 'record')}.")
    if Action.PLANNED in summary and not report.details["applied"]:
        sentences.append("Nothing was written: --apply does that.")
    if Action.WRITTEN in summary:
        path = shlex.quote(report.details["undoFile"] or "")
        sentences.append(f"To take it back: `kubectl rollsafe backfill --undo {path} --apply`.")
    return " ".join(sentences)
