"""The webhooks and admission policies that the change brings, alters or removes.

Only an API server can run them, and its dry-run goes by those that it has today.
"""

from collections.abc import Iterator, Sequence

from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.podsets import PodSet
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.impact.rules.rule import APPROVE, CREATION, DELETION, Answer, Rule, doubt
from kubectl_rollsafe.kube import admissionchecks, objects, podspecs, resources, sight, webhooks
from kubectl_rollsafe.kube.admissionchecks import Check
from kubectl_rollsafe.kube.objects import GroupKind, Key

POD = resources.builtin_named("Pod")
# Controllers write these to keep pods running and reachable.
_VITAL = tuple(
    map(
        resources.builtin_named,
        ("ReplicaSet", "ControllerRevision", "PersistentVolumeClaim", "EndpointSlice", "Lease"),
    )
)
_FAMILIES = [(kind, kind._replace(kind=f"{kind.kind}Binding")) for kind in webhooks.POLICIES]


@sight.cached
def in_force(change: ChangeSet, is_mutating: bool | None = None) -> list[Check]:
    """The checks once everything is written: all, or only those that mutate, or that do not."""

    def is_wanted(kind: GroupKind) -> bool:
        return is_mutating in (None, kind.kind.startswith("Mutating"))

    configured = (
        o for k in filter(is_wanted, webhooks.CONFIGURATIONS) for o in change.after(k, None)
    )
    found = [check for obj in configured for check in admissionchecks.of_webhooks(obj)]
    for policy, binding in _FAMILIES:
        if is_wanted(policy) and (policies := change.after(policy, None)):
            found += admissionchecks.of_policies(policies, change.after(binding, None))
    return found


def on_pods(change: ChangeSet, checks: Sequence[Check], podset: PodSet) -> list[Check]:
    """The checks that are asked about the workload's next pod."""
    if not (checks := [c for c in checks if c.covers(POD, "CREATE") and not c.spares_controllers]):
        return []
    # Its controller labels a pod too, so the new template and a running pod both count.
    return [
        c
        for c in in_namespace(change, checks, podset.key)
        if c.picks([podset.template, *podset.after])
    ]


def in_namespace(change: ChangeSet, checks: Sequence[Check], key: Key) -> list[Check]:
    with sight.glancing():  # a namespace that was not seen is taken to be picked
        home = change.final(Key("", "Namespace", "", key.namespace)) if checks else None
    return [check for check in checks if check.picks_namespace(home)]


def lifting_write(change: ChangeSet, podset: PodSet, refusal: str) -> Key | None:
    """The write that changes or removes the very check that has refused the pod set's pod."""
    first, final = (on_pods(change, checks, podset) for checks in _touched(change))
    gone = (c for c in first if c.name in refusal and not any(map(c.is_like, final)))
    return next((_written(change, check) for check in gone), None)


def _check(change: ChangeSet, item: Item) -> Iterator[Answer]:
    if item.key.group == webhooks.MUTATING.group:
        yield from _of_check(change, item)
    # A rehearsal has run the release's.
    elif item.evidence != Evidence.REHEARSAL and podspecs.template_path(item.timeline.after or {}):
        podset = change.podset(item)
        first, final = _touched(change) if podset.is_renewed else ([], [])
        known = on_pods(change, first, podset)
        for check in on_pods(change, final, podset):
            if not any(map(check.is_like, known)) and not item.is_operator:
                key = _written(change, check)
                step = f"Apply {key} on its own first, and preview the rest again."
                yield Gap("", f"no dry-run can try its new pods against the new {key}", step, key)


def _of_check(change: ChangeSet, item: Item) -> Iterator[Answer]:
    first, final = (
        [check for check in checks if item.key in check.keys] for checks in _touched(change)
    )
    if item.key in change.case.rehearsed.injectors:
        first, final = ([c for c in each if not c.covers(POD, "CREATE")] for each in (first, final))
    new = [c for c in final if _written(change, c) == item.key and not _is_known(c, first)]
    if any(check.covers(POD, "CREATE") for check in new):
        message = "It may refuse new pods, and no dry-run can show that until it is applied."
        step = "Let it only warn at first, or check that your workloads' pods pass it."
        yield Code.PODS_NOT_TRIED(message, step)
        yield doubt("it decides on new pods in a new way", f"If they pass it, {APPROVE}.", item.key)
    elif any(check.covers(each, "CREATE", "UPDATE") for check in new for each in _VITAL):
        reason = "it decides in a new way on what controllers write to keep pods running"
        yield doubt(reason, f"If it lets them through, {APPROVE}.", item.key)
    gone = (c for c in first if c.mutates and c.covers(POD, "CREATE") and not _is_known(c, final))
    if any(gone) and not new:
        reason = "new pods may no longer get what it adds to them today"
        yield doubt(reason, f"If no pod needs that, {APPROVE}.", item.key)
    trusting = {check.name for check in first if _trusts(check)}
    is_injected = any(
        "inject-ca" in name for name in objects.annotations(item.timeline.after or {})
    )
    if not is_injected and any(c.name in trusting and not _trusts(c) for c in final):
        reason = "a webhook loses its caBundle, so the API server cannot call it"
        yield doubt(reason, f"If a hook or a controller puts it back, {APPROVE}.", item.key)


def _is_known(check: Check, others: Sequence[Check]) -> bool:
    """Whether one of the others is asked about the same pods and answers alike."""
    reach = [check.covers(each, "CREATE") for each in (POD, *_VITAL)]
    return any(
        check.is_like(other)
        and check.scopes == other.scopes
        and reach == [other.covers(each, "CREATE") for each in (POD, *_VITAL)]
        for other in others
    )


def _trusts(check: Check) -> bool:
    return bool(objects.dig(check.hook, "clientConfig", "caBundle"))


@sight.cached
def _touched(change: ChangeSet) -> tuple[list[Check], list[Check]]:
    """The checks that a write touches, as they are now and as they will be."""
    first: list[Check] = []
    final: list[Check] = []
    for item in (item for kind in webhooks.CONFIGURATIONS for item in change.written(kind)):
        first += admissionchecks.of_webhooks(item.timeline.before)
        final += admissionchecks.of_webhooks(item.timeline.after)
    for family in _FAMILIES:
        if any(_is_edited(item) for kind in family for item in change.written(kind)):
            first += admissionchecks.of_policies(*(change.before(kind, None) for kind in family))
            final += admissionchecks.of_policies(*(change.after(kind, None) for kind in family))
    return first, final


def _is_edited(item: Item) -> bool:
    before, after = item.timeline.before, item.timeline.after
    return item.is_write and objects.dig(before, "spec") != objects.dig(after, "spec")


def _written(change: ChangeSet, check: Check) -> Key:
    edited = (key for key in check.keys if key in change.items and _is_edited(change.items[key]))
    return next(edited, check.keys[0])


RULE = Rule(
    "whether new pods are admitted",
    _check,
    claims={
        **{kind.kind: ("webhooks", CREATION, DELETION) for kind in webhooks.CONFIGURATIONS},
        **{kind.kind: ("spec", CREATION, DELETION) for family in _FAMILIES for kind in family},
    },
    predicts=True,
)
