"""A network namespace for one pod, with the API server and the cluster's DNS in reach.

A namespace belongs to a thread, and sockets and children to the one in which they were made. So
one thread enters it, and makes those for the others. No device joins it to any other network.
"""

import ctypes
import os
import queue
import socket
import threading
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.sandbox.network import isolation, relay
from kubectl_rollsafe.sandbox.network.connections import Connections
from kubectl_rollsafe.sandbox.network.resolver import Resolver
from kubectl_rollsafe.sandbox.plane.controlplane import ADMIN, ControlPlane
from kubectl_rollsafe.sandbox.results import Call

T = TypeVar("T")

NAME_SERVER = "10.96.0.10"
# A client that finds none in its settings asks on loopback.
_NAME_SERVERS = (NAME_SERVER, "127.0.0.1")
_CLONE_NEWNET = 0x40000000
_CONNECT_SECONDS = 1
_IP_FREEBIND = 15


class Network:
    """One pod's network.

    It reaches the API server at the port `api_port`, and the log shows its requests as from
    `source`.
    """

    def __init__(
        self, plane: ControlPlane, namespace: str, api_port: int, source: str, gate: relay.Gate
    ) -> None:
        address, domain = plane.traits.api_address, plane.traits.domain
        # The lines of that file in the pod.
        self.resolv_conf = [
            f"search {namespace}.svc.{domain} svc.{domain} {domain}",
            f"nameserver {NAME_SERVER}",
            "options ndots:5",
        ]
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        # It lasts as long as the process, since its children die with it.
        thread = threading.Thread(target=self._work, name="pod network", daemon=True)
        thread.start()
        try:
            self.within(_enter)
            listener = self.listen(address, api_port)
            names = self.within(lambda: list(map(_name_server, _NAME_SERVERS)))
        except OSError as error:
            raise isolation.refusal(f"no network for a pod: {error}") from error
        self._resolver = Resolver(plane.client(ADMIN), names, namespace, domain)
        carrier = relay.start(listener, plane, source, gate)
        plane.threads += [thread, carrier, self._resolver.thread]
        self._connections: Connections | None = None
        with suppress(OSError):
            self._connections = self.within(lambda: Connections({(address, api_port)}))
            plane.threads.append(self._connections.thread)

    def within(self, job: Callable[[], T]) -> T:
        result: Future[T] = Future()
        self._jobs.put((job, result))
        return result.result()

    def listen(self, address: str, port: int) -> socket.socket:
        return self.within(lambda: _listener(address, port))

    def connect(self, address: str, port: int) -> socket.socket:
        connection = self.within(lambda: socket.socket(_family(address)))
        try:
            connection.settimeout(_CONNECT_SECONDS)
            connection.connect((address, port))
        except OSError:
            connection.close()
            raise
        return connection

    @property
    def last_call(self) -> float | None:
        return self._connections.last if self._connections else None

    def take_calls(self, holders: Mapping[str, Collection[Key]]) -> tuple[set[Call], bool]:
        """The calls since the last time, and whether they are all that were made.

        `holders` has the Pods and Services at each address.
        """
        if self._connections is None:
            return self._resolver.take(), False
        dialled = {
            Call(key, address, port, "tcp")
            for address, port in self.within(self._connections.take)
            for key in holders.get(address, ())
        }
        return dialled | self._resolver.take(), not self._connections.missed_any()

    def _work(self) -> None:
        while True:
            job, result = self._jobs.get()
            try:
                result.set_result(job())
            except Exception as error:
                result.set_exception(error)


def _listener(address: str, port: int) -> socket.socket:
    server = socket.socket(_family(address))
    server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    # For IPv6, a local route is not enough to bind an address.
    server.setsockopt(socket.IPPROTO_IP, _IP_FREEBIND, 1)
    server.bind((address, port))
    server.listen()
    return server


def _name_server(address: str) -> socket.socket:
    server = socket.socket(type=socket.SOCK_DGRAM)
    server.bind((address, 53))
    return server


def _enter() -> None:
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNET):
        raise OSError(os.strerror(ctypes.get_errno()))
    isolation.enter()
    isolation.make_every_address_local()
    with suppress(OSError):  # as container runtimes do
        Path("/proc/sys/net/ipv4/ip_unprivileged_port_start").write_text("0")
    with suppress(OSError):
        Path("/proc/sys/net/ipv6/ip_nonlocal_bind").write_text("1")


def _family(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET
