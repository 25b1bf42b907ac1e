"""From manifests to the same manifests with their fixes, and a preview of those."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from kubectl_rollsafe.cluster import concurrency
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.commands.stabilize import sections, templates
from kubectl_rollsafe.commands.stabilize.templates import Draft
from kubectl_rollsafe.files.manifests import Document
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.rules.config import files
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import objects, owners, podspecs, secrets
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators import helm, watchers, writers
from kubectl_rollsafe.operators.fixes import Fix
from kubectl_rollsafe.operators.fixes.marks import Marks, selected_in
from kubectl_rollsafe.predict.pairing import Pair
from kubectl_rollsafe.predict.run import Pipeline
from kubectl_rollsafe.predict.settings import Settings

# Helm 4 adds these for a post-renderer, and takes them off again before it writes.
_HELMS_MARKS = "postrenderer.helm.sh/"


@dataclass(frozen=True)
class StabilizeOptions:
    """What the flags ask to have kept, beside what the profiles do."""

    containers: tuple[str, ...] = ()
    sections: tuple[str, ...] = ()
    show_secrets: bool = False
    marks: Marks = field(default_factory=Marks)


@dataclass(frozen=True)
class Rewrite:
    """What was done to one object, and what was not."""

    key: Key
    fixes: Sequence[Fix] = ()
    notes: Sequence[str] = ()
    # An operator writes the object, and will never read this output.
    operated: bool = False
    pause_command: str | None = None


@dataclass(frozen=True)
class Stabilized:
    """The manifests to print, and what there is to say about them."""

    manifests: Sequence[Object]
    rewrites: Sequence[Rewrite] = ()
    # A preview of `manifests`. None where there was nothing to judge.
    remaining: Report | None = None
    notes: Sequence[str] = ()


def stabilize(
    live: Live, documents: Sequence[Document], settings: Settings, options: StabilizeOptions
) -> Stabilized:
    """The same manifests in the same order, each with the fixes that spare it a restart."""
    printed = [document.obj for document in documents]
    places = [at for at, obj in enumerate(printed) if _is_subject(obj, settings)]
    if not places:
        return Stabilized(printed)
    subjects = [replace(documents[at], obj=_unmarked(printed[at])) for at in places]
    options = replace(options, marks=replace(options.marks, selected=selected_in(printed)))
    pipeline = Pipeline.prepare(live, subjects, settings)
    reconfigured = _reconfigured(pipeline) if options.marks.annotations else set()
    drafts = concurrency.each(
        live, lambda pair: _draft(pipeline, pair, options, reconfigured), pipeline.pairs
    )
    pairs, rewrites = [], []
    for at, pair, draft in zip(places, pipeline.pairs, drafts, strict=True):
        # No fix touches an object's own metadata, where the namespace was filled in.
        printed[at] = draft.obj | {"metadata": printed[at]["metadata"]}
        pairs.append(replace(pair, render=replace(pair.render, obj=draft.obj)))
        rewrites.append(_rewrite(live, pair, draft))
    remaining = replace(pipeline, pairs=pairs).report()
    return Stabilized(printed, rewrites, remaining, _unknown_containers(pairs, options))


def without_secrets(result: Stabilized, documents: Sequence[Document]) -> Stabilized:
    """Leaves out the Secrets of Helm's dry run, in which it has looked up live values."""
    hidden = [d.release is not None and secrets.is_secret(d.obj) for d in documents]
    if not any(hidden):
        return result
    shown = [obj for obj, hide in zip(result.manifests, hidden, strict=True) if not hide]
    note = "The release's Secrets are left out of the output. --show-secrets prints them."
    return replace(result, manifests=shown, notes=(*result.notes, note))


def _is_subject(obj: Object, settings: Settings) -> bool:
    """Whether it is selected, and no hook. A hook is made anew, so nothing can spare it."""
    selected = settings.selector is None or settings.selector.matches(objects.labels(obj))
    return selected and not helm.hook_events(obj)


def _unmarked(obj: Object) -> Object:
    own = {k: v for k, v in objects.annotations(obj).items() if not k.startswith(_HELMS_MARKS)}
    if len(own) == len(objects.annotations(obj)):
        return obj
    bare = objects.without(obj, "metadata", "annotations")
    return objects.with_value(bare, ("metadata", "annotations"), own) if own else bare


def _reconfigured(pipeline: Pipeline) -> set[Key]:
    """The workloads whose config the manifests change, or may."""
    desired = [pair.desired for pair in pipeline.pairs]
    configs = (p for p in pipeline.pairs if objects.group_kind(p.desired) in podspecs.CONFIG)
    items = concurrency.each(pipeline.store.live, pipeline.item_for, list(configs))
    edited = [i.key for i in items if files.edit_of(i) or i.outcome == Outcome.UNKNOWN]
    return set(map(objects.key, watchers.readers(edited, desired, desired)))


def _draft(
    pipeline: Pipeline, pair: Pair, options: StabilizeOptions, reconfigured: set[Key]
) -> Draft:
    if pair.live is None:
        return Draft(pair.desired, Item.about(pair.desired))
    if podspecs.template_path(pair.desired) is not None:
        given = Draft(pair.desired, pipeline.item_for(pair))
        marks = options.marks
        if objects.key(pair.desired) not in reconfigured:
            return templates.stabilize(pipeline, pair, given, options.containers, marks)
        # Such an annotation is there to bring new config to the pods.
        marks = replace(marks, annotations=())
        draft = templates.stabilize(pipeline, pair, given, options.containers, marks)
        note = "--keep-annotation is not applied, because config that it may read changes too."
        return replace(draft, notes=(*draft.notes, note)) if draft.recreates else draft
    behaviour = writers.behaviour(pair.profile, pipeline.settings.overrides, pair.live)
    names = {*behaviour.sections, *options.sections}
    obj, made, notes = sections.fill(
        pair.desired, pair.live, names, show_secrets=options.show_secrets
    )
    return Draft(obj, Item.about(pair.live), tuple(made), tuple(notes))


def _rewrite(live: Live, pair: Pair, draft: Draft) -> Rewrite:
    rewrite = Rewrite(draft.verdict.key, draft.fixes, draft.notes)
    links = owners.lineage(live, pair.live) if pair.live else []
    if not (links or (pair.live and pair.profile and pair.profile.matches(pair.live))):
        return rewrite
    profile, namespace = pair.profile, draft.verdict.key.namespace
    commands = (profile.pause_command(o.obj, namespace) for o in links if profile and o.obj)
    return replace(rewrite, operated=True, pause_command=next(filter(None, commands), None))


def _unknown_containers(pairs: Sequence[Pair], options: StabilizeOptions) -> list[str]:
    specs = (podspecs.template(pair.live).get("spec") or {} for pair in pairs if pair.live)
    known = {(c or {}).get("name") for spec in specs for c in podspecs.containers(spec)}
    return [
        f"--keep-container {name}: no live object of the input has such a container."
        for name in options.containers
        if name not in known
    ]
