"""Who may connect to a pod, and what it may reach, under the NetworkPolicies that select it."""

import ipaddress
from collections.abc import Iterator, Sequence

from kubectl_rollsafe.kube import objects, selectors, services
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.selectors import Selector
from kubectl_rollsafe.kube.services import Port

INGRESS, EGRESS = "Ingress", "Egress"
# A rule that lists no peers has this one, and one that lists no ports has this entry.
ANY: Object = {}


def selector(policy: Object) -> Selector:
    return selectors.from_spec(objects.dig(policy, "spec", "podSelector") or {})


def isolates(policy: Object, direction: str) -> bool:
    """Whether the pods that it selects may then only do what some policy allows."""
    spec = policy.get("spec") or {}
    implied = [INGRESS, *([EGRESS] if spec.get("egress") else [])]
    return direction in (spec.get("policyTypes") or implied)


def allowed(policies: Sequence[Object], direction: str) -> list[tuple[Object, Object]]:
    """Each peer with each port entry that a pod under these policies is allowed."""
    isolating = [policy for policy in policies if isolates(policy, direction)]
    if not isolating:
        return [(ANY, ANY)]
    field = "from" if direction == INGRESS else "to"
    return [
        (peer, port)
        for policy in isolating
        for rule in policy["spec"].get(direction.lower()) or ()
        for peer in rule.get(field) or [ANY]
        for port in rule.get("ports") or [ANY]
    ]


def clients(policies: Sequence[Object], pod: Object, port: Port) -> list[Object]:
    """The peers that may connect to this port number of the pod."""
    names = services.declared(pod)
    return [
        peer
        for peer, entry in allowed(policies, INGRESS)
        if covers_port(entry, {"port": port.value, "protocol": port.protocol})
        or names.get(named_port(entry)) == port
    ]


def named_port(entry: Object) -> Port:
    return Port(entry.get("port") or 0, entry.get("protocol") or "TCP")


def covers_port(wide: Object, narrow: Object) -> bool:
    """Whether one port entry allows all that another does."""
    if not (wide and narrow):
        return not wide
    (low, protocol), (start, other) = named_port(wide), named_port(narrow)
    if protocol != other or not low:
        return protocol == other
    if isinstance(low, str) or isinstance(start, str):
        return low == start
    return bool(low <= start and (narrow.get("endPort") or start) <= (wide.get("endPort") or low))


def covers_peer(wide: Object, narrow: Object, namespace: str) -> bool:
    """Whether one peer of a policy in `namespace` is sure to include all of another."""
    if not (wide and narrow):
        return not wide
    if "ipBlock" in wide or "ipBlock" in narrow:
        return _covers_block(wide.get("ipBlock"), narrow.get("ipBlock"))
    return _demands(wide, namespace) <= _demands(narrow, namespace)


def peers(policy: Object) -> Iterator[Object]:
    """The policy's peers that pick pods, in both directions."""
    for direction in INGRESS, EGRESS:
        yield from (
            peer for peer, _ in allowed([policy], direction) if peer and "ipBlock" not in peer
        )


def _demands(peer: Object, namespace: str) -> set[tuple[str, selectors.Requirement]]:
    own = {"matchLabels": {"kubernetes.io/metadata.name": namespace}}
    parts = {
        "namespace": own if peer.get("namespaceSelector") is None else peer["namespaceSelector"],
        "pod": peer.get("podSelector") or {},
    }
    return {(of, r) for of, part in parts.items() for r in selectors.from_spec(part).requirements}


def _covers_block(wide: Object | None, narrow: Object | None) -> bool:
    if not (wide and narrow):
        return False
    try:
        outer, inner = (ipaddress.ip_network(each["cidr"], strict=False) for each in (wide, narrow))
        new_holes = set(wide.get("except") or ()) - set(narrow.get("except") or ())
        holes = [ipaddress.ip_network(hole, strict=False) for hole in new_holes]
    except (KeyError, ValueError):
        return False
    is_inside = outer.overlaps(inner) and outer.prefixlen <= inner.prefixlen
    return is_inside and not any(hole.overlaps(inner) for hole in holes)
