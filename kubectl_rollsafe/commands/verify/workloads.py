"""The timeline of each workload and bare pod, from two snapshots and the looks between them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import starmap

from kubectl_rollsafe.cluster import podowners
from kubectl_rollsafe.cluster.live.local import LocalLive
from kubectl_rollsafe.commands.verify.watch import Watch
from kubectl_rollsafe.errors import Gap, UndecidedError
from kubectl_rollsafe.impact import evidence
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.timeline import (
    ContainerRestarted,
    Created,
    Deleted,
    Event,
    Known,
    PodDeleted,
    Stored,
    Timeline,
)
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import (
    gotypes,
    kinds,
    objects,
    owners,
    paths,
    podspecs,
    revisions,
    wellknown,
)
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.selectors import Selector
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.operators.profiles.model import Behaviour


class Comparison:
    """Judges each workload and bare pod by its past, its present and what was seen between."""

    def __init__(
        self,
        past: LocalLive,
        present: LocalLive,
        watch: Watch,
        profiles: ProfileResolver,
        selector: Selector | None,
    ) -> None:
        self._past, self._present, self._watch = past, present, watch
        self._profiles, self._selector = profiles, selector
        self._old, self._new = podowners.workloads(past), podowners.workloads(present)
        self._running = {
            objects.uid(obj): obj
            for key, obj in present.index.items()
            if key.group_kind == podspecs.POD and podspecs.is_active(obj)
        }
        known = set(map(objects.uid, past.everything))
        bare = [past.index[key] for key in self._old if key.group_kind == podspecs.POD]
        self._successors = podowners.successors(
            self._gone(bare), (pod for uid, pod in self._running.items() if uid not in known)
        )

    def items(self) -> Iterator[Item]:
        past, present = self._past, self._present
        for key, old in past.index.items():
            is_subject = key in self._old or self._is_pending_custom(old)
            if not (is_subject and podowners.is_selected(past, old, self._selector)):
                continue
            item = evidence.item(past, old, self._profiles.pick(old))
            try:
                yield self._builtin(item, old) if key in self._old else self._custom(item)
            except UndecidedError as error:
                yield item.undecided(error)
        replacing = set(map(objects.key, self._successors.values()))
        for key in self._new.keys() - past.index.keys() - replacing:
            new = present.index[key]
            listed = any(header.lists(key.group_kind, key.namespace) for header in past.headers)
            if listed and podowners.is_selected(present, new, self._selector):
                item = evidence.item(present, new, self._profiles.pick(new))
                yield item.judged(Timeline(None, (Created(new),), Known.EFFECTS))

    def _is_pending_custom(self, old: Object) -> bool:
        """A custom workload whose template has changed under pods that still run."""
        if not is_custom_workload(old):
            return False
        new = self._present.index.get(objects.key(old), old)
        staying = any(objects.uid(pod) in self._running for pod in owners.pods(self._past, old))
        return staying and not objects.same(podspecs.template(old), podspecs.template(new))

    def _custom(self, item: Item) -> Item:
        return item.judged(item.timeline.then(Stored(self._present.index[item.key])))

    def _builtin(self, item: Item, old: Object) -> Item:
        key, present, pods = item.key, self._present, self._old[item.key]
        new = present.get(present.builtin(key.kind), key.namespace, key.name)
        if pods:
            present.list(present.builtin("Pod"), key.namespace)  # or they are not gone
        timeline = replace(evidence.with_pods(self._past, item.timeline), proof=Known.EFFECTS)
        if key.group_kind == podspecs.POD:
            timeline = replace(timeline, before=_scheduled(old, new))
            timeline = timeline.then(*self._of_pod(old, new, timeline.behaviour))
        else:
            timeline = timeline.then(*self._of_workload(old, new, pods))
        if not pods and kinds.pod_count(old):
            gap = Gap(str(key), "the snapshot lacks its pods", "Take one that lists pods.")
            timeline = timeline.lacking(gap)
        restarts, gone = self._restarts(pods), self._gone(pods)
        item = item.judged(timeline.then(*starmap(ContainerRestarted, restarts.items())))
        if item.outcome == Outcome.RESTART and pods and not gone:
            item = item.noting("None of its pods has been replaced yet.")
        if gone and item.verdict.is_harmless and key.group_kind == podspecs.POD:
            item = item.noting("It has run to completion.")
        return item.finding(*self._taken_back(old, new)).detailed(
            generation=_both(old, new, ("metadata", "generation")),
            revision={"before": _revision(old), "after": new and _revision(new)},
            podsGone=sorted(map(objects.name, gone)),
            containerRestarts=restarts,
        )

    def _of_workload(self, old: Object, new: Object | None, pods: list[Object]) -> Iterator[Event]:
        key, gone = objects.key(old), self._gone(pods)
        if new is None:
            yield Deleted()
            return
        if objects.uid(old) != objects.uid(new):
            yield from (Deleted(orphans=len(gone) < len(pods)), Created(new))
        yield from map(Stored, (*self._watch.states[key], new))
        yield from (PodDeleted(objects.name(pod)) for pod in gone)
        for pod in self._gone(self._watch.new_pods[key]):
            yield PodDeleted(objects.name(pod), is_replacement=True)

    def _of_pod(self, old: Object, new: Object | None, behaviour: Behaviour) -> Iterator[Event]:
        key, is_same = objects.key(old), objects.uid(new or {}) == objects.uid(old)
        if new and is_same and (podspecs.is_active(new) or _has_succeeded(new)):
            yield Stored(new)
            return
        kept = filter(None, [self._successors.get(key)])
        line = [*self._gone(self._watch.new_pods[key]), *kept]
        if not line:
            yield Deleted(note="No pod has taken its place.")
            return
        for pod in line:
            born = Created(objects.without(pod, "spec", "nodeName"))
            reasons = evidence.hash_reasons(self._past, self._present, old, born, behaviour)
            yield from (Deleted(reasons=reasons), born)
        if key not in self._successors:
            yield Deleted()

    def _gone(self, pods: Sequence[Object]) -> list[Object]:
        return [pod for pod in pods if objects.uid(pod) not in self._running]

    def _taken_back(self, old: Object, new: Object | None) -> list[Finding]:
        """A new revision beside an unchanged template means that it changed, and changed back."""
        if new is None or objects.uid(old) != objects.uid(new):
            return []
        newest = [
            max(map(revisions.number, owners.revisions(live, workload)), default=0)
            for live, workload in ((self._past, old), (self._present, new))
        ]
        unchanged = objects.same(podspecs.template(old), podspecs.template(new))
        if not (unchanged and 0 < newest[0] < newest[1]):
            return []
        step = "Look for two writers that disagree, and run `verify --watch`."
        return [Code.REVISION_FLAPPING("Its template changed and changed back.", step)]

    def _restarts(self, pods: Sequence[Object]) -> dict[str, int]:
        """By pod and container, in the pods that are still there."""
        found = {}
        for pod in pods:
            before = _restart_counts(pod)
            for name, count in _restart_counts(self._running.get(objects.uid(pod), {})).items():
                if count > before.get(name, 0):
                    found[f"{objects.name(pod)}/{name}"] = count - before.get(name, 0)
        return found


def is_custom_workload(obj: Object) -> bool:
    return podspecs.runs_pods(obj) and not gotypes.of(obj)


def _scheduled(old: Object, new: Object | None) -> Object:
    """A pod that was still waiting for a node has not changed by getting one."""
    is_same = objects.uid(new or {}) == objects.uid(old)
    return dict(paths.graft(old, new, ("spec", "nodeName"))) if is_same else old


def _has_succeeded(pod: Object) -> bool:
    return bool(objects.dig(pod, "status", "phase") == "Succeeded")


def _restart_counts(pod: Object) -> dict[str, int]:
    fields = ("initContainerStatuses", "containerStatuses")
    statuses = (s for field in fields for s in objects.dig(pod, "status", field) or ())
    return {status["name"]: status.get("restartCount") or 0 for status in statuses}


def _both(old: Object, new: Object | None, keys: Sequence[str]) -> Object:
    return {"before": objects.dig(old, *keys), "after": objects.dig(new, *keys)}


def _revision(workload: Object) -> str | None:
    marks = objects.annotations(workload)
    return (
        objects.dig(workload, "status", "updateRevision")
        or marks.get(wellknown.DEPLOYMENT_REVISION)
        or marks.get(wellknown.TEMPLATE_GENERATION)
    )
