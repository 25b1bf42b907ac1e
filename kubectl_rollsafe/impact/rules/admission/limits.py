"""What a namespace's own rules make of a new pod: its Pod Security level, LimitRanges, quotas."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from kubectl_rollsafe.impact.case import PodDryRun
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.podsets import PodSet
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.kube import (
    limitranges,
    objects,
    podresources,
    podsecurity,
    podspecs,
    quotas,
    sight,
)
from kubectl_rollsafe.kube.causes import RefusedError
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.server import storage

NAMESPACE, RANGE, QUOTA = KINDS = "Namespace", "LimitRange", "ResourceQuota"

# Admission sets these from a RuntimeClass, and from the default PriorityClass.
_ADMITTED_FIELDS = ("overhead", "priorityClassName")


def may_be_tightened_by(item: Item) -> bool:
    """Whether the write may refuse more pods. A deleted LimitRange may, by its lost defaults."""
    after = item.timeline.after or {}
    return _is_changed_by(item) and bool(
        item.key.kind == RANGE or quotas.hard(after) or podsecurity.enforced(after)
    )


def _is_changed_by(item: Item) -> bool:
    """Whether the item is one of the rules, and its write is more than a new label."""
    before, after = item.timeline.before or {}, item.timeline.after or {}
    if item.key.group or item.key.kind not in KINDS:
        return False
    if item.key.kind == NAMESPACE:
        return bool(after) and podsecurity.enforced(before) != podsecurity.enforced(after)
    return before.get("spec") != after.get("spec")


@dataclass(frozen=True)
class Limits:
    """One namespace's rules as they are now, and with some of the writes to them in force."""

    change: ChangeSet
    namespace: str
    in_force: frozenset[Key] = frozenset()

    @cached_property
    def writes(self) -> frozenset[Key]:
        """The keys of the namespace's rules that the run writes."""
        home = self.change.items.get(Key("", NAMESPACE, "", self.namespace))
        written = (i for kind in (RANGE, QUOTA) for i in self.change.written(kind, self.namespace))
        own = (*written, *([home] if home and home.is_write else ()))
        return frozenset(item.key for item in own if _is_changed_by(item))

    @property
    def ranges(self) -> list[Object]:
        return self._each(RANGE)

    @property
    def quotas(self) -> list[Object]:
        return [quota for quota in self._each(QUOTA) if quotas.hard(quota)]

    @property
    def keeps_ranges(self) -> bool:
        """Whether no LimitRange changes, so that a pod has the size that the dry-run gave it."""
        return all(key.kind != RANGE for key in self.in_force)

    def violations(self, podset: PodSet, dry_run: PodDryRun) -> list[str]:
        """Why the pod set's next pod is refused, however much room the quotas have."""
        home, pod, found = self._home, dry_run.admitted or podset.template or {}, []
        minor = self.change.live.minor
        forbidden = podsecurity.violations(home, pod, minor)
        if forbidden and podset.workload and not dry_run.admitted:
            mended = podsecurity.mended(home, podset.workload, podset.seen, minor)
            forbidden = [each for each in forbidden if each not in mended]
        if forbidden:
            level = objects.labels(home)[podsecurity.ENFORCE]
            found.append(f"the Pod Security level {level} forbids {', '.join(forbidden)}")
        if not (self.ranges or self.quotas):
            return found
        spec = self.next_spec(podset, dry_run)
        found += (f"by a LimitRange, {what}" for what in limitranges.violations(self.ranges, spec))
        return found + quotas.violations(self.quotas, spec)

    def next_spec(self, podset: PodSet, dry_run: PodDryRun) -> Object:
        """The spec of the pod set's next pod, once admission has edited it."""
        if dry_run.admitted and self.keeps_ranges:
            return dict(dry_run.admitted["spec"])
        spec = limitranges.defaulted(self.ranges, objects.dig(podset.template, "spec") or {})
        if not podset.seen:
            return spec
        asked = limitranges.defaulted(self.current.ranges, podset.former.get("spec") or {})
        return limitranges.defaulted(self.ranges, _with_edits(spec, asked, podset.seen[0]["spec"]))

    @cached_property
    def current(self) -> "Limits":
        return Limits(self.change, self.namespace) if self.in_force else self

    @property
    def _home(self) -> Object:
        key = Key("", NAMESPACE, "", self.namespace)
        if (item := self.change.items.get(key)) and item.is_write and key not in self.in_force:
            return item.timeline.before or {}
        return self.change.final(key) or {}

    @sight.cached
    def _each(self, kind: str) -> list[Object]:
        found = {objects.key(obj): obj for obj in self.change.before(kind, self.namespace)}
        written = {key: self.change.final(key) for key in self.in_force if key.kind == kind}
        stored = []
        for each in filter(None, {**found, **written}.values()):
            with suppress(RefusedError):  # then it is not stored
                stored.append(storage.defaulted(each))
        return sorted(stored, key=objects.name)


def _with_edits(spec: Object, asked: Object, running: Object) -> Object:
    """What admission added to a running pod, beyond what was `asked` for, is taken to come back."""
    spec = {f: running[f] for f in _ADMITTED_FIELDS if f in running and f not in asked} | spec
    before = {container["name"]: container for container in podspecs.containers(asked)}
    for field in podspecs.CONTAINER_LISTS:
        own = {container["name"]: container for container in spec[field]}
        for container in running.get(field) or ():
            if (name := container["name"]) not in before:
                own.setdefault(name, container)
            elif name in own:
                own[name] = podresources.with_defaults(own[name], _added(container, before[name]))
        spec[field] = list(own.values())
    return spec


def _added(container: Object, asked: Object) -> Object:
    def added(bound: str) -> Object:
        has, wanted = (podresources.written(each, bound) for each in (container, asked))
        return {name: amount for name, amount in has.items() if name not in wanted}

    return {"resources": {bound: added(bound) for bound in podresources.BOUNDS}}
