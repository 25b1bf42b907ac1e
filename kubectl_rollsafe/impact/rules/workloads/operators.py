"""An operator's chart holds the operator, and none of the workloads that it will rewrite."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence

from kubectl_rollsafe.errors import Gap, Lack
from kubectl_rollsafe.impact import changes, hazards, wording
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.config import files
from kubectl_rollsafe.impact.rules.rule import APPROVE
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import (
    fieldsets,
    imagenames,
    kinds,
    objects,
    podspecs,
    rbac,
    resources,
    sight,
)
from kubectl_rollsafe.kube.causes import under
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.operators import authorship, watchers
from kubectl_rollsafe.operators.profiles import catalog

_POD_SPEC = ("spec", "template", "spec")
_OPERATOR_NAME = re.compile(r"(^|[-/])(operator|controller-manager)$")
_MANAGED_BY = "app.kubernetes.io/managed-by"
_ANYONE = "*"


def uncovered(change: ChangeSet) -> Iterator[Gap]:
    """A gap for each operator among the manifests that changes, and has something to manage."""
    manifests = change.case.manifests
    for operator in _changed_operators(change) if manifests else ():
        with sight.recording() as unread:
            own = _kinds_of(change, rbac.account_of(operator))
            signs = _resources_of(change, own) or _written_by(change, operator, own)
        if signs:
            why = f"it manages {wording.listed(signs, 3)}"
        elif gaps := [gap for gap in unread if gap.lack != Lack.ASSUMED]:
            why = f"what it manages was not seen ({gaps[0].reason})"
        else:
            continue
        key = objects.key(operator)
        reason = f"it looks like an operator, {why}, and the workloads that it writes are not in -f"
        step = f"{hazards.REHEARSE} Or, for the operator, {APPROVE}."
        yield Gap(f"what {key} manages", reason, step, key)


def among(found: Sequence[Object]) -> list[Object]:
    """The workloads that are named like an operator, or whose account may write workloads."""
    roles, workloads = rbac.Roles(found), _unowned(found)
    accounts = set(map(rbac.account_of, workloads))
    writers = {each for each in accounts if _may_write_workloads(roles.rules_of(each))}
    return [obj for obj in workloads if _is_named_so(obj) or rbac.account_of(obj) in writers]


@sight.cached
def _resources_of(change: ChangeSet, own: tuple[GroupKind, ...]) -> list[str]:
    """The resources of its kinds, but for the kinds that are known to have no pods."""
    found: list[str] = []
    for kind in own:
        example = {"apiVersion": f"{kind.group}/v1", "kind": kind.kind}
        chosen = change.profiles.chosen
        if not catalog.has_no_pods(example, chosen.behaviour(example) if chosen else None):
            found += (str(objects.key(obj)) for obj in change.before(kind, None))
    return found


@sight.cached
def _shipped(change: ChangeSet) -> list[GroupKind]:
    crds = (obj for obj in change.case.manifests if objects.group_kind(obj) == CRD)
    return [resources.from_crd(crd).group_kind for crd in crds]


@sight.cached
def _kinds_of(change: ChangeSet, account: Key) -> tuple[GroupKind, ...]:
    """The kinds whose CRDs come with it, and the custom kinds that its own roles let it write."""
    shipped, rules = _shipped(change), _roles(change).rules_of(account)
    builtin = {resource.group for resource in resources.builtin()}
    writing = [rule for rule in rules if {"*", "update", "patch"} & {*(rule.get("verbs") or ())}]
    if not shipped and any({*(rule.get("apiGroups") or ())} - builtin for rule in writing):
        change.live.every_owned(CRD, None)  # files without CRDs do not show which kinds there are
    served = (
        each.group_kind
        for each in change.live.resources()
        if each.group not in builtin and "list" in each.verbs
        if any(
            rbac.allows(writing, rbac.WRITES, each.group, each.plural + part)
            for part in ("", "/status")
        )
    )
    # Those of its own CRDs that are new have no resources yet.
    new = {
        resources.from_crd(i.timeline.after).group_kind
        for i in change.written(CRD)
        if i.timeline.after and not i.timeline.before
    }
    return tuple(kind for kind in dict.fromkeys((*shipped, *served)) if kind not in new)


@sight.cached
def _roles(change: ChangeSet) -> rbac.Roles:
    """The roles in the manifests, or those of the cluster if the manifests bring none."""
    own = [obj for obj in change.case.manifests if objects.group_kind(obj).group == rbac.GROUP]
    with sight.taking_files_as_whole():
        listed = () if own else (*rbac.ROLES, *rbac.BINDINGS)
        return rbac.Roles([*(obj for kind in listed for obj in change.after(kind, None)), *own])


def _written_by(change: ChangeSet, operator: Object, own: Sequence[GroupKind]) -> list[str]:
    """The workloads that bear its name as their writer's. Some operators set no owner."""
    rules = _widened(_roles(change).rules_of(rbac.account_of(operator)))
    # An operator with no kind of its own may go by any name, as may the writer of such a workload.
    names = _names(operator) | (set() if own else {_ANYONE})
    found: list[str] = []
    for kind in (*kinds.ROLLING, *(() if own else ["Pod"])):
        verbs = ("create",) if kind == "Pod" else rbac.WRITES
        if not rules or rbac.allows(rules, verbs, "", resources.guess_plural(kind)):
            with sight.taking_files_as_whole(when=bool(own)):
                written = _by_writer(change, kind)
            found += map(str, sorted({key for name in names for key in written.get(name, ())}))
    return found


