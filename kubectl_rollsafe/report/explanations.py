"""The sections that explain a report's objects. What several have in common is told once."""

import re
import shlex
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from kubectl_rollsafe.impact import changes, gate, wording
from kubectl_rollsafe.impact.findings import Severity
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.rules.config import checksums
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome
from kubectl_rollsafe.kube import paths
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.kube.rollouts.pace import Availability
from kubectl_rollsafe.report import causes
from kubectl_rollsafe.report.page import Line, Section, Style, View

_AVOIDABLE = "This restart is avoidable: the pods would run the same without it."
# What `stabilize` can put back.
_MENDABLE = (Reason.REORDERED, Reason.RESPELLED, Reason.FOREIGN)
_WRITES = {
    "client-apply": "applies it client-side",
    "server-apply": "applies it server-side",
    "replace": "replaces it",
    "merge": "sends a merge patch",
    "recreate": "deletes and recreates it",
}
_EVIDENCE = {
    "client": "checked on the client",
    "server": "checked by a server dry-run",
    "rehearsal": "seen in a rehearsal",
}
_NAMES_IN_TITLE, _NAMES_IN_TABLE, _PATHS_IN_COMMENT = 3, 12, 100

Lines = tuple[Line, ...]


@dataclass(frozen=True)
class _Point:
    """One thing to say about an object."""

    lines: Lines
    # It helps to explain why the object fails, if it does.
    is_urgent: bool = True
    # A note or a next step, under `lines`. If other points have it too, it is told apart from them.
    remark: Line | None = None
    apart: Line | None = None


def sections(report: Report, items: Sequence[Item], view: View) -> list[Section]:
    """A section for each set of these items, with all that is true of just those."""
    return _sections(items, {n: at for n, (at, _) in _told(report, items, view).items()}, view)


def split(report: Report, items: Sequence[Item]) -> tuple[list[Section], list[Section]]:
    """The sections of a comment: those on why items fail, and the rest."""
    told = _told(report, items, View.COMMENT).items()
    first = _sections(items, {n: at for n, (at, urgent) in told if urgent}, View.COMMENT)
    return first, _sections(items, {n: at for n, (at, urgent) in told if not urgent}, View.COMMENT)


def story(item: Item) -> Hashable:
    """A value that is equal for objects that fare alike."""
    return item.outcome, item.accepted, how(item), tuple(_points(item, View.TABLE))


def is_cosmetic(cause: Cause) -> bool:
    """Whether it is one of the object's own labels, or another change that any release brings."""
    return cause.path[:2] == ("metadata", "labels") or changes.comes_with_any_release(cause)


def _told(report: Report, items: Sequence[Item], view: View) -> dict[Lines, tuple[list[int], bool]]:
    """Each run of lines, with the positions of the items that have it, and whether it is urgent."""
    # These are told under "Not seen".
    later = {line for gap in report.unseen for line in causes.next_lines(gap.next)}
    points = [list(_points(item, view)) for item in items]
    heads: dict[Line | None, set[Lines]] = {}
    for point in (point for own in points for point in own):
        heads.setdefault(point.remark, set()).add(point.lines)
    told: dict[Lines, tuple[list[int], bool]] = {}
    for position, own in enumerate(points):
        runs: dict[Lines, bool] = {}
        for point in own:
            is_urgent = point.is_urgent and items[position].fails
            remark = [point.remark] if point.remark and point.remark not in later else []
            if remark and point.apart and len(heads[point.remark]) > 1:
                was_urgent = runs.pop((point.apart,), False)
                runs |= {point.lines: is_urgent, (point.apart,): is_urgent or was_urgent}
            else:
                runs[(*point.lines, *remark)] = is_urgent
        for lines, is_urgent in runs.items():
            positions, was_urgent = told.get(lines, ([], False))
            positions.append(position)
            told[lines] = positions, was_urgent or is_urgent
    return told


def _sections(items: Sequence[Item], told: dict[Lines, list[int]], view: View) -> list[Section]:
    by_set: dict[tuple[int, ...], list[Line]] = {}
    for lines, positions in told.items():
        by_set.setdefault(tuple(positions), []).extend(lines)
    qualified, titled = len({item.place for item in items} - {""}) > 1, set[int]()
    found = []
    # What objects share comes once each of them has been told.
    for members in sorted(by_set, key=lambda members: (members[-1], len(members))):
        group = [items[position] for position in members]
        title, others = _names(group, view, qualified=qualified)
        hows = set(map(how, group))
        if len(hows) == 1 and not titled.issuperset(members):
            title = ": ".join(filter(None, (title, *hows)))
            titled.update(members)
        found.append(Section(title, [*others, *_without_repeats(by_set[members])]))
    return found


def _names(group: Sequence[Item], view: View, *, qualified: bool) -> tuple[str, list[Line]]:
    """A title that names the first few objects, and a line for the others."""
    is_fleet = len(group) > 1 and len({item.key._replace(namespace="") for item in group}) == 1
    names = [i.place if is_fleet else subject(i) if qualified else str(i.key) for i in group]
    title = f"{group[0].key} in " * is_fleet + wording.listed(names, _NAMES_IN_TITLE)
    limit = _NAMES_IN_TABLE if view == View.TABLE else len(names)
    others = wording.listed(names[_NAMES_IN_TITLE:], limit)
    return title, [Line(f"The others: {others}.")] if others else []


def _without_repeats(lines: Iterable[Line]) -> Iterator[Line]:
    """The lines, less each sentence that an earlier one has, unless a line starts with it."""
    said: set[str] = set()
    for line in lines:
        if line.style in (Style.LITERAL, Style.REMOVED, Style.ADDED):
            yield line
            continue
        first, *rest = re.split(r"(?<=\.) (?=[A-Z])", line.text)
        yield replace(line, text=" ".join([first, *(each for each in rest if each not in said)]))
        said.update([first, *rest])


