"""A client that shares no code with the plugin's: any body, any status, and no retries."""

import http.client
import json
import select
import ssl
import threading
from pathlib import Path
from typing import Any

MERGE_PATCH = "application/merge-patch+json"


class RawClient:
    """Safe to share between threads."""

    def __init__(self, port: int, authority: Path, token: str, host: str = "127.0.0.1") -> None:
        self._host, self._port = host, port
        self._tls = ssl.create_default_context(cafile=authority)
        self._headers = {"Authorization": f"Bearer {token}", "User-Agent": "rollsafe-tests"}
        self._idle: list[http.client.HTTPSConnection] = []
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

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().close()

    def _connect(self) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(self._host, self._port, context=self._tls, timeout=600)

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
