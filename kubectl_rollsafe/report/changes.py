"""A preview as the changes themselves: a unified diff, or the patches."""

import json
from collections.abc import Iterator

from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.report import linediff, outcomes, terminal
from kubectl_rollsafe.report.page import Style, printable

_SIGNS = {"-": Style.REMOVED, "+": Style.ADDED}


def diff(report: Report) -> str:
    return "".join(f"{line}\n" for item in report.worst_first for line in _item_diff(item))


def _item_diff(item: Item) -> Iterator[str]:
    name = "/".join(filter(None, (item.place, str(item.key))))
    before, after = _yaml_lines(item.before), _yaml_lines(item.after)
    hunks = list(linediff.hunks(before, after))
    files = (f"--- live/{name}", f"+++ stored/{name}\t{outcomes.verdict(item)}".rstrip("\t"))
    for line in (*files, *hunks) if hunks else ():
        shown = "\t".join(map(printable, line.split("\t")))
        yield terminal.paint(shown, _SIGNS.get(line[:1], Style.PROSE))


def _yaml_lines(obj: Object | None) -> list[str]:
    if obj is None:
        return []
    return manifests.dump([json.loads(json.dumps(obj, sort_keys=True))]).split("\n")[:-1]


def patches(report: Report) -> str:
    """One JSON patch a line, in the order of `labels`."""
    return "".join(f"{json.dumps(i.patch.body)}\n" for i in _patched(report) if i.patch) or "{}\n"


def labels(report: Report, *, of_patches: bool) -> list[str]:
    """The lines for stderr, which say what the bare diff or patches cannot."""
    said = [
        f"{item.key}: {item.patch.type} patch, {'sent' if item.patch.sent else 'not sent'}"
        for item in (_patched(report) if of_patches else ())
        if item.patch
    ]
    said += [
        f"{item.key}: {outcomes.verdict(item)}, {_why(item)}"
        for item in report.worst_first
        if item.disruptive or item.outcome == Outcome.UNKNOWN
    ]
    said += [f"not seen: {gap.what}: {gap.reason}" for gap in report.unseen]
    return [*said, outcomes.closing(report)]


def _patched(report: Report) -> list[Item]:
    return [item for item in report.worst_first if item.patch and item.patch.body]


def _why(item: Item) -> str:
    gaps = item.verdict.gaps if item.outcome == Outcome.UNKNOWN else ()
    return item.findings[0].message.removesuffix(".") if gaps else outcomes.why(item)
