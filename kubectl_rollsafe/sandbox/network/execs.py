"""Takes the input of an exec, which a client sends only once its streams are open.

No kubelet is there to open them. So this speaks just enough of Kubernetes' two stream protocols to
read the input, and then reports that the command failed.
"""

import asyncio
import base64
import hashlib
import json
import struct
import zlib
from abc import ABC, abstractmethod
from asyncio import StreamReader, StreamWriter
from collections.abc import Mapping
from contextlib import suppress

# A judgment: older protocols cannot say that the input has ended, so this much silence does.
_SILENCE_SECONDS = 1
_LONGEST_SECONDS = 10
_FAILURE = json.dumps({"status": "Failure", "message": "no container runs in a rehearsal"}).encode()


class Exec(ABC):
    """One exec, from the client's request for an upgrade on."""

    def __init__(self, reader: StreamReader, writer: StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    @staticmethod
    def of(headers: Mapping[bytes, bytes], reader: StreamReader, writer: StreamWriter) -> "Exec":
        is_websocket = headers[b"upgrade"].lower() == b"websocket"
        return (_WebSocket if is_websocket else _Spdy)(reader, writer)

    async def input_digest(self, headers: Mapping[bytes, bytes]) -> str:
        """The SHA-256 of all that the client sends as the command's input."""
        lines = [b"HTTP/1.1 101 Switching Protocols", b"Connection: Upgrade"]
        self._writer.write(b"\r\n".join([*lines, *self._agreement(headers), b"", b""]))
        digest = hashlib.sha256()
        with suppress(TimeoutError, asyncio.IncompleteReadError):
            async with asyncio.timeout(_LONGEST_SECONDS):
                while (part := await asyncio.wait_for(self._next(), _SILENCE_SECONDS)) is not None:
                    digest.update(part)
        return digest.hexdigest()

    @abstractmethod
    def fail(self) -> None:
        """Ends the streams with an error."""

    @abstractmethod
    def _agreement(self, headers: Mapping[bytes, bytes]) -> list[bytes]:
        """The headers that accept the upgrade."""

    @abstractmethod
    async def _next(self) -> bytes | None:
        """The input in the next frame, or None once it has ended."""


class _WebSocket(Exec):
    """RFC 6455. The first byte of each message names its stream."""

    _KEY_SUFFIX = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
    _CONTINUED, _BINARY, _CLOSE, _IS_LAST = 0, 2, 8, 0x80
    _INPUT, _ERROR, _END_OF_STREAM = b"\0", b"\3", b"\xff"
    _stream = b""

    def _agreement(self, headers: Mapping[bytes, bytes]) -> list[bytes]:
        key = headers.get(b"sec-websocket-key", b"") + self._KEY_SUFFIX
        proof = base64.b64encode(hashlib.sha1(key, usedforsecurity=False).digest())
        wanted = headers.get(b"sec-websocket-protocol", b"").partition(b",")[0]
        named = [b"Sec-WebSocket-Protocol: " + wanted] if wanted else []
        return [b"Upgrade: websocket", b"Sec-WebSocket-Accept: " + proof, *named]

    async def _next(self) -> bytes | None:
        read = self._reader.readexactly
        first, second = await read(2)
        operation, size = first & 15, second & 127
        size = int.from_bytes(await read(2 if size == 126 else 8)) if size >= 126 else size
        mask, masked = await read(4), await read(size)
        data = (int.from_bytes(masked) ^ int.from_bytes((mask * size)[:size])).to_bytes(size)
        if operation >= self._CLOSE:
            return None if operation == self._CLOSE else b""
        if operation != self._CONTINUED:
            self._stream, data = data[:1], data[1:]
        if self._stream == self._END_OF_STREAM:
            return None
        return data if self._stream == self._INPUT else b""

    def fail(self) -> None:
        for operation, data in (self._BINARY, self._ERROR + _FAILURE), (self._CLOSE, b"\x03\xe8"):
            self._writer.write(bytes([self._IS_LAST | operation, len(data)]) + data)


class _Spdy(Exec):
    """SPDY 3.1. A client opens the stream for errors first, and sends data only as input."""

    _CONTROL, _OPEN, _REPLY, _IS_LAST = 0x8003, 1, 2, 1

    def __init__(self, reader: StreamReader, writer: StreamWriter) -> None:
        super().__init__(reader, writer)
        self._streams: list[bytes] = []
        self._packer = zlib.compressobj()

    def _agreement(self, headers: Mapping[bytes, bytes]) -> list[bytes]:
        return [b"Upgrade: SPDY/3.1", b"X-Stream-Protocol-Version: v4.channel.k8s.io"]

    async def _next(self) -> bytes | None:
        head = await self._reader.readexactly(8)
        data = await self._reader.readexactly(int.from_bytes(head[5:]))
        if head[:4] == struct.pack("!HH", self._CONTROL, self._OPEN):
            self._streams.append(data[:4])
            no_headers = self._packer.compress(bytes(4)) + self._packer.flush(zlib.Z_SYNC_FLUSH)
            self._send(struct.pack("!HH", self._CONTROL, self._REPLY), 0, data[:4] + no_headers)
        is_input = head[:4] in self._streams[1:2]
        if is_input and head[4] & self._IS_LAST and not data:
            return None
        return data if is_input else b""

    def fail(self) -> None:
        for position, stream in enumerate(self._streams):
            if position == 0:
                self._send(stream, 0, _FAILURE)
            self._send(stream, self._IS_LAST, b"")

    def _send(self, start: bytes, flags: int, data: bytes) -> None:
        self._writer.write(start + bytes([flags]) + len(data).to_bytes(3) + data)
