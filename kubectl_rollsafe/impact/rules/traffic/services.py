"""Services that lose their pods, a port, their exposure, or the port that they send to."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kubectl_rollsafe.errors import Gap, Lack
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.impact.podsets import PodSet
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.impact.rules.rule import APPROVE, DELETION, Answer, Rule, doubt
from kubectl_rollsafe.impact.rules.traffic import behind, routes
from kubectl_rollsafe.impact.timeline import Deleted
from kubectl_rollsafe.kube import objects, podspecs, services, sight
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.services import SERVICE, Port

# Each type has the ways in of those before it.
_EXPOSURE = ("ClusterIP", "NodePort", "LoadBalancer")
# These come and go with the type.
_OF_EXPOSURE = ("externalTrafficPolicy", "allocateLoadBalancerNodePorts", "healthCheckNodePort")
_IN_STEPS = "Label the pods in one upgrade, and change the selector in the next."
_KEEP_IT = "Keep it beside the new one until every client has moved."


def _check(change: ChangeSet, item: Item) -> Iterator[Answer]:
    before, after = item.timeline.before, item.timeline.after
    if before and item.key.group_kind == SERVICE:
        if not _is_operators_own(change, item, before):
            yield from _of_service(change, item, before, after)
    elif before and after and podspecs.runs_pods(before):
        yield from _of_workload(change, change.podset(item))


def _is_operators_own(change: ChangeSet, item: Item, service: Object) -> bool:
    """Whether a running operator wrote it for its own pods, by labels that no template shows."""
    if item.evidence != Evidence.REHEARSAL or not change.case.rehearsed.operators:
        return False
    podsets = behind.podsets_now(change, service)
    return bool(podsets) and all(
        podset.key in change.case.rehearsed.operators for podset in podsets
    )


def _of_service(
    change: ChangeSet, item: Item, before: Object, after: Object | None
) -> Iterator[Answer]:
    is_deleted = any(item.timeline.each(Deleted))
    if is_deleted or services.labels(before) != services.labels(after):
        if lost := _selection_lost(change, before, after, is_deleted=is_deleted):
            yield lost
            return
        if not (services.labels(before) or is_deleted):
            step = f"Check that the pods serve all that its addresses did, and {APPROVE}."
            yield doubt("it gets a selector in place of the addresses that it was given", step)
    if losses := list(_entrances_lost(change, before, after)):
        yield from () if _is_idle(change, before) else losses
    if after:
        yield from _of_manners(before, after)
        if _sends_elsewhere(before, after):
            yield from (f.said for f in _failures(change, item.key) if f.blamed is None)


def _of_workload(change: ChangeSet, podset: PodSet) -> Iterator[Answer]:
    old, new = podset.former, podset.template or podset.former
    lost = [name for name, _ in objects.labels(old).items() - objects.labels(new).items()]
    loses_port = not services.declared(old).keys() <= services.declared(new).keys()
    # Version labels move with every release, so a Service that goes by one is in the release.
    is_routine = all(map(podspecs.is_version_label, lost)) and not loses_port
    with sight.taking_files_as_whole(when=is_routine):
        fronting = behind.services_of(change, podset) if lost or loses_port else ()
    for service in fronting:
        final = change.final(key := objects.key(service))
        is_as_it_was = services.labels(final) == services.labels(service)
        if is_as_it_was and not behind.podsets_after(change, service):
            message = f"Its pods lose a label that {key} needs, so that Service will have no pods."
            yield Code.SERVICE_LOSES_PODS(message, "Keep the label, or first change the selector.")
        elif loses_port:
            yield from (f.said for f in _failures(change, key) if podset.key in (f.blamed or ()))


def _selection_lost(
    change: ChangeSet, before: Object, after: Object | None, *, is_deleted: bool
) -> Finding | None:
    # Where its pods are deleted too, their own verdict says so.
    if not any(podset.template for podset in behind.podsets_now(change, before)):
        return None
    if after is None:
        step = "If its clients have not all moved to another Service, keep it."
        return Code.SERVICE_LOSES_PODS("It is deleted while its pods keep running.", step)
    if is_deleted:
        return Code.SERVICE_LOSES_PODS(
            "It is deleted and created again, so clients lose its pods until they find it anew.",
            "Keep the live values of the fields that cannot change, or plan for the outage.",
        )
    if not (podsets := behind.podsets_after(change, after)):
        step = "Check the selector against the pod template's labels."
        return Code.SERVICE_LOSES_PODS("Its new selector will match no pod.", step)
    running = (*podsets, *behind.podsets_now(change, after))
    if not any(services.selects(after, (*podset.now, *podset.kept)) for podset in running):
        message = "Only new pods match its new selector, so it has none until one is ready."
        return Code.SERVICE_LOSES_PODS(message, _IN_STEPS)
    return None


def _entrances_lost(change: ChangeSet, before: Object, after: Object | None) -> Iterator[Finding]:
    """An error for each way into a Service that goes, since no object shows all its clients."""
    if after is None:
        yield Code.TRAFFIC_LOST("It is deleted, and its clients lose what it leads to.", _KEEP_IT)
        return
    old, new, spec = services.ports(before), services.ports(after), after.get("spec") or {}
    if gone := [port for port in old if port not in new]:
        with sight.glancing():
            named = routes.broken_by(change, before, after)
        users = f" {wording.listed(named)} will not find it." if named else ""
        yield Code.TRAFFIC_LOST(f"It loses the port {wording.listed(gone)}.{users}", _KEEP_IT)
    was, now = (objects.dig(each, "spec", "type") or _EXPOSURE[0] for each in (before, after))
    is_wider = was in _EXPOSURE and now in _EXPOSURE[_EXPOSURE.index(was) :]
    step = "If its clients outside the cluster still need it, keep the live value."
    if was != now and not is_wider:
        yield Code.TRAFFIC_LOST(f"It is no longer exposed as a {was}.", step)
        return
    node_ports = (p for p in old if p in new and new[p].get("nodePort") != old[p].get("nodePort"))
    moved = [f"node port {number}" for p in node_ports if (number := old[p].get("nodePort"))]
    addresses = objects.dig(before, "spec", "externalIPs") or ()
    moved += (f"address {each}" for each in addresses if each not in spec.get("externalIPs", ()))
    if moved:
        yield Code.TRAFFIC_LOST(f"It loses the {wording.listed(moved)}.", step)


def _is_idle(change: ChangeSet, service: Object) -> bool:
    """Whether it is known that no pod is behind it that stays."""
    with sight.recording() as unread:
        staying = any(podset.template for podset in behind.podsets_now(change, service))
    is_certain = all(gap.lack == Lack.ASSUMED for gap in unread)
    return bool(services.labels(service)) and is_certain and not staying


def _of_manners(before: Object, after: Object) -> Iterator[Gap]:
    for field in _OF_EXPOSURE:
        was, now = (objects.dig(each, "spec", field) for each in (before, after))
        if None not in (was, now) and was != now:
            reason = f"its new spec.{field} changes how requests from outside reach its pods"
            yield doubt(reason, f"If your load balancer follows that, {APPROVE}.")
    new = services.ports(after)
    for port, entry in services.ports(before).items():
        if port in new and entry.get("appProtocol") not in (None, new[port].get("appProtocol")):
            reason = f"a proxy may speak to its port {port} in another way, for its appProtocol"
            yield doubt(reason, f"If its pods speak both, {APPROVE}.")


def _sends_elsewhere(before: Object, after: Object) -> bool:
    old, new = services.targets(before), services.targets(after)
    is_moved = any(new.get(port, target) != target for port, target in old.items())
    return is_moved or services.labels(before) != services.labels(after)


class _Failure(NamedTuple):
    said: Finding | Gap
    # The workloads whose pods leave the port. None where the Service's own write does it.
    blamed: Sequence[Key] | None


@sight.cached
def _failures(change: ChangeSet, key: Key) -> list[_Failure]:
    """For each port that a Service keeps, why its target will not answer as it does today."""
    item, after = change.items.get(key), change.final(key)
    before = item.timeline.before if item and item.is_write else after
    if not (before and after and (podsets := behind.podsets_after(change, after))):
        return []
    old, new = services.targets(before), services.targets(after)
    now = [pod for podset in behind.podsets_now(change, before) for pod in podset.now]
    is_reselected = services.labels(before) != services.labels(after)
    found: list[_Failure] = []
    for port in (port for port in old if port in new and now):
        follow = _of_name if isinstance(new[port].value, str) else _of_number
        is_served = any(old[port] in services.declared(pod) for pod in now)
        # A number that no pod declares may be listened on all the same. A name cannot.
        if is_served or isinstance(old[port].value, int):
            flow = _Flow(after, podsets, old[port], new[port], is_served)
            blamed = None if is_reselected or old[port] != new[port] else flow.left_by()
            found += (_Failure(said, blamed) for said in follow(flow))
    return found


class _Flow(NamedTuple):
    """One port of a Service, on its way to the pods."""

    service: Object
    podsets: Sequence[PodSet]
    old: Port
    new: Port
    is_declared_today: bool

    def has(self, port: Port, pods: Sequence[Object]) -> list[bool]:
        selected = (pod for pod in pods if services.selects(self.service, [pod]))
        return [port in services.declared(pod) for pod in selected]

    def serving(self) -> list[PodSet]:
        """The workloads that serve it today, or else all that are to."""
        return [f for f in self.podsets if any(self.has(self.old, f.now))] or list(self.podsets)

    def left_by(self) -> list[Key]:
        return [
            podset.key for podset in self.serving() if not all(self.has(self.new, podset.after))
        ]

    def __str__(self) -> str:
        return f"{objects.key(self.service)} sends to the port {self.new}"


def _of_name(flow: _Flow) -> Iterator[Finding]:
    """A finding if no pod has the named port at some time. Pods without it get no requests."""
    later = [pod for podset in flow.podsets for pod in podset.after]
    step = "Give the Service's targetPort and the container's port the same name."
    if not any(flow.has(flow.new, later)):
        targets = services.targets(flow.service).values()
        keeps_some = any(isinstance(t.value, int) or any(flow.has(t, later)) for t in targets)
        code = Code.TRAFFIC_LOST if keeps_some else Code.SERVICE_LOSES_PODS
        yield code(f"{flow}, which none of its pods will have.", step)
    elif not any(any(flow.has(flow.new, podset.now)) for podset in flow.podsets):
        yield Code.SERVICE_LOSES_PODS(
            f"{flow}, which only new pods have, so it has none until one is ready.",
            "Keep the old name, or send to the port's number while the name changes.",
        )


def _of_number(flow: _Flow) -> Iterator[Finding | Gap]:
    """The answers for a numbered port, on which every pod gets requests, listening or not."""
    serving = flow.serving()
    is_ready = all(all(flow.has(flow.new, podset.now)) for podset in serving)
    if flow.is_declared_today and flow.left_by():
        step = "Give the Service's targetPort and the container's port the same number."
        yield Code.TRAFFIC_LOST(f"{flow}, which its pods will not declare.", step)
    elif flow.old == flow.new or (is_ready and not flow.left_by()):
        return
    elif flow.is_declared_today:
        yield Code.TRAFFIC_LOST(
            f"{flow}, which only new pods declare. Requests to the old ones fail until they go.",
            "Name the container's port, and send to that name, so that each pod gets its own.",
        )
    else:
        reason = f"{flow} in place of {flow.old}, and its pods do not say where they listen"
        yield doubt(reason, f"Declare the port in the container, or {APPROVE}.")


RULE = Rule(
    "whether a Service loses its pods or ports",
    _check,
    claims={
        "Service": (
            *("spec.selector", "spec.ports", "spec.type", "spec.externalIPs"),
            *(f"spec.{field}" for field in _OF_EXPOSURE),
            # The server refuses another address, unless the type changes.
            *("spec.clusterIP", "spec.clusterIPs", DELETION),
        )
    },
)
