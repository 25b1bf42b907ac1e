"""The pages for a report whose items carry hashes."""

from collections import Counter
from collections.abc import Iterator

from kubectl_rollsafe.impact.findings import Severity
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.wording import counted
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.report import causes, explanations, outcomes
from kubectl_rollsafe.report.page import Line, Page, Section, Style

# Enough to tell two apart. Details and the wide table give them whole.
_SHORT_HASH = 12
_SHOWN_MOVES, _MOST_MATCHES = 8, 10
_DECIDES = {True: "yes", False: "no", None: ""}


def page(report: Report, wide: bool) -> Page:
    """A row for each hash, and a section for each object whose hashes differ or move."""
    items = report.worst_first
    ahead = any(item.outcome for item in items) or any(map(_moves, _entries(report)))
    headers = ["NAMESPACE", "OBJECT", "RECIPE", "STATE", "STORED"]
    headers += ["DESIRED", "OUTCOME"] if ahead else []
    headers += ["RESTARTS-BY-IT", "LOCATION"] if wide else []
    every = [(item, entry) for item in items for entry in item.details["hashes"] or [{}]]
    notable = [(item, entry) for item, entry in every if not _is_quiet(item, entry)]
    listed = every if wide or len(every) - len(notable) <= _MOST_MATCHES else notable
    cells = (_cells(item, entry, wide) for item, entry in listed)
    rows = [[each[header] for header in headers] for each in cells]
    left = len(every) - len(listed)
    unlisted = f"Not listed: {left} that match. -o wide lists them." if left else ""
    several = len({item.place for item in items} - {""}) > 1
    details = (
        Section(_title(item, qualified=several), list(_details(item, wide))) for item in items
    )
    sections = [
        *(section for section in details if section.lines),
        *outcomes.general_sections(report),
    ]
    return Page(headers, rows, sections, _closing(report, ahead=ahead), unlisted)


def manifests_page(report: Report, wide: bool) -> Page:
    """The hashes of manifests alone, with nothing stored to set them against."""
    rows = [
        [str(item.key), entry["recipe"], entry["computed"] or entry["state"]]
        for item in report.items
        for entry in item.details["hashes"]
    ]
    sections = [
        Section(str(item.key), list(causes.finding_lines(item.findings)))
        for item in report.items
        if item.findings
    ]
    closing = "No cluster was contacted."
    if version := next(filter(None, map(_versions, _entries(report))), None):
        closing += f" Defaults and types are those of Kubernetes {version}; see --kubernetes."
    return Page(("OBJECT", "RECIPE", "HASH"), rows, sections, closing)


def _title(item: Item, *, qualified: bool) -> str:
    name = explanations.subject(item) if qualified else str(item.key)
    return ": ".join(filter(None, (name, explanations.how(item))))


def _entries(report: Report) -> list[Object]:
    return [entry for item in report.items for entry in item.details["hashes"]]


def _is_quiet(item: Item, entry: Object) -> bool:
    return entry.get("state") == "match" and not (
        entry["kubernetes"] or _moves(entry) or item.fails
    )


def _moves(entry: Object) -> bool:
    present = entry["stored"] if entry["location"] else entry["computed"]
    return entry["desired"] not in (None, present)


def _cells(item: Item, entry: Object, wide: bool) -> dict[str, str]:
    stored, desired = entry.get("stored") or "", entry.get("desired") or ""
    state, shown = entry.get("state", ""), str if wide else _short
    return {
        "NAMESPACE": item.place,
        "OBJECT": str(item.key),
        "RECIPE": entry.get("recipe") or "",
        "STATE": f"{state} ({_versions(entry)})" if stored and _versions(entry) else state,
        "STORED": shown(stored),
        "DESIRED": "same" if desired and desired == stored else shown(desired),
        "OUTCOME": item.outcome or "",
        "RESTARTS-BY-IT": _DECIDES[entry.get("decidesRestart")],
        "LOCATION": entry.get("location") or "",
    }


def _versions(entry: Object) -> str:
    versions = entry["kubernetes"]
    return "-".join(dict.fromkeys(versions[:1] + versions[-1:]))


def _short(value: str) -> str:
    """The start of a hash, without the name that a StatefulSet's revision begins with."""
    digest = value.rpartition("-")[2]
    return digest if len(digest) <= _SHORT_HASH else f"{digest[:_SHORT_HASH]}..."


def _details(item: Item, wide: bool) -> Iterator[Line]:
    for entry in item.details["hashes"]:
        differs = entry["state"] in ("stale", "missing") or _moves(entry)
        if differs or entry["notes"]:
            yield Line(
                " at ".join(filter(None, [entry["recipe"], entry["location"]])), Style.LITERAL
            )
        for key in ("stored", "computed", "desired") if differs else ():
            if entry[key] and not (key == "computed" and entry["state"] == "match"):
                yield Line(f"{key:<9}{entry[key]}", Style.LITERAL, 1)
        yield from _moved_by(item, entry["movedBy"], wide)
        yield from (Line(note, depth=1) for note in entry["notes"])
        if _moves(entry) and entry["decidesRestart"] is False:
            yield Line("No controller decides a restart by this hash.", depth=1)
    if item.disruptive or not item.details["hashes"]:
        yield from (Line(note) for note in item.notes)
    # An opaque hash has said why above.
    yield from causes.finding_lines([f for f in item.findings if f.severity != Severity.INFO])


def _moved_by(item: Item, moves: list[Object], wide: bool) -> Iterator[Line]:
    shown = moves if wide else moves[:_SHOWN_MOVES]
    for move in shown:
        source = "" if move["object"] == str(item.key) else f"{move['object']} "
        yield Line(f"moved by {source}{move['path']} ({move['reason']})", Style.LITERAL, 1)
    if len(moves) > len(shown):
        yield Line(f"and {len(moves) - len(shown)} more: see -o wide.", depth=1)


def _closing(report: Report, *, ahead: bool) -> str:
    entries = _entries(report)
    if not entries:
        return "No hash was found."
    states = Counter(entry["state"] for entry in entries)
    tally = ", ".join(f"{count} {state}" for state, count in sorted(states.items()))
    moving = f"; {sum(map(_moves, entries))} will move" if ahead else ""
    total = "1 hash" if len(entries) == 1 else f"{len(entries)} hashes"
    objects = counted(len(report.items), "object")
    return f"{total} on {objects}: {tally}{moving}."
