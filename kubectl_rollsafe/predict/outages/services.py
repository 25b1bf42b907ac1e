"""Services that have pods now, and will select none for a while or for good."""

from collections.abc import Iterable, Iterator

from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.timeline import Deleted
from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.objects import GroupKind, Object
from kubectl_rollsafe.predict.outages.aftermath import Aftermath

_SERVICE = GroupKind("", "Service")
_IN_STEPS = "Label the pods in one upgrade, and change the selector in the next."


def checked(aftermath: Aftermath, item: Item) -> Item:
    before, after = item.timeline.before, item.timeline.after
    if before and item.key.group_kind == _SERVICE:
        return item.finding(*_of_service(aftermath, item, before, after))
    if before and after and podspecs.runs_pods(before):
        old, new = (objects.labels(podspecs.template(obj)) for obj in (before, after))
        if not old.items() <= new.items():
            return item.finding(*_of_labels(aftermath, item))
    return item


def _of_service(
    aftermath: Aftermath, item: Item, before: Object, after: Object | None
) -> Iterator[Finding]:
    is_deleted = any(item.timeline.each(Deleted))
    if not _selector(before) or (not is_deleted and _selector(before) == _selector(after)):
        return
    fleets = aftermath.fleets(item.key.namespace)
    # Where its pods are deleted too, their own verdict says so.
    if not any(_selects(before, fleet.now) and fleet.template for fleet in fleets):
        aftermath.require_sight(item.key.namespace)
        return
    if after is None:
        step = "If its clients have not all moved to another Service, keep it."
        yield Code.SERVICE_LOSES_PODS("It is deleted while its pods keep running.", step)
    elif is_deleted:
        yield Code.SERVICE_LOSES_PODS(
            "It is deleted and created again, so clients lose its pods until they find it anew.",
            "Keep the live values of the fields that cannot change, or plan for the outage.",
        )
    elif not _selects(after, _all(fleet.after for fleet in fleets)):
        step = "Check the selector against the pod template's labels."
        yield Code.SERVICE_LOSES_PODS("Its new selector will match no pod.", step)
    elif not _selects(after, _all((*fleet.now, *fleet.kept) for fleet in fleets)):
        message = "Only new pods match its new selector, so it has none until one is ready."
        yield Code.SERVICE_LOSES_PODS(message, _IN_STEPS)


def _of_labels(aftermath: Aftermath, item: Item) -> Iterator[Finding]:
    services = aftermath.live.every(_SERVICE.kind, item.key.namespace)
    if not services:
        return
    fleets = aftermath.fleets(item.key.namespace)
    if not (own := _all(fleet.now for fleet in fleets if fleet.key == item.key)):
        aftermath.require_sight(item.key.namespace)
    for service in (service for service in services if _selects(service, own)):
        final = aftermath.final(key := objects.key(service))
        is_as_it_was = _selector(final) == _selector(service)
        if is_as_it_was and not _selects(service, _all(fleet.after for fleet in fleets)):
            message = f"Its pods lose a label that {key} needs, so that Service will have no pods."
            yield Code.SERVICE_LOSES_PODS(message, "Keep the label, or first change the selector.")


def _selector(service: Object | None) -> dict[str, str]:
    is_alias = objects.dig(service, "spec", "type") == "ExternalName"
    return {} if is_alias else objects.dig(service, "spec", "selector") or {}


def _selects(service: Object, pods: Iterable[Object]) -> bool:
    wanted = _selector(service).items()
    return bool(wanted) and any(wanted <= objects.labels(pod).items() for pod in pods)


def _all(groups: Iterable[Iterable[Object]]) -> list[Object]:
    return [pod for group in groups for pod in group]
