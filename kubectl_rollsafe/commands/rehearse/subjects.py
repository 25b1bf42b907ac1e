"""The workloads and bare pods that a rehearsal has to answer for."""

from dataclasses import dataclass

from kubectl_rollsafe.cluster import podowners
from kubectl_rollsafe.cluster.scope import Scope
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.release.plan import Release
from kubectl_rollsafe.kube import fieldsets, objects, owners
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators import authorship
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver


@dataclass(frozen=True)
class Subjects:
    """The workloads in scope: those that get a verdict, and those that do not."""

    asked: frozenset[Key]
    # Deployed by hand or by a tool, as an operator's own Deployment is, and left alone.
    left_out: tuple[Key, ...]


def choose(
    recording: Recording, scope: Scope, profiles: ProfileResolver, release: Release | None
) -> Subjects:
    live = recording.start
    found = {
        key
        for key in recording.workloads
        if scope.namespace in (None, key.namespace)
        and podowners.is_selected(live, live.index[key], scope.selector)
    }
    if release and not release.scaffold:
        return Subjects(frozenset(found & _of_release(recording, release, profiles)), ())
    # Nothing says which kinds are a bare command's, so any workload may be.
    found -= release.scaffold if release else set()
    deployed = {
        key
        for key in found - recording.writes.keys()
        if authorship.is_deployed(live.index[key]) and not profiles.pick(live.index[key])
    }
    # With nothing else to ask about, leaving them out would make silence look like safety.
    left_out = deployed if recording.runs and deployed != found else set()
    return Subjects(frozenset(found - left_out), tuple(sorted(left_out)))


def _of_release(recording: Recording, release: Release, profiles: ProfileResolver) -> set[Key]:
    """The workloads that belong to the release's kinds, or that its operator writes."""
    live = recording.start
    resources = [obj for key, obj in live.index.items() if key.group_kind in release.kinds]
    # Whoever reports on those resources is the installed operator.
    managers = {
        entry.get("manager")
        for resource in resources
        for entry in fieldsets.entries(resource)
        if entry.get("subresource") == "status"
    }
    examples = {objects.group_kind(resource): resource for resource in resources}.values()
    families = {profile.family for profile in map(profiles.pick, examples) if profile}
    read = {Key(*r.kind, r.namespace or "", r.name) for r in recording.reads if r.name}

    def is_its_own(key: Key, pods: list[Object]) -> bool:
        workload = live.index[key]
        chain = owners.keys(live, workload)
        if not recording.writes.keys().isdisjoint((key, *map(objects.key, pods))):
            return True
        if len(chain) > 1:
            return any(owner.group_kind in release.kinds for owner in chain)
        # Some operators set no owner.
        profile = profiles.pick(workload)
        if profile and profile.family in families and profile.matches(workload):
            return True
        authors = {entry["manager"] for entry in authorship.principals(workload)}
        return not authorship.is_deployed(workload) and bool(key in read or authors & managers)

    found = {key for key, pods in recording.workloads.items() if is_its_own(key, pods)}
    return found - set(release.operators)
