"""What an operator in an isolated network tried to reach, by address or by name."""

import re
import socket
import threading
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from kubectl_rollsafe.cluster.api import Client
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.sandbox.network import isolation
from kubectl_rollsafe.sandbox.network.connections import Connections
from kubectl_rollsafe.sandbox.network.resolver import Resolver
from kubectl_rollsafe.sandbox.results import Call

_RESOLV_CONF = Path("/etc/resolv.conf")
_NSSWITCH_CONF = Path("/etc/nsswitch.conf")
# Also where a client asks that finds no name server in its settings.
_NAME_SERVER = "127.0.0.1"


class CallWatch:
    """Only for the worker's own network. Raises OSError where that cannot be watched."""

    def __init__(self, api: Client, folder: Path, own_ports: Collection[int]) -> None:
        isolation.make_every_address_local()
        self._connections = Connections({("127.0.0.1", port) for port in own_ports})
        self._settings = folder / "resolv.conf"
        self._resolver = Resolver(api, bound(self._name_servers(folder)))
        self.threads: list[threading.Thread] = [self._connections.thread, self._resolver.thread]

    def begin(self, namespace: str) -> None:
        """Gives the next program the search list of a pod in `namespace`."""
        self._resolver.namespace = namespace
        self._settings.write_text("\n".join([*resolv_conf(namespace, _NAME_SERVER), ""]))

    def take(self, holders: Mapping[str, Collection[Key]]) -> tuple[set[Call], bool]:
        """The calls since the last time, and whether they are all that were made.

        `holders` has the Pods and Services at each address.
        """
        dialled = to_holders(self._connections.take(), holders)
        return dialled | self._resolver.take(), not self._connections.missed_any()

    def _name_servers(self, folder: Path) -> set[str]:
        """Points lookups at the resolver, or else finds out where they go."""
        self._settings.touch()
        # The system may send lookups to a daemon outside, or those under `.local` to mDNS.
        sources = folder / "nsswitch.conf"
        others = re.sub(r"(?m)^\s*hosts:.*", "", _text(_NSSWITCH_CONF))
        sources.write_text(f"{others}\nhosts: files dns\n")
        isolation.cover(_NSSWITCH_CONF, sources)
        isolation.cover(_RESOLV_CONF, self._settings)
        return {_NAME_SERVER, *re.findall(r"(?m)^nameserver\s+(\S+)", _text(_RESOLV_CONF))}


def resolv_conf(namespace: str, name_server: str) -> list[str]:
    """The lines of that file in a pod."""
    search = f"{namespace}.svc.cluster.local svc.cluster.local cluster.local"
    return [f"search {search}", f"nameserver {name_server}", "options ndots:5"]


def to_holders(
    dialled: Collection[tuple[str, int]], holders: Mapping[str, Collection[Key]]
) -> set[Call]:
    return {
        Call(key, address, port, "tcp")
        for address, port in dialled
        for key in holders.get(address, ())
    }


def bound(servers: Collection[str]) -> list[socket.socket]:
    sockets = []
    for address in servers:
        with suppress(OSError):
            each = socket.socket(
                socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM
            )
            each.bind((address, 53))
            sockets.append(each)
    if not sockets:
        raise OSError("no name server's address can be bound")
    return sockets


def _text(path: Path) -> str:
    return path.read_text(errors="replace") if path.exists() else ""
