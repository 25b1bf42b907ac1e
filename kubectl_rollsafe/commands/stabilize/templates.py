"""The fixes to one object's pod template, guided and checked by what a preview says."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from kubectl_rollsafe.impact import changes
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome
from kubectl_rollsafe.kube import (
    fieldsets,
    gotypes,
    lastapplied,
    objects,
    owners,
    paths,
    podspecs,
    revisions,
    roundtrip,
)
from kubectl_rollsafe.kube.causes import Cause, RefusedError, under
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.rollouts import change
from kubectl_rollsafe.kube.server import storage
from kubectl_rollsafe.operators import authorship, records, writers
from kubectl_rollsafe.operators.fixes import Fix, foreign, legacy, marks, order, spelling
from kubectl_rollsafe.operators.fixes.foreign import Provenance
from kubectl_rollsafe.operators.fixes.marks import Marks
from kubectl_rollsafe.operators.profiles.model import Behaviour
from kubectl_rollsafe.predict.pairing import Pair
from kubectl_rollsafe.predict.run import Pipeline

# One fix can uncover another: the worst of several plausible writers changes. There are few.
_ROUNDS = 6


@dataclass(frozen=True)
class Draft:
    """A manifest with the fixes made so far, and a preview's verdict on it."""

    obj: Object
    verdict: Item
    fixes: tuple[Fix, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def harm(self) -> tuple[bool, bool, int, int]:
        """A rank, higher for worse. A rejected manifest is worst: its changes never arrive."""
        pods, rejected = self.verdict.pods, self.verdict.outcome == Outcome.REJECTED
        return (rejected, *self.verdict.severity_key[:2], pods.replaced if pods else 0)

    @property
    def recreates(self) -> bool:
        return self.verdict.outcome in ROLLED


def stabilize(
    pipeline: Pipeline, pair: Pair, given: Draft, keep: Collection[str], kept: Marks
) -> Draft:
    """`given` with every fix to its pod template, or as it is if those would do harm.

    `keep` names containers to keep, and `kept` labels and annotations.
    """
    current, at = pair.live, podspecs.template_path(pair.desired)
    if current is None or at is None or podspecs.template_path(current) != at:
        return given
    if given.verdict.outcome == Outcome.NONE or not all(map(_is_sound, (current, given.obj))):
        return given
    behaviour = writers.behaviour(pair.profile, pipeline.settings.overrides, current)
    fixer = _Fixer(pipeline, pair, current, at, behaviour)
    best = fixer.settled(given)
    names = {*behaviour.legacy_containers, *keep}
    template, made = legacy.keep(podspecs.template(given.obj), podspecs.template(current), names)
    if made:
        best = _with_or_without(fixer.settled(fixer.judged(given, template, made)), best)
    best = fixer.with_live_marks(best, kept)
    if best.harm > given.harm:
        note = f"Left as it is: with its fixes the outcome would be {best.verdict.outcome}."
        return replace(given, notes=(note,))
    return best


def _with_or_without(kept: Draft, dropped: Draft) -> Draft:
    if kept.recreates and dropped.harm <= kept.harm:
        why = "the pods are recreated anyway, so dropping them costs no restart of its own"
    elif dropped.harm < kept.harm:
        why = f"with them the outcome would be {kept.verdict.outcome}"
    else:
        return kept
    return replace(dropped, notes=(f"The legacy containers are not kept: {why}.",))


def _is_sound(obj: Object) -> bool:
    try:
        roundtrip.through(podspecs.template(obj), gotypes.named("PodTemplateSpec"))
    except roundtrip.DecodeError:
        return False
    return True


@dataclass(frozen=True)
class _Fixer:
    pipeline: Pipeline
    pair: Pair
    current: Object
    at: tuple[str, ...]
    behaviour: Behaviour

    def judged(self, draft: Draft, template: Object, made: Iterable[Fix]) -> Draft:
        obj = objects.with_value(draft.obj, self.at, template) if self.at else template
        verdict = self.pipeline.item_for(
            replace(self.pair, render=replace(self.pair.render, obj=obj))
        )
        placed = (replace(fix, path=(*self.at, *fix.path)) for fix in made)
        return Draft(obj, verdict, (*draft.fixes, *placed))

    def settled(self, draft: Draft) -> Draft:
        for _ in range(_ROUNDS):
            if draft.verdict.outcome == Outcome.NONE:
                break
            template, made = self._fixed(draft)
            if not made:
                break
            draft = self.judged(draft, template, made)
        return draft

    def with_live_marks(self, draft: Draft, kept: Marks) -> Draft:
        if not self.at or draft.verdict.outcome not in (Outcome.RESTART, Outcome.DEFERRED):
            return draft
        running = podspecs.template(self.current)
        template, made = marks.keep(
            podspecs.template(draft.obj), running, self._changes(draft), kept
        )
        fixed = self.judged(draft, template, made) if made else draft
        return fixed if fixed.harm < draft.harm else draft

    def _fixed(self, draft: Draft) -> tuple[Object, list[Fix]]:
        template, running = podspecs.template(draft.obj), self._defaulted(self.current)
        edits = self._changes(draft)
        # Order first, and alone: a change's path may be a position in a list.
        template, made = order.restore(template, running)
        if made:
            return template, made
        template, made = foreign.keep_injected(
            template, self._defaulted(draft.obj), self._provenance(running), edits
        )
        template, respelled = spelling.restore(template, edits)
        # A bare pod's annotations restart nothing.
        template, stamps = foreign.keep_stamps(template, running, edits if self.at else ())
        return template, [*made, *respelled, *stamps]

    def _changes(self, draft: Draft) -> list[Cause]:
        """What the write does to the template, and what makes the operator act on it."""
        verdict = draft.verdict
        before, after = verdict.before, verdict.after
        if not (before and after):
            before, after = self._stored(self.current), self._stored(draft.obj)
        causes = under([*changes.between(before, after), *verdict.causes], [self.at])
        return [replace(cause, path=cause.path[len(self.at) :]) for cause in causes]

    def _stored(self, obj: Object) -> Object:
        typed = {"metadata": {}, **obj, **{k: self.current[k] for k in ("apiVersion", "kind")}}
        store = self.pipeline.store
        crd = store.crd(self.pair.resource) if self.pair.resource else None
        try:
            return storage.defaulted(typed, minor=store.live.minor, crd=crd)
        except RefusedError:
            return typed

    def _defaulted(self, obj: Object) -> Object:
        return podspecs.template(self._stored(obj))

    def _provenance(self, running: Object) -> Provenance:
        authors = authorship.authors(self.current, self.behaviour.field_manager)

        def editors(path: paths.Path) -> list[str]:
            return [
                m for m in fieldsets.managers(self.current, (*self.at, *path)) if m not in authors
            ]

        record = self._record(authors)
        kept = owners.revisions(self.pipeline.store.live, self.current)
        earlier = [
            podspecs.template(revision) or change.revision_template(revision)
            for revision in sorted(kept, key=revisions.number, reverse=True)
        ]
        usable = record is not None and _is_sound(self._stored(record))
        recorded = self._defaulted(record) if record and usable else None
        return Provenance(running, recorded or None, earlier, editors)

    def _record(self, authors: set[str]) -> Object | None:
        history = self.pipeline.releases.history(self.pair)
        with suppress(lastapplied.CorruptRecordError):
            if self.behaviour.keeps_record:
                annotation = self.behaviour.annotation or ""
                return records.decode(objects.annotations(self.current).get(annotation))
            # Once another writer has taken over, kubectl's record is out of date.
            if not (history.release or history.known) and all("kubectl" in a for a in authors):
                return lastapplied.read(self.current)
        return history.manifest
