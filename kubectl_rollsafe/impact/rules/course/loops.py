"""The judge's rule for a restart that does not end."""

from collections import Counter
from dataclasses import replace

from kubectl_rollsafe.impact import changes
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.timeline import (
    Deleted,
    PodDeleted,
    Repeated,
    Stored,
    Timeline,
    WriterRestarted,
)
from kubectl_rollsafe.impact.verdicts import Outcome, Verdict
from kubectl_rollsafe.kube import paths, podspecs
from kubectl_rollsafe.operators.profiles.model import PLAIN

# A judgment: an upgrade may do the same thing twice, but a third time is a habit.
_ENDLESS = 3


def with_repetition(found: Verdict, timeline: Timeline) -> Verdict:
    restless = _restless_fields(timeline)
    if found.outcome == Outcome.RESTART and (note := _why_endless(timeline, restless)):
        return replace(found, outcome=Outcome.LOOP).noting(note)
    if not restless or found.outcome == Outcome.LOOP:
        return found
    message = f"Its writer keeps changing {min(map(paths.render, restless))}."
    step = "Tell its authors: a render should be the same on every reconcile."
    return found.finding(Code.UNSTABLE_RENDER(message, step))


def _why_endless(timeline: Timeline, restless: set[paths.Path]) -> str | None:
    if repeated := next(timeline.each(Repeated), None):
        return repeated.note
    at = podspecs.template_path(timeline.before or {})
    if rolling := sorted(paths.render(path) for path in restless if at and paths.covers(at, path)):
        return f"{rolling[0]} is rendered differently each time, so pods roll again."
    pods = list(timeline.each(PodDeleted))
    originals = sum(not pod.is_replacement for pod in pods)
    if len(list(timeline.each(Deleted))) >= _ENDLESS or len(pods) >= _ENDLESS * originals > 0:
        return "The replacement is deleted in turn, again and again."
    return None


def _restless_fields(timeline: Timeline) -> set[paths.Path]:
    """The paths that change again and again, or anew at each start of the writer."""
    if len(timeline.states) < 2:
        return set()
    starts: list[Counter[paths.Path]] = [Counter()]
    previous = changes.visible(timeline.before or timeline.states[0], PLAIN)
    for event in timeline.events:
        if isinstance(event, WriterRestarted):
            starts.append(Counter())
        elif isinstance(event, Stored):
            state = changes.visible(event.obj, PLAIN)
            starts[-1].update(cause.path for cause in changes.between(previous, state))
            previous = state
    moves = sum(starts, Counter[paths.Path]())
    return {
        path
        for path, count in moves.items()
        if count >= _ENDLESS or sum(path in start for start in starts) > 1
    }
