"""NetworkPolicies that close a port which a Service sends to, or that allow less than before."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.impact.podsets import PodSet
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.rule import APPROVE, CREATION, DELETION, Answer, Rule, doubt
from kubectl_rollsafe.impact.rules.traffic import behind
from kubectl_rollsafe.kube import networkpolicies, objects, podspecs, selectors, services, sight
from kubectl_rollsafe.kube.networkpolicies import EGRESS, INGRESS
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.services import SERVICE, Port

_KIND = "NetworkPolicy"
_CHECK_THEM = f"No object shows who uses those connections. If nobody does, {APPROVE}."


def _check(change: ChangeSet, item: Item) -> Iterator[Answer]:
    before, after = item.timeline.before, item.timeline.after
    if item.key.kind == _KIND and item.key.group == "networking.k8s.io":
        if objects.dig(before, "spec") != objects.dig(after, "spec"):
            yield from _of_policy(change, item)
    elif before and after and item.key.group_kind == SERVICE:
        old, new = services.targets(before), services.targets(after)
        if any(new.get(port, target) != target for port, target in old.items()):
            yield from _of_service(change, item.key, before)
    elif before and after and podspecs.runs_pods(before):
        yield from _of_workload(change, change.podset(item))


def _of_policy(change: ChangeSet, item: Item) -> Iterator[Answer]:
    forms = list(filter(None, (item.timeline.before, item.timeline.after)))
    podsets = {f.key: f for form in forms for f in _selected(change, form)}
    found = [each for podset in podsets.values() for each in _narrowings(change, podset)]
    if item.timeline.before is None:
        # Beside another policy, a new one only allows more.
        found = [n for n in found if n.was_open and networkpolicies.isolates(forms[0], n.direction)]
    yield from _said(found)


def _of_service(change: ChangeSet, key: Key, before: Object) -> Iterator[Answer]:
    if change.after(_KIND, key.namespace):
        found = (n for f in behind.podsets_now(change, before) for n in _narrowings(change, f))
        yield from _said([each for each in found if each.service == key and each.is_moved])


def _of_workload(change: ChangeSet, podset: PodSet) -> Iterator[Answer]:
    old, new, home = podset.former, podset.template or podset.former, podset.key.namespace
    labels = {name for name, _ in objects.labels(old).items() ^ objects.labels(new).items()}
    moves_port = not services.declared(old).items() <= services.declared(new).items()
    if not (labels or moves_port):
        return
    dropped = {
        name for name in labels & objects.labels(old).keys() if not podspecs.is_version_label(name)
    }
    with sight.taking_files_as_whole(when=not (dropped or moves_port)):
        named = _label_names(change, home)
    if not (labels & named or (moves_port and change.after(_KIND, home))):
        return
    # A policy that is written for these pods answers for them.
    if not any(
        objects.key(p) in change.items and change.items[objects.key(p)].is_write
        for p in _policies(change, home, True).get(podset.key, ())
    ):
        yield from _said(_narrowings(change, podset))
    if labels & named:
        yield from _as_peer(change, podset)


def _as_peer(change: ChangeSet, podset: PodSet) -> Iterator[Gap]:
    """A doubt if its pods lose a label by which another's policy lets them through."""
    old, new = (objects.labels(each or {}) for each in (podset.former, podset.template))
    naming = (
        each for peers in _peers(change, podset.key.namespace) for each in peers.matching(old)
    )
    lost = {key for picks, key in naming if not picks.matches(new)}
    if lost:
        reason = f"its pods lose a label by which {wording.listed(sorted(lost))} lets them through"
        yield doubt(reason, _CHECK_THEM)


def _peers(change: ChangeSet, namespace: str) -> list[selectors.Index[Key]]:
    """The selectors of the peers that may be in this namespace, each with its policy."""
    with sight.glancing():  # those of other namespaces, as far as they can be read
        far = _peers_of(change, None)
    return [_peers_of(change, namespace), far]


@sight.cached
def _peers_of(change: ChangeSet, namespace: str | None) -> selectors.Index[Key]:
    return selectors.Index(
        (selectors.from_spec(peer.get("podSelector") or {}), objects.key(policy))
        for policy in change.after(_KIND, namespace)
        for peer in networkpolicies.peers(policy)
        if namespace or peer.get("namespaceSelector") is not None
    )


@sight.cached
def _label_names(change: ChangeSet, namespace: str) -> set[str]:
    """The labels that policies go by. A change to any other one cannot matter."""
    policies = (*change.before(_KIND, namespace), *change.after(_KIND, namespace))
    own = {r.key for policy in policies for r in networkpolicies.selector(policy).requirements}
    return own.union(*(peers.names for peers in _peers(change, namespace)))


def _selected(change: ChangeSet, policy: Object) -> list[PodSet]:
    with sight.taking_files_as_whole():  # a workload shows the pods that it has
        return change.selected(objects.namespace(policy), networkpolicies.selector(policy))


@sight.cached
def _policies(change: ChangeSet, namespace: str, is_after: bool) -> Mapping[Key, list[Object]]:
    """For each workload, the policies that may select its pods."""
    found: dict[Key, list[Object]] = {}
    for policy in (change.after if is_after else change.before)(_KIND, namespace):
        for podset in _selected(change, policy):
            found.setdefault(podset.key, []).append(policy)
    return found


