"""What `stabilize` says on stderr: each fix, and what remains. It shows no value of an object."""

from collections.abc import Iterator

from kubectl_rollsafe.commands.stabilize.run import Stabilized, Treatment
from kubectl_rollsafe.impact.findings import Severity
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.impact.wording import counted
from kubectl_rollsafe.kube import paths
from kubectl_rollsafe.report import causes, outcomes


def lines(result: Stabilized) -> Iterator[str]:
    report = result.remaining
    if report is None:
        yield f"Nothing to stabilize: {counted(len(result.manifests), 'object')} passed through."
        return
    left = {i.key: i for i in report.worst_first if i.disruptive or i.outcome == Outcome.UNKNOWN}
    for change in result.changes:
        item = left.pop(change.item.key, None)
        if change.fixes or change.notes or item:
            yield from _object_lines(change, item)
    for item in left.values():
        yield from _object_lines(Treatment(item, (), ()), item)
    yield from result.notes
    yield from (f"Not seen: {gap.what}: {gap.reason}." for gap in report.unseen)
    fixed = sum(bool(change.fixes) for change in result.changes)
    yield f"Live objects: {report.source}"
    yield f"Rewrote {counted(fixed, 'object')}. As printed: {outcomes.closing(report)}"


def _object_lines(change: Treatment, remaining: Item | None) -> Iterator[str]:
    key = change.item.key
    yield f"{key} in {key.namespace}:" if key.namespace else f"{key}:"
    yield from (f"  {paths.render(fix.path)}: {fix.what}" for fix in change.fixes)
    yield from (f"  {note}" for note in change.notes)
    if remaining:
        yield from _remaining(remaining)
    if change.operated:
        pause = f" ({change.pause_command})" if change.pause_command else ""
        yield (
            "  An operator writes this object and never reads this output, so only the operator "
            f"can fix it: pin its version, pause it{pause}, or send its authors this render."
        )


def _remaining(item: Item) -> Iterator[str]:
    pods = f", {item.pods.replaced}/{item.pods.total} pods" if item.pods else ""
    why = f": {causes.brief(item.causes)}" if item.causes else ""
    yield f"  Remains: {item.outcome}{pods}{why}"
    for finding in item.findings:
        if finding.severity == Severity.ERROR or finding.code == "not-seen":
            yield f"    {finding.code}: {finding.message}"
