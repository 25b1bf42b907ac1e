"""What a rehearsal adds about a release itself: its writes, its rights and its webhooks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from kubectl_rollsafe.commands.rehearse import refusals
from kubectl_rollsafe.commands.rehearse.control.comparison import Control
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.release.plan import Release
from kubectl_rollsafe.impact import changes, evidence, hazards, judge, wording
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.impact.timeline import Deleted, Event, Forbidden, Known, PodRefused
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import bookkeeping, objects, podspecs, webhooks
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.sandbox import results


def merged(
    release: Release,
    recording: Recording,
    rehearsed: Sequence[Item],
    events: Mapping[Key, Sequence[Event]],
    control: Control,
) -> list[Item]:
    """The release's objects beside the rehearsal's, with the `events` that followed each write."""
    unjudged = {*release.operators, *release.scaffold, *release.records}
    found = {item.key: item for item in rehearsed if item.key not in unjudged}
    for item in release.items:
        item, other = _as_installed(item, release, recording), found.get(item.key)
        if other and (item.key in recording.writes or "reached" in other.details):
            # The operator has a say in it too, and the worse account counts.
            found[item.key] = judge.worst([item, other]).detailed(**other.details)
        else:
            found[item.key] = _followed(item, events.get(item.key, ()), release)
    for key in set(release.operators) - release.scaffold:
        timeline = found[key].timeline.then(*_forbidden(recording, key, control))
        found[key] = found[key].judged(timeline).as_operator()
    for key in release.helpers & found.keys():
        found[key] = found[key].as_operator()
    for key, saved in recording.resave.saved.items() if recording.resave else ():
        before, after = (
            bookkeeping.stripped(o) for o in (saved.before, saved.after or saved.before)
        )
        if causes := changes.between(before, after):
            item = found.get(key) or _untouched(recording, saved.before)
            item = item if item.causes else item.explained(*causes)
            found[key] = item.finding(hazards.defaults_not_stored(causes))
        refused = saved.refusal and refusals.of_status(recording, key, saved.refusal)
        if refused and not control.recording:
            item = found.get(key) or _untouched(recording, saved.before)
            gap = control.missing(f"once upgraded, it cannot be saved as it is ({refused.message})")
            found[key] = item.judged(item.timeline.lacking(gap))
    return list(found.values())


def notes(
    release: Release, recording: Recording, cluster: Sequence[Object], asked: Iterable[Key]
) -> Iterator[str]:
    kinds = {podspecs.POD, *release.kinds, *(key.group_kind for key in asked)}
    in_question = list(filter(None, map(recording.start.resource_for, kinds)))
    others = [
        objects.key(obj)
        for obj in cluster
        if objects.group_kind(obj) in webhooks.CONFIGURATIONS
        and objects.key(obj) not in {*release.webhooks, *release.installation.deleted}
        and any(
            webhooks.covers(rule, resource, ("CREATE", "UPDATE"))
            for hook in obj.get("webhooks") or ()
            for rule in hook.get("rules") or ()
            for resource in in_question
        )
    ]
    if others:
        yield (
            "These webhooks of other parties cover the objects in question, and did not run: "
            f"{wording.listed(others, 12)}."
        )
    yield from release.notes


def _as_installed(item: Item, release: Release, recording: Recording) -> Item:
    timeline = item.timeline
    status = recording.installed.refused.get(item.key) if recording.installed else None
    refused = status and refusals.of_status(recording, item.key, status)
    if refused and item.outcome != Outcome.REJECTED:
        refusal = replace(timeline, events=(refused,), proof=Known.EFFECTS)
        return replace(item, evidence=Evidence.REHEARSAL).judged(refusal)
    if item.key.group_kind in release.kinds and timeline.states:
        # Its operator has run on it, and the workloads that it owns have their own verdicts.
        return item.judged(replace(timeline, proof=Known.EFFECTS, unmodelled=None))
    return item


def _followed(item: Item, events: Sequence[Event], release: Release) -> Item:
    """The item with what the real controllers made of its write."""
    # The rehearsal itself replaces an operator's pods, and a deletion has said what goes with it.
    if item.key in release.operators or any(item.timeline.each(Deleted)):
        events = [event for event in events if isinstance(event, PodRefused)]
    return item.judged(item.timeline.then(*events)) if events else item


def _untouched(recording: Recording, obj: Object) -> Item:
    item = evidence.item(recording.start, obj, None, Evidence.REHEARSAL)
    return item.judged(item.timeline)


def _forbidden(recording: Recording, operator: Key, control: Control) -> Iterator[Forbidden]:
    """The operator's forbidden requests, less those that only the probe provoked."""
    refused = [each for run in recording.evidence for each in run.forbidden]
    own = [each for each in refused if each.operator == operator]
    grave = {_asked(each) for each in own if each.is_write and not control.is_also_forbidden(each)}
    for asked, is_grave in (grave, True), (set(map(_asked, own)) - grave, False):
        if asked:
            yield Forbidden(tuple(sorted(asked)), is_grave)


def _asked(forbidden: results.Forbidden) -> str:
    place = f" in {forbidden.namespace}" if forbidden.namespace else ""
    return f"{forbidden.verb} {forbidden.resource}{place}"
