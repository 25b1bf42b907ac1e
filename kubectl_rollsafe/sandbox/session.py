"""A minimal client for a sandbox's API server: one token, loopback only, no retries."""

import http.client
import json
import select
import socket
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from kubectl_rollsafe.kube.objects import Object

MERGE_PATCH = "application/merge-patch+json"
# What a request raises when the server is not there yet, or no longer.
DISCONNECTED = (OSError, http.client.HTTPException)


class Session:
    """Safe to share between threads."""

    def __init__(self, port: int, authority: Path, token: str) -> None:
        self._port = port
        self._tls = ssl.create_default_context(cafile=authority)
        self._headers = {"Authorization": f"Bearer {token}", "User-Agent": "rollsafe-sandbox"}
        self._idle: list[http.client.HTTPSConnection] = []
        self._watching: set[socket.socket] = set()
        self._closed = False
        self._lock = threading.Lock()

    def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        content_type: str | None = None,
        accept: str = "*/*",
    ) -> tuple[int, Any]:
        """The status and the decoded answer. A PATCH is a JSON merge patch unless told."""
        usual = MERGE_PATCH if method == "PATCH" else "application/json"
        headers = {**self._headers, "Content-Type": content_type or usual, "Accept": accept}
        data = body if body is None or isinstance(body, bytes | str) else json.dumps(body)
        data = data.encode() if isinstance(data, str) else data
        connection = self._take()
        try:
            connection.request(method, path, data, headers)
            response = connection.getresponse()
            answer = response.read()
        except BaseException:
            connection.close()
            raise
        self._give_back(connection)
        if "json" in response.getheader("Content-Type", ""):
            return response.status, json.loads(answer)
        return response.status, answer.decode(errors="replace")

    def watch(self, path: str) -> Iterator[tuple[str, Object]]:
        """Every existing object as ADDED, then each change, until the session is closed."""
        while not self._closed:
            with suppress(*DISCONNECTED, ValueError), closing(self._connect()) as connection:
                url = f"{path}?watch=true&resourceVersion=0"
                connection.request("GET", url, headers=self._headers)
                with self._lock:
                    if self._closed:
                        return
                    self._watching.add(connection.sock)
                with connection.getresponse() as response:
                    for line in response:
                        event = json.loads(line)
                        if event.get("type") in ("ADDED", "MODIFIED", "DELETED"):
                            yield event["type"], event["object"]
            time.sleep(0.05)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for stream in self._watching:
                with suppress(OSError):
                    socket.socket.shutdown(stream, socket.SHUT_RDWR)
            while self._idle:
                self._idle.pop().close()

    def _connect(self) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection("127.0.0.1", self._port, context=self._tls, timeout=600)

    def _take(self) -> http.client.HTTPSConnection:
        with self._lock:
            while self._idle:
                connection = self._idle.pop()
                # An idle connection has something to read only when the server has hung up.
                if connection.sock and not select.select([connection.sock], [], [], 0)[0]:
                    return connection
                connection.close()
        return self._connect()

    def _give_back(self, connection: http.client.HTTPSConnection) -> None:
        with self._lock:
            if self._closed:
                connection.close()
            else:
                self._idle.append(connection)
