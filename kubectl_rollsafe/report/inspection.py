"""The page for `inspect`: objects under their top owner, worst group first."""

from collections import Counter
from collections.abc import Iterator, Sequence

from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.findings import Finding, Severity
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.wording import counted
from kubectl_rollsafe.report import causes, outcomes
from kubectl_rollsafe.report.page import Line, Page, Section, Style

_HEADERS = ("NAMESPACE", "OBJECT", "MANAGER", "DECIDES BY", "RECORD", "PODS")
_WIDE_HEADERS = ("WRITE",)
_NAMED = 3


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
    for item in report.worst_first:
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
    """A fleet has the same hazard many times over, so each is explained once."""
    shared: dict[tuple[str, Severity, str], list[tuple[Item, Finding]]] = {}
    for item in items:
        for finding in item.findings:
            shared.setdefault((finding.code, finding.severity, finding.next), []).append(
                (item, finding)
            )
    ordered = sorted(shared.items(), key=lambda entry: list(Severity).index(entry[0][1]))
    return [
        Section(f"{severity} {code}", [*_instances(found), Line(f"Next: {step}")])
        for (code, severity, step), found in ordered
    ]


def _instances(found: Sequence[tuple[Item, Finding]]) -> Iterator[Line]:
    names: dict[str, list[str]] = {}
    for item, finding in found:
        names.setdefault(finding.message, []).append(str(item.key))
    for message, objects in names.items():
        yield Line(wording.listed(objects, _NAMED), Style.PROSE)
        yield Line(message, depth=1)


def _each(items: Sequence[Item]) -> list[Section]:
    sections = (Section(outcomes.subject(item), list(_details(item))) for item in items)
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
    tally = Counter(finding.severity for item in report.items for finding in item.findings)
    found = [
        counted(tally[level], level) for level in (Severity.ERROR, Severity.WARNING) if tally[level]
    ]
    verdict = " and ".join(found) or "No hazard found"
    partial = ", but not everything was seen" if report.unseen else ""
    return f"{verdict} in {counted(len(running), 'workload')} with {counted(pods, 'pod')}{partial}."
