"""A Service's addresses and node ports, which the server allocates and then holds on to."""

from collections.abc import Iterator

from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import Match
from kubectl_rollsafe.kube.server import kinddefaults
from kubectl_rollsafe.kube.server.refusals import Problem

_ADDRESS_FIELDS = ("clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy")


def carry_over(spec: Object, was: Object) -> None:
    """Edits the new spec: allocations that it leaves out stay, if its type has a use for them."""
    if _has_address(was) and _has_address(spec):
        _keep_addresses(spec, was)
    elif _has_address(was):
        _drop_unchanged(spec, was, *_ADDRESS_FIELDS, "internalTrafficPolicy")

    ports = spec.get("ports", [])
    allocated = {p.get("name"): p["nodePort"] for p in was.get("ports", ()) if "nodePort" in p}
    asked = {port["nodePort"] for port in ports if "nodePort" in port}
    if _allocates_node_ports(was) and _allocates_node_ports(spec):
        for port in ports:
            if (number := allocated.get(port.get("name"))) and number not in asked:
                port.setdefault("nodePort", number)
    elif not _has_node_ports(spec) and asked <= set(allocated.values()):
        for port in ports:
            port.pop("nodePort", None)

    if _has_health_check(was) and _has_health_check(spec) and "healthCheckNodePort" in was:
        spec.setdefault("healthCheckNodePort", was["healthCheckNodePort"])
    elif not _has_health_check(spec):
        _drop_unchanged(spec, was, "healthCheckNodePort")
    if spec["type"] != "LoadBalancer":
        _drop_unchanged(spec, was, "allocateLoadBalancerNodePorts", "loadBalancerClass")
    if not kinddefaults.reaches_outside(spec):
        _drop_unchanged(spec, was, "externalTrafficPolicy")


def _keep_addresses(spec: Object, was: Object) -> None:
    single = spec.get("ipFamilyPolicy") == "SingleStack"
    for name in _ADDRESS_FIELDS:
        if name in was:
            spec.setdefault(name, was[name])
    if spec.get("clusterIP") != was.get("clusterIP") and spec.get("clusterIPs") == was.get(
        "clusterIPs"
    ):
        spec["clusterIPs"] = [spec["clusterIP"]]
    for name in ("clusterIPs", "ipFamilies"):
        if single and name in was and spec[name] == was[name]:
            spec[name] = was[name][:1]


def _drop_unchanged(spec: Object, was: Object, *names: str) -> None:
    for name in names:
        if name in spec and spec[name] == was.get(name):
            del spec[name]


def _has_address(spec: Object) -> bool:
    return bool(spec["type"] != "ExternalName")


def _has_node_ports(spec: Object) -> bool:
    return spec["type"] in ("NodePort", "LoadBalancer")


def _allocates_node_ports(spec: Object) -> bool:
    return _has_node_ports(spec) and spec.get("allocateLoadBalancerNodePorts") is not False


def _has_health_check(spec: Object) -> bool:
    return spec["type"] == "LoadBalancer" and spec.get("externalTrafficPolicy") == "Local"


def frozen(old: Object, new: Object) -> Iterator[str]:
    was, spec = old["spec"], new["spec"]
    if _has_address(was) and _has_address(spec) and "clusterIP" in was:
        yield "spec.clusterIP"
    if was["type"] == spec["type"] == "LoadBalancer":
        yield "spec.loadBalancerClass"
    if _has_health_check(was) and _has_health_check(spec):
        yield "spec.healthCheckNodePort"


def problems(service: Object) -> Iterator[Problem]:
    spec = service["spec"]
    headless = spec.get("clusterIP") == "None"
    if spec["type"] not in ("ClusterIP", "NodePort", "LoadBalancer", "ExternalName"):
        yield ("spec", "type"), "is not a type of Service"
    if headless and _has_node_ports(spec):
        yield ("spec", "clusterIP"), f"cannot be None in a {spec['type']} Service"
    if "ports" not in spec and _has_address(spec) and not headless:
        yield ("spec", "ports"), "is required"
    if "externalTrafficPolicy" in spec and not kinddefaults.reaches_outside(spec):
        yield ("spec", "externalTrafficPolicy"), "needs a Service that is reachable from outside"
    ports = spec.get("ports", [])
    for position, port in enumerate(ports):
        at, earlier = ("spec", "ports", Match("port", str(port["port"]))), ports[:position]
        if not 0 < port["port"] < 65536:
            yield at, "must be between 1 and 65535"
        if len(ports) > 1 and "name" not in port:
            yield (*at, "name"), "is required when there are several ports"
        elif any(other.get("name") == port.get("name") for other in earlier):
            yield (*at, "name"), "is used twice"
        if any((o["port"], o["protocol"]) == (port["port"], port["protocol"]) for o in earlier):
            yield at, "is listed twice"
        if "nodePort" in port and spec["type"] == "ClusterIP":
            yield (*at, "nodePort"), "cannot be set in a ClusterIP Service"
