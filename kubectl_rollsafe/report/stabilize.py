"""What `stabilize` says on stderr: each fix, and what remains."""

import sys
from collections.abc import Iterator

from kubectl_rollsafe.commands.stabilize.run import Rewrite, Stabilized
from kubectl_rollsafe.impact.findings import Code, Severity
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.impact.wording import counted, sentence
from kubectl_rollsafe.kube import paths
from kubectl_rollsafe.report import causes, fitting, masking, outcomes
from kubectl_rollsafe.report.page import Line, printable


def lines(result: Stabilized, width: int | None = None) -> Iterator[str]:
    """The explanation of a result, with no Secret value in it. Only a `width` wraps its lines."""
    for line in _lines(result):
        text, indent = printable(line.text), "  " * line.depth
        yield from fitting.prose(text, width or sys.maxsize, indent, f"{indent}  ")


def _lines(result: Stabilized) -> Iterator[Line]:
    if result.remaining is None:
        passed = counted(len(result.manifests), "object")
        yield from map(Line, (*result.notes, f"Nothing to stabilize: {passed} passed through."))
        return
    report = masking.masked(result.remaining)
    left = {i.key: i for i in report.worst_first if i.disruptive or i.outcome == Outcome.UNKNOWN}
    for rewrite in result.rewrites:
        item = left.pop(rewrite.key, None)
        if rewrite.fixes or rewrite.notes or item:
            yield from _object_lines(rewrite, item)
    for item in left.values():
        yield from _object_lines(Rewrite(item.key), item)
    yield from map(Line, result.notes)
    yield from (Line(f"Not seen: {gap.what}: {gap.reason}.") for gap in report.unseen)
    fixed = sum(bool(rewrite.fixes) for rewrite in result.rewrites)
    yield Line(f"Live objects: {report.source}")
    yield Line(f"Rewrote {counted(fixed, 'object')}." if fixed else "Nothing was rewritten.")
    yield Line(f"If you apply the output: {outcomes.closing(report)}")


def _object_lines(rewrite: Rewrite, remaining: Item | None) -> Iterator[Line]:
    key = rewrite.key
    said = [*(f"{paths.render(fix.path)}: {fix.what}" for fix in rewrite.fixes), *rewrite.notes]
    yield Line(f"{key} in {key.namespace}:" if key.namespace else f"{key}:")
    yield from (Line(text, depth=1) for text in said)
    if remaining:
        yield from _remaining(remaining)
    if rewrite.operated:
        pause = f" (`{rewrite.pause_command}`)" if rewrite.pause_command else ""
        yield Line(
            "An operator writes this object and never reads this output, so only the operator "
            f"can fix it: pin its version, pause it{pause}, or send its authors this render.",
            depth=1,
        )


def _remaining(item: Item) -> Iterator[Line]:
    pods = f", {item.pods.replaced}/{item.pods.total} pods" if item.pods else ""
    why = f": {causes.brief(item.causes)}" if item.causes else ""
    yield Line(f"Remains: {item.outcome}{pods}{why}", depth=1)
    for note in dict.fromkeys(cause.note for cause in item.causes if cause.note):
        yield Line(sentence(note), depth=2)
    for finding in item.findings:
        if finding.severity == Severity.ERROR or finding.code == Code.NOT_SEEN:
            yield Line(f"{finding.code}: {finding.message}", depth=2)
