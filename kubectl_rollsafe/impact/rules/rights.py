"""Accounts that pods use, and that may do less once everything is written."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.impact.podsets import PodSet
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.rule import APPROVE, DELETION, Answer, Rule, doubt
from kubectl_rollsafe.kube import needs, objects, podspecs, rbac, sight
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.rbac import Right, Roles

_TOKEN = "automountServiceAccountToken"
_ACCOUNTS = "system:serviceaccount"


class _Loss(NamedTuple):
    workload: Key
    rights: set[Right]
    is_total: bool
    has_new_image: bool


def _check(change: ChangeSet, item: Item) -> Iterator[Answer]:
    key, before, after = item.key, item.timeline.before, item.timeline.after
    if before is None:
        return
    if key.group == rbac.GROUP:
        yield from _of_grant(change, key, before, after)
    elif after and key.kind == needs.ACCOUNT and not key.group:
        if after.get(_TOKEN) is False and before.get(_TOKEN) is not False:
            _require(change, rbac.BINDINGS, key.namespace)
            yield from _said(change, _losses(change, _users(change, rbac.names_of(key)[0])))
    elif after and podspecs.runs_pods(before):
        podset = change.podset(item)
        old, new = (
            each.get("spec") or {} for each in (podset.former, podset.template or podset.former)
        )
        is_switched = rbac.account_in(old) != rbac.account_in(new)
        if is_switched or (rbac.has_token(old, None) and not rbac.has_token(new, None)):
            _require(change, rbac.BINDINGS, key.namespace)
            yield from _said(change, _losses(change, [podset]))


def _of_grant(
    change: ChangeSet, key: Key, before: Object, after: Object | None
) -> Iterator[Answer]:
    """What the holders of a role or a binding lose by this write."""
    if key.kind in rbac.BINDINGS:
        is_same = after and rbac.role_of(before) == rbac.role_of(after)
        holders = rbac.subjects(before) - (rbac.subjects(after) if is_same else set())
        if not holders:
            return
        _require(change, [rbac.role_of(before).kind], key.namespace)
        taken = _roles(change, False).granted([before])
    elif _may_shrink(before, after):
        _require(
            change,
            rbac.BINDINGS[:1] if key.namespace else (*rbac.BINDINGS, key.kind),
            key.namespace or None,
        )
        old, new = _roles(change, False), _roles(change, True)
        bindings = old.bindings_to(key)
        shrunk = [b for b in bindings if rbac.lacking(old.granted([b]), new.granted([b]))]
        holders, taken = {s for b in shrunk for s in rbac.subjects(b)}, old.granted(shrunk)
    else:
        return
    podsets = {f.key: f for holder in sorted(holders) for f in _users(change, holder)}
    own = (loss._replace(rights=loss.rights & taken) for loss in _losses(change, podsets.values()))
    yield from _said(change, [loss for loss in own if loss.rights])
    if parts := sorted(
        h
        for h in holders
        if h.startswith("system:") and not h.startswith((_ACCOUNTS, *rbac.EVERYONE))
    ):
        reason = f"it takes rights from {wording.listed(parts)}, which Kubernetes itself may need"
        yield doubt(reason, f"If nothing uses them, {APPROVE}.")


def _may_shrink(before: Object, after: Object | None) -> bool:
    """Whether a role may grant less, or lose a label that makes it a part of another."""
    if after is None or before.get("aggregationRule") != after.get("aggregationRule"):
        return True
    labels = objects.labels(before).items() - objects.labels(after).items()
    if not objects.namespace(before) and not all(podspecs.is_version_label(n) for n, _ in labels):
        return True
    old, new = (set(rbac.rights(each.get("rules") or ())) for each in (before, after))
    return "aggregationRule" not in after and bool(rbac.lacking(old, new))


def _require(change: ChangeSet, kinds: Iterable[str], namespace: str | None) -> None:
    """Reads the kinds through which this write can take rights, so that a failure is its gap."""
    for kind in kinds:
        change.before(kind, None if kind.startswith("Cluster") else namespace)


@sight.cached
def _roles(change: ChangeSet, is_after: bool) -> Roles:
    """The roles that can be read. Any other could only make up for a loss."""
    read = change.after if is_after else change.before
    with sight.recording() as unread:
        found = [obj for kind in (*rbac.ROLES, *rbac.BINDINGS) for obj in read(kind, None)]
    homes = {item.key.namespace for item in change.writes} - {""} if unread else ()
    with sight.glancing():
        found += (o for home in homes for kind in ("Role", "RoleBinding") for o in read(kind, home))
    return Roles(found)


def _users(change: ChangeSet, holder: str) -> Sequence[PodSet]:
    """The workloads whose pods run as this user, or as a member of this group."""
    if holder in rbac.EVERYONE:
        homes = change.namespaces_with(change.all_runners())
        return [podset for home in homes for podset in change.podsets(home)]
    if not holder.startswith(_ACCOUNTS):
        return ()
    return _by_holder(change, holder.split(":")[2]).get(holder, ())


@sight.cached
def _by_holder(change: ChangeSet, namespace: str) -> Mapping[str, list[PodSet]]:
    found: dict[str, list[PodSet]] = {}
    for podset in change.podsets(namespace):
        for name in rbac.names_of(rbac.account_of(podset.workload)) if podset.workload else ():
            found.setdefault(name, []).append(podset)
    return found


def _losses(change: ChangeSet, podsets: Iterable[PodSet]) -> list[_Loss]:
    """A loss for each template that a workload's pods will run with fewer rights than today."""
    found = []
    for podset in (
        podset for podset in podsets if podset.workload and not podset.is_scaled_to_zero
    ):
        had, _ = _rights(change, podset, podset.former, is_after=False)
        for template in podset.templates if had else ():
            has, has_own = _rights(change, podset, template, is_after=True)
            if lost := rbac.lacking(had, has):
                is_new = _images(template) != _images(podset.former)
                found.append(_Loss(podset.key, lost, not has_own, is_new))
    return found


