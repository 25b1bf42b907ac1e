"""Carries the operator's requests to the API server, so that the audit log can show every patch.

That log drops a patch whose body is not JSON, and never says which type a patch has. So YAML is
turned into JSON here, and the type is added to the query, as is the digest of an exec's input.
It also answers for what the sandbox's server would tell wrongly: its version, and its CRDs.
"""

import asyncio
import json
import re
import socket
import ssl
import threading
from asyncio import StreamReader, StreamWriter
from collections.abc import Collection
from contextlib import closing, suppress
from typing import NoReturn, cast
from urllib.parse import parse_qsl, urlencode

import h11

from kubectl_rollsafe.cluster import api, tls
from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.sandbox.network.execs import Exec
from kubectl_rollsafe.sandbox.plane.controlplane import ADMIN, ControlPlane

PATCH_TYPE, INPUT, METADATA_ONLY = "sandboxPatchType", "sandboxInput", "sandboxMetadataOnly"
_TYPES = {content_type.encode(): name for name, content_type in api.PATCH_TYPES.items()}
_FRAMING = (b"content-length", b"transfer-encoding", b"expect")
_BLOCK = 1 << 20
_WRITE_SECONDS = 60
_GATE_SECONDS = 0.05
_NEVER_HELD = re.compile(rb"GET |\w+ /apis/(coordination|authentication|authorization)\.k8s\.io/")
_EXEC_WITH_INPUT = re.compile(rb"\w+ \S+/pods/[^/]+/exec\?(\S*&)?stdin=(true|1)[& ]", re.I)
# The whole object's path, then its group, namespace, plural and name.
_STATUS_WRITE = re.compile(
    rb"(?:PUT|PATCH) (/apis/([^/]+)/[^/]+(?:/namespaces/([^/]+))?/([^/]+)/([^/]+))/status[? ]"
)
_VERSION = re.compile(rb"GET /version/?[? ]")
_CRD_READ = re.compile(rb"GET /apis/apiextensions\.k8s\.io/v1/customresourcedefinitions[/? ]")
_BROKEN = (OSError, EOFError, ValueError, asyncio.LimitOverrunError, h11.ProtocolError)


class Gate:
    """Holds writes back while it is closed. Leases and reviews pass, so a process stays well."""

    def __init__(self) -> None:
        self.is_open = True
        # Connections from an earlier era carry no more writes.
        self.era = 0
        # The group, namespace, plural and name of each resource whose status may not change.
        self.held: frozenset[tuple[str, ...]] = frozenset()

    def open(self) -> None:
        self.is_open = True

    def close(self) -> None:
        self.is_open = False

    def drop_connections(self) -> None:
        self.era += 1


def start(
    listener: socket.socket, plane: ControlPlane, source: str, gate: Gate
) -> threading.Thread:
    """Serves on `listener` as the API server would, until the process ends.

    The server logs the requests as from the address `source`.
    """
    inward = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    inward.load_cert_chain(plane.authority, plane.serving_key)
    outward = tls.context(plane.authority.read_bytes())
    version, hidden = _version_answer(plane), plane.traits.hidden_crds

    async def connect(reader: StreamReader, writer: StreamWriter) -> None:
        with suppress(*_BROKEN), closing(writer):
            # Or each answer that comes in two parts waits 40 ms for an acknowledgement.
            writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            server = await asyncio.open_connection(
                "127.0.0.1", plane.port, ssl=outward, local_addr=(source, 0)
            )
            with closing(server[1]):
                await _Connection(reader, writer, *server, gate, version, hidden).carry()

    async def serve() -> None:
        server = await asyncio.start_server(connect, sock=listener, ssl=inward, limit=_BLOCK)
        await server.serve_forever()

    thread = threading.Thread(target=lambda: asyncio.run(serve()), name="relay", daemon=True)
    thread.start()
    return thread


