"""What a report says under one object: its causes, what to do, its pace and its findings."""

import shlex
from collections.abc import Iterator, Sequence

from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.config import checksums
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.kube.rollouts.pace import Availability
from kubectl_rollsafe.report import causes
from kubectl_rollsafe.report.page import Line, Style

_AVOIDABLE = "This restart is avoidable: the pods would run the same without it."
# What `stabilize` can put back.
_MENDABLE = (Reason.REORDERED, Reason.RESPELLED, Reason.FOREIGN)


def lines(item: Item, shown: Sequence[Cause], *, wide: bool) -> Iterator[Line]:
    """`shown` are those of its causes that the report does not give elsewhere."""
    yield from causes.lines(shown, wide=wide)
    if advice := _advice(item):
        yield Line(advice, Style.ADVICE)
    if item.availability and item.availability.desired:
        yield Line(_pace(item.availability, scales=bool(item.verdict.lost)))
    yield from map(Line, item.notes)
    yield from (Line(f"With {other.assumption}: {other.outcome}.") for other in item.alternatives)
    yield from causes.finding_lines(item.findings)


def _pace(roll: Availability, *, scales: bool) -> str:
    if not roll.steps:
        return "No pod stops until someone deletes it."
    down, waves = roll.desired - roll.lowest, f", in {roll.steps} waves" if roll.steps > 1 else ""
    if roll.lowest == 0 and not scales:
        return "Its only ready pod stops." if down == 1 else f"Pods: all {down} stop together."
    if down == 0 and roll.desired == 1:
        return "Its pod stays up until the new one is ready."
    if down == 0:
        return f"Pods: new ones come first{waves}, so {roll.lowest} of {roll.desired} stay up."
    pace = "" if scales else "one at a time, " if down == 1 else f"{down} at a time, "
    return f"Pods: {pace}{roll.lowest} of {roll.desired} stay up{waves}."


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