def _rights(
    change: ChangeSet, podset: PodSet, template: Object, *, is_after: bool
) -> tuple[set[Right], bool]:
    """What a pod may do, and whether any of that is more than every account may."""
    spec = template.get("spec") or {}
    key = Key("", needs.ACCOUNT, podset.key.namespace, rbac.account_in(spec))
    written = change.items.get(key)
    with sight.glancing():  # an account that was not seen is taken to give its pods a token
        account = written.timeline.before if written and not is_after else change.final(key)
    if not rbac.has_token(spec, account):
        return set(), False
    own, shared = _granted(change, key, is_after)
    # What every account may do is seldom what a pod's token is for.
    return (own | shared if own or is_after else own), bool(own)


@sight.cached
def _granted(change: ChangeSet, account: Key, is_after: bool) -> tuple[set[Right], set[Right]]:
    roles = _roles(change, is_after)
    bindings = roles.bindings_of(account, shared=False)
    _require(change, {rbac.role_of(binding).kind for binding in bindings}, account.namespace)
    own = roles.granted(bindings)
    return own, roles.granted(roles.bindings_of(account))


def _images(template: Object) -> set[str]:
    return {c.get("image", "") for c in podspecs.lasting_containers(template.get("spec") or {})}


def _said(change: ChangeSet, losses: Sequence[_Loss]) -> Iterator[Finding | Gap]:
    """An error for certain losses, or else a doubt, since a new image may need less."""
    certain = [loss for loss in losses if loss.is_total or not loss.has_new_image]
    ran = change.case.rehearsed.operators
    if not (open_ := certain or [loss for loss in losses if loss.workload not in ran]):
        return
    names = wording.listed(sorted({loss.workload for loss in open_}), 3)
    rights = wording.listed(sorted({str(right) for loss in open_ for right in loss.rights}), 4)
    if certain:
        what = "all their rights, such as" if all(e.is_total for e in certain) else "the right"
        step = "Keep the role and its binding for as long as those pods need them."
        yield Code.DEPENDENCY_LOST(f"The pods of {names} lose {what} to {rights}.", step)
    else:
        reason = f"the pods of {names} lose the right to {rights}, which their new image may need"
        yield doubt(
            reason, f"If it is an operator, rehearse it. If it needs none of them, {APPROVE}."
        )


RULE = Rule(
    "whether pods lose rights",
    _check,
    claims={
        "Role": ("rules", DELETION),
        "ClusterRole": ("rules", "aggregationRule", DELETION),
        "RoleBinding": ("subjects", "roleRef", DELETION),
        "ClusterRoleBinding": ("subjects", "roleRef", DELETION),
        "ServiceAccount": (_TOKEN,),
    },
)
