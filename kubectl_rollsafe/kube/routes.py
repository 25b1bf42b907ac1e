"""The objects that lead to a Service: which Service and port they name, and which way in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

from kubectl_rollsafe.kube import objects, paths, services, webhooks
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.paths import Path


class Backend(NamedTuple):
    service: Key
    # Its number or name. None where any port will do.
    port: int | str | None

    def is_served_by(self, service: Object | None) -> bool:
        entries = services.ports(service).values()
        is_open = self.port is None or objects.dig(service, "spec", "type") == "ExternalName"
        return bool(service) and (
            is_open or any(self.port in (e.get("port"), e.get("name")) for e in entries)
        )

    def __str__(self) -> str:
        return f"port {self.port} of {self.service}" if self.port else str(self.service)


@dataclass(frozen=True)
class RouteKind:
    """Where one kind names its Services."""

    kind: GroupKind
    # Each is a map with a `name`, and perhaps a `namespace`, a `kind` and a `port`.
    backends: tuple[Path, ...]
    # A request comes in by one value at each of these. No value means any.
    entrance: tuple[Path, ...] = ()
    # The name of the port, where the kind has one for all its backends.
    port_name: Path | None = None
    default_port: int | None = None

    @classmethod
    def of(
        cls,
        kind: str,
        backends: Sequence[str],
        entrance: Sequence[str] = (),
        port_name: str | None = None,
        default_port: int | None = None,
    ) -> "RouteKind":
        name, _, group = kind.partition(".")
        places = (tuple(map(paths.parse, each)) for each in (backends, entrance))
        at = paths.parse(port_name) if port_name else None
        return cls(GroupKind(group, name), next(places), next(places), at, default_port)

    def backends_of(self, route: Object | None) -> set[Backend]:
        shared = paths.get(route, self.port_name) if self.port_name else None
        found = set()
        for entry in (each for place in self.backends for each in paths.find(route, place)):
            if objects.dig(entry, "name") and entry.get("kind") in (None, "Service"):
                home = entry.get("namespace") or objects.namespace(route or {})
                port = entry.get("port") or (
                    shared if isinstance(shared, str) else self.default_port
                )
                port = port.get("name") or port.get("number") if isinstance(port, dict) else port
                found.add(
                    Backend(
                        Key(*services.SERVICE, str(home), str(entry["name"])),
                        port if isinstance(port, int | str) else None,
                    )
                )
        return found

    def entrances(self, route: Object | None) -> set[tuple[str, ...]]:
        """The ways in that it serves. An empty word stands for any."""
        if not (route and self.entrance):
            return set()
        if self is INGRESS:
            return set(_of_ingress(route))
        words = ([_word(v) for v in paths.find(route, at)] or [""] for at in self.entrance)
        return set(product(*words))


def _of_ingress(ingress: Object) -> Iterator[tuple[str, str]]:
    """The host and path of each way in. Each rule has paths of its own."""
    if objects.dig(ingress, "spec", "defaultBackend"):
        yield "", ""
    for rule in objects.dig(ingress, "spec", "rules") or ():
        for entry in objects.dig(rule, "http", "paths") or ():
            yield rule.get("host") or "", _word(entry.get("path"))


def _word(value: Any) -> str:
    """The value as a word of an entrance: empty for `/`, which takes every request."""
    return "" if value in (None, "/") else str(value)


def covers(wide: tuple[str, ...], narrow: tuple[str, ...]) -> bool:
    """Whether each request that came in by one entrance still fits another."""
    return all(word in ("", other) for word, other in zip(wide, narrow, strict=True))


INGRESS = RouteKind.of(
    "Ingress.networking.k8s.io",
    backends=["spec.defaultBackend.service", "spec.rules[*].http.paths[*].backend.service"],
    entrance=["spec.rules[*].host", "spec.rules[*].http.paths[*].path"],
)
# The API server itself calls the Services that these name.
CALLERS = (
    *(
        RouteKind.of(str(kind), ["webhooks[*].clientConfig.service"], default_port=443)
        for kind in webhooks.CONFIGURATIONS
    ),
    RouteKind.of("APIService.apiregistration.k8s.io", ["spec.service"], default_port=443),
)
