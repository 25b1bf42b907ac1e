"""The revisions of StatefulSets, Deployments and DaemonSets."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import gotypes, objects, paths, revisions, roundtrip, wellknown
from kubectl_rollsafe.kube.causes import Cause
from kubectl_rollsafe.kube.objects import GroupKind, Object
from kubectl_rollsafe.kube.rollouts import change as rules
from kubectl_rollsafe.operators.hashes import readings
from kubectl_rollsafe.operators.hashes.readings import Reading, State
from kubectl_rollsafe.operators.hashes.subjects import Subject

# Far more than any workload has met, and few enough to try each.
_MAX_COLLISIONS = 16
_PROGRESS = ("status", "conditions", paths.Match("type", "Progressing"), "message")
_LOCATIONS = {
    "StatefulSet": "status.updateRevision",
    "Deployment": f"replicaset metadata.labels.{wellknown.TEMPLATE_HASH}",
    "DaemonSet": f"controllerrevision metadata.labels.{wellknown.REVISION_HASH}",
}


class _Revision(NamedTuple):
    hash: str
    template: Object
    is_reusable: bool = True


def check(subject: Subject) -> Iterator[Reading]:
    group, kind = objects.group_kind(subject.live)
    if group == "apps" and kind in _LOCATIONS:
        revision_check = _RevisionCheck(subject)
        # A Deployment or DaemonSet goes by what its template means, whatever the hash.
        reading = Reading(kind.lower(), _LOCATIONS[kind], decides=kind == "StatefulSet")
        yield readings.measure(reading, revision_check.judge, revision_check.predict)


@dataclass(frozen=True)
class _RevisionCheck:
    subject: Subject

    @property
    def kind(self) -> str:
        return str(self.subject.live["kind"])

    @cached_property
    def revisions(self) -> Sequence[_Revision] | None:
        """The workload's revisions, newest first. None if they cannot be seen."""
        kind = "ReplicaSet" if self.kind == "Deployment" else "ControllerRevision"
        try:
            found = self.subject.around.children(GroupKind("apps", kind), self.subject.live)
        except UndecidedError:
            return None
        newest_first = sorted(found, key=revisions.number, reverse=True)
        return [self._revision(obj, found) for obj in newest_first]

    def judge(self, reading: Reading) -> Reading:
        live, cluster = self.subject.live, self.subject.around.minor
        current = self._find(live)
        reading = reading.holding(self._stored(current))
        reading = reading.against(self._hash(live, cluster))
        if reading.stored is None:
            unseen = self.revisions is None and self.kind != "StatefulSet"
            return reading.opaque("Its revisions were not seen.") if unseen else reading
        if reading.state == State.MATCH and cluster in gotypes.MINORS:
            return reading
        if origins := self._origins(reading.stored, current):
            minors = () if cluster in origins else origins
            return replace(reading, computed=reading.stored, state=State.MATCH, minors=minors)
        if current or not (self.revisions or self.kind == "StatefulSet"):
            span = f"1.{gotypes.MINORS[0]} to 1.{gotypes.MINORS[-1]}"
            return reading.opaque(f"No Kubernetes from {span} gives the template this hash.")
        return reading.noting("The controller has made no revision of the live template yet.")

    def predict(self, reading: Reading) -> Reading:
        upcoming = self.subject.upcoming(self.subject.live)
        if upcoming is None:
            return reading
        edits = self._edits(revisions.template(self.subject.live), upcoming)
        moves = readings.moves(self.subject.live, edits)
        if not edits and reading.stored and reading.state != State.STALE:
            return reading.becoming(reading.stored)
        if earlier := self._find(upcoming):
            reading = reading.becoming(earlier.hash, moves)
            return reading.noting("An earlier revision is used again.") if edits else reading
        minor = self.subject.around.minor
        if minor is None:
            minor = max(reading.minors or gotypes.MINORS)
            assumed = f"The cluster's version is not known: the desired hash is as in 1.{minor}."
            reading = reading.noting(assumed)
        elif minor not in gotypes.MINORS and self.kind != "StatefulSet":
            raise UndecidedError(f"the type table lacks Kubernetes 1.{minor}", "Upgrade rollsafe.")
        counted = {**upcoming, "status": self.subject.live.get("status")}
        return reading.becoming(self._hash(counted, minor), moves)

    def _revision(self, obj: Object, every: Sequence[Object]) -> _Revision:
        if self.kind == "Deployment":
            label = ("metadata", "labels", wellknown.TEMPLATE_HASH)
            template = objects.without(revisions.template(obj), *label)
            return _Revision(objects.dig(obj, *label) or "", template)
        label_value = objects.labels(obj).get(wellknown.REVISION_HASH, "")
        name = objects.name(obj) if self.kind == "StatefulSet" else label_value
        is_reusable = self.kind != "StatefulSet" or rules.is_reusable(obj, every, self.subject.live)
        return _Revision(name, rules.revision_template(obj), is_reusable)

    def _edits(self, template: Object, workload: Object) -> Sequence[Cause]:
        """The differences for which this controller makes another revision."""
        gotype = gotypes.named("PodTemplateSpec")
        before, after = (
            roundtrip.through(t, gotype) for t in (template, revisions.template(workload))
        )
        causes = rules.template_causes(before, {"spec": {"template": after}})
        return rules.meaningful(causes) if self.kind == "Deployment" else causes

    def _find(self, workload: Object) -> _Revision | None:
        usable = (revision for revision in self.revisions or () if revision.is_reusable)
        same = (r for r in usable if not self._edits(r.template, workload))
        return next(same, None)

    def _stored(self, current: _Revision | None) -> str | None:
        if self.kind == "StatefulSet":
            name: str | None = objects.dig(self.subject.live, "status", "updateRevision")
            return name
        newest = current or next(iter(self.revisions or ()), None)
        if newest:
            return newest.hash
        # With no ReplicaSet at hand, a Deployment's own status still names the newest.
        named = re.search(r'-([a-z0-9]+)"', str(paths.get(self.subject.live, _PROGRESS)))
        return named[1] if named else None

    def _hash(self, workload: Object, minor: int | None) -> str:
        if self.kind == "StatefulSet":
            return revisions.statefulset_name(workload, minor)
        return revisions.workload_hash(workload, minor)

    def _origins(self, stored: str, current: _Revision | None) -> tuple[int, ...]:
        """The minors that may have made the stored hash: it stays when the cluster is upgraded."""
        live, cluster = self.subject.live, self.subject.around.minor
        # A ReplicaSet keeps its own spelling of a quantity that the Deployment has respelled.
        spec = {"template": current.template if current else revisions.template(live)}
        latest = revisions.collisions(live)
        earlier = [*range(min(latest, _MAX_COLLISIONS)), None] if latest is not None else []
        for collisions in [latest, *earlier]:
            then = {**live, "spec": spec, "status": {"collisionCount": collisions}}
            if cluster in gotypes.MINORS and self._hash(then, cluster) == stored:
                return (cluster,)
            if found := tuple(m for m in gotypes.MINORS if self._hash(then, m) == stored):
                return found
        return ()
