"""One existing object under each plausible writer, and the worst of them."""

from dataclasses import replace

from kubectl_rollsafe.errors import Gap, UndecidedError
from kubectl_rollsafe.impact import evidence, hazards, judge
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.impact.results import Alternative, Evidence, Item, Patch
from kubectl_rollsafe.impact.timeline import BadRecord, Refused
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import gotypes, kinds, lastapplied, objects, paths, podspecs, roundtrip
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.server import unknown
from kubectl_rollsafe.operators import writers
from kubectl_rollsafe.operators.comparisons import Decision
from kubectl_rollsafe.operators.profiles.model import UNMODELLED, Compare, Profile, WriteMode
from kubectl_rollsafe.operators.writers import History, Overrides
from kubectl_rollsafe.predict.pairing import Pair
from kubectl_rollsafe.predict.writes import recreation
from kubectl_rollsafe.predict.writes.attempt import Attempt
from kubectl_rollsafe.predict.writes.store import Store


def item_for(
    store: Store, pair: Pair, profile: Profile | None, overrides: Overrides, history: History
) -> Item:
    """Takes a pair that has a live object, and gives the worst plausible writer's item.

    What the other writers would do, where that differs, is in its `alternatives`.
    """
    current, resource = pair.live, pair.resource
    assert current is not None and resource is not None
    behaviour = writers.behaviour(profile, overrides, current)
    about = Item.about(
        current,
        profile=profile.name if profile else None,
        compare=behaviour.compare,
        timeline=evidence.start(store.live, current, behaviour),
    )
    if current["apiVersion"] != pair.desired["apiVersion"]:
        reason = f"the live object is {current['apiVersion']}, and only a server can convert it"
        step = f"Save it as {pair.desired['apiVersion']}, or run against the cluster."
        return about.undecided(UndecidedError(reason, step))
    if behaviour.pod_record and behaviour.compare == Compare.ALWAYS and current["kind"] == "Pod":
        about = replace(about, evidence=Evidence.CLIENT)
        return about.judged(evidence.wanting(store.live, about.timeline, pair.render.obj))
    plausible = writers.plausible(behaviour, current, history)
    attempts = (
        Attempt(store, resource, current, pair.render, writer, pair.assumed_hash)
        for writer in [w for w in plausible if w.could_have_written(current)] or plausible
    )
    judged = [(attempt.writer, _attempt(attempt, about)) for attempt in attempts]
    worst = judge.worst(item for _, item in judged) if judged[1:] else judged[0][1]
    writer = next(writer for writer, item in judged if item is worst)
    others = tuple(
        Alternative(str(other), item.outcome, binding=True)
        for other, item in judged
        if item is not worst and item.outcome and item.severity_key[:2] != worst.severity_key[:2]
    )
    basis = writer.method.basis
    assumed = f"Assumed {writer}, from {basis}." if basis else None
    return worst.changed(alternatives=others, assumed=assumed).noting(*writer.method.notes)


def _attempt(attempt: Attempt, item: Item) -> Item:
    item = item.changed(write=attempt.writer.write, evidence=Evidence.CLIENT)
    try:
        if patch := attempt.idle_patch():
            return _within_knowledge(attempt, item.changed(patch=patch).judged(item.timeline))
        _check_shape(attempt)
        decision = attempt.decide(attempt.stored_hash())
        judged = _with_record_findings(attempt, _act(attempt, item, decision), decision)
    except UndecidedError as error:
        return item.undecided(error)
    except paths.FieldError as error:
        return attempt.after(item, Refused(str(error), (Cause(error.path, Reason.INVALID),)))
    return _within_knowledge(attempt, judged)


def _check_shape(attempt: Attempt) -> None:
    """Raises for a field of the wrong type, so that later code can rely on the types."""
    if gotype := gotypes.of(attempt.render.obj):
        roundtrip.through(attempt.render.obj, gotype)


def _act(attempt: Attempt, item: Item, decision: Decision) -> Item:
    if decision.patch is not None:
        kind = "strategic" if gotypes.of(attempt.current) else "merge"
        item = replace(item, patch=Patch(kind, False, decision.patch))
    if not decision.acts:
        return attempt.after(item)
    if attempt.writer.method.skips_unchanged and _is_in_sync(attempt, item, decision):
        return attempt.after(item)
    if attempt.writer.write == WriteMode.RECREATE:
        return recreation.item_for(attempt, item, decision)
    written = attempt.write(item, decision)
    if written.outcome == Outcome.REJECTED and attempt.behaviour.recreate_on_refusal:
        refused = replace(written, own_notes=("The write is refused, so the operator deletes it.",))
        return recreation.item_for(attempt, refused, decision)
    if attempt.writer.method.recreates and _is_invalid(written):
        note = f"The write is refused, so {attempt.writer.method.tool} deletes it."
        return recreation.item_for(attempt, replace(written, own_notes=(note,)), decision)
    return written


