"""Writes and new pods that a webhook or policy covers, and that no server has tried."""

from collections.abc import Iterator

from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.admission import checks, deadlocks, refusals
from kubectl_rollsafe.impact.rules.rule import Answer, Rule
from kubectl_rollsafe.impact.timeline import Created
from kubectl_rollsafe.kube import gotypes, kinds, podspecs, sight
from kubectl_rollsafe.kube.admissionchecks import Check


def _check(change: ChangeSet, item: Item) -> Iterator[Answer]:
    before, after = item.timeline.before, item.timeline.after
    resource = change.live.resource_for(item.key.group_kind) if item.timeline.is_untried else None
    # Any workload could be covered, and few clusters' dumps hold their webhooks.
    with sight.taking_files_as_whole():
        if resource and after and item.is_write and not gotypes.of(after):
            change.live.crd(resource)  # only its schema can stand in for the server
        # An operator's own restart is meant, and no user waits for its pod.
        if not (before and after and podspecs.runs_pods(after)) or item.is_operator:
            return
        if resource:
            verb = "CREATE" if any(item.timeline.each(Created)) else "UPDATE"
            covering = [c for c in _idle(change, is_mutating=True) if c.covers(resource, verb)]
            for check in checks.in_namespace(change, covering, item.key):
                if check.picks([before, after]):
                    yield _gap(check, "may change this write", "write")
        podset = change.podset(item)
        if podset.is_renewed and kinds.of(after) and not refusals.is_tried(change, item.key):
            for check in checks.on_pods(change, _idle(change, is_mutating=False), podset):
                # A release's own webhook is taken to know the release's own pods.
                if not deadlocks.is_served_by(change, check, podset):
                    yield _gap(check, "may refuse its new pods", "create pods")


def _idle(change: ChangeSet, *, is_mutating: bool) -> list[Check]:
    """The checks that did not run. In a rehearsal, the release's own did."""
    ran = change.case.rehearsed.webhooks
    return [check for check in checks.in_force(change, is_mutating) if check.keys[0] not in ran]


def _gap(check: Check, doing: str, right: str) -> Gap:
    key = check.keys[0]
    step = (
        f"Preview on the cluster, as a user who may {right}. Or, if it never does, approve "
        f"{key} as unknown in the file of --accept, which settles all its objects."
    )
    return Gap("", f"{key} {doing}, and no dry-run has tried that", step, key)


RULE = Rule("whether a webhook covers it", _check, predicts=True, sees_unchanged=True)
