"""The page for `inspect`: objects under their top owner, worst group first."""

from collections import Counter
from collections.abc import Iterator, Sequence

from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.findings import Code, Finding, Severity
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.wording import counted
from kubectl_rollsafe.report import causes, explanations, outcomes
from kubectl_rollsafe.report.page import Line, Page, Section, Style

_HEADERS = ("NAMESPACE", "OBJECT", "MANAGER", "DECIDES BY", "RECORD", "PODS")
_WIDE_HEADERS = ("WRITE",)
_NAMED, _MESSAGES = 3, 3


def page(report: Report, wide: bool) -> Page:
    groups = _groups(report)
    rows = [row for group in groups for row in _rows(group, wide)]
    items = [item for group in groups for item in group]
    sections = _each(items) if wide else _by_finding(items)
    pauses = [Line(i.details["pause"], Style.LITERAL) for i in items if i.details["pause"]]
    if pauses:
        sections.append(Section("To pause an operator for one resource", pauses))
    headers = (*_HEADERS, *(_WIDE_HEADERS if wide else ()), "FINDINGS")
    return Page(headers, rows, [*sections, *outcomes.general_sections(report)], _closing(report))


def _groups(report: Report) -> list[list[Item]]:
    groups: dict[tuple[str, str], list[Item]] = {}
    shared = {_name(item) for item in report.items if not item.key.namespace}
    for item in sorted(report.worst_first, key=lambda item: not item.has(Code.DOWNTIME)):
        top = item.owner or _name(item)
        groups.setdefault(((item.context or "") if top in shared else item.place, top), []).append(
            item
        )
    return [sorted(group, key=lambda item: bool(item.owner)) for group in groups.values()]


def _name(item: Item) -> str:
    return f"{item.key.kind}/{item.key.name}"


def _rows(group: Sequence[Item], wide: bool) -> Iterator[list[str]]:
    first = group[0]
    if first.owner:  # the owner itself was not seen
        yield [first.place, causes.owner(first), *[""] * (6 if wide else 5)]
    for item in group:
        record = item.details["record"] or {}
        manager = item.profile or ", ".join(item.details["managers"])
        codes = dict.fromkeys(f.code for f in item.findings if f.severity != Severity.INFO)
        yield [
            item.place,
            f"- {item.key}" if item.owner else str(item.key),
            manager.replace("kubectl-client-side-apply", "kubectl"),
            _decides_by(item),
            record.get("location" if wide else "type", ""),
            str(item.pods.total) if item.pods else "",
            *([item.write or ""] if wide else []),
            ", ".join(codes),
        ]


def _decides_by(item: Item) -> str:
    if item.compare is None:
        return "own hash" if item.pods and item.details["hashes"] else ""
    if item.compare == "always":
        if any(each["decidesRestart"] and not each["recipe"] for each in item.details["hashes"]):
            return "record"
        return "" if item.key.kind == "Pod" else "template"
    return str(item.compare)


def _by_finding(items: Sequence[Item]) -> list[Section]:
    """A section for each kind of finding, downtime first. A fleet has one many times over."""
    shared: dict[tuple[str, Severity, str], list[tuple[Item, Finding]]] = {}
    for item in items:
        for finding in item.findings:
            shared.setdefault((finding.code, finding.severity, finding.next), []).append(
                (item, finding)
            )
    order = sorted(shared, key=lambda key: (key[0] != Code.DOWNTIME, list(Severity).index(key[1])))
    lines: dict[str, list[Line]] = {}
    for code, severity, step in order:
        own = [*_instances(shared[code, severity, step]), Line(f"Next: {step}", Style.ADVICE)]
        lines.setdefault(f"{severity} {code}", []).extend(own)
    return [Section(*each) for each in lines.items()]


def _instances(found: Sequence[tuple[Item, Finding]]) -> Iterator[Line]:
    """The first few messages with their objects. Only downtime and errors name them all."""
    names: dict[str, list[str]] = {}
    for item, finding in found:
        names.setdefault(finding.message, []).append(str(item.key))
    is_grave = found[0][1].code == Code.DOWNTIME or found[0][1].severity == Severity.ERROR
    shown = list(names.items())[: None if is_grave else _MESSAGES]
    for message, objects in shown:
        yield Line(wording.listed(objects, len(objects) if is_grave else _NAMED))
        yield Line(message, depth=1)
    if more := len(found) - sum(len(objects) for _, objects in shown):
        yield Line(f"... and {counted(more, 'more object')}; -o wide shows all.")


def _each(items: Sequence[Item]) -> list[Section]:
    sections = (Section(explanations.subject(item), list(_details(item))) for item in items)
    return [section for section in sections if section.lines]


def _details(item: Item) -> Iterator[Line]:
    yield from causes.finding_lines(item.findings)
    yield from causes.lines(item.causes, wide=True)
    record = item.details["record"] or {}
    if record.get("fields"):
        yield Line(f"{record['location']}, against the live object:")
    for field in record.get("fields", ()):
        by = f"  (by {field['manager']})" if "manager" in field else ""
        value = "" if field["value"] is None else f": {causes.text(field['value'])}"
        yield Line(f"{field['origin']:<9}  {field['path']}{value}{by}", Style.LITERAL, depth=1)


def _closing(report: Report) -> str:
    running = [item for item in report.items if item.pods]
    pods = sum(item.pods.total for item in running if item.pods)
    tally = Counter(f.severity for i in report.items for f in i.findings if f.code != Code.DOWNTIME)
    levels = (level for level in (Severity.ERROR, Severity.WARNING) if tally[level])
    found = " and ".join(counted(tally[level], level) for level in levels)
    total = f"{counted(len(running), 'workload')} with {counted(pods, 'pod')}"
    partial = ", but not everything was seen" if report.unseen else ""
    if down := [item.key for item in report.worst_first if item.has(Code.DOWNTIME)]:
        lead = f"Down at the next roll: {wording.listed(down, _NAMED)}."
        return f"{lead} Beside that, {found or 'no hazard'} in {total}{partial}."
    return f"{found or 'No hazard found'} in {total}{partial}."
