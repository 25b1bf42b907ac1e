"""Asks a container whether it is ready, as the kubelet does."""

import http.client
import socket
from collections.abc import Callable
from contextlib import closing

from kubectl_rollsafe.cluster import tls
from kubectl_rollsafe.kube.objects import Object


def failure(container: Object, connect: Callable[[int], socket.socket]) -> str | None:
    """Why it is not ready. A gRPC probe only has to connect, and a command is not run."""
    for name in ("startupProbe", "readinessProbe"):
        probe = container.get(name) or {}
        if not (action := probe.get("httpGet") or probe.get("tcpSocket") or probe.get("grpc")):
            continue
        named = {each.get("name"): each["containerPort"] for each in container.get("ports") or ()}
        if not isinstance(port := named.get(action["port"], action["port"]), int):
            return f"its {name} names the port {action['port']}, which it does not declare"
        try:
            with connect(port) as connection:
                status = _get(connection, action) if "httpGet" in probe else 200
        except (OSError, ValueError, http.client.HTTPException):
            return f"its {name} gets no answer on port {port}"
        if status >= 400:
            return f"its {name} gets HTTP {status} on port {port}"
    return None


def _get(connection: socket.socket, action: Object) -> int:
    with closing(http.client.HTTPConnection(*connection.getpeername()[:2])) as client:
        if action.get("scheme") == "HTTPS":
            connection = tls.context(b"", insecure=True).wrap_socket(connection)
        client.sock = connection
        headers = {each["name"]: each["value"] for each in action.get("httpHeaders") or ()}
        client.request("GET", "/" + (action.get("path") or "").removeprefix("/"), headers=headers)
        with client.getresponse() as response:
            return response.status
