"""The page for a report whose items have outcomes."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.findings import Code, Severity
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome
from kubectl_rollsafe.impact.wording import counted
from kubectl_rollsafe.kube.causes import Cause
from kubectl_rollsafe.report import causes, explanations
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
    """A row for each object that needs a look, or with `wide` for every object, and the details."""
    items = report.worst_first
    headers = (*_HEADERS, *(_WIDE_HEADERS if wide else ()), "WHY")
    notable = [item for item in items if _is_notable(item, wide)]
    # Its row says all there is to say about an operator that its own upgrade restarts.
    explained = [item for item in notable if wide or item.findings or not _is_expected(item)]
    sections = [*_sections(explained, wide), *general_sections(report)]
    if wide:
        return Page(headers, [_row([item], wide) for item in items], sections, closing(report))
    groups = _grouped(notable, lambda item: _story(item, item.causes, wide))
    parts = (part for g in groups for part in ([g] if len(g) > _MOST_ROWS else [[i] for i in g]))
    rest = _unlisted([item for item in items if not _is_notable(item, wide)])
    return Page(headers, [_row(part, wide) for part in parts], sections, closing(report), rest)


def _unlisted(items: Sequence[Item]) -> str:
    hooks = sum(item.remark.startswith("hook") for item in items)
    tally = Counter(item.outcome for item in items if not item.remark.startswith("hook"))
    counts = [f"{tally[outcome]} {words}" for outcome, words in _QUIET.items() if tally[outcome]]
    counts += [counted(hooks, "hook")] if hooks else []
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


def _is_expected(item: Item) -> bool:
    return bool(item.is_operator and item.accepted and item.outcome == Outcome.RESTART)


def _grouped(items: Iterable[Item], by: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(by(item), []).append(item)
    return list(groups.values())


def _story(item: Item, shown: Sequence[Cause], wide: bool) -> tuple[str, str, tuple[Line, ...]]:
    """A fleet, or one gap in the evidence, gives many objects the same one."""
    return verdict(item), _how(item), tuple(explanations.lines(item, shown, wide=wide))


def _sections(items: Sequence[Item], wide: bool) -> Iterator[Section]:
    """The causes that unlike objects share, and then each object with those that fare alike."""
    qualified = len({item.place for item in items} - {""}) > 1

    def named(group: Sequence[Item]) -> Line:
        limit = len(group) if wide else _MOST_NAMES
        if len({item.key._replace(namespace="") for item in group}) == 1:
            places = wording.listed((item.place for item in group), limit)
            return Line(f"These are {group[0].key} in {places}.")
        names = (subject(item) if qualified else item.key for item in group)
        return Line(f"These are {wording.listed(names, limit)}.")

    shared = {} if wide else _shared_causes(items)
    for group, own in shared.values():
        lines = [named(group), *causes.lines(own, wide=wide)]
        yield Section(f"{len(group)} objects have this in common", lines)
    given = {_spelling(cause) for _, own in shared.values() for cause in own}

    def story(item: Item) -> tuple[str, str, tuple[Line, ...]]:
        return _story(item, [c for c in item.causes if _spelling(c) not in given], wide)

    for group in _grouped(items, story):
        _, how, told = story(group[0])
        if told and len(group) == 1:
            yield Section(title(group[0], qualified=qualified), told)
        elif told:
            heading = ": ".join(filter(None, (f"Each of {len(group)} objects", how)))
            yield Section(heading, [named(group), *told])


def _shared_causes(items: Sequence[Item]) -> dict[Hashable, tuple[list[Item], list[Cause]]]:
    """Each set of objects that have causes in common and differ otherwise, with those causes."""
    groups = _grouped(items, lambda item: _story(item, item.causes, False))
    users: dict[Hashable, tuple[Cause, list[int]]] = {}
    for position, (first, *_) in enumerate(groups):
        for spelling, cause in {_spelling(cause): cause for cause in first.causes}.items():
            users.setdefault(spelling, (cause, []))[1].append(position)
    found: dict[Hashable, tuple[list[Item], list[Cause]]] = {}
    for cause, positions in users.values():
        if len(positions) > 1:
            group = [item for position in positions for item in groups[position]]
            found.setdefault(tuple(positions), (group, []))[1].append(cause)
    return found


def _spelling(cause: Cause) -> Hashable:
    return tuple(causes.lines([cause], wide=True))


def subject(item: Item) -> str:
    return f"{item.key} in {item.place}" if item.place else str(item.key)


def title(item: Item, *, qualified: bool) -> str:
    return ": ".join(filter(None, (subject(item) if qualified else str(item.key), _how(item))))


def _how(item: Item) -> str:
    how = []
    if item.outcome == Outcome.NONE and item.compare not in (None, "always"):
        how.append(f"{item.profile or 'its writer'} finds no change ({item.compare})")
    elif item.write in _WRITES and not item.assumed:
        compared = f" ({item.compare})" if item.compare not in (None, "always") else ""
        how.append(f"{item.profile or 'its writer'} {_WRITES[item.write or '']}{compared}")
    if item.evidence:
        how.append(_EVIDENCE[item.evidence])
    return "; ".join(how)


def closing(report: Report) -> str:
    """The verdict in a sentence or two."""
    items = [item for item in report.items if not _is_expected(item)]
    tally = Counter(item.outcome for item in items)
    parts = [f"{tally[outcome]} {words}" for outcome, words in _TALLIES.items() if tally[outcome]]
    if down := sum(item.has(Code.DOWNTIME) for item in items):
        parts.append(f"{down} with downtime")
    if errors := sum(f.severity == Severity.ERROR for item in items for f in item.findings):
        parts.append(counted(errors, "error finding"))
    if accepted := sum(item.accepted for item in items):
        refused = sum(item.blocking or item.undetermined for item in items)
        parts.append(f"{accepted} accepted, {refused} not accepted" if refused else "all accepted")
    is_harmed = any(item.verdict.lost or item.outcome in ROLLED for item in items)
    parts += ["but not everything was seen"] if is_harmed and report.unseen else []
    said = f"{_lead(report, items)}{'; ' if parts else ''}{', '.join(parts)}."
    if len(items) == len(report.items):
        return said
    return f"{said} The operator's own restart is accepted, and not counted."


def _lead(report: Report, items: Sequence[Item]) -> str:
    """What happens to pods, the worst first."""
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
        return f"{' and '.join(said)} in {harmed} of {total}"
    if report.unseen or any(item.outcome == Outcome.UNKNOWN for item in items):
        return f"No restart found in {total}, but not everything was seen"
    return f"No pod is replaced in {total}"