class _Narrowing(NamedTuple):
    """Something that a workload's pods may do today, and will not."""

    workload: Key
    direction: str
    # No policy isolates them in that direction today.
    was_open: bool
    port: Port | None = None
    # Set if this Service sends to the port, and nobody at all will be let in.
    service: Key | None = None
    # The Service sent to another number before.
    is_moved: bool = False


@sight.cached
def _narrowings(change: ChangeSet, podset: PodSet) -> list[_Narrowing]:
    home, found = podset.key.namespace, list[_Narrowing]()
    # Pods with the same labels fare alike. No policy applies to one on its node's network.
    pairs = {str((*map(objects.labels, pair),)): pair for pair in podset.successions}.values()
    for old, new in (pair for pair in pairs if not objects.dig(pair[1], "spec", "hostNetwork")):
        was, now = (
            [
                p
                for p in _policies(change, home, is_after).get(podset.key, ())
                if networkpolicies.selector(p).matches(objects.labels(pod))
            ]
            for pod, is_after in ((old, False), (new, True))
        )
        if any(networkpolicies.isolates(policy, INGRESS) for policy in now):
            found += _of_ingress(change, podset, (old, was), (new, now))
        if not _allows_as_much(was, now, EGRESS, home):
            found.append(_Narrowing(podset.key, EGRESS, _is_open(was, EGRESS)))
    return found


_Side = tuple[Object, Sequence[Object]]


def _of_ingress(
    change: ChangeSet, podset: PodSet, before: _Side, after: _Side
) -> Iterator[_Narrowing]:
    """The ways in that narrow. Only the ports that a Service or a pod names count."""
    (old, was), (new, now), home = before, after, podset.key.namespace
    plain = _Narrowing(podset.key, INGRESS, _is_open(was, INGRESS))
    if (
        services.declared(old) == services.declared(new)
        and not change.written(SERVICE, home)
        and _allows_as_much(was, now, INGRESS, home)
    ):
        return
    flows = list(_flows(change, podset, old, new))
    listed = (networkpolicies.named_port(port) for _, port in networkpolicies.allowed(was, INGRESS))
    ports = {port for port in listed if isinstance(port.value, int) and port.value}
    ports |= {*services.declared(old).values()} & {*services.declared(new).values()}
    ports -= {*services.declared(old).values()} - {*services.declared(new).values()}
    flows += ((port, port, None) for port in sorted(ports - {flow[0] for flow in flows}))
    if not flows and not _allows_as_much(was, now, INGRESS, home):
        yield plain
    for source, target, service in flows:
        former, later = (
            networkpolicies.clients(was, old, source),
            networkpolicies.clients(now, new, target),
        )
        if not all(any(networkpolicies.covers_peer(b, a, home) for b in later) for a in former):
            yield plain._replace(
                port=target, service=None if later else service, is_moved=source != target
            )


def _flows(
    change: ChangeSet, podset: PodSet, old: Object, new: Object
) -> Iterator[tuple[Port, Port, Key | None]]:
    """For each port of each Service in front of a pod: the number that it sends to, and will."""
    for service in behind.services_of(change, podset):
        final = change.final(key := objects.key(service))
        if final and services.selects(service, [old]) and services.selects(final, [new]):
            later = services.targets(final)
            for port, target in services.targets(service).items():
                source = services.resolved(target, old)
                if source and port in later and (moved := services.resolved(later[port], new)):
                    yield source, moved, key


def _is_open(policies: Sequence[Object], direction: str) -> bool:
    return not any(networkpolicies.isolates(policy, direction) for policy in policies)


def _allows_as_much(
    was: Sequence[Object], now: Sequence[Object], direction: str, home: str
) -> bool:
    later = networkpolicies.allowed(now, direction)
    return all(
        any(
            networkpolicies.covers_peer(peer, old_peer, home)
            and networkpolicies.covers_port(port, old_port)
            for peer, port in later
        )
        for old_peer, old_port in networkpolicies.allowed(was, direction)
    )


def _said(found: Sequence[_Narrowing]) -> Iterator[Finding | Gap]:
    if closed := sorted(
        {f"{n.port} of {n.workload}, which {n.service} sends to" for n in found if n.service}
    ):
        message = f"No NetworkPolicy will admit anyone to the port {'; '.join(closed[:3])}."
        yield Code.TRAFFIC_LOST(message, "Add that port to a policy for those pods.")
        return
    if inward := sorted(
        {
            f"port {n.port} of {n.workload}" if n.port else str(n.workload)
            for n in found
            if n.direction == INGRESS
        }
    ):
        yield doubt(
            f"a NetworkPolicy narrows who may connect to {wording.listed(inward, 3)}", _CHECK_THEM
        )
    if outward := sorted({n.workload for n in found if n.direction == EGRESS}):
        yield doubt(
            f"a NetworkPolicy narrows what the pods of {wording.listed(outward, 3)} may reach",
            _CHECK_THEM,
        )


RULE = Rule(
    "whether a NetworkPolicy cuts pods off", _check, claims={_KIND: ("spec", CREATION, DELETION)}
)
