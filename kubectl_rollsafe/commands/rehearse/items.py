"""An item for every subject, and for every other object that changed in the rehearsal."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from kubectl_rollsafe.cluster import podowners
from kubectl_rollsafe.commands.rehearse import (
    decisions,
    events,
    probe,
    refusals,
    suggestion,
    writes,
)
from kubectl_rollsafe.commands.rehearse.gaps import Gaps
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.release.plan import Release
from kubectl_rollsafe.commands.rehearse.subjects import Subjects
from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact import evidence
from kubectl_rollsafe.impact.details import Reached
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.impact.rules import course
from kubectl_rollsafe.impact.timeline import (
    Created,
    Deleted,
    Event,
    Known,
    PodDeleted,
    Stored,
    Timeline,
)
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import gotypes, kinds, objects, owners, podspecs, secrets
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.operators.attribution import Intent
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.operators.profiles.model import Behaviour
from kubectl_rollsafe.operators.profiles.restarts import RestartRule

_UNDER_WAY = "a rollout was under way in the copy, and hides what the new controller does"


class Items:
    """Turns a recording into timelines, and has the judge decide on each."""

    def __init__(self, recording: Recording, subjects: Subjects, profiles: ProfileResolver) -> None:
        self._recording, self.subjects, self.profiles = recording, subjects, profiles
        self.events = events.of_each(recording)
        self.gaps = Gaps(recording, recording.workloads.keys() - subjects.asked)
        self.renders = probe.renders(recording)

    def observed(self) -> dict[Key, Outcome | None]:
        """What the events alone say of each subject, before any proof is asked for."""
        found = {key: course.verdict(self._start(key).timeline) for key in self.subjects.asked}
        return {key: None if v.is_harmless else v.outcome for key, v in found.items()}

    def all(self, unchecked: Mapping[Key, Gap]) -> list[Item]:
        """Every item. Of the `unchecked` objects it is not known whether the cluster has them."""
        index = self._recording.start.index
        others = (
            self._other(key) for key in self.events.keys() & index.keys() - self.subjects.asked
        )
        new = (self._new(key, unchecked.get(key)) for key in self.events.keys() - index.keys())
        changed = (item for item in (*others, *new) if item and item.outcome != Outcome.NONE)
        found = {item.key: item for item in (*map(self._subject, self.subjects.asked), *changed)}
        return list(({item.key: item for item in self._dormant_config()} | found).values())

    def groups(self, release: Release | None) -> frozenset[str]:
        """The API groups of the kinds whose operator is the one that ran."""
        start = self._recording.start
        above = (k for key in self.subjects.asked for k in owners.keys(start, start.index[key])[1:])
        own = (*self.gaps.reconciled_kinds, *(release.kinds if release else ()), *above)
        return frozenset(kind.group for kind in own)

    def suggested_profile(self, items: Sequence[Item]) -> str | None:
        """For the workloads that are `unknown` only because nothing answered the operator."""
        rule = Behaviour(restarts_by=RestartRule())
        return suggestion.profile(
            [
                item.timeline.before or {}
                for item in items
                if item.outcome == Outcome.UNKNOWN and item.key in self.renders and not item.profile
                if self.gaps.unanswered(item.key, item.timeline.behaviour)
                and not self.gaps.of_subject(item.key, rule, rendered=True)
            ]
        )

    def _subject(self, key: Key) -> Item:
        item, render = self._start(key), self.renders.get(key)
        # With no operator, the proof is that the controller has reconciled it.
        timeline = item.timeline
        if self._recording.runs:
            timeline = decisions.with_proof(timeline, self._recording, self.profiles, render)
        is_rendered = timeline.proof is not None
        gaps = self.gaps.of_subject(key, timeline.behaviour, rendered=is_rendered)
        item = self._judged(item, timeline.lacking(*gaps))
        if item.outcome == Outcome.UNKNOWN:
            return item.detailed(reached=Reached.NONE)
        if not self._recording.runs:
            return item.detailed(reached=Reached.RECONCILED)
        return item.detailed(reached=Reached.RESTORED if is_rendered else Reached.WRITTEN)

    def _other(self, key: Key) -> Item | None:
        item = self._start(key)
        timeline, before = item.timeline, self._recording.start.index[key]
        if not gotypes.of(before) and course.verdict(timeline).outcome == Outcome.IN_PLACE:
            timeline = timeline.lacking(*self.gaps.of_resource(key))
        item = self._judged(item, timeline)
        # A workload's pod that was edited and then went is told with the workload.
        is_gone = objects.uid(self._recording.end.index.get(key, {})) != objects.uid(before)
        is_told = is_gone and not any(timeline.each(Deleted)) and item.verdict.is_harmless
        return None if is_told else item

    def _new(self, key: Key, unchecked: Gap | None) -> Item | None:
        """What the operator made and kept, or was refused."""
        end = self._recording.end
        own = [e for e in self.events[key] if not isinstance(e, PodDeleted)]
        timeline = Timeline(None, tuple(own), Known.EFFECTS, gaps=(unchecked,) if unchecked else ())
        if obj := timeline.after:
            if key.group_kind == podspecs.POD and podowners.serving(end, obj) != key:
                return None
            item = evidence.item(end, obj, self.profiles.pick(obj), Evidence.REHEARSAL)
        elif requests := self._recording.writes.get(key):
            version = objects.dig(requests[0].body, "apiVersion") or ""
            item = Item(version, key, evidence=Evidence.REHEARSAL)
            timeline = replace(timeline, gaps=())
        else:
            return None
        return item.judged(timeline)

    def _start(self, key: Key) -> Item:
        """The item with all that was observed, and no verdict yet."""
        start = self._recording.start
        before, happened = start.index[key], self.events.get(key, [])
        item = evidence.item(start, before, self.profiles.pick(before), Evidence.REHEARSAL)
        timeline = evidence.with_pods(start, item.timeline).lacking(*self.gaps.of_controllers(key))
        if self._recording.upgrade_to and kinds.outdated_pods(before):
            timeline, happened = self._without_pending_rollout(timeline, happened)
        # The operator may use another version of a custom kind, whose fields are the same here.
        happened = [_as_version(event, before["apiVersion"]) for event in happened]
        timeline = replace(timeline, proof=Known.EFFECTS).then(*self._explained(key, happened))
        if after := timeline.after:
            timeline = replace(timeline, intent=Intent(after) if kinds.of(before) else None)
            if secrets.is_secret(before):
                timeline = replace(timeline, before=secrets.reveal_equal(before, after))
        return replace(item, timeline=timeline)

    def _without_pending_rollout(
        self, timeline: Timeline, happened: list[Event]
    ) -> tuple[Timeline, list[Event]]:
        """Any controller would finish it, so those deletions are not the new one's doing."""
        how = f"Kubernetes {self._recording.upgrade_to} deletes"
        kept = [e for e in happened if not (isinstance(e, PodDeleted) and e.how == how)]
        if len(kept) == len(happened):
            return timeline, happened
        return timeline.lacking(Gap("", _UNDER_WAY, "Rehearse when it has finished.")), kept

    def _explained(self, key: Key, happened: list[Event]) -> list[Event]:
        born = next((event for event in happened if isinstance(event, Created)), None)
        if born is None:
            return happened
        recording = self._recording
        pod = recording.start.index[key]
        behaviour = self.profiles.behaviour(pod)
        reasons = evidence.hash_reasons(recording.start, recording.end, pod, born, behaviour)
        return [replace(e, reasons=reasons) if isinstance(e, Deleted) else e for e in happened]

    def _judged(self, item: Item, timeline: Timeline) -> Item:
        requests = self._recording.writes.get(item.key, ())
        is_written = any(each.accepted and not each.subresource for each in requests)
        timeline = timeline.lacking(*refusals.failures(self._recording, item.key))
        item = item.judged(replace(timeline, withheld=self.gaps.withheld, is_untried=is_written))
        return writes.described(item, requests)

    def _dormant_config(self) -> Iterator[Item]:
        """Config that the operator rewrote only while it restored a workload."""
        recording = self._recording
        rewritten = {key for each in recording.probed for key in recording.rewritten_config(each)}
        for item in map(self._start, sorted(rewritten)):
            message = "The operator leaves it alone, but rewrote it in restoring a workload."
            step = "Expect it to change at the next full reconcile."
            yield item.judged(item.timeline).finding(Code.RENDER_DIFFERS(message, step))


def _as_version(event: Event, api_version: str) -> Event:
    if isinstance(event, Stored | Created) and event.obj["apiVersion"] != api_version:
        return replace(event, obj={**event.obj, "apiVersion": api_version})
    return event