@sight.cached
def _by_writer(change: ChangeSet, kind: str) -> Mapping[str | None, list[Key]]:
    """The workloads that are not among the manifests, under the name of each of their writers."""
    own = set(map(objects.key, change.case.manifests))
    found: dict[str | None, list[Key]] = {}
    for workload in (each for each in change.before(kind, None) if objects.key(each) not in own):
        entries = [each for each in fieldsets.entries(workload) if not each.get("subresource")]
        writers = {objects.labels(workload).get(_MANAGED_BY), *(e.get("manager") for e in entries)}
        if entries and not (objects.owner_reference(workload) or authorship.is_deployed(workload)):
            writers.add(_ANYONE)
        for writer in writers:
            found.setdefault(writer, []).append(objects.key(workload))
    return found


def _names(operator: Object) -> set[str]:
    """The names under which it may write. A Go program's default is that of its binary."""
    containers = list(podspecs.containers(podspecs.template(operator).get("spec") or {}))
    commands = (str(word) for each in containers for word in (each.get("command") or ())[:1])
    return {
        objects.name(operator),
        objects.labels(operator).get("app.kubernetes.io/name", ""),
        *_image_names(operator),
        *(str(container.get("name")) for container in containers),
        *map(posixpath.basename, commands),
    } - {""}


def _unowned(found: Sequence[Object]) -> list[Object]:
    rows = ((obj, kinds.of(obj)) for obj in found if not objects.owner_reference(obj))
    return [obj for obj, row in rows if row and row.revisions and row.replicas]


def _changed_operators(change: ChangeSet) -> list[Object]:
    desired, judged = change.case.manifests, change.items
    edited = [item.key for item in change.writes if files.edit_of(item)]
    still = set() if edited else {key for key, i in judged.items() if i.outcome == Outcome.NONE}
    if any(objects.group_kind(obj) == CRD for obj in desired):
        # Something acts on those, whatever it is called.
        found = among(desired) or _unowned(desired)
    else:
        found = among([o for o in desired if not (kinds.of(o) and objects.key(o) in still)])
    configured = set(map(objects.key, watchers.readers(edited, found, desired)))
    keyed = ((objects.key(obj), obj) for obj in found)
    return [obj for key, obj in keyed if key in configured or _acts_anew(judged.get(key))]


def _acts_anew(operator: Item | None) -> bool:
    """Whether it is new, starts, or gets another pod spec. New labels change no program."""
    if operator is None or operator.timeline.before is None or operator.outcome == Outcome.UNKNOWN:
        return True
    before, after = operator.before, operator.after
    if not (before and after):
        return False
    starts = kinds.replicas(before) == 0 < kinds.replicas(after)
    return starts or any(
        not c.avoidable for c in under(changes.between(before, after), [_POD_SPEC])
    )


def _image_names(workload: Object) -> list[str]:
    containers = podspecs.containers(podspecs.template(workload).get("spec") or {})
    images = (str(each.get("image")) for each in containers if isinstance(each, dict))
    return [imagenames.parse(image).program for image in images]


def _is_named_so(workload: Object) -> bool:
    return any(map(_OPERATOR_NAME.search, [objects.name(workload), *_image_names(workload)]))


def _widened(rules: Sequence[Object]) -> list[Object]:
    """The rules as if they held in every API group, and for objects of any name."""
    return [rule | {"apiGroups": ["*"], "resourceNames": None} for rule in rules]


def _may_write_workloads(rules: Sequence[Object]) -> bool:
    rules = _widened(rules)
    named = (str(resource) for rule in rules for resource in rule.get("resources") or ())
    # Only a resource's own controller sets its finalizers.
    finalizers = (each for each in named if each.endswith("/finalizers"))
    return rbac.writes_workloads(rules) or any(
        rbac.allows(rules, rbac.WRITES, "", each) for each in finalizers
    )
