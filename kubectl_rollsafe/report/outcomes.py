"""The page for a report whose items have outcomes."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence

from kubectl_rollsafe.impact.findings import Severity
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome
from kubectl_rollsafe.kube.causes import Reason
from kubectl_rollsafe.report import causes
from kubectl_rollsafe.report.page import Line, Page, Section, counted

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
    several = len({item.key.namespace for item in items} - {""}) > 1
    notable = [item for item in items if _is_notable(item, wide)]
    sections = [
        Section(_joint_title(group, qualified=several), list(details(group[0], wide=wide)))
        for group in _alike(notable)
    ]
    rows = [_row(item, wide) for item in items]
    return Page(headers, rows, [*sections, *general_sections(report)], closing(report))


def general_sections(report: Report) -> Iterator[Section]:
    if report.notes:
        yield Section("Notes", [Line(note) for note in report.notes])
    if report.unseen:
        yield Section("Not seen", list(causes.unseen_lines(report.unseen)))


def _row(item: Item, wide: bool) -> list[str]:
    pods = f"{item.pods.replaced}/{item.pods.total}" if item.pods else ""
    assumed = [item.profile, item.compare, item.write, item.evidence] if wide else []
    cells = [item.key.namespace, str(item.key), causes.owner(item), verdict(item), pods, *assumed]
    return [*(str(cell or "") for cell in cells), why(item)]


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
    if item.findings or item.alternatives:
        return True
    quiet = (Outcome.NONE,) if wide else (Outcome.NONE, Outcome.CREATE, Outcome.IN_PLACE)
    return item.outcome not in quiet


def _alike(items: Sequence[Item]) -> Iterable[list[Item]]:
    """One gap in the evidence often leaves every object unknown, and is explained once."""
    groups: dict[Hashable, list[Item]] = {}
    for position, item in enumerate(items):
        bare = item.outcome == Outcome.UNKNOWN and not item.causes
        story = (item.findings, item.notes, item.alternatives)
        groups.setdefault(story if bare else position, []).append(item)
    return groups.values()


def _joint_title(group: Sequence[Item], *, qualified: bool) -> str:
    first, *others = group
    if not others:
        return title(first, qualified=qualified)
    return f"{subject(first) if qualified else first.key} and {len(others)} more"


def subject(item: Item) -> str:
    return f"{item.key} in {item.key.namespace}" if item.key.namespace else str(item.key)


def title(item: Item, *, qualified: bool) -> str:
    name = subject(item) if qualified else item.key
    how = []
    if item.outcome == Outcome.NONE and item.compare not in (None, "always"):
        how.append(f"{item.profile or 'its writer'} finds no change ({item.compare})")
    elif item.write in _WRITES:
        compared = f" ({item.compare})" if item.compare not in (None, "always") else ""
        how.append(f"{item.profile or 'its writer'} {_WRITES[item.write or '']}{compared}")
    if item.evidence:
        how.append(_EVIDENCE[item.evidence])
    return f"{name}: {'; '.join(how)}" if how else str(name)


def details(item: Item, *, wide: bool) -> Iterator[Line]:
    yield from causes.lines(item.causes, wide=wide)
    yield from (Line(note) for note in (*item.notes, *_advice(item)))
    yield from (Line(f"With {other.assumption}: {other.outcome}.") for other in item.alternatives)
    yield from causes.finding_lines(item.findings)


def _advice(item: Item) -> Sequence[str]:
    if item.outcome == Outcome.LOOP and any(c.reason == Reason.FOREIGN for c in item.causes):
        return ["Exempt these pods from that admission edit, or have the operator render it too."]
    needless = item.causes and all(cause.avoidable for cause in item.causes)
    if not needless or item.outcome not in (Outcome.RESTART, Outcome.DEFERRED):
        return []
    if not any(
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
