"""What happened to each workload and bare pod."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from kubectl_rollsafe.cluster import owners, podowners
from kubectl_rollsafe.cluster.live.local import LocalLive
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact import podmatch
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.kube import bookkeeping, gotypes, objects, podspecs, wellknown
from kubectl_rollsafe.kube.causes import IDENTITY, Cause, Reason
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.rollouts import change
from kubectl_rollsafe.kube.selectors import Selector
from kubectl_rollsafe.kube.verdicts import Finding, Outcome, Pods, Severity
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.operators.profiles.model import Behaviour
from kubectl_rollsafe.predict import effects


class Comparison:
    def __init__(
        self,
        past: LocalLive,
        present: LocalLive,
        profiles: ProfileResolver,
        selector: Selector | None,
    ) -> None:
        self._past, self._present, self._resolver, self._selector = (
            past,
            present,
            profiles,
            selector,
        )
        self._then = {objects.key(obj): obj for obj in past.everything}
        self._now = {objects.key(obj): obj for obj in present.everything}
        self._old, self._new = podowners.workloads(self._then), podowners.workloads(self._now)
        self._running = {
            objects.uid(obj): obj
            for key, obj in self._now.items()
            if key.group_kind == podspecs.POD and podspecs.is_active(obj)
        }
        known = set(map(objects.uid, self._then.values()))
        bare = [self._then[key] for key in self._old if key.group_kind == podspecs.POD]
        self._successors = podowners.successors(
            [pod for pod in bare if objects.uid(pod) not in self._running],
            (pod for uid, pod in self._running.items() if uid not in known),
        )

    def items(self) -> Iterator[Item]:
        for key, pods in self._old.items():
            if podowners.is_selected(key, self._then, self._selector):
                about = self._about(self._past, self._then[key])
                try:
                    yield self._judge(about, self._then[key], pods)
                except UndecidedError as error:
                    yield about.undecided(error)
        yield from self._custom()
        replacing = set(map(objects.key, self._successors.values()))
        for key in self._new.keys() - self._then.keys() - replacing:
            listed = any(h.lists(key.group_kind, key.namespace) for h in self._past.headers)
            if listed and podowners.is_selected(key, self._now, self._selector):
                yield replace(self._about(self._present, self._now[key]), outcome=Outcome.CREATE)

    def _custom(self) -> Iterator[Item]:
        """Custom workloads whose template has changed under pods that still run."""
        for key, old in self._then.items():
            if not is_custom_workload(old):
                continue
            if not podowners.is_selected(key, self._then, self._selector):
                continue
            new = self._now.get(key, old)
            staying = any(objects.uid(p) in self._running for p in owners.pods(self._past, old))
            if staying and not objects.same(podspecs.template(old), podspecs.template(new)):
                about = self._about(self._past, old)
                yield effects.judge(self._past, about, old, new, self._behaviour(old))

    def _behaviour(self, obj: Object) -> Behaviour:
        profile = self._resolver.pick(obj)
        return profile.behaviour(obj) if profile else Behaviour()

    def _about(self, live: LocalLive, obj: Object) -> Item:
        profile = self._resolver.pick(obj)
        return Item.about(obj, owner=owners.top_owner(live, obj), profile=profile and profile.name)

    def _judge(self, item: Item, old: Object, pods: Sequence[Object]) -> Item:
        key = item.key
        new = self._present.get(self._present.builtin(key.kind), key.namespace, key.name)
        if pods:
            self._present.list(self._present.builtin("Pod"), key.namespace)  # or they are not gone
        gone = [pod for pod in pods if objects.uid(pod) not in self._running]
        if key.group_kind == podspecs.POD and gone:
            item = self._replaced_pod(item, old, new)
        elif new is None:
            item = effects.deleted(self._past, item, old)
        else:
            behaviour = self._behaviour(old)
            item = effects.judge(self._past, item, _comparable(old), _comparable(new), behaviour)
            item = _with_lost_pods(item, new, len(pods), len(gone))
            item = item.finding(*self._taken_back(item, old, new))
            if not (pods or item.disruptive) and change.pod_count(old):
                raise UndecidedError("the snapshot lacks its pods", "Take one that lists pods.")
        restarts = self._restarts(pods)
        details = {
            "generation": _both(old, new, ("metadata", "generation")),
            "revision": {"before": _revision(old), "after": new and _revision(new)},
            "podsGone": sorted(map(objects.name, gone)),
            "containerRestarts": restarts,
        }
        return _with_restarts(replace(item, details=details), restarts)

    def _replaced_pod(self, item: Item, old: Object, same_name: Object | None) -> Item:
        born = self._successors.get(item.key)
        if born is None:
            ended = objects.dig(same_name, "status", "phase") == "Succeeded"
            if ended and objects.uid(same_name or {}) == objects.uid(old):
                return replace(item, outcome=Outcome.NONE).noting("It has run to completion.")
            return effects.deleted(self._past, item, old).noting("No pod has taken its place.")
        before, after = (
            {**bookkeeping.stripped(p), "spec": podmatch.comparable(p)} for p in (old, born)
        )
        causes = effects.under(effects.causes_between(before, after), [("spec",)])
        same = Cause(IDENTITY, Reason.CHANGED, note="the new pod has the same spec")
        return replace(
            item, outcome=Outcome.RESTART, pods=Pods(1, 1), causes=tuple(causes or [same])
        )

    def _taken_back(self, item: Item, old: Object, new: Object) -> list[Finding]:
        """A new revision beside an unchanged template means that it changed, and changed back."""
        if effects.under(item.causes, [change.TEMPLATE]) or objects.uid(old) != objects.uid(new):
            return []
        newest = [
            max(map(_revision_number, owners.revisions(live, workload)), default=0)
            for live, workload in ((self._past, old), (self._present, new))
        ]
        if not 0 < newest[0] < newest[1]:
            return []
        message = "Its template changed and changed back."
        step = "Look for two writers that disagree, and run `verify --watch`."
        return [Finding("revision-flapping", Severity.WARNING, message, step)]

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
    return effects.runs_pods(obj) and not gotypes.of(obj)


def _comparable(obj: Object) -> Object:
    """A pod that was still waiting for a node has not changed by getting one."""
    return objects.without(obj, "spec", "nodeName") if obj["kind"] == "Pod" else obj


def _with_lost_pods(item: Item, new: Object, total: int, gone: int) -> Item:
    """The rollout rules say what is due. Pods that went without that are added."""
    removed = total - change.replicas(new) if "replicas" in new.get("spec", {}) else 0
    scaled_down = any(finding.code == "pods-deleted" for finding in item.findings)
    replaced = gone - (max(0, removed) if scaled_down else 0)
    if replaced <= 0:
        note = "None of its pods has been replaced yet." if total and not gone else None
        return item.noting(note if item.outcome == Outcome.RESTART else None)
    edits = effects.under(item.causes, [change.TEMPLATE])
    cause = Cause(
        IDENTITY, Reason.CHANGED, note="pods were deleted, though the template is the same"
    )
    due = item.pods.replaced if item.pods else 0
    return replace(
        item,
        outcome=Outcome.RESTART,
        pods=Pods(max(total, due), max(replaced, due)),
        causes=tuple(edits or [cause]),
        notes=() if item.outcome == Outcome.DEFERRED else item.notes,
    )


def _with_restarts(item: Item, restarts: dict[str, int]) -> Item:
    if not restarts:
        return item
    names = ", ".join(f"{name} ({count})" for name, count in sorted(restarts.items())[:6])
    step = "See why with `kubectl logs --previous` and `kubectl describe pod`."
    finding = Finding("container-restart", Severity.ERROR, f"Containers restarted: {names}.", step)
    others = tuple(f for f in item.findings if f.code != finding.code)
    outcome = Outcome.IN_PLACE if item.outcome == Outcome.NONE else item.outcome
    return replace(item, outcome=outcome, findings=(*others, finding))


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


def _revision_number(revision: Object) -> int:
    with suppress(TypeError, ValueError):
        return int(revision.get("revision") or _revision(revision) or 0)
    return 0
