"""Carries connections for a Service to the operator behind it, as kube-proxy would.

Only to a pod that really runs: the old operator's may be in the copy, ready and labelled alike.
"""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress

from kubectl_rollsafe.kube import objects, services
from kubectl_rollsafe.kube.objects import Object

# Opens a connection for an address and port, or raises OSError.
Dial = Callable[[str, int], socket.socket]

_BLOCK = 1 << 16


def selects(service: Object, pod: Object) -> bool:
    is_near = objects.namespace(service) == objects.namespace(pod)
    return is_near and services.selects(service, [pod])


def targets(service: Object, pod: Object) -> dict[int, int]:
    """The pod's port for each of the Service's TCP ports."""
    found = ((port, services.resolved(to, pod)) for port, to in services.targets(service).items())
    return {int(port.value): int(to.value) for port, to in found if to and to.protocol == "TCP"}


def serve_tunnels(listener: socket.socket, dial: Dial) -> threading.Thread:
    """Carries the API server's connections, which each begin with an HTTP CONNECT."""

    def tunnel(client: socket.socket) -> None:
        head = b""
        while not head.endswith(b"\r\n\r\n") and (block := client.recv(_BLOCK)):
            head += block
        address, _, port = head.decode().split()[1].rpartition(":")
        try:
            server = dial(address.strip("[]"), int(port))
        except OSError:
            client.sendall(b"HTTP/1.1 502 No running pod answers there\r\n\r\n")
            return
        with server:
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            _join(client, server)

    return _serve(listener, tunnel)


def serve_address(listener: socket.socket, dial: Dial) -> threading.Thread:
    """Carries the connections to a listener at a Service's own address."""

    def forward(client: socket.socket) -> None:
        with dial(*listener.getsockname()[:2]) as server:
            _join(client, server)

    return _serve(listener, forward)


def _serve(listener: socket.socket, handle: Callable[[socket.socket], None]) -> threading.Thread:
    def take(client: socket.socket) -> None:
        with client, suppress(OSError, ValueError, IndexError):
            handle(client)

    def accept() -> None:
        while True:
            threading.Thread(target=take, args=[listener.accept()[0]], daemon=True).start()

    thread = threading.Thread(target=accept, name="stand-in for kube-proxy", daemon=True)
    thread.start()
    return thread


def _join(client: socket.socket, server: socket.socket) -> None:
    server.settimeout(None)
    server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    answers = threading.Thread(target=_copy, args=[server, client], daemon=True)
    answers.start()
    _copy(client, server)
    answers.join()


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while block := source.recv(_BLOCK):
            target.sendall(block)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
