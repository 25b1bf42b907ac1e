"""Services that have pods now, and will select none for a while or for good."""

from collections.abc import Iterable, Iterator, Set

from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.changeset import Aftermath
from kubectl_rollsafe.impact.findings import Code, Finding, Severity
from kubectl_rollsafe.impact.fleets import Fleet
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.timeline import Deleted
from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.objects import GroupKind, Object

# A name and a protocol.
_Port = tuple[str, str]

_SERVICE = GroupKind("", "Service")
_IN_STEPS = "Label the pods in one upgrade, and change the selector in the next."


def checked(aftermath: Aftermath, item: Item) -> Item:
    before, after = item.timeline.before, item.timeline.after
    if before and item.key.group_kind == _SERVICE:
        found = list(_of_service(aftermath, item, before, after))
        return item.finding(*found or _of_targets(aftermath, before, after or {}))
    if not (before and after and podspecs.runs_pods(before)):
        return item
    fleet = aftermath.fleet(item)
    old, new = fleet.former, fleet.template or fleet.former
    if not objects.labels(old).items() <= objects.labels(new).items():
        item = item.finding(*_of_labels(aftermath, item))
    if not _port_names(old) <= _port_names(new):
        item = item.finding(*_of_ports(aftermath, fleet))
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


def _of_targets(aftermath: Aftermath, before: Object, after: Object) -> Iterator[Finding]:
    if (named := set(_targets(after)) - {None, *_targets(before)}) and _selector(after):
        fleets = aftermath.fleets(objects.namespace(before))
        if any(_selects(before, fleet.now) for fleet in fleets):
            yield from _unserved(after, named, fleets)
        else:
            aftermath.require_sight(objects.namespace(before))


def _of_ports(aftermath: Aftermath, fleet: Fleet) -> Iterator[Finding]:
    lost = _port_names(fleet.former) - _port_names(fleet.template or {})
    for service in aftermath.live.every(_SERVICE.kind, fleet.key.namespace):
        if (named := lost.intersection(_targets(service))) and _selects(service, fleet.now):
            final = aftermath.final(objects.key(service)) or {}
            yield from _unserved(final, named, aftermath.fleets(fleet.key.namespace))


def _unserved(
    service: Object, named: Set[_Port | None], fleets: Iterable[Fleet]
) -> Iterator[Finding]:
    """For those of the `named` target ports that none of the Service's pods will have."""
    selected = [fleet for fleet in fleets if _selects(service, fleet.after)]
    offered = {None, *(port for fleet in selected for port in _final_port_names(fleet))}
    missing = [port for port in _targets(service) if port and port not in offered]
    if selected and (names := sorted({port[0] for port in missing if port in named})):
        keeps_some = len(missing) < len(_targets(service))
        yield Code.SERVICE_LOSES_PODS(
            f"{objects.key(service)} sends to the port {wording.listed(names)}, "
            "which none of its pods will have.",
            "Give the Service's targetPort and the container's port the same name.",
            Severity.WARNING if keeps_some else None,
        )


def _targets(service: Object) -> list[_Port | None]:
    """For each of its ports, the name that a pod must have. None for a number."""
    return [
        (port["targetPort"], port.get("protocol") or "TCP")
        if isinstance(port.get("targetPort"), str)
        else None
        for port in objects.dig(service, "spec", "ports") or ()
    ]


def _port_names(pod: Object) -> set[_Port]:
    ports = (p for c in podspecs.containers(pod.get("spec") or {}) for p in c.get("ports") or ())
    return {(port["name"], port.get("protocol") or "TCP") for port in ports if port.get("name")}


def _final_port_names(fleet: Fleet) -> set[_Port]:
    """The ports of an injected sidecar are taken to come back."""
    running = {port for pod in fleet.seen for port in _port_names(pod)}
    return _port_names(fleet.template or {}) | (running - _port_names(fleet.former))


def _selector(service: Object | None) -> dict[str, str]:
    is_alias = objects.dig(service, "spec", "type") == "ExternalName"
    return {} if is_alias else objects.dig(service, "spec", "selector") or {}


def _selects(service: Object, pods: Iterable[Object]) -> bool:
    wanted = _selector(service).items()
    return bool(wanted) and any(wanted <= objects.labels(pod).items() for pod in pods)


def _all(groups: Iterable[Iterable[Object]]) -> list[Object]:
    return [pod for group in groups for pod in group]
