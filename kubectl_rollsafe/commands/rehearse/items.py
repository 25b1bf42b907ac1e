"""An item for every subject, and for every other object that changed in the rehearsal."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from kubectl_rollsafe.cluster import podowners
from kubectl_rollsafe.commands.rehearse import (
    decisions,
    events,
    injection,
    probe,
    pruning,
    readiness,
    refusals,
    writes,
)
from kubectl_rollsafe.commands.rehearse.control import breakage
from kubectl_rollsafe.commands.rehearse.control.comparison import Control
from kubectl_rollsafe.commands.rehearse.gaps import Gaps
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.release.plan import Release
from kubectl_rollsafe.commands.rehearse.subjects import Subjects
from kubectl_rollsafe.commands.rehearse.waits import Waits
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
from kubectl_rollsafe.impact.verdicts import ROLLED, Outcome
from kubectl_rollsafe.kube import gotypes, kinds, objects, owners, paths, podspecs, secrets
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.operators.attribution import Intent
from kubectl_rollsafe.operators.profiles import catalog
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.operators.profiles.model import PLAIN, Behaviour

_UNDER_WAY = "a rollout was under way in the copy, and hides what the new controller does"


class Items:
    """Turns a recording into timelines, and has the judge decide on each."""

    def __init__(
        self,
        recording: Recording,
        subjects: Subjects,
        profiles: ProfileResolver,
        release: Release | None,
        control: Control,
    ) -> None:
        self.recording, self.subjects, self.profiles = recording, subjects, profiles
        self._release, self.control = release, control
        self.events = events.of_each(recording)
        self.gaps = Gaps(recording, recording.workloads.keys() - subjects.asked, control, release)
        self.waits = Waits(recording, control)
        self.renders = probe.renders(recording)
        # The workloads that `--profile template-and-config` would settle, once `all` has run.
        self.settleable: set[Key] = set()
        self._broken: Mapping[Key, Event] = {}
        if installed := control.recording:
            self._drop_usual_refusals(installed)
            rolling = {recording.resource_of(key) for key in self.disturbed}
            self._broken = breakage.of_each(recording, installed, rolling)
            for key, event in (
                *self._broken.items(),
                *injection.events(recording, installed).items(),
            ):
                self.events.setdefault(key, []).append(event)

    def observed(self) -> dict[Key, Outcome | None]:
        """What the events alone say of each subject, before any proof is asked for."""
        found = {key: course.verdict(self._start(key).timeline) for key in self.subjects.asked}
        return {key: None if v.is_harmless else v.outcome for key, v in found.items()}

    def needs_control(self) -> bool:
        """Whether the new release has done more than render what is live, or has made a call."""
        recording, control = self.recording, self.control
        if not recording.runs[0].complete:
            return False
        saves = recording.resave.saved.values() if recording.resave else ()
        return bool(
            recording.next_pods
            or any(self.waits.calls.unanswered(k, self._behaviour(k)) for k in self.subjects.asked)
            or self.disturbed
            or readiness.declines(recording)
            or any(each.is_write for run in recording.evidence for each in run.forbidden)
            or pruning.by_definition(recording)
            or any(saved.refusal for saved in saves)
            or any(not self._subject(key).verdict.is_harmless for key in recording.probed)
            or any(
                control.new_config(recording, key)
                for key in recording.probed
                if self._behaviour(key).restarts_by
            )
        )

    def doubted(self) -> frozenset[Key]:
        """The workloads that the installed release's own probes could shed light on."""
        recording = self.recording
        # With no render, a workload waits behind a call whichever release it is.
        open_ = (k for k in recording.probed if k in self.renders or not self.waits.calls.ever(k))
        return frozenset(
            key
            for key in open_
            if not (self._subject(key).verdict.is_harmless or key in self.settleable)
            or recording.rewritten_config(key) & self.control.new_config(recording, key).keys()
        )

    def all(self, unchecked: Mapping[Key, Gap]) -> list[Item]:
        """Every item. Of the `unchecked` objects it is not known whether the cluster has them."""
        index = self.recording.start.index
        others = (
            self._other(key) for key in self.events.keys() & index.keys() - self.subjects.asked
        )
        new = (self._new(key, unchecked.get(key)) for key in self.events.keys() - index.keys())
        changed = (i for i in (*others, *new) if i and _is_worth_telling(i))
        found = {item.key: item for item in (*map(self._subject, self.subjects.asked), *changed)}
        return list(({item.key: item for item in self._dormant_config()} | found).values())

    def groups(self) -> frozenset[str]:
        """The API groups of the kinds whose operator is the one that ran."""
        start, release = self.recording.start, self._release
        above = (k for key in self.subjects.asked for k in owners.keys(start, start.index[key])[1:])
        own = (*self.gaps.reconciled_kinds, *(release.kinds if release else ()), *above)
        return frozenset(kind.group for kind in own)

    def _subject(self, key: Key) -> Item:
        recording, item = self.recording, self._start(key)
        timeline = self._with_proof(key, item.timeline)
        if installed := self._installed:
            control = installed._with_proof(key, installed._start(key).timeline)
            timeline = replace(timeline, control=control)
        item = self._judged(item, timeline.lacking(*self._gaps(item, timeline)))
        if item.outcome in ROLLED and item.has(Code.RENDER_DIFFERS):
            item = _as_if_written(item)
        if item.outcome == Outcome.UNKNOWN:
            return item.detailed(reached=Reached.NONE)
        if not recording.runs:
            return item.detailed(reached=Reached.RECONCILED)
        if timeline.proof is not None and (rendered := recording.probe_of(key)):
            return item.detailed(reached=Reached.RESTORED, probe=rendered.rung)
        if _may_be_a_fallback(item):
            item = item.noting(self.waits.fallback_note(key, timeline.behaviour))
        return item.detailed(reached=Reached.RESTORED if timeline.proof else Reached.WRITTEN)

    def _with_proof(self, key: Key, timeline: Timeline) -> Timeline:
        """The timeline with the operator's render. With no operator, it stays as it is."""
        if not self.recording.runs:
            return timeline
        is_stalled = bool(self.waits.calls.unanswered(key, timeline.behaviour))
        timeline = replace(timeline, has_unanswered_calls=is_stalled)
        return decisions.with_proof(timeline, self.recording, self.profiles, self.renders.get(key))

    def _gaps(self, item: Item, timeline: Timeline) -> list[Gap]:
        key, behaviour, waits = item.key, timeline.behaviour, self.waits
        found = self.gaps.of_subject(key)
        if not self.recording.runs or not all(run.complete for run in self.recording.evidence):
            return found
        is_probed = key in self.recording.probed
        if is_probed and timeline.proof is None:
            resource = self.recording.resource_of(key)
            return [*found, waits.unrendered(key, resource if resource in self._broken else None)]
        if behaviour.restarts_by:
            # One that was disturbed is so, whatever the database would have said.
            is_built_in = catalog.is_built_in(self.profiles.pick(timeline.before or {}))
            is_quiet = is_probed and key not in self.disturbed
            left = waits.by_profile(key, behaviour, is_built_in=is_built_in) if is_quiet else ()
            return [*found, *left]
        doubts = list(waits.without_profile(key, behaviour))
        if not (is_probed and timeline.has_unanswered_calls):
            return [*found, *doubts]
        generic = catalog.builtin()[catalog.GENERIC].default
        if others := list(waits.by_profile(key, generic, is_built_in=True)):
            return [*found, *others]
        if (
            found
            or not self._judged(item, replace(timeline, behaviour=generic)).verdict.is_harmless
        ):
            return [*found, *doubts]
        self.settleable.add(key)
        return [waits.settled_by_generic_profile(key, behaviour)]

    def _drop_usual_refusals(self, installed: Recording) -> None:
        """Forgets the creations that both releases try without the right, and do without."""
        for key in self.events.keys() - self.recording.start.index.keys():
            tries = (each.writes.get(key, ()) for each in (self.recording, installed))
            if all({request.code for request in each} == {403} for each in tries):
                del self.events[key]

    @cached_property
    def _installed(self) -> "Items | None":
        """The same subjects, in the control."""
        if (recording := self.control.recording) is None:
            return None
        return Items(recording, self.subjects, self.profiles, self._release, Control())

    @cached_property
    def disturbed(self) -> frozenset[Key]:
        """The subjects that the events alone show harm to."""
        asked = self.subjects.asked
        return frozenset(k for k in asked if course.verdict(self._start(k).timeline).disruptive)

    def _behaviour(self, key: Key) -> Behaviour:
        """Its profile's. An operator that may delete an outdated pod is expected to."""
        obj = self.recording.start.index[key]
        profile = self.profiles.pick(obj)
        behaviour = profile.behaviour(obj) if profile else PLAIN
        is_open = not behaviour.restarts_by or (profile and profile.family == catalog.GENERIC)
        may_delete = self._release and self._release.may_delete_pods and key in self.subjects.asked
        return replace(behaviour, deletes_outdated=True) if is_open and may_delete else behaviour

    def _other(self, key: Key) -> Item | None:
        item = self._start(key)
        timeline, before = item.timeline, self.recording.start.index[key]
        if not gotypes.of(before) and course.verdict(timeline).outcome == Outcome.IN_PLACE:
            timeline = timeline.lacking(*self.gaps.of_resource(key))
        item = self._judged(item, timeline)
        # A workload's pod that was edited and then went is told with the workload.
        is_gone = objects.uid(self.recording.end.index.get(key, {})) != objects.uid(before)
        is_told = is_gone and not any(timeline.each(Deleted)) and item.verdict.is_harmless
        return None if is_told else item

    def _new(self, key: Key, unchecked: Gap | None) -> Item | None:
        """What the operator made and kept, or was refused."""
        end = self.recording.end
        own = [e for e in self.events[key] if not isinstance(e, PodDeleted)]
        timeline = Timeline(None, tuple(own), Known.EFFECTS, gaps=(unchecked,) if unchecked else ())
        if obj := timeline.after:
            if key.group_kind == podspecs.POD and podowners.serving(end, obj) != key:
                return None
            item = evidence.item(end, obj, self.profiles.pick(obj), Evidence.REHEARSAL)
        elif requests := self.recording.writes.get(key):
            version = objects.dig(requests[0].body, "apiVersion") or ""
            item = Item(version, key, evidence=Evidence.REHEARSAL)
            timeline = replace(timeline, gaps=())
        else:
            return None
        return item.judged(timeline)

    def _start(self, key: Key) -> Item:
        """The item with all that was observed, and no verdict yet."""
        start = self.recording.start
        before, happened = start.index[key], self.events.get(key, [])
        item = evidence.item(start, before, self.profiles.pick(before), Evidence.REHEARSAL)
        timeline = replace(item.timeline, behaviour=self._behaviour(key))
        timeline = evidence.with_pods(start, timeline).lacking(*self.gaps.of_controllers(key))
        if self.recording.upgrade_to and kinds.outdated_pods(before):
            timeline, happened = self._without_pending_rollout(timeline, happened)
        # The operator may use another version of a custom kind, whose fields are the same here.
        happened = [_as_version(event, before["apiVersion"]) for event in happened]
        timeline = replace(timeline, proof=Known.EFFECTS).then(*self._explained(key, happened))
        if after := timeline.after:
            timeline = replace(timeline, intent=Intent(after) if kinds.of(before) else None)
            if secrets.is_secret(before) and timeline.states:
                timeline = replace(timeline, before=secrets.reveal_equal(before, after))
        return replace(item, timeline=timeline)

    def _without_pending_rollout(
        self, timeline: Timeline, happened: list[Event]
    ) -> tuple[Timeline, list[Event]]:
        """The timeline and events, with a gap in place of a rollout that was under way."""
        how = f"Kubernetes {self.recording.upgrade_to} deletes"
        kept = [e for e in happened if not (isinstance(e, PodDeleted) and e.how == how)]
        if len(kept) == len(happened):
            return timeline, happened
        return timeline.lacking(Gap("", _UNDER_WAY, "Rehearse when it has finished.")), kept

    def _explained(self, key: Key, happened: list[Event]) -> list[Event]:
        born = next((event for event in happened if isinstance(event, Created)), None)
        if born is None:
            return happened
        recording = self.recording
        pod = recording.start.index[key]
        behaviour = self.profiles.behaviour(pod)
        reasons = evidence.hash_reasons(recording.start, recording.end, pod, born, behaviour)
        return [replace(e, reasons=reasons) if isinstance(e, Deleted) else e for e in happened]

    def _judged(self, item: Item, timeline: Timeline) -> Item:
        requests = self.recording.writes.get(item.key, ())
        is_written = any(each.accepted and not each.subresource for each in requests)
        timeline = timeline.lacking(*refusals.failures(self.recording, item.key))
        withheld = self.gaps.withheld(timeline.before)
        item = item.judged(replace(timeline, withheld=withheld, is_untried=is_written))
        return writes.described(item, requests)

    def _dormant_config(self) -> Iterator[Item]:
        """Config that the operator rewrote only while it restored a workload."""
        recording = self.recording
        rewritten = {
            key
            for each in recording.probed
            for key in recording.rewritten_config(each)
            & self.control.new_config(recording, each).keys()
        }
        for item in map(self._start, sorted(rewritten)):
            message = "The operator leaves it alone, but rewrote it in restoring a workload."
            step = "Expect it to change at the next full reconcile."
            yield item.judged(item.timeline).finding(Code.RENDER_DIFFERS(message, step))


def _is_worth_telling(item: Item) -> bool:
    """Whether it changed, fails, or is rewritten for ever and happened to end as it began."""
    return item.outcome != Outcome.NONE or item.disruptive or item.has(Code.UNSTABLE_RENDER)


def _as_if_written(item: Item) -> Item:
    """The item with the template that it would write, for the rules on the whole change."""
    last = item.timeline.after or {}
    wanted = paths.graft(last, item.after or last, podspecs.template_path(last) or ("spec",))
    return replace(item, timeline=item.timeline.then(Stored(wanted)))


def _may_be_a_fallback(item: Item) -> bool:
    """Whether pods go with no change to their spec that would explain it."""
    is_explained = any("metadata" not in c.path and "template" in c.path for c in item.causes)
    return (item.outcome in ROLLED or item.verdict.lost > 0) and not is_explained


def _as_version(event: Event, api_version: str) -> Event:
    if isinstance(event, Stored | Created) and event.obj["apiVersion"] != api_version:
        return replace(event, obj={**event.obj, "apiVersion": api_version})
    return event
