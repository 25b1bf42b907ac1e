"""The pages for `snapshot`, `rehearse` and `verify`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from kubectl_rollsafe.impact.findings import Severity
from kubectl_rollsafe.impact.results import Report
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.impact.wording import counted
from kubectl_rollsafe.report import outcomes, remedies
from kubectl_rollsafe.report.page import Line, Page, Section, Style


def page(report: Report, wide: bool) -> Page:
    usual = outcomes.page(report, wide)
    each: Mapping[str, Mapping[str, Any]] = report.details.get("contexts") or {"": report.details}
    endings = (
        s for name, details in each.items() for s in _ending(details, name and f" in {name}")
    )
    return replace(usual, appendix=[*endings, *remedies.sections(report.details)])


def _ending(details: Mapping[str, Any], where: str) -> Iterator[Section]:
    if log := details["operator"] and details["operator"]["log"]:
        yield Section(f"From the operator's log{where}", [Line(n, Style.LITERAL) for n in log])


def snapshot_page(report: Report, wide: bool) -> Page:
    closing = f"Saved {counted(report.details['objects'], 'object')} to {report.details['file']}."
    return Page((), [], list(outcomes.general_sections(report)), closing)


def verification_page(report: Report, wide: bool) -> Page:
    """In the past tense, and without the ConfigMaps and Secrets that are as they were."""
    items = report.items
    config = [item for item in items if "identical" in item.details]
    listed = (i for i in items if wide or i.findings or not i.details.get("identical"))
    usual = outcomes.page(replace(report, items=tuple(listed)), wide)
    gone = sum(len(item.details.get("podsGone", ())) for item in items)
    rolled = sum(
        item.outcome in (Outcome.RESTART, Outcome.LOOP, Outcome.DEFERRED) for item in items
    )
    others = [item for item in items if item.details.get("workload") is False]
    workloads = counted(len(items) - len(config) - len(others), "workload")
    identical = sum(bool(item.details["identical"]) for item in config)
    parts = [
        f"{counted(gone, 'pod')} gone",
        f"{rolled} of {workloads} rolled or will roll",
        f"{identical} of {len(config)} ConfigMaps and Secrets identical",
    ]
    if deleted := sum(item.outcome == Outcome.DELETE for item in others):
        parts.append(f"{counted(deleted, 'other object')} deleted")
    if errors := sum(f.severity == Severity.ERROR for item in items for f in item.findings):
        parts.append(counted(errors, "error finding"))
    if report.unseen or any(item.outcome == Outcome.UNKNOWN for item in items):
        parts.append("not everything was seen")
    if "asPredicted" in report.details:
        parts.append("as predicted" if report.details["asPredicted"] else "not as predicted")
    return replace(usual, verdict=f"{'; '.join(parts)}.")
