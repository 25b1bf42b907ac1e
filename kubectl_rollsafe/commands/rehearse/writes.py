"""What the operator's updates and patches did to an object that it kept."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from kubectl_rollsafe.cluster import status
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.impact.results import Item, Patch
from kubectl_rollsafe.kube import (
    fieldsets,
    gotypes,
    lastapplied,
    mergepatch,
    objects,
    paths,
    podspecs,
    rollouts,
    secrets,
)
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.verdicts import Finding, Outcome, Pods, Severity
from kubectl_rollsafe.operators import attribution
from kubectl_rollsafe.operators.profiles import model
from kubectl_rollsafe.predict import dryrun, effects
from kubectl_rollsafe.sandbox.plan import AuditedRequest, Run

# A judgment: an upgrade may take a field through a step or two, but not through this many.
_ENDLESS = 4
_DIRECTIVES = ("$patch", "$retainKeys", "$setElementOrder/", "$deleteFromPrimitiveList/")


def judge(recording: Recording, key: Key, run: Run, before: Object) -> Item:
    """The worst of the states it went through: a change that is taken back has still rolled."""
    history = recording.history(key, run)
    steps: list[tuple[Object, AuditedRequest | None]] = [
        (write.result, write) for write in history.changes if write.result and not write.removes
    ]
    if key in run.state and not (steps and _is_same(steps[-1][0], run.state[key])):
        steps.append((run.state[key], None))
    judged = [_effect(recording, before, after) for after, _ in reversed(steps)]
    item = max(
        judged or [_effect(recording, before, before)], key=lambda each: each.severity_key[:2]
    )
    if judged and item is not judged[0]:
        item = item.noting("A later write takes this back, but the pods have met it by then.")
    item = _with_request(item, before, history.changes, history.render)
    return _with_recurrence(recording, item, [before, *(after for after, _ in steps)], run)


def with_refusal(recording: Recording, item: Item, write: AuditedRequest | None) -> Item:
    if write is None or write.refusal is None:
        return item
    key = item.key
    # The path tells `status.error` when the message may quote a Secret.
    place = "/api/v1/namespaces/-/secrets" if key.group_kind == secrets.SECRET else str(key)
    error = status.error("PUT", place, write.code, {**write.refusal, "kind": "Status"})
    note = "Refused: " + recording.scrubbed(error.message).partition("\n")[0][:400]
    if item.outcome and item.outcome.rank > Outcome.REJECTED.rank:
        return item.noting(note)
    causes = tuple(replace(cause, note=None) for cause in dryrun.refusal_causes(error))
    pods = item.pods and Pods(item.pods.total)
    mode = item.write if write.verb == "create" else _mode(write, item.before or {})
    return replace(item, outcome=Outcome.REJECTED, causes=causes, pods=pods, write=mode).noting(
        note
    )


def _effect(recording: Recording, before: Object, after: Object) -> Item:
    after = {**after, "apiVersion": before["apiVersion"]}
    behaviour, about = recording.behaviour(before), recording.about(before)
    if objects.group_kind(before) in rollouts.RULES:
        item = effects.judge(recording.live, about, before, after, behaviour)
        causes = attribution.attribute(item.causes, before, recorded=None, wanted=after)
        return replace(item, causes=causes)
    # What a custom resource's change does to pods is not guessed: the operator has shown it.
    old, new = effects.visible(before, behaviour), effects.visible(after, behaviour)
    if causes := tuple(effects.causes_between(old, new)):
        return replace(about, outcome=Outcome.IN_PLACE, causes=causes, before=old, after=new)
    return replace(about, outcome=Outcome.NONE)


def _is_same(one: Object, other: Object) -> bool:
    return objects.same(*(effects.visible(obj, model.Behaviour()) for obj in (one, other)))


def _with_request(
    item: Item, before: Object, changes: Sequence[AuditedRequest], render: AuditedRequest | None
) -> Item:
    last = changes[-1] if changes else render
    item = replace(item, write=_mode(last, before) if last else None)
    if not (item.before and item.after):
        return item
    patches = [write for write in changes if write.verb == "patch" and not write.subresource]
    if len(changes) == 1 and patches:
        return replace(item, patch=Patch(_patch_type(patches[0], before), True, patches[0].body))
    item = replace(item, patch=effects.equivalent_patch(item.before, item.after))
    several = f"It takes {len(changes)} writes; the patch shown is their sum."
    return item.noting(several if patches and len(changes) < _ENDLESS else None)


def _mode(write: AuditedRequest, before: Object) -> model.WriteMode:
    if write.verb != "patch":
        return model.WriteMode.REPLACE if write.verb == "update" else model.WriteMode.RECREATE
    if _patch_type(write, before) == "apply":
        return model.WriteMode.SERVER_APPLY
    recorded = objects.dig(write.body, "metadata", "annotations", lastapplied.ANNOTATION)
    return model.WriteMode.CLIENT_APPLY if recorded else model.WriteMode.MERGE


def _patch_type(write: AuditedRequest, before: Object) -> str:
    """The audit log keeps a patch but not its content type, so its effect has to tell."""
    if isinstance(write.body, list):
        return "json"
    body, result = write.body or {}, write.result or {}
    if "kind" in body and any(e.get("operation") == "Apply" for e in fieldsets.entries(result)):
        return "apply"
    if not (result and before and gotypes.of(result)):
        return "merge"
    merged = effects.visible(mergepatch.apply(before, body), model.Behaviour())
    as_merge = not effects.causes_between(merged, effects.visible(result, model.Behaviour()))
    return "merge" if as_merge and not _has_directive(body) else "strategic"


def _has_directive(value: object) -> bool:
    if isinstance(value, dict):
        return any(k.startswith(_DIRECTIVES) or _has_directive(v) for k, v in value.items())
    return isinstance(value, list) and any(map(_has_directive, value))


def _with_recurrence(recording: Recording, item: Item, states: list[Object], run: Run) -> Item:
    moves = _moves(states)
    endless = {path for path, count in moves.items() if count >= _ENDLESS}
    probe = recording.record.probe
    if run is recording.upgrade and probe and item.key not in recording.record.removed:
        again = [w.result for w in recording.history(item.key, probe).changes if w.result]
        again += filter(None, [probe.state.get(item.key)])
        endless |= moves.keys() & _moves([states[-1], *again]).keys()
    if not endless:
        return item
    at = podspecs.template_path(states[0])
    rolling = sorted(paths.render(path) for path in endless if at and paths.covers(at, path))
    if rolling and item.outcome == Outcome.RESTART:
        note = f"The operator renders {rolling[0]} differently each time, so pods roll again."
        return replace(item, outcome=Outcome.LOOP).noting(note)
    message = f"The operator keeps changing {min(map(paths.render, endless))}."
    step = "Tell its authors: a render should be the same on every reconcile."
    return item.finding(Finding("unstable-render", Severity.WARNING, message, step))


def _moves(states: Sequence[Object]) -> Counter[paths.Path]:
    visible = [effects.visible(state, model.Behaviour()) for state in states]
    return Counter(c.path for pair in pairwise(visible) for c in effects.causes_between(*pair))
