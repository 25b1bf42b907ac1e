"""Which Services are in front of which pods, found in one pass over a namespace."""

from collections.abc import Mapping, Sequence

from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.fleets import Fleet
from kubectl_rollsafe.kube import objects, services, sight
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.services import SERVICE


def fleets_now(change: ChangeSet, service: Object) -> list[Fleet]:
    """The workloads that have a pod behind the Service today."""
    return [f for f in _candidates(change, service) if services.selects(service, f.now)]


def fleets_after(change: ChangeSet, service: Object) -> list[Fleet]:
    """The workloads that will have one."""
    return [f for f in _candidates(change, service) if services.selects(service, f.after)]


def services_of(change: ChangeSet, fleet: Fleet) -> Sequence[Object]:
    """The Services that select one of its pods today."""
    return _by_fleet(change, fleet.key.namespace).get(fleet.key, ())


def _candidates(change: ChangeSet, service: Object) -> list[Fleet]:
    if not services.labels(service):
        return []
    # A Service in front of a CronJob is no concern, and a workload shows the pods that it has.
    with sight.taking_files_as_whole():
        return change.selected(objects.namespace(service), services.selector(service))


@sight.cached
def _by_fleet(change: ChangeSet, namespace: str) -> Mapping[Key, list[Object]]:
    found: dict[Key, list[Object]] = {}
    for service in change.before(SERVICE, namespace):
        for fleet in fleets_now(change, service):
            found.setdefault(fleet.key, []).append(service)
    return found