class _Connection:
    """HTTP/1.1, on which a client waits for each answer. Only the requests are parsed."""

    def __init__(
        self,
        from_client: StreamReader,
        to_client: StreamWriter,
        from_server: StreamReader,
        to_server: StreamWriter,
        gate: Gate,
        version: bytes,
        hidden_crds: Collection[str],
    ) -> None:
        self._version, self._hidden_crds = version, hidden_crds
        self._gate = gate
        self._era = gate.era
        self._from_client = from_client
        self._to_client = to_client
        self._from_server = from_server
        self._to_server = to_server
        self._answered = asyncio.Event()
        self._answer = b""
        self._is_writing = self._is_answered_here = False

    async def carry(self) -> None:
        answers = asyncio.create_task(self._carry_answers())
        try:
            with suppress(*_BROKEN):
                await self._carry_requests()
            # To hang up would cancel a write, and leave it open whether it was stored.
            if self._is_writing:
                await asyncio.wait_for(self._answered.wait(), _WRITE_SECONDS)
        finally:
            answers.cancel()

    async def _carry_answers(self) -> None:
        with suppress(*_BROKEN):
            while block := await self._from_server.read(_BLOCK):
                if not self._answered.is_set():
                    self._answer = block
                    self._answered.set()
                if self._is_answered_here:
                    return
                self._to_client.write(block)
                await self._to_client.drain()
        self._answered.set()
        if not self._is_answered_here:
            self._to_client.close()

    async def _carry_requests(self) -> None:
        while True:
            request, body = await self._next_request()
            start = b"%s %s HTTP/%s" % (request.method, request.target, request.http_version)
            headers = dict(request.headers)
            lines = [b"%s: %s" % pair for pair in request.headers if pair[0] not in _FRAMING]
            if self._version and _VERSION.match(start):
                self._to_client.write(self._version)
                continue
            if start.startswith(b"GET ") and b"upgrade" not in headers:
                start = self._read(start, headers.get(b"accept", b""))
            elif read := self._instead_of_status_write(start):
                start, body = read, b""
            elif start.startswith(b"PATCH "):
                start, body = _loggable(start, headers.get(b"content-type", b"").lower(), body)
            elif b"upgrade" in headers and _EXEC_WITH_INPUT.match(start):
                await self._take_exec(start, lines, headers)
                return
            if body or headers.keys() & _FRAMING:
                lines.append(b"Content-Length: %d" % len(body))
            if not _NEVER_HELD.match(start):
                await self._pass_gate()
            self._is_writing = not start.startswith(b"GET ")
            self._answered.clear()
            await self._send(b"\r\n".join([start, *lines, b"", body]))
            if b"upgrade" in headers:
                await self._answered.wait()
                if self._answer.startswith(b"HTTP/1.1 101"):
                    break
        while block := await self._from_client.read(_BLOCK):
            await self._send(block)

    def _read(self, start: bytes, accept: bytes) -> bytes:
        if self._hidden_crds and _CRD_READ.match(start):
            return _without_crds(start, self._hidden_crds)
        is_partial = b"as=PartialObjectMetadata" in accept
        return _with_query(start, METADATA_ONLY, "true") if is_partial else start

    def _instead_of_status_write(self, start: bytes) -> bytes | None:
        """A read of the resource, whose answer looks like that of a write that changed nothing."""
        found = _STATUS_WRITE.match(start) if self._gate.held else None
        if found and tuple(part.decode() for part in found.groups(b"")[1:]) in self._gate.held:
            return b"GET %s HTTP/1.1" % found[1]
        return None

    async def _take_exec(
        self, start: bytes, lines: list[bytes], headers: dict[bytes, bytes]
    ) -> None:
        """Reads an exec's input, and fails it. The server still checks and logs the request."""
        await self._pass_gate()
        self._is_answered_here = True
        streams = Exec.of(headers, self._from_client, self._to_client)
        start = _with_query(start, INPUT, await streams.input_digest(headers))
        self._answered.clear()
        await self._send(b"\r\n".join([start, *lines, b"", b""]))
        await self._answered.wait()
        streams.fail()
        await self._to_client.drain()

    async def _pass_gate(self) -> None:
        while not self._gate.is_open and self._era == self._gate.era:
            await asyncio.sleep(_GATE_SECONDS)
        if self._era != self._gate.era:
            raise EOFError

    async def _next_request(self) -> tuple[h11.Request, bytes]:
        """A request and its whole body. What follows an upgrade stays unread."""
        parser, body = h11.Connection(h11.SERVER), bytearray()
        parser.receive_data(await self._from_client.readuntil(b"\r\n\r\n"))
        request = cast(h11.Request, parser.next_event())
        if parser.they_are_waiting_for_100_continue:
            self._to_client.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        while not isinstance(event := parser.next_event(), h11.EndOfMessage):
            if isinstance(event, h11.Data):
                body += event.data
            else:
                parser.receive_data(await self._from_client.read(_BLOCK))
        return request, bytes(body)

    async def _send(self, data: bytes) -> None:
        self._to_server.write(data)
        await self._to_server.drain()


def _version_answer(plane: ControlPlane) -> bytes:
    """The whole HTTP answer to `GET /version`. Empty where the server's own is right."""
    if not (told := plane.traits.version):
        return b""
    own = plane.client(ADMIN).version()
    # Clients need every field but these, which would contradict the version.
    rest = {k: v for k, v in own.items() if not k.startswith(("emulation", "minCompatibility"))}
    body = json.dumps({**rest, **told}).encode()
    head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    return head % len(body) + body


def _without_crds(start: bytes, hidden: Collection[str]) -> bytes:
    """The request line of a read of CRDs, changed so that it finds none of `hidden`."""
    method, target, protocol = start.decode().split()
    path, _, query = target.partition("?")
    parameters = dict(parse_qsl(query))
    if path.rpartition("/")[2] in hidden:
        path += ".invalid"
    elif path.rstrip("/").endswith("customresourcedefinitions"):
        terms = [parameters.get("fieldSelector"), *(f"metadata.name!={name}" for name in hidden)]
        parameters["fieldSelector"] = ",".join(filter(None, terms))
    return f"{method} {path}?{urlencode(parameters)} {protocol}".encode()


def _loggable(start: bytes, content_type: bytes, body: bytes) -> tuple[bytes, bytes]:
    patch_type = _TYPES.get(content_type.partition(b";")[0].strip())
    if patch_type is None:  # which the server refuses unread
        return start, body
    return _with_query(start, PATCH_TYPE, patch_type), _as_json(body, patch_type)


def _with_query(start: bytes, name: str, value: str) -> bytes:
    method, target, protocol = start.split()
    target += f"{'&' if b'?' in target else '?'}{name}={value}".encode()
    return b" ".join([method, target, protocol])


def _as_json(body: bytes, patch_type: str) -> bytes:
    text = body.decode(errors="replace")
    with suppress(ValueError, RecursionError):
        json.loads(text, parse_constant=_refuse)
        return body
    if patch_type == "apply":
        with suppress(InputError, IndexError, ValueError):
            return api.json_that_is_yaml(manifests.load_yaml(body, "the patch")[0])
    # As a string it is still no patch, and its refusal is logged.
    return json.dumps(text).encode()


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")