def subject(item: Item) -> str:
    return f"{item.key} in {item.place}" if item.place else str(item.key)


def how(item: Item) -> str:
    """For a title: how the object is written, and what the verdict rests on."""
    said = []
    if item.outcome == Outcome.NONE and item.compare not in (None, "always"):
        said.append(f"{item.profile or 'its writer'} finds no change ({item.compare})")
    elif item.write in _WRITES and not item.assumed:
        compared = f" ({item.compare})" if item.compare not in (None, "always") else ""
        said.append(f"{item.profile or 'its writer'} {_WRITES[item.write or '']}{compared}")
    if item.evidence:
        said.append(_EVIDENCE[item.evidence])
    return "; ".join(said)


def _points(item: Item, view: View) -> Iterator[_Point]:
    yield from _changes(item, view)
    if advice := _advice(item):
        yield _Point((Line(advice, Style.ADVICE),))
    if item.availability and item.availability.desired:
        yield _Point((Line(_pace(item.availability, scales=bool(item.verdict.lost))),))
    for note in item.notes:
        # Where there is no finding, a note has the reason for a refusal or a deletion.
        is_reason = note in item.verdict.notes and item.outcome not in ROLLED
        yield _Point((Line(note),), is_reason or note.startswith(gate.NOT_ACCEPTED))
    for other in item.alternatives:
        yield _Point((Line(f"With {other.assumption}: {other.outcome}."),), other.binding)
    for finding in item.findings:
        step = next(iter(causes.next_lines(finding.next)), None)
        apart = Line(f"Next, for {finding.code}: {finding.next}", Style.ADVICE)
        is_urgent = finding.severity != Severity.INFO
        yield _Point((causes.finding_line(finding),), is_urgent, step, apart)


def _changes(item: Item, view: View) -> Iterator[_Point]:
    """A point for each cause. Beyond a table, also for the changes that restart nothing."""
    worthy, beside = causes.ranked(item.causes), _beside_causes(item) if view != View.TABLE else []
    if view == View.COMMENT:
        worthy = [cause for cause in worthy if not is_cosmetic(cause)] or worthy
        beside = [cause for cause in beside if not is_cosmetic(cause)]
    is_wide = view == View.WIDE
    left = [] if is_wide else worthy[causes.SHOWN :]
    for cause in worthy[: len(worthy) - len(left)]:
        note = Line(wording.sentence(cause.note)) if cause.note else None
        lines = tuple(causes.values(cause, wide=is_wide))
        yield _Point(lines, True, note and replace(note, depth=1), note)
    listed = left[:_PATHS_IN_COMMENT] if view == View.COMMENT else []
    for cause in listed:
        yield _Point((Line(f"{paths.render(cause.path)}  ({cause.reason})", Style.LITERAL),), False)
    if more := len(left) - len(listed):
        where = "the JSON report has" if listed else "-o wide shows"
        yield _Point((Line(f"... and {more} more; {where} all."),), False)
    for cause in beside:
        yield _Point(tuple(causes.values(cause, wide=is_wide, remark="  (in place)")), False)


def _beside_causes(item: Item) -> list[Cause]:
    """The changes to a restarting object that are not among the causes of its restart."""
    if not (item.before and item.after and item.outcome in (*ROLLED, Outcome.DEFERRED)):
        return []
    told = [cause.path for cause in item.causes]
    return [
        each
        for each in changes.between(item.before, item.after)
        if not any(paths.covers(path, each.path) or paths.covers(each.path, path) for path in told)
    ]


def _pace(roll: Availability, *, scales: bool) -> str:
    if not roll.steps:
        return "No pod stops until someone deletes it."
    down, steps = roll.desired - roll.lowest, f", in {roll.steps} steps" if roll.steps > 1 else ""
    if roll.lowest == 0 and not scales:
        return "Its only ready pod stops." if down == 1 else f"Pods: all {down} stop together."
    if down == 0 and roll.desired == 1:
        return "Its pod stays up until the new one is ready."
    if down == 0:
        return f"Pods: new ones come first{steps}, so {roll.lowest} of {roll.desired} stay up."
    pace = "" if scales else "one at a time, " if down == 1 else f"{down} at a time, "
    return f"Pods: {pace}{roll.lowest} of {roll.desired} stay up{steps}."


def _advice(item: Item) -> str | None:
    if item.outcome == Outcome.LOOP and any(c.reason == Reason.FOREIGN for c in item.causes):
        return "Exempt these pods from that admission edit, or have the operator render it too."
    if item.outcome not in (Outcome.RESTART, Outcome.DEFERRED) or not item.causes:
        return None
    needed = [cause for cause in item.causes if not cause.avoidable]
    if needed:
        if item.owner or not all(map(checksums.is_idle, needed)):
            return None
        names = sorted({_pattern(str(cause.path[-1])) for cause in needed})
        flags = " ".join(f"--keep-annotation {shlex.quote(name)}" for name in names)
        return f"To keep the old checksums, use `kubectl rollsafe stabilize {flags}`."
    if not all("labels" in c.path for c in item.causes) and not any(
        cause.reason in _MENDABLE for cause in item.causes
    ):
        return _AVOIDABLE
    if item.owner:
        return f"{_AVOIDABLE} Keep the installed operator, and send its authors this report."
    return f"{_AVOIDABLE} Use `kubectl rollsafe stabilize`; for Helm, as its post-renderer."


def _pattern(annotation: str) -> str:
    return "checksum/*" if annotation.startswith("checksum/") else annotation
