"""Workloads that take their pod template from another object."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact import evidence
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.impact.timeline import Stored
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import objects, paths
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators.profiles import catalog
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver

_TEMPLATE = ("spec", "template")


def follow(live: Live, items: Sequence[Item], profiles: ProfileResolver) -> list[Item]:
    """The items, with each such workload judged on the template that it will run."""
    known = {item.key: item for item in items}
    found = {item.key: item for item in items if item.timeline.before}
    edited = [i for i in items if i.before and _template(i.before) != _template(i.after)]
    changed: dict[Key, Item] = {}
    for namespace in {source.key.namespace for source in edited}:
        try:
            for workload in _candidates(live, namespace, profiles):
                if objects.key(workload) not in found:
                    item = evidence.item(live, workload, profiles.pick(workload), Evidence.CLIENT)
                    found[item.key] = item
        except UndecidedError as error:
            blind = UndecidedError(
                f"another workload may run its template, and {error}", error.next_step
            )
            harmless = (i for i in edited if i.key.namespace == namespace and i.verdict.is_harmless)
            changed |= {source.key: source.undecided(blind) for source in harmless}
    for key, item in found.items():
        judged = _with_templates(live, item, known)
        if judged is not item and (key in known or judged.outcome != Outcome.NONE):
            changed[key] = judged
    return [*(changed.pop(item.key, item) for item in items), *changed.values()]


def followers(live: Live, source: Object, profiles: ProfileResolver) -> Iterator[Object]:
    """The workloads that run this object's template."""
    for workload in _candidates(live, objects.namespace(source), profiles):
        declared = catalog.workload(workload, profiles.behaviour(workload))
        at = declared.template_from if declared else None
        if at and _source(workload, at) == objects.key(source):
            yield workload


def _template(source: Object | None) -> Object | None:
    """A PodTemplate has no spec around it."""
    template: Object | None = objects.dig(source, *_TEMPLATE) or objects.dig(source, "template")
    return template


def _candidates(live: Live, namespace: str, profiles: ProfileResolver) -> Iterator[Object]:
    for resource in live.resources():
        example = {"apiVersion": resource.api_version, "kind": resource.kind}
        chosen = profiles.chosen.behaviour(example) if profiles.chosen else None
        declared = catalog.workload(example, chosen)
        if declared and declared.template_from:
            yield from live.list(resource, namespace)


def _with_templates(live: Live, item: Item, known: Mapping[Key, Item]) -> Item:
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


def _get(live: Live, key: Key) -> Object:
    resource = live.resource_for(key.group_kind)
    if found := resource and live.get(resource, key.namespace, key.name):
        return found
    raise UndecidedError(f"its template is in {key}, which was not found", "Add that to -f.")
