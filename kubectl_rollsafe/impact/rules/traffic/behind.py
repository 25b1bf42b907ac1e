"""Which Services are in front of which pods, found in one pass over a namespace."""

from collections.abc import Mapping, Sequence

from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.fleets import Fleet
from kubectl_rollsafe.kube import objects, services, sight
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.selectors import Selector
from kubectl_rollsafe.kube.services import SERVICE


def fleets_now(change: ChangeSet, service: Object) -> list[Fleet]:
    """The workloads that have a pod behind the Service today."""
    return _behind(change, service, is_after=False)


def fleets_after(change: ChangeSet, service: Object) -> list[Fleet]:
    """The workloads that will have one."""
    return _behind(change, service, is_after=True)


def services_of(change: ChangeSet, fleet: Fleet) -> Sequence[Object]:
    """The Services that select one of its pods today."""
    return _by_fleet(change, fleet.key.namespace).get(fleet.key, ())


def _behind(change: ChangeSet, service: Object, *, is_after: bool) -> list[Fleet]:
    if not services.labels(service):
        return []
    return _selected(change, objects.namespace(service), services.selector(service), is_after)


@sight.cached
def _selected(change: ChangeSet, namespace: str, selector: Selector, is_after: bool) -> list[Fleet]:
    # A Service in front of a CronJob is no concern, and a workload shows the pods that it has.
    with sight.taking_files_as_whole():
        fleets = change.selected(namespace, selector)
    pods = ((fleet, fleet.after if is_after else fleet.now) for fleet in fleets)
    return [fleet for fleet, own in pods if any(selector.matches(objects.labels(p)) for p in own)]


@sight.cached
def _by_fleet(change: ChangeSet, namespace: str) -> Mapping[Key, list[Object]]:
    found: dict[Key, list[Object]] = {}
    for service in change.before(SERVICE, namespace):
        for fleet in fleets_now(change, service):
            found.setdefault(fleet.key, []).append(service)
    return found
