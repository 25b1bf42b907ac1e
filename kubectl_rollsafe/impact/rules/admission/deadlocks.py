"""A webhook that fails closed, and must admit its own next pod while it has none."""

from collections.abc import Iterator

from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.podsets import PodSet
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.admission import checks
from kubectl_rollsafe.impact.rules.rule import APPROVE, Answer, Rule, doubt
from kubectl_rollsafe.impact.rules.traffic import behind
from kubectl_rollsafe.kube import objects, services, sight
from kubectl_rollsafe.kube.admissionchecks import Check

_LET_THEM_PASS = "Keep one pod up during the roll, or leave these pods out of the webhook."


def is_served_by(change: ChangeSet, check: Check, podset: PodSet) -> bool:
    """Whether the webhook's Service leads to this workload's pods."""
    is_near = check.service and check.service.namespace == podset.key.namespace
    service = change.final(check.service) if check.service and is_near else None
    return bool(service and services.selects(service, podset.after))


def _check(change: ChangeSet, item: Item) -> Iterator[Answer]:
    if item.availability is None or item.availability.lowest or not item.availability.steps:
        return
    podset = change.podset(item)
    with sight.taking_files_as_whole():  # few workloads that go down serve a webhook
        hooks = [check for check in checks.in_force(change) if check.service]
    closed = [c for c in hooks if objects.dig(c.hook, "failurePolicy") != "Ignore"]
    for check in checks.on_pods(change, closed, podset):
        if not (check.service and is_served_by(change, check, podset)):
            continue
        others = behind.podsets_after(change, change.final(check.service) or {})
        if any(other.key != podset.key and other.kept for other in others):
            continue
        said = f"{check.keys[0]} fails closed, and must admit the next pod while none serves it"
        if objects.dig(check.hook, "matchConditions"):
            step = f"{_LET_THEM_PASS} If its conditions do that already, {APPROVE}."
            yield doubt(f"{said}, unless its matchConditions leave that pod out", step)
        else:
            yield Code.PODS_REFUSED(f"Its pods do not come back: {said}.", _LET_THEM_PASS)


RULE = Rule("whether it serves a webhook that must admit its pods", _check, predicts=True)
