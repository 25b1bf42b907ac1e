"""The page for a report whose items have outcomes."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.findings import Code, Severity
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome
from kubectl_rollsafe.impact.wording import counted
from kubectl_rollsafe.kube.causes import Reason
from kubectl_rollsafe.kube.rollouts.pace import Availability
from kubectl_rollsafe.report import causes
from kubectl_rollsafe.report.page import Line, Page, Section

_HEADERS = ("NAMESPACE", "OBJECT", "OWNER", "OUTCOME", "PODS")
_WIDE_HEADERS = ("PROFILE", "COMPARE", "WRITE", "EVIDENCE")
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
_QUIET = {
    Outcome.NONE: "unchanged",
    Outcome.IN_PLACE: "changed in place",
    Outcome.CREATE: "new",
}
# Beyond these, objects that fare alike share a row, and are counted.
_MOST_ROWS, _MOST_NAMES = 5, 12
_TALLIES = {
    Outcome.LOOP: "in a restart loop",
    Outcome.REJECTED: "rejected",
    Outcome.DEFERRED: "with pods that wait to restart",
    Outcome.DELETE: "deleted",
    Outcome.UNKNOWN: "unknown",
}


def page(report: Report, wide: bool) -> Page:
    items = report.worst_first
    headers = (*_HEADERS, *(_WIDE_HEADERS if wide else ()), "WHY")
    groups = _alike([item for item in items if _is_notable(item, wide)], wide)
    several = len({item.place for group in groups for item in group} - {""}) > 1
    sections = [_section(group, several, wide) for group in groups]
    if wide:
        rows, rest = [_row([item], wide) for item in items], []
    else:
        parts = (
            part for g in groups for part in ([g] if len(g) > _MOST_ROWS else [[i] for i in g])
        )
        rows = [_row(part, wide) for part in parts]
        rest = [item for item in items if not _is_notable(item, wide)]
    sections = [*(section for section in sections if section.lines), *general_sections(report)]
    return Page(headers, rows, sections, closing(report), _unlisted(rest))


def _unlisted(items: Sequence[Item]) -> str:
    tally = Counter(item.outcome for item in items)
    counts = [f"{tally[outcome]} {words}" for outcome, words in _QUIET.items() if tally[outcome]]
    return f"Not listed: {', '.join(counts)}. -o wide lists them." if counts else ""


def general_sections(report: Report) -> Iterator[Section]:
    if report.notes:
        yield Section("Notes", [Line(note) for note in report.notes])
    if report.unseen:
        yield Section("Not seen", list(causes.unseen_lines(report.unseen)))


def _row(group: Sequence[Item], wide: bool) -> list[str]:
    """One row for objects that fare alike."""
    item, counts = group[0], [each.pods for each in group if each.pods]
    pods = f"{sum(c.replaced for c in counts)}/{sum(c.total for c in counts)}" if counts else ""
    assumed = [item.profile, item.compare, item.write, item.evidence] if wide else []
    place, owner = ({read(each) for each in group} for read in (lambda i: i.place, causes.owner))
    name = f"{item.key} +{len(group) - 1}" if len(group) > 1 else item.key
    cells = [_shared(place), name, _shared(owner), verdict(item), pods, *assumed]
    return [*(str(cell or "") for cell in cells), why(item)]


def _shared(values: set[str]) -> str:
    return min(values) if len(values) == 1 else f"({len(values)})"


def verdict(item: Item) -> str:
    return f"{item.outcome} (accepted)" if item.accepted else item.outcome or ""


def why(item: Item) -> str:
    errors = [finding.code for finding in item.findings if finding.severity == Severity.ERROR]
    if item.outcome == Outcome.UNKNOWN and item.findings:
        return item.findings[0].message.removesuffix(".")
    if errors and item.outcome in (Outcome.NONE, Outcome.IN_PLACE):
        return ", ".join(dict.fromkeys(errors))
    warnings = (finding.code for finding in item.findings if finding.severity != Severity.INFO)
    return causes.brief(item.causes) or ", ".join(dict.fromkeys(warnings)) or item.remark


def _is_notable(item: Item, wide: bool) -> bool:
    quiet = (Outcome.NONE,) if wide else tuple(_QUIET)
    is_plain = item.outcome in quiet and not item.disruptive
    return bool(item.findings or item.alternatives) or not is_plain


def _alike(items: Sequence[Item], wide: bool) -> list[list[Item]]:
    """A fleet, or one gap in the evidence, gives many objects the same story."""
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        story = (verdict(item), _how(item), tuple(details(item, wide=wide)))
        groups.setdefault(story, []).append(item)
    return list(groups.values())


def _section(group: Sequence[Item], qualified: bool, wide: bool) -> Section:
    first, lines = group[0], list(details(group[0], wide=wide))
    if len(group) == 1:
        return Section(title(first, qualified=qualified), lines)
    names = [subject(item) if qualified else item.key for item in group]
    listed = Line(f"These are {wording.listed(names, len(names) if wide else _MOST_NAMES)}.")
    heading = ": ".join(filter(None, (f"{len(group)} objects", _how(first))))
    return Section(heading, [listed, *lines] if lines else [])


def subject(item: Item) -> str:
    return f"{item.key} in {item.place}" if item.place else str(item.key)


def title(item: Item, *, qualified: bool) -> str:
    return ": ".join(filter(None, (subject(item) if qualified else str(item.key), _how(item))))


def _how(item: Item) -> str:
    how = []
    if item.outcome == Outcome.NONE and item.compare not in (None, "always"):
        how.append(f"{item.profile or 'its writer'} finds no change ({item.compare})")
    elif item.write in _WRITES:
        compared = f" ({item.compare})" if item.compare not in (None, "always") else ""
        how.append(f"{item.profile or 'its writer'} {_WRITES[item.write or '']}{compared}")
    if item.evidence:
        how.append(_EVIDENCE[item.evidence])
    return "; ".join(how)


def details(item: Item, *, wide: bool) -> Iterator[Line]:
    yield from causes.lines(item.causes, wide=wide)
    if item.availability and item.availability.desired:
        yield Line(_pace(item.availability, scales=bool(item.verdict.lost)))
    yield from (Line(note) for note in (*item.notes, *_advice(item)))
    yield from (Line(f"With {other.assumption}: {other.outcome}.") for other in item.alternatives)
    yield from causes.finding_lines(item.findings)


def _pace(roll: Availability, *, scales: bool) -> str:
    down, waves = roll.desired - roll.lowest, f", in {roll.steps} waves" if roll.steps > 1 else ""
    if roll.lowest == 0 and not scales:
        return "Its only ready pod stops." if down == 1 else f"Pods: all {down} stop together."
    if down == 0:
        return f"Pods: new ones come first{waves}, so {roll.lowest} of {roll.desired} stay up."
    pace = "" if scales else "one at a time, " if down == 1 else f"{down} at a time, "
    return f"Pods: {pace}{roll.lowest} of {roll.desired} stay up{waves}."


def _advice(item: Item) -> Sequence[str]:
    if item.outcome == Outcome.LOOP and any(c.reason == Reason.FOREIGN for c in item.causes):
        return ["Exempt these pods from that admission edit, or have the operator render it too."]
    needless = item.causes and all(cause.avoidable for cause in item.causes)
    if not needless or item.outcome not in (Outcome.RESTART, Outcome.DEFERRED):
        return []
    is_label = all("labels" in cause.path for cause in item.causes)
    if not is_label and not any(
        c.reason in (Reason.REORDERED, Reason.RESPELLED, Reason.FOREIGN) for c in item.causes
    ):
        return ["The pods would run the same without this."]
    if item.owner:
        return [
            "The pods would run the same without this. Only the operator can fix it: pin its "
            "version, or send its authors the output of `kubectl rollsafe stabilize`."
        ]
    return [
        "The pods would run the same without this: pipe it through `kubectl rollsafe stabilize`."
    ]


def closing(report: Report) -> str:
    items = report.items
    tally = Counter(item.outcome for item in items)
    parts = [f"{tally[outcome]} {words}" for outcome, words in _TALLIES.items() if tally[outcome]]
    if down := sum(item.has(Code.DOWNTIME) for item in items):
        parts.append(f"{down} with downtime")
    if errors := sum(f.severity == Severity.ERROR for item in items for f in item.findings):
        parts.append(counted(errors, "error finding"))
    if accepted := sum(item.accepted for item in items):
        parts.append(f"{accepted} accepted")
        if refused := sum(item.blocking for item in items):
            parts.append(f"{refused} not accepted")
    lead = _lead(report)
    return f"{lead}{'; ' if parts else ''}{', '.join(parts)}."


def _lead(report: Report) -> str:
    """What happens to pods, the worst first."""
    items, total = report.items, counted(len(report.items), "object")
    rolled = [item for item in items if item.outcome in ROLLED]
    restarting = sum(item.pods.replaced for item in rolled if item.pods)
    lost = sum(item.verdict.lost for item in items)
    said = [f"{counted(lost, 'pod')} {'is' if lost == 1 else 'are'} lost"] if lost else []
    if restarting:
        said.append(f"{counted(restarting, 'pod')} restart{'s' if restarting == 1 else ''}")
    elif rolled:
        said.append("pods restart" if said else "Pods restart")
    if said:
        harmed = sum(bool(item.verdict.lost) or item.outcome in ROLLED for item in items)
        return f"{' and '.join(said)} in {harmed} of {total}"
    if report.unseen or any(item.outcome == Outcome.UNKNOWN for item in items):
        return f"No restart found in {total}, but not everything was seen"
    return f"No pod is replaced in {total}"