def _is_in_sync(attempt: Attempt, item: Item, decision: Decision) -> bool:
    method = replace(attempt.writer.method, write=WriteMode.CLIENT_APPLY)
    applying = replace(attempt, writer=replace(attempt.writer, method=method))
    return applying.write(item, decision).outcome == Outcome.NONE


def _is_invalid(item: Item) -> bool:
    """Whether validation refused the write, and not a webhook or an unknown field."""
    if item.outcome != Outcome.REJECTED or any(map(unknown.is_cause, item.causes)):
        return False
    return bool(item.causes) or any("immutable" in note for note in item.notes)


def _with_record_findings(attempt: Attempt, item: Item, decision: Decision) -> Item:
    writer = attempt.writer
    if bad := _bad_record(attempt, decision):
        item = item.judged(replace(item.timeline, bad_record=bad))
    if writer.write == WriteMode.CLIENT_APPLY and decision.acts:
        item = item.finding(*_lost_ports(attempt.render.obj, item))
    return item.finding(*_swallowed_edits(attempt, item, decision))


def _lost_ports(render: Object, item: Item) -> list[Finding]:
    """A finding for each port that a strategic merge loses to another of the same number."""
    stored = item.timeline.after
    if stored is None or item.outcome in (Outcome.REJECTED, Outcome.UNKNOWN):
        return []
    step = "Apply it server-side, which tells ports apart by their protocol too."
    return [
        Code.FIELD_NOT_STORED(f"The merge loses port {port}, which the render has.", step)
        for port in sorted(_ports(render) - _ports(stored))
    ]


def _ports(obj: Object) -> set[str]:
    holders = list(podspecs.containers(podspecs.template(obj).get("spec") or {}))
    holders += [obj.get("spec") or {}] if objects.group_kind(obj) == ("", "Service") else []
    return {
        f"{port.get('containerPort') or port.get('port')}/{port.get('protocol') or 'TCP'}"
        for holder in holders
        for port in objects.dig(holder, "ports") or ()
        if isinstance(port, dict)
    }


def _bad_record(attempt: Attempt, decision: Decision) -> BadRecord | None:
    writer, history = attempt.writer, attempt.writer.history
    if decision.corrupt or decision.record_missing:
        return BadRecord(attempt.behaviour, writer.write, decision.corrupt)
    if writer.write != WriteMode.CLIENT_APPLY or history.release or history.known:
        return None
    try:
        return BadRecord(None, writer.write) if lastapplied.read(attempt.current) is None else None
    except lastapplied.CorruptRecordError as error:
        return BadRecord(None, writer.write, str(error))


def _swallowed_edits(attempt: Attempt, item: Item, decision: Decision) -> list[Finding]:
    """A finding for each ignored path at which the render is new, and so is never written."""
    if not attempt.behaviour.ignore or item.outcome != Outcome.NONE:
        return []
    recorded, wanted = attempt.intent(decision).decoded(attempt.current)
    asked = recorded or attempt.current
    return [
        Code.EDIT_IGNORED(
            f"The render changes {paths.render(path)}, which the operator does not compare.",
            "The edit reaches the pods only when something else restarts them.",
        )
        for path in attempt.behaviour.ignore
        # With no record, a field that only the live object has is most likely not the operator's.
        if (recorded or paths.get(wanted, path) is not None)
        and not objects.same(*(list(paths.find(obj, path)) for obj in (asked, wanted)))
    ]


def _within_knowledge(attempt: Attempt, item: Item) -> Item:
    """Tells the judge where the prediction rests on something that we have not seen."""
    behaviour, history = attempt.behaviour, attempt.writer.history
    timeline, what = item.timeline, str(item.key)
    if behaviour.rollout == UNMODELLED and not _is_own_render(attempt, item):
        reason = f"how {item.profile} decides to restart pods is not modelled"
        timeline = replace(timeline, unmodelled=Gap(what, reason, hazards.REHEARSE))
    merges = attempt.writer.write == WriteMode.CLIENT_APPLY and behaviour.compare == Compare.ALWAYS
    if merges and history.release and not history.known:
        reason = "without Helm's record of the release, the fields that it removes are not known"
        step = "Pass the installed version's manifests as --previous; `helm template` renders them."
        timeline = timeline.lacking(Gap(what, reason, step))
    return item if timeline is item.timeline else item.judged(timeline)


def _is_own_render(attempt: Attempt, item: Item) -> bool:
    """Whether the render is a rehearsal's, equals what is live, and Kubernetes rolls it."""
    current, row = attempt.current, kinds.of(attempt.current)
    rolls = row is not None and row.revisions is not None and not kinds.is_on_delete(current)
    return attempt.render.defaulted and item.outcome == Outcome.NONE and rolls
