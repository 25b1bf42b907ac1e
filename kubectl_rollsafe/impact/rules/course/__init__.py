"""The rules for one object's own timeline: what its events do to its pods.

edits, deletions  what its controller makes of each stored state, or what goes with it
losses            the pods that were seen deleted, held or refused
restarts          what an operator's own record or state says
loops             whether a restart repeats
writers           what keeps its writer from working: a bad record, or a lack of rights
resaves           what comes only when its owner is next saved
proof             whether the evidence is enough
controls          what the installed release does too
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.rules.course import (
    controls,
    deletions,
    edits,
    loops,
    losses,
    proof,
    resaves,
    restarts,
    writers,
)
from kubectl_rollsafe.impact.timeline import Deleted, Refused, Resaved, Timeline
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome, Verdict
from kubectl_rollsafe.kube import bookkeeping
from kubectl_rollsafe.operators import attribution


def verdict(timeline: Timeline) -> Verdict:
    """What the events do to pods.

    The object's own course gives a first verdict, and the later rules add to its harm. The last
    asks for proof: a harmless verdict without any, or harm that is in doubt, becomes `unknown`.
    """
    if timeline.before and Resaved() in timeline.events:
        now, later = resaves.split(timeline)
        return resaves.combined(verdict(now), verdict(later) if later else None)
    found = _attributed(_of_object(timeline), timeline)
    for rule in (
        losses.with_pods,
        losses.with_containers,
        losses.with_adoption,
        edits.with_supplies,
        edits.with_watched_config,
        restarts.by_record,
        restarts.by_state,
        loops.with_repetition,
        _with_refusals,
        writers.with_troubles,
        proof.required,
    ):
        found = rule(found, timeline)
    found = losses.with_injection(found, timeline)
    if timeline.control and found.disruptive:
        return controls.with_drift(found, verdict(timeline.control))
    return found


def _of_object(timeline: Timeline) -> Verdict:
    before, after = timeline.before, timeline.after
    if before is None:
        if after is None:
            return Verdict(Outcome.NONE)
        return Verdict(Outcome.CREATE, after=bookkeeping.without_server_fields(after))
    if deletion := next(timeline.each(Deleted), None):
        return deletions.verdict(before, deletion, timeline)
    return edits.verdict(before, timeline)


def _attributed(found: Verdict, timeline: Timeline) -> Verdict:
    """Says whose edit each cause undoes. A writer's own reasons come with that said."""
    before, intent = timeline.before, timeline.intent
    explained = any(deletion.reasons for deletion in timeline.each(Deleted))
    if not (before and intent and found.causes) or explained:
        return found
    causes = attribution.attribute(found.causes, before, intent)
    return replace(found, causes=causes)


def _with_refusals(found: Verdict, timeline: Timeline) -> Verdict:
    refusals = list(_standing_refusals(timeline))
    if not refusals:
        return found
    said = dict.fromkeys(f"Refused: {_gist(refusal.message)}" for refusal in refusals)
    own = [cause for refusal in refusals for cause in refusal.causes]
    if found.outcome in ROLLED:
        step = "Find out what the refused write was for: that change never arrives."
        found = found.finding(*(Code.WRITE_REFUSED(message, step) for message in said))
        return replace(found, causes=(*found.causes, *own))
    kept = found.causes if found.disruptive else ()
    return replace(found, outcome=Outcome.REJECTED, causes=(*kept, *own)).noting(*said)


def _gist(message: str) -> str:
    """The start of a refusal. The server may go on with a whole struct, or a diff."""
    first = message.strip().splitlines()[0]
    return re.sub(r"(Invalid value: )[\w.&]*\{.{80,}\}(?=: )", r"\1{...}", first)


def _standing_refusals(timeline: Timeline) -> Iterator[Refused]:
    """The distinct refusals since the last deletion, which is a writer's answer to them."""
    answered = max((i for i, e in enumerate(timeline.events) if isinstance(e, Deleted)), default=0)
    seen = set()
    for event in timeline.events[answered:]:
        if isinstance(event, Refused) and (mark := _mark(event)) not in seen:
            seen.add(mark)
            yield event


def _mark(refusal: Refused) -> object:
    """A value that is equal for a refusal and its repeats, which name the same fields."""
    return tuple(cause.path for cause in refusal.causes) or refusal.message
