"""Finds workloads, operator-owned pods and their owners, and gives each an item."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kubectl_rollsafe.cluster import concurrency
from kubectl_rollsafe.cluster.listing import Listing
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.cluster.scope import Scope
from kubectl_rollsafe.commands.inspect import downtime, records, resave, restarts, templates
from kubectl_rollsafe.commands.inspect.census import Census
from kubectl_rollsafe.commands.inspect.history import Revisions
from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact import hazards
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.verdicts import Pods, Verdict
from kubectl_rollsafe.kube import gotypes, kinds, objects, owners, podspecs
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.resources import Resource
from kubectl_rollsafe.operators import authorship, helm, known, writers
from kubectl_rollsafe.operators.profiles import catalog
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.operators.profiles.model import PLAIN, UNMODELLED, Behaviour, Profile
from kubectl_rollsafe.operators.writers import History
from kubectl_rollsafe.predict import storedhashes

_WORKLOADS = (*kinds.ROLLING, "CronJob")


def inspect(live: Live, scope: Scope, chosen: Profile | None, *, fields: bool) -> Report:
    """The report on a scope. `fields` also says where each recorded object's fields come from."""
    census = Census(live, scope.namespace)
    found, unseen = Listing(live, _resources(live, chosen), census.shrunk).in_scope(scope)
    named = [obj for obj in found if scope.targets and scope.covers(obj)]
    subjects = _subjects(live, found, named)
    detected = ProfileResolver(chosen)
    subjects |= {objects.key(o): o for o in found if detected.behaviour(o).every_release}
    lineages = dict(
        zip(
            subjects,
            concurrency.each(live, lambda obj: owners.lineage(live, obj), list(subjects.values())),
            strict=True,
        )
    )
    links = {link.key: link for lineage in lineages.values() for link in lineage}
    above = {key: link.obj for key, link in links.items() if link.obj and key not in subjects}
    profiles = ProfileResolver.among([*subjects.values(), *above.values()], chosen)
    # An operator's resource often bears no mark of it; what it owns does.
    inherited = {
        link.key: profile
        for key, lineage in lineages.items()
        if lineage and (profile := profiles.pick(subjects[key]))
        for link in lineage
    }
    revisions = Revisions(live, scope.namespace)
    inspector = _Inspector(live, profiles, inherited, revisions, census, fields)
    every = [*subjects.values(), *above.values()]
    items = concurrency.each(live, inspector.item, every)
    items = downtime.marked(items, every, found if scope.selector else named)
    unseen += _unseen_owners(live, links, items) + inspector.revisions.unseen
    if not items and not unseen and live.client is None:
        unseen = [Gap("workloads", "--live holds none that fit", "Add them to --live.")]
    is_empty = scope.namespace and not (items or unseen)
    notes = (f"Only namespace {scope.namespace} was read. Use -n or -A for others.",)
    gaps = tuple(dict.fromkeys(unseen))
    return Report("Inspection", live.source, tuple(items), gaps, notes if is_empty else ())


def _resources(live: Live, chosen: Profile | None) -> list[Resource]:
    """The kinds to list. Other kinds of workload are found through their pods."""
    profiles = [*catalog.builtin().values(), *filter(None, [chosen])]

    def has_rule(resource: Resource) -> bool:
        example = {"apiVersion": resource.api_version, "kind": resource.kind}
        behaviours = [profile.behaviour(example) for profile in profiles]
        return any(known.rollout_rule(b.rollout) or b.every_release for b in behaviours)

    return [*map(live.builtin, (*_WORKLOADS, "Pod")), *filter(has_rule, live.resources())]


def _subjects(live: Live, found: Sequence[Object], named: Sequence[Object]) -> dict[Key, Object]:
    subjects = {
        objects.key(obj): obj
        for obj in found
        if obj["kind"] in _WORKLOADS or (not gotypes.of(obj) and podspecs.runs_pods(obj))
    }
    subjects |= {objects.key(obj): obj for obj in named if obj["kind"] != "Pod"}
    asked = {objects.key(obj) for obj in named}
    for pod in found:
        if objects.group_kind(pod) != podspecs.POD or owners.workload_key(pod) in subjects:
            continue
        runner = owners.runner(live, pod)
        if objects.key(pod) in asked or _is_managed(pod, runner):
            subjects.setdefault(objects.key(runner), runner)
    return subjects


def _is_managed(pod: Object, runner: Object) -> bool:
    """Whether an upgrade may touch the pod: it has a manager, and is no finished Job or node's."""
    owner = objects.owner_reference(pod)
    if owner is None:
        return catalog.detect(pod) is not None
    serving = podspecs.is_active(pod) or (runner is pod and owner.get("kind") != "Job")
    return serving and owner.get("kind") != "Node"


def _unseen_owners(live: Live, links: dict[Key, owners.Link], items: list[Item]) -> list[Gap]:
    """A gap for each unread owner. Files may leave one out, unless it holds a deciding hash."""
    needed = {item.owner for item in items if item.compare == "hash"}
    return [
        link.error.gap(str(key))
        for key, link in links.items()
        if link.error and (live.client or f"{key.kind}/{key.name}" in needed)
    ]


@dataclass(frozen=True)
class _Inspector:
    live: Live
    profiles: ProfileResolver
    inherited: dict[Key, Profile]
    revisions: Revisions
    census: Census
    fields: bool

    def item(self, obj: Object) -> Item:
        profile = self.profiles.pick(obj) or self.inherited.get(objects.key(obj))
        item = Item.about(
            obj, owner=owners.top_owner(self.live, obj), profile=profile.name if profile else None
        )
        pause = profile.pause_command(obj, objects.namespace(obj)) if profile else None
        behaviour = profile.behaviour(obj) if profile else PLAIN
        item = item.detailed(managers=_managers(obj), record=None, pause=pause)
        if podspecs.runs_pods(obj):
            item = self._workload(item, obj, behaviour)
        item = item.finding(*restarts.findings(self.live, obj, behaviour))
        readings = storedhashes.read(self.live, obj, behaviour, revisions=False)
        item = storedhashes.attached(item, readings).finding(*storedhashes.findings(readings))
        hashed = next((reading.location for reading in readings if reading.stored), None)
        if hashed and not item.details["record"]:
            item = item.detailed(record={"type": "hash", "location": hashed})
        return (
            item
            if gotypes.of(obj) or podspecs.runs_pods(obj)
            else resave.check(self.live, item, obj)
        )

    def _workload(self, item: Item, obj: Object, behaviour: Behaviour) -> Item:
        item = replace(item, verdict=Verdict(pods=Pods(self.census.pods(obj))))
        if behaviour.rollout != UNMODELLED:
            history = History.on(obj)
            modes = {writer.write for writer in writers.plausible(behaviour, obj, history)}
            write = modes.pop() if len(modes) == 1 else None
            item = replace(item, compare=behaviour.compare, write=write)
        item = records.check(item, obj, behaviour, fields=self.fields)
        found = (*hazards.rollout_pending(obj), self.revisions.flapping(obj))
        return item.finding(*templates.findings(self.live, obj, behaviour), *filter(None, found))


def _managers(obj: Object) -> list[str]:
    if helm.release_of(obj):
        return [helm.FIELD_MANAGER]
    return list(dict.fromkeys(entry["manager"] for entry in authorship.principals(obj)))
