"""Which pods a Service selects, and which of their ports it sends to."""

from collections.abc import Iterable
from typing import NamedTuple

from kubectl_rollsafe.kube import objects, podspecs, selectors
from kubectl_rollsafe.kube.objects import GroupKind, Object
from kubectl_rollsafe.kube.selectors import Selector

SERVICE = GroupKind("", "Service")


class Port(NamedTuple):
    """A port by its number or by its name."""

    value: int | str
    protocol: str = "TCP"

    def __str__(self) -> str:
        return str(self.value) if self.protocol == "TCP" else f"{self.value}/{self.protocol}"


def labels(service: Object | None) -> dict[str, str]:
    """The labels that its pods need. Empty for a Service that selects none."""
    is_alias = objects.dig(service, "spec", "type") == "ExternalName"
    return {} if is_alias else objects.dig(service, "spec", "selector") or {}


def selector(service: Object) -> Selector:
    return selectors.from_spec({"matchLabels": wanted} if (wanted := labels(service)) else None)


def selects(service: Object, pods: Iterable[Object]) -> bool:
    """Whether it selects any of the pods."""
    wanted = labels(service).items()
    return bool(wanted) and any(wanted <= objects.labels(pod).items() for pod in pods)


def ports(service: Object | None) -> dict[Port, Object]:
    """Each port that clients connect to, with its entry in the spec."""
    entries = objects.dig(service, "spec", "ports") or ()
    return {Port(entry.get("port"), entry.get("protocol") or "TCP"): entry for entry in entries}


def targets(service: Object | None) -> dict[Port, Port]:
    """For each of its ports, the port of a pod that it sends to."""
    return {
        port: Port(entry.get("targetPort") or port.value, port.protocol)
        for port, entry in ports(service).items()
    }


def declared(pod: Object) -> dict[Port, Port]:
    """The ports that a pod's lasting containers declare: each name and number, with the number."""
    found = {}
    for container in podspecs.lasting_containers(pod.get("spec") or {}):
        for entry in container.get("ports") or ():
            number = Port(entry.get("containerPort"), entry.get("protocol") or "TCP")
            found[number] = number
            if entry.get("name"):
                found[number._replace(value=entry["name"])] = number
    return found


def resolved(target: Port, pod: Object) -> Port | None:
    """The number that a target means on this pod. None for a name that the pod lacks."""
    return declared(pod).get(target) if isinstance(target.value, str) else target
