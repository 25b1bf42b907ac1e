"""Taking back what a backfill wrote, wherever it still stands as written."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from kubectl_rollsafe.cluster import concurrency
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.cluster.scope import Scope
from kubectl_rollsafe.commands.backfill import steps
from kubectl_rollsafe.commands.backfill.steps import BackfillReport, Edit, Step
from kubectl_rollsafe.errors import Gap, InputError, UndecidedError
from kubectl_rollsafe.files import undo
from kubectl_rollsafe.files.undo import UndoEntry
from kubectl_rollsafe.impact.details import Action
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.kube import objects, paths
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators import locations

_GONE = "The object is gone, or is another of the same name."


def run(live: Live, scope: Scope, path: Path, *, apply: bool) -> BackfillReport:
    """Takes back the writes in the undo file at `path`. Without `apply`, it only plans."""
    histories = [h for h in _histories(path) if _is_in_scope(_stub(h[0]), scope)]
    plans = [partial(_plan, history, scope) for history in histories]
    tasks = concurrency.each(live, lambda plan: (plan(live), plan), plans)
    items = [step.item for step, _ in tasks]
    if live.client:
        from kubectl_rollsafe.commands.backfill.writing import RecordWriter

        writer = RecordWriter(live, live.client, done=Action.RESTORED)
        items = writer.carry_out(tasks) if apply else writer.try_out(tasks)
    lost = items and all(_GONE in item.notes for item in items)
    elsewhere = Gap(str(path), "none of its objects is here", "Check the context.")
    unseen = [elsewhere] if lost else []
    return BackfillReport.of(live.source, items, unseen, applied=apply, undoes=str(path))


def _histories(path: Path) -> list[list[UndoEntry]]:
    """The writes to each record, newest first."""
    found: dict[tuple[str, tuple[str, ...]], list[UndoEntry]] = {}
    for entry in undo.read(path):
        if not locations.is_harmless_place(entry.keys):
            raise InputError(f"{path}: no backfill writes {paths.render(entry.keys) or 'that'}")
        found.setdefault((entry.uid, entry.keys), []).insert(0, entry)
    return list(found.values())


def _stub(entry: UndoEntry) -> Object:
    metadata = {"namespace": entry.namespace, "name": entry.name}
    return {"apiVersion": entry.api_version, "kind": entry.kind, "metadata": metadata}


def _is_in_scope(stub: Object, scope: Scope) -> bool:
    return scope.namespace in (None, objects.namespace(stub)) and scope.covers(stub)


def _plan(history: Sequence[UndoEntry], scope: Scope, live: Live) -> Step:
    newest = history[0]
    record = steps.place(newest.keys, _stub(newest))
    item = Item.about(_stub(newest)).detailed(record=record)
    resource = live.resource(newest.api_version, newest.kind)
    try:
        holder = live.get(resource, newest.namespace, newest.name) if resource else None
    except UndecidedError as error:
        return Step(steps.undecided(item, error))
    if resource is None or holder is None or objects.uid(holder) != newest.uid:
        return Step(steps.ended(item, Action.SKIPPED, _GONE))
    if not scope.selects(holder):
        return Step(steps.ended(item, Action.SKIPPED, "The selector does not match it."))
    stored = restored = objects.dig(holder, *newest.keys)
    for entry in history:
        restored = entry.previous if entry.wrote(restored) else restored
    if restored != stored:
        note = "The record is removed." if restored is None else "The earlier record is put back."
        edit = Edit(resource, holder, newest.keys, restored)
        return Step(steps.ended(item, Action.PLANNED, note), edit)
    if stored == history[-1].previous:
        return Step(steps.ended(item, Action.SKIPPED, "It is as it was before the backfill."))
    message = "The record has changed since the backfill, so it is left as it is."
    changed = Code.RECORD_CHANGED(message, "")
    return Step(steps.ended(item.finding(changed), Action.KEPT))
