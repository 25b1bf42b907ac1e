"""A backfill from manifests: plan every object, and then try out or make the writes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from kubectl_rollsafe.cluster import concurrency
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.cluster.scope import Scope
from kubectl_rollsafe.commands.backfill import planning, steps
from kubectl_rollsafe.commands.backfill.planning import BackfillOptions
from kubectl_rollsafe.commands.backfill.steps import BackfillReport, Step
from kubectl_rollsafe.errors import InputError, UndecidedError
from kubectl_rollsafe.files.manifests import Document
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.predict.pairing import Pair
from kubectl_rollsafe.predict.run import Pipeline
from kubectl_rollsafe.predict.settings import DryRun, Settings


def backfill(
    live: Live,
    scope: Scope,
    documents: Sequence[Document],
    settings: Settings,
    choices: BackfillOptions,
    undo_file: Path | None,
) -> BackfillReport:
    """Plans a record for each manifest in scope, and writes them if given an undo file."""
    pipeline = Pipeline.prepare(live, documents, settings)
    pairs = [pair for pair in pipeline.pairs if scope.covers(pair.live or pair.desired)]
    if not pairs:
        raise InputError(f"-f has none of: {', '.join(map(str, scope.targets))}")
    planned = concurrency.each(live, lambda pair: planning.plan(pipeline, pair, choices), pairs)
    items = [step.item for step in planned]
    if live.client and (undo_file or settings.dry_run != DryRun.CLIENT):
        from kubectl_rollsafe.commands.backfill.writing import RecordWriter

        writer = RecordWriter(live, live.client, undo_file)
        again = (partial(_planned_again, pipeline, pair, choices) for pair in pairs)
        tasks = list(zip(planned, again, strict=True))
        items = writer.carry_out(tasks) if undo_file else writer.try_out(tasks)
    saved = str(undo_file) if undo_file and undo_file.is_file() else None
    return BackfillReport.of(live.source, items, applied=undo_file is not None, undoFile=saved)


def _planned_again(pipeline: Pipeline, pair: Pair, choices: BackfillOptions, fresh: Live) -> Step:
    assert pair.live is not None and pair.resource is not None
    try:
        current = fresh.get(pair.resource, objects.namespace(pair.live), objects.name(pair.live))
        if current is None:
            raise UndecidedError("it was deleted during the run", "Run it again once that is back.")
    except UndecidedError as error:
        return Step(steps.undecided(Item.about(pair.live), error))
    pipeline = replace(pipeline, store=replace(pipeline.store, live=fresh))
    return planning.plan(pipeline, replace(pair, live=current), choices)
