"""Sees each attempt at a TCP connection in an isolated network, where all of it crosses `lo`."""

import ctypes
import ipaddress
import select
import socket
import struct
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

_ETH_P_ALL = 3
_SO_ATTACH_FILTER = 26
_SOL_PACKET = 263
_PACKET_STATISTICS = 6
_PACKET_IGNORE_OUTGOING = 23
_BUFFER_BYTES = 4 << 20
_LISTEN = "0A"
# Classic BPF, from the IP header on: (operation, skip if true, skip if false, operand).
_ONLY_SYN = (
    (0x30, 0, 0, 0),  # load the first byte
    (0x74, 0, 0, 4),  # shift it down to the IP version
    (0x15, 0, 5, 4),  # IPv4?
    (0x30, 0, 0, 9),  # load the protocol
    (0x15, 0, 9, 6),  # TCP?
    (0xB1, 0, 0, 0),  # take the header's length
    (0x50, 0, 0, 13),  # load the flags behind it
    (0x05, 0, 0, 3),  # skip the IPv6 part
    (0x30, 0, 0, 6),  # load IPv6's next header
    (0x15, 0, 4, 6),  # TCP?
    (0x30, 0, 0, 53),  # load the flags
    (0x54, 0, 0, 0x12),  # keep SYN and ACK
    (0x15, 0, 1, 0x02),  # SYN alone?
    (0x06, 0, 0, 128),  # pass the headers on
    (0x06, 0, 0, 0),  # drop it
)


class Connections:
    """Watches a network for connections that nothing accepts.

    Raises OSError where the system lets no one see packets.
    """

    def __init__(self, own: Collection[tuple[str, int]]) -> None:
        # When it last dialled in vain.
        self.last: float | None = None
        self._own = own
        self._unanswered: set[tuple[str, int]] = set()
        self._lock = threading.Lock()
        self._socket = socket.socket(getattr(socket, "AF_PACKET", -1), socket.SOCK_DGRAM, 0)
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *op) for op in _ONLY_SYN))
        program = struct.pack("HP", len(_ONLY_SYN), ctypes.addressof(code))
        self._socket.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, program)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
        with suppress(OSError):  # an older kernel shows each packet twice
            self._socket.setsockopt(_SOL_PACKET, _PACKET_IGNORE_OUTGOING, 1)
        self._socket.bind(("lo", _ETH_P_ALL))
        self._socket.setblocking(False)
        self.thread = threading.Thread(target=self._watch, name="connection watch", daemon=True)
        self.thread.start()

    def take(self) -> set[tuple[str, int]]:
        """The addresses and ports dialled in vain since the last call."""
        self._read()
        with self._lock:
            found, self._unanswered = self._unanswered, set()
        return found

    def missed_any(self) -> bool:
        """Whether a burst has overrun the kernel's buffer since the last call."""
        _, dropped = struct.unpack(
            "II", self._socket.getsockopt(_SOL_PACKET, _PACKET_STATISTICS, 8)
        )
        return bool(dropped)

    def _watch(self) -> None:
        while select.select([self._socket], [], []):
            self._read()

    def _read(self) -> None:
        with self._lock:
            dialled = set()
            with suppress(BlockingIOError):
                while True:
                    dialled.add(_destination(self._socket.recv(128)))
            if new := dialled.difference(self._unanswered, self._own):
                self._unanswered |= new - _listeners()
            if not dialled.isdisjoint(self._unanswered):
                self.last = time.monotonic()


def _destination(packet: bytes) -> tuple[str, int]:
    is_v4 = packet[0] >> 4 == 4
    address, tcp = (packet[16:20], (packet[0] & 15) * 4) if is_v4 else (packet[24:40], 40)
    return str(ipaddress.ip_address(address)), int.from_bytes(packet[tcp + 2 : tcp + 4])


def _listeners() -> set[tuple[str, int]]:
    """The addresses and ports that are listened on.

    A wildcard stays as it is, and so matches nothing: the operator's own port is no pod's.
    """
    found = set()
    for table in Path("/proc/thread-self/net").glob("tcp*"):
        for row in map(str.split, table.read_text().splitlines()[1:]):
            if row[3] == _LISTEN:
                digits, port = row[1].split(":")
                words = [int(digits[i : i + 8], 16) for i in range(0, len(digits), 8)]
                address = ipaddress.ip_address(struct.pack(f"={len(words)}I", *words))
                found.add((str(getattr(address, "ipv4_mapped", None) or address), int(port, 16)))
    return found
