"""The page for a report whose items have outcomes."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from kubectl_rollsafe.impact.findings import Code, Severity
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome
from kubectl_rollsafe.impact.wording import counted
from kubectl_rollsafe.report import causes, explanations
from kubectl_rollsafe.report.page import Line, Page, Section, View

HEADERS = ("NAMESPACE", "OBJECT", "OWNER", "OUTCOME", "PODS", "WHY")
_WIDE_HEADERS = (*HEADERS[:-1], "PROFILE", "COMPARE", "WRITE", "EVIDENCE", "WHY")
_QUIET = {
    Outcome.NONE: "unchanged",
    Outcome.IN_PLACE: "changed in place",
    Outcome.CREATE: "new",
}
# Beyond these, objects that fare alike share a row, and are counted.
_MOST_ROWS = 5
_TALLIES = {
    Outcome.LOOP: "in a restart loop",
    Outcome.REJECTED: "rejected",
    Outcome.DEFERRED: "with pods that wait to restart",
    Outcome.DELETE: "deleted",
    Outcome.UNKNOWN: "unknown",
}


def page(report: Report, wide: bool) -> Page:
    """A row for each object that needs a look, or with `wide` for every object, and the details."""
    items, view = report.worst_first, View.WIDE if wide else View.TABLE
    notable = [i for i in items if is_notable(i) or (wide and i.outcome != Outcome.NONE)]
    # Its row says all there is to say about an operator that its own upgrade restarts.
    explained = [item for item in notable if wide or item.findings or not _is_expected(item)]
    sections = [*explanations.sections(report, explained, view), *general_sections(report)]
    if wide:
        return Page(_WIDE_HEADERS, rows(items, view), sections, closing(report))
    rest = _unlisted([item for item in items if not is_notable(item)])
    return Page(HEADERS, rows(notable, view), sections, closing(report), rest)


def rows(items: Sequence[Item], view: View) -> list[list[str]]:
    """A row for each item. Except in the wide view, many that fare alike share one."""
    groups: dict[Hashable, list[Item]] = {}
    for position, item in enumerate(items):
        # A comment names a new object nowhere else.
        is_bare = view == View.COMMENT and not (item.causes or item.findings)
        is_alone = is_bare or view == View.WIDE
        groups.setdefault(position if is_alone else explanations.story(item), []).append(item)
    parts = ([g] if len(g) > _MOST_ROWS else [[item] for item in g] for g in groups.values())
    return [_row(group, view == View.WIDE) for part in parts for group in part]


def _unlisted(items: Sequence[Item]) -> str:
    hooks = sum(item.is_hook for item in items)
    tally = Counter(item.outcome for item in items if not item.is_hook)
    counts = [f"{tally[outcome]} {words}" for outcome, words in _QUIET.items() if tally[outcome]]
    counts += [counted(hooks, "hook")] if hooks else []
    return f"Not listed: {', '.join(counts)}. -o wide lists them." if counts else ""


def general_sections(report: Report) -> list[Section]:
    return [*notes(report), *unseen(report)]


def notes(report: Report) -> Iterator[Section]:
    if report.notes:
        yield Section("Notes", [Line(note) for note in dict.fromkeys(report.notes)])


def unseen(report: Report) -> Iterator[Section]:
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
    """A few words on what is behind the outcome."""
    errors = [finding.code for finding in item.findings if finding.severity == Severity.ERROR]
    if errors and item.outcome in (Outcome.NONE, Outcome.IN_PLACE):
        return ", ".join(dict.fromkeys(errors))
    warnings = (finding.code for finding in item.findings if finding.severity != Severity.INFO)
    return causes.brief(item.causes) or ", ".join(dict.fromkeys(warnings)) or item.remark


def is_notable(item: Item) -> bool:
    """Whether it needs a look: it is more than a harmless write, or has something to explain."""
    is_plain = item.outcome in _QUIET and not item.disruptive
    return bool(item.findings or item.alternatives) or not is_plain


def _is_expected(item: Item) -> bool:
    return bool(item.is_operator and item.accepted and item.outcome == Outcome.RESTART)


def closing(report: Report) -> str:
    """The verdict in a sentence or two."""
    items = [item for item in report.items if not _is_expected(item)]
    tally = Counter(item.outcome for item in items)
    lead, told = _lead(report, items)
    parts = [f"{tally[o]} {words}" for o, words in _TALLIES.items() if tally[o] and o != told]
    if down := sum(item.has(Code.DOWNTIME) for item in items):
        parts.append(f"{down} with downtime")
    if errors := sum(f.severity == Severity.ERROR for item in items for f in item.findings):
        parts.append(counted(errors, "error finding"))
    if accepted := sum(item.accepted for item in items):
        refused = sum(item.blocking or item.undetermined for item in items)
        parts.append(f"{accepted} accepted, {refused} not accepted" if refused else "all accepted")
    if report.unseen and told in (Outcome.RESTART, Outcome.DEFERRED):
        parts.append("but not everything was seen")
    said = f"{lead}{'; ' if parts else ''}{', '.join(parts)}."
    if len(items) == len(report.items):
        return said
    return f"{said} The operator's own restart is accepted, and not counted."


def _lead(report: Report, items: Sequence[Item]) -> tuple[str, Outcome | None]:
    """The worst that happens to pods, and the outcome that this tells of."""
    total = counted(len(report.items), "object")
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
        return f"{' and '.join(said)} in {harmed} of {total}", Outcome.RESTART
    if waiting := sum(item.outcome == Outcome.DEFERRED for item in items):
        return f"Pods restart later in {waiting} of {total}", Outcome.DEFERRED
    if unknown := sum(item.outcome == Outcome.UNKNOWN for item in items):
        return f"The outcome is unknown for {unknown} of {total}", Outcome.UNKNOWN
    if report.unseen:
        return f"No full answer for {total}, since not everything was seen", None
    return f"No pod is replaced in {total}", None
