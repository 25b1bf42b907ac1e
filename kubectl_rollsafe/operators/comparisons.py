"""Whether an operator acts on an object at all, and what it would then write."""

from dataclasses import dataclass, replace
from typing import Any, NoReturn

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import (
    bookkeeping,
    differences,
    gotypes,
    lastapplied,
    mergepatch,
    objects,
    paths,
    secrets,
    strategic,
)
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators import objectmatcher, overlay, records
from kubectl_rollsafe.operators.hashes import recipes
from kubectl_rollsafe.operators.profiles.model import Behaviour, Compare, Holder, StoredHash
from kubectl_rollsafe.operators.renders import Render


@dataclass(frozen=True)
class Decision:
    """Whether an operator acts on an object, what it would write, and why."""

    acts: bool
    # What it writes over the live object, and what it creates in its place; records included.
    update: Object
    fresh: Object
    # The patch it computes to decide, if it does, and what that patch says.
    patch: Object | None = None
    causes: tuple[Cause, ...] = ()
    # Its own record of the last write, decoded.
    record: Object | None = None
    hash: str | None = None
    record_missing: bool = False
    # Why its record could not be read. Operators take a failed comparison for a difference.
    corrupt: str | None = None


def decide(behaviour: Behaviour, live: Object, render: Render, stored_hash: Any = None) -> Decision:
    """What the operator makes of its render and the live object.

    `stored_hash` is the hash that it kept last time, for one that compares by hash.
    """
    if behaviour.keeps_record:
        return _by_record(behaviour, live, render)
    update = overlay.over(live, render.obj, behaviour)
    decision = Decision(True, update, overlay.with_defaults(render.obj, behaviour))
    if place := behaviour.deciding_hash:
        return _by_hash(decision, place, desired_hash(behaviour, place, render), stored_hash)
    return decision


def without_ignored(obj: Object, behaviour: Behaviour) -> Object:
    """The object less the fields that the operator's comparison skips."""
    for path in behaviour.ignore:
        obj = paths.remove(obj, path)
    return obj


def desired_hash(behaviour: Behaviour, place: StoredHash, render: Render) -> str:
    """The hash that the operator would store at `place` for this render."""
    if render.defaulted:
        return render.stored_hash or _needs_own_render("hash")
    hashed = without_ignored(render.obj, behaviour)
    return recipes.compute(place.recipe or "", hashed, minor=place.api_minor)


def as_built(annotation: str, render: Render, record: Object | None = None) -> Object:
    """The desired object as it stands in the operator's memory, which is what it records.

    A Go struct built in code has no apiVersion and kind, though a manifest of it must.
    """
    obj = render.obj
    if render.defaulted:
        own = records.decode(objects.annotations(obj).get(annotation))
        return own or _needs_own_render("record")
    if gotypes.of(obj) is None or "kind" in (record or {}):
        return obj
    return {key: value for key, value in obj.items() if key not in ("apiVersion", "kind")}


def _needs_own_render(what: str) -> NoReturn:
    raise UndecidedError(
        f"this render was defaulted in a rehearsal, in which the operator stored no {what} for it",
        "Go by the rehearsal's own report, or pass the operator's undefaulted render.",
    )


def _by_hash(decision: Decision, place: StoredHash, wanted: str, stored: Any) -> Decision:
    decision = replace(decision, hash=wanted, acts=stored != wanted)
    if place.holder == Holder.SELF:
        update, fresh = (_holding(obj, place, wanted) for obj in (decision.update, decision.fresh))
        decision = replace(decision, update=update, fresh=fresh)
    if not stored:
        note = "the operator takes a missing hash for a change"
        cause = Cause(place.path, Reason.RECORD_MISSING, None, wanted, avoidable=True, note=note)
        return replace(decision, causes=(cause,), record_missing=True)
    return decision


def _holding(obj: Object, place: StoredHash, value: str) -> Object:
    return objects.with_value(obj, [str(step) for step in place.path], value)


def _by_record(behaviour: Behaviour, live: Object, render: Render) -> Decision:
    annotation, gotype = behaviour.annotation or "", gotypes.of(live)
    text = objects.annotations(live).get(annotation)
    record, corrupt = None, None
    try:
        record = None if secrets.is_digest(text) else records.decode(text)
    except lastapplied.CorruptRecordError as error:
        corrupt = str(error)
    if behaviour.compare == Compare.THREE_WAY and annotation not in objects.annotations(render.obj):
        # Defaults in the render only make this comparison stricter.
        render = Render(render.obj)
    built = as_built(annotation, render, record)
    modified = overlay.over(live, built, behaviour)
    update, fresh = (
        _recorded(obj, annotation, live)
        for obj in (modified, overlay.with_defaults(built, behaviour))
    )
    decision = Decision(True, update, fresh, record=record, record_missing=not text)
    if secrets.is_digest(text):
        return decision
    at = ("metadata", "annotations", annotation)
    if corrupt is None:
        try:
            patch, causes = _compare(behaviour, live, modified, record, gotype)
            return replace(decision, acts=bool(patch), patch=patch, causes=causes)
        except strategic.PatchError as error:
            corrupt = str(error)
    cause = Cause(at, Reason.INVALID, avoidable=True, note="the operator's comparison fails")
    return replace(decision, causes=(cause,), corrupt=corrupt)


def _recorded(obj: Object, annotation: str, like: Object) -> Object:
    value = records.encode(records.text(obj, annotation, gotypes.of(like)))
    typed = {"apiVersion": like["apiVersion"], "kind": like["kind"], **obj}
    return objects.with_value(typed, ("metadata", "annotations", annotation), value)


def _compare(
    behaviour: Behaviour,
    live: Object,
    modified: Object,
    record: Object | None,
    gotype: gotypes.GoType | None,
) -> tuple[Object, tuple[Cause, ...]]:
    annotation = behaviour.annotation or ""
    at = ("metadata", "annotations", annotation)
    current, modified = (without_ignored(obj, behaviour) for obj in (live, modified))
    if behaviour.compare == Compare.THREE_WAY:
        patch = objectmatcher.calculate(
            current,
            modified,
            annotation=annotation,
            gotype=gotype,
            options=behaviour.compare_options,
        )
        return patch, _spelled_out(patch, current, gotype)
    patch = objectmatcher.intent(
        live, modified, annotation=annotation, gotype=gotype, ignored=behaviour.ignore
    )
    if record is None:
        note = "with no record, the operator takes the whole object for new"
        return patch, (Cause(at, Reason.RECORD_MISSING, avoidable=True, note=note),)
    return patch, _spelled_out(patch, record, gotype)


def _spelled_out(patch: Object, base: Object, gotype: gotypes.GoType | None) -> tuple[Cause, ...]:
    if not patch:
        return ()
    patched = strategic.apply(base, patch, gotype) if gotype else mergepatch.apply(base, patch)
    visible = differences.between(bookkeeping.stripped(base), bookkeeping.stripped(patched), gotype)
    note = "the operator's comparison sees a difference here that means nothing"
    idle = (Cause((key,), Reason.RESPELLED, avoidable=True, note=note) for key in patch)
    return tuple(visible or differences.between(base, patched, gotype) or idle)
