"""Which Services are in front of which pods, found in one pass over a namespace."""

from collections.abc import Mapping, Sequence

from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.podsets import PodSet
from kubectl_rollsafe.kube import objects, services, sight
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.selectors import Selector
from kubectl_rollsafe.kube.services import SERVICE


def podsets_now(change: ChangeSet, service: Object) -> list[PodSet]:
    """The workloads that have a pod behind the Service today."""
    return _behind(change, service, is_after=False)


def podsets_after(change: ChangeSet, service: Object) -> list[PodSet]:
    """The workloads that will have one."""
    return _behind(change, service, is_after=True)


def services_of(change: ChangeSet, podset: PodSet) -> Sequence[Object]:
    """The Services that select one of its pods today."""
    return _by_podset(change, podset.key.namespace).get(podset.key, ())


def _behind(change: ChangeSet, service: Object, *, is_after: bool) -> list[PodSet]:
    if not services.labels(service):
        return []
    return _selected(change, objects.namespace(service), services.selector(service), is_after)


@sight.cached
def _selected(
    change: ChangeSet, namespace: str, selector: Selector, is_after: bool
) -> list[PodSet]:
    # A Service in front of a CronJob is no concern, and a workload shows the pods that it has.
    with sight.taking_files_as_whole():
        podsets = change.selected(namespace, selector)
    pods = ((podset, podset.after if is_after else podset.now) for podset in podsets)
    return [podset for podset, own in pods if any(selector.matches(objects.labels(p)) for p in own)]


@sight.cached
def _by_podset(change: ChangeSet, namespace: str) -> Mapping[Key, list[Object]]:
    found: dict[Key, list[Object]] = {}
    for service in change.before(SERVICE, namespace):
        for podset in podsets_now(change, service):
            found.setdefault(podset.key, []).append(service)
    return found
