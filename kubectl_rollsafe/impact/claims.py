"""Closes the judge: each changed path, creation and deletion needs a rule or an inert row."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact import changes, hazards, inert, wording
from kubectl_rollsafe.impact.case import Case
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules import catalog
from kubectl_rollsafe.impact.rules.rule import APPROVE, CREATION, DELETION, doubt
from kubectl_rollsafe.impact.timeline import Created, Known
from kubectl_rollsafe.impact.verdicts import Outcome, Verdict
from kubectl_rollsafe.kube import gotypes, kinds, objects, paths, podspecs
from kubectl_rollsafe.kube.causes import IDENTITY, Cause, Reason
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import Path
from kubectl_rollsafe.operators import known
from kubectl_rollsafe.operators.profiles import catalog as profiles
from kubectl_rollsafe.operators.profiles.model import Behaviour

_ROLLING = ("spec.template", "spec.minReadySeconds", DELETION)
# What is decided before the rules are asked: by `rules.course`, by the consequences in
# `rules.catalog`, and by `rules.config.files`.
_BY_THE_JUDGE: Mapping[str, Sequence[str]] = {
    "*": ("metadata.ownerReferences",),
    "Deployment": (*_ROLLING, "spec.replicas", "spec.strategy", "spec.paused"),
    "StatefulSet": (*_ROLLING, "spec.replicas", "spec.updateStrategy", "spec.ordinals"),
    "DaemonSet": (*_ROLLING, "spec.updateStrategy"),
    "ReplicaSet": (*_ROLLING, "spec.replicas"),
    "ReplicationController": (*_ROLLING, "spec.replicas"),
    "Job": (
        *("spec.template", "spec.suspend", "spec.parallelism", "spec.activeDeadlineSeconds"),
        DELETION,
    ),
    "CronJob": ("spec.jobTemplate", DELETION),
    "Pod": ("spec", DELETION),
    "PodTemplate": ("template",),
    "ConfigMap": ("data", "binaryData", DELETION),
    "Secret": ("data", "stringData", DELETION),
}
_MARKS: tuple[Path, ...] = (("metadata", "labels"), ("metadata", "annotations"))
_WHOLE: tuple[Path, ...] = ((),)


def checked(case: Case, item: Item) -> Verdict:
    """The item's verdict, with a gap for the part of its write that nothing has claimed."""
    found, timeline = item.verdict, item.timeline
    before, after = timeline.before, timeline.after
    is_recreated = before and any(timeline.each(Created))
    # A deletion that fails the run has no more to be said about it.
    if case.is_past or (found.disruptive and (is_recreated or found.outcome == Outcome.DELETE)):
        return found
    obj = after or before or {}
    if not gotypes.of(obj) and case.has_operator_run(item.key.group_kind):
        return found
    if item.has(Code.FIELD_UNKNOWN):
        found = found.lacking(_gap(obj, "a field that we do not know"))
    if not (before and after):
        event, doing = (CREATION, "creating") if after else (DELETION, "deleting")
        if _is_claimed(obj, timeline.behaviour, event):
            return found
        return found.lacking(_gap(obj, f"{doing} this {obj['kind']}"))
    by_rules, rows = _ruled(obj, item), inert.rows(obj, timeline.behaviour)
    causes = _changes(item, before, after)
    left = [path for cause in causes for path in _unclaimed(cause, by_rules, rows)]
    idle = frozenset(c.path for c in found.causes if not any(True for _ in _unclaimed(c, (), rows)))
    found = replace(found, inert=idle) if idle else found
    what = f"a change to {wording.listed(map(paths.render, left), 3)}"
    return found.lacking(_gap(obj, what)) if left else found


@cache
def by_rules(kind: str) -> tuple[str, ...]:
    """All that rules claim of a built-in kind, as they spell it."""
    tables = (_BY_THE_JUDGE, *(rule.claims for rules in catalog.ROUNDS for rule in rules))
    return tuple(claim for table in tables for name in (kind, "*") for claim in table.get(name, ()))


@cache
def _parsed(kind: str) -> tuple[Path, ...]:
    return tuple(paths.parse(each) for each in by_rules(kind) if each not in (CREATION, DELETION))


def _is_claimed(obj: Object, behaviour: Behaviour, event: str) -> bool:
    if gotypes.of(obj):
        return event in by_rules(obj["kind"]) or inert.covers(obj, is_deleted=event == DELETION)
    if profiles.has_no_pods(obj, behaviour):
        return event == CREATION or not profiles.inert(obj, behaviour)
    is_workload = profiles.workload(obj, behaviour) or behaviour.holds_pods
    return bool(is_workload or (podspecs.runs_pods(obj) and known.rollout_rule(behaviour.rollout)))


def _ruled(obj: Object, item: Item) -> Sequence[Path]:
    """The paths that rules decide. For a custom kind, its profile says which those are."""
    behaviour = item.timeline.behaviour
    if gotypes.of(obj):
        # Kubernetes' own controllers run in a rehearsal, and their pods are watched.
        is_watched = kinds.of(obj) and item.timeline.proof != Known.WRITES
        return _WHOLE if is_watched else _parsed(obj["kind"])
    if behaviour.holds_pods or (podspecs.runs_pods(obj) and known.rollout_rule(behaviour.rollout)):
        return _WHOLE
    if declared := profiles.workload(obj, behaviour):
        return (*_parsed("*"), *_MARKS, *declared.paths)
    has_no_effect = profiles.has_no_pods(obj, behaviour) and not profiles.inert(obj, behaviour)
    return _WHOLE if has_no_effect else _parsed("*")


def _changes(item: Item, before: Object, after: Object) -> Iterable[Cause]:
    """Every difference. The causes of a restart are only those that replace the pods."""
    if item.outcome == Outcome.IN_PLACE and not any(item.timeline.each(Created)):
        return item.causes
    if not (item.before and item.after):
        return ()
    # The template is claimed whole, and is most of the work.
    at = podspecs.template_path(before) if kinds.of(before) else None
    old, new = (objects.without(o, *at) if at else o for o in (item.before, item.after))
    return (cause for cause in changes.between(old, new) if cause.path != IDENTITY)


def _unclaimed(cause: Cause, ruled: Sequence[Path], rows: Sequence[inert.Row]) -> Iterator[Path]:
    """The paths of a cause that nothing claims. A whole map or list goes member by member."""
    path = cause.path
    if cause.reason == Reason.RESPELLED or any(paths.covers(each, path) for each in ruled):
        return
    if any(row.covers(path, is_added=cause.before is None) for row in rows):
        return
    claimed = (*ruled, *(each for row in rows for each in (*row.paths, *row.added)))
    is_above = any(
        len(each) > len(path) and paths.covers(each[: len(path)], path) for each in claimed
    )
    old, new = _members(cause.before), _members(cause.after)
    if not (is_above and (old or new)):
        yield path
        return
    for step in old | new:
        if old.get(step) != new.get(step):
            member = Cause((*path, step), Reason.CHANGED, old.get(step), new.get(step))
            yield from _unclaimed(member, ruled, rows)


def _members(value: Any) -> dict[paths.Step, Any]:
    return (
        dict(enumerate(value))
        if isinstance(value, list)
        else dict(value)
        if isinstance(value, dict)
        else {}
    )


def _gap(obj: Object, what: str) -> Gap:
    if gotypes.of(obj):
        return doubt(f"no rule says what {what} does to pods", f"If it is harmless, {APPROVE}.")
    step = f"{hazards.REHEARSE} Or describe its kind in a profile, or {APPROVE}."
    return doubt(f"what {what} does to pods is up to its operator", step)
