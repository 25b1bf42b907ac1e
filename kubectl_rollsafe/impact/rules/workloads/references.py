"""Workloads that take their pod template from another object."""

from collections.abc import Mapping
from dataclasses import replace

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact import evidence
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.impact.rules import rule
from kubectl_rollsafe.impact.timeline import Stored
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import gotypes, objects, paths, sight
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.reader import Reader
from kubectl_rollsafe.operators.profiles import catalog

_TEMPLATE = ("spec", "template")


def follow(change: ChangeSet) -> list[Item]:
    """Each such workload, judged on the template that it will run."""
    live, known = change.live, change.items
    found = {item.key: item for item in change.predicted if item.timeline.before}
    edited = (i for i in change.predicted if i.before and _template(i.before) != _template(i.after))
    changed: dict[Key, Item] = {}
    for source in edited:
        obj = source.timeline.before or {}
        # The known kinds take their template only from a built-in one.
        with sight.recording() as unread, sight.taking_files_as_whole(when=not gotypes.of(obj)):
            for workload in followers(change, obj):
                key, profile = objects.key(workload), change.profiles.pick(workload)
                item = known.get(key) or evidence.item(live, workload, profile, Evidence.CLIENT)
                found.setdefault(key, item)
        # A source with pods of its own fails for their restart anyway.
        if source.verdict.is_harmless and (
            gaps := rule.unchecked("whether another workload runs its template", unread)
        ):
            changed[source.key] = source.judged(source.timeline.lacking(*gaps))
    for key, item in found.items():
        judged = _with_templates(live, item, known)
        if judged is not item and (key in known or judged.outcome != Outcome.NONE):
            changed[key] = judged
    return list(changed.values())


def followers(change: ChangeSet, source: Object) -> list[Object]:
    """The workloads that run this object's template."""
    return _by_source(change, objects.namespace(source)).get(objects.key(source), [])


def _template(source: Object | None) -> Object | None:
    """The pod template of a workload, or of a PodTemplate, which has no spec around it."""
    template: Object | None = objects.dig(source, *_TEMPLATE) or objects.dig(source, "template")
    return template


@sight.cached
def _by_source(change: ChangeSet, namespace: str) -> Mapping[Key | None, list[Object]]:
    found: dict[Key | None, list[Object]] = {}
    for kind, at in catalog.template_takers(change.profiles.chosen).items():
        for workload in change.before(kind, namespace):
            found.setdefault(_source(workload, at), []).append(workload)
    return found


def _with_templates(live: Reader, item: Item, known: Mapping[Key, Item]) -> Item:
    timeline = item.timeline
    before, after = timeline.before, timeline.after
    declared = before and catalog.workload(before, timeline.behaviour)
    if not (before and after and declared and declared.template_from):
        return item
    was, now = (_source(obj, declared.template_from) for obj in (before, after))
    written = known.get(now) if now else None
    is_moved = written and written.after and _template(written.before) != _template(written.after)
    if item.outcome == Outcome.REJECTED or (was == now and not is_moved):
        return item
    try:
        old = _template(_get(live, was) if was else before)
        new = _template((written and written.after) or (_get(live, now) if now else after))
    except UndecidedError as error:
        return item.undecided(error)
    before, after = (objects.with_value(o, _TEMPLATE, t) for o, t in ((before, old), (after, new)))
    item = item.judged(replace(timeline, before=before, events=(Stored(after),), intent=None))
    return item.noting(now and f"It takes its template from {now}.")


def _source(workload: Object, at: paths.Path) -> Key | None:
    reference = paths.get(workload, at)
    if not isinstance(reference, dict):
        return None
    name = reference.get("name", "")
    return Key(*objects.group_kind(reference), objects.namespace(workload), name)


def _get(live: Reader, key: Key) -> Object:
    resource = live.resource_for(key.group_kind)
    if found := resource and live.get(resource, key.namespace, key.name):
        return found
    raise UndecidedError(f"its template is in {key}, which was not found", "Add that to -f.")
