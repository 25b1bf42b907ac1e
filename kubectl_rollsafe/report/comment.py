"""The page for a pull request: whether the check passes, what blocks it, and one fold."""

from collections import Counter
from collections.abc import Iterator, Sequence

from kubectl_rollsafe.files import approvals
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.results import ExitCode, Item, Report, Upgraded
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.report import explanations, outcomes
from kubectl_rollsafe.report.page import Line, Page, Section, Style, View

KINDS = ("Preview", "Rehearsal", "Verification")

# Beyond this, the approvals would crowd out the reasons for them.
_MOST_APPROVAL_LINES = 80


def page(report: Report, usual: Page) -> Page:
    """The comment. `usual` is the page for a terminal, which gives the verdict and appendix."""
    items = report.worst_first
    failing = [item for item in items if item.fails]
    changed = [item for item in items if not item.fails and _is_listed(item)]
    urgent, others = explanations.split(report, [*failing, *changed])
    fold = Page(
        outcomes.HEADERS,
        outcomes.rows(changed, View.COMMENT),
        [*others, *outcomes.notes(report), *usual.appendix],
        f"Details, and {wording.counted(len(changed), 'other change')}" if changed else "Details",
        _unlisted([item for item in items if not (item.fails or _is_listed(item))]),
    )
    status = "PASS" if report.exit_code == ExitCode.SAFE else "BLOCKED"
    releases = wording.listed(map(_release, report.releases), 3)
    return Page(
        outcomes.HEADERS,
        outcomes.rows(failing, View.COMMENT),
        [*urgent, *outcomes.unseen(report), *_to_approve(report)],
        usual.verdict,
        heading=f"{status}: {releases}" if releases else status,
        fold=fold,
    )


def _release(release: Upgraded) -> str:
    name, old, new = release
    if old and new:
        return f"{name} {new}, the same version" if old == new else f"{name} {old} to {new}"
    return f"{name} from {old}" if old else f"{name} {new or ''}".strip()


def _is_listed(item: Item) -> bool:
    """Whether more of it changes than labels, or there is something else to say."""
    if outcomes.is_notable(item) or item.outcome == Outcome.CREATE:
        return True
    is_cosmetic = item.causes and all(map(explanations.is_cosmetic, item.causes))
    return item.outcome != Outcome.NONE and not is_cosmetic


def _unlisted(items: Sequence[Item]) -> str:
    same = "unchanged", "with only new labels or descriptions"
    tally = Counter(same[item.outcome != Outcome.NONE] for item in items)
    counts = ", ".join(f"{tally[words]} {words}" for words in same if tally[words])
    return f"Not listed: {counts}." if counts else ""


def _to_approve(report: Report) -> Iterator[Section]:
    if not report.unapproved:
        return
    text = approvals.dump(report.unapproved).splitlines()
    if len(text) > _MOST_APPROVAL_LINES:
        said = "If all of this is meant, run the check with --save-accept FILE, and pass that file"
        yield Section("To approve", [Line(f"{said} as --accept.")])
        return
    said = "If all of this is meant, put these entries into the file of --accept"
    if any(each.lacks_reason for each in report.unapproved):
        said += ", and write each reason"
    yield Section("To approve", [Line(f"{said}:"), *(Line(line, Style.YAML) for line in text)])
