"""What a writer's own record says about the object that it is on."""

from collections.abc import Iterator
from typing import Any

from kubectl_rollsafe.impact import changes, hazards
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.kube import (
    gotypes,
    lastapplied,
    mergepatch,
    objects,
    paths,
    podspecs,
    strategic,
)
from kubectl_rollsafe.kube.causes import Cause, Reason, RefusedError, under
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.server import storage
from kubectl_rollsafe.operators import attribution, authorship, comparisons, records
from kubectl_rollsafe.operators.profiles.model import Behaviour, Compare, WriteMode
from kubectl_rollsafe.operators.renders import Render


def check(item: Item, obj: Object, behaviour: Behaviour, *, fields: bool) -> Item:
    annotation = behaviour.annotation if behaviour.keeps_record else lastapplied.ANNOTATION
    text = objects.annotations(obj).get(annotation or "")
    if not text:
        return _without_record(item, behaviour)
    summary: Object = {"type": "annotation", "location": annotation}
    item = item.detailed(record=summary)
    try:
        record = records.decode(text) or {}
        if record.get("kind", obj["kind"]) != obj["kind"]:
            return _without_record(item, behaviour)  # copied down from its owner
        typed = {"metadata": {}, **record, "apiVersion": obj["apiVersion"], "kind": obj["kind"]}
        if fields:
            summary["fields"] = list(_fields(obj, typed, behaviour))
        return _with_fight(item, obj, typed, behaviour)
    except (lastapplied.CorruptRecordError, paths.FieldError, RefusedError) as error:
        write = behaviour.write if behaviour.keeps_record else WriteMode.CLIENT_APPLY
        return item.finding(hazards.record_corrupt(annotation or "", str(error), write))


def _without_record(item: Item, behaviour: Behaviour) -> Item:
    item = item.detailed(record=None)
    if not behaviour.keeps_record:
        return item
    recreates = behaviour.write == WriteMode.RECREATE or behaviour.recreate_on_refusal
    restarts = behaviour.compare == Compare.INTENT and recreates
    return item.finding(hazards.record_missing(behaviour, restarts=restarts))


def _with_fight(item: Item, obj: Object, record: Object, behaviour: Behaviour) -> Item:
    """The item, with a finding if the operator would undo an edit by rendering its record."""
    if behaviour.compare != Compare.THREE_WAY:
        return item
    decision = comparisons.decide(behaviour, obj, Render(record))
    if not decision.patch:
        return item
    causes = decision.causes
    if behaviour.write != WriteMode.RECREATE and obj["kind"] != "Pod":
        # A write that the server defaults back to what it has rolls nothing.
        gotype, patch = gotypes.of(obj), decision.patch
        patched = strategic.apply(obj, patch, gotype) if gotype else mergepatch.apply(obj, patch)
        found = changes.between(storage.defaulted(obj), storage.defaulted(patched))
        causes = under(found, [podspecs.template_path(obj) or ()])
        if not causes:
            return item
    causes = attribution.attribute(causes, obj, attribution.Intent(record, record))
    return item.explained(*causes).finding(hazards.admission_fight(causes))


def _fields(obj: Object, record: Object, behaviour: Behaviour) -> Iterator[Object]:
    """Each field of the live object, by who put it there."""
    declared = changes.visible(record, behaviour)
    defaulted = changes.visible(storage.defaulted(record), behaviour)
    for path, value in _leaves(objects.without(objects.without(declared, "kind"), "apiVersion")):
        yield _field(path, "declared", value)
    for cause in changes.between(declared, defaulted):
        if cause.before is None and cause.after:
            yield _field(cause.path, "defaulted", cause.after)
    for cause in changes.between(defaulted, changes.visible(obj, behaviour)):
        if cause.path != ("metadata", "name"):
            editors = authorship.editors(obj, cause.path)
            by = {"manager": editors[0]} if editors else {}
            yield _field(cause.path, _origin(cause), cause.after) | by


def _origin(cause: Cause) -> str:
    if cause.reason == Reason.REMOVED:
        return "dropped"
    lists = isinstance(cause.before, list) and isinstance(cause.after, list)
    grown = cause.before is None or (lists and len(cause.after) > len(cause.before))
    return "injected" if grown else "rewritten"


def _field(path: paths.Path, origin: str, value: Any) -> Object:
    return {"path": paths.render(path), "origin": origin, "value": value}


def _leaves(value: Any, path: paths.Path = ()) -> Iterator[tuple[paths.Path, Any]]:
    """The fields down to scalars, members of a container, and entries of other named lists."""
    inside_entry = len(path) > 1 and isinstance(path[-2], paths.Match)
    if isinstance(value, dict) and value and not inside_entry:
        for name, member in value.items():
            yield from _leaves(member, (*path, name))
    elif isinstance(value, list) and path[-1] in ("containers", "initContainers"):
        for container in value:
            entry = paths.Match("name", str(objects.dig(container, "name")))
            yield from _leaves(objects.without(container or {}, "name"), (*path, entry))
    else:
        yield path, value
