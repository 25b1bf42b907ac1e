"""Keeps a sandbox off the network and off the disk, with namespaces that need no root."""

import ctypes
import errno
import os
import shutil
import socket
import struct
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.sandbox import engine

# With its own process ids too, even a child that makes itself a daemon ends with the worker.
_NAMESPACES = (
    *("--user", "--map-root-user", "--net"),
    *("--pid", "--fork", "--kill-child", "--mount-proc"),
)
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1
_AF_NETLINK = 16
# RTM_NEWROUTE, as a request to create and acknowledge.
_NEW_ROUTE = (24, 0x405)
# The local table, set at boot, in the host's scope, of type local.
_LOCAL_ROUTE = (255, 3, 254, 2)
_RTA_OIF = 4
_MNT_DETACH = 2
_LEAST_ROOM = 1 << 20


def wrapper() -> tuple[str, ...]:
    """The words that start a program with only loopback. Raises where this system cannot."""
    if engine.is_used():
        return _tried(*engine.command(unshare := engine.PROGRAMS / "unshare"), unshare=unshare)
    if not (found := shutil.which("unshare")):
        raise refusal("there is no `unshare` on PATH; it comes with util-linux")
    return _tried(found, unshare=Path(found))


@cache
def _tried(*start: str, unshare: Path) -> tuple[str, ...]:
    words = (*start, *_NAMESPACES)
    require(*words, unshare, "--version")
    return words


def require(*words: str | Path) -> None:
    """Raises if this trial of some isolation fails."""
    trial = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    if trial.returncode:
        raise refusal(" ".join(trial.stderr.split()))


def refusal(cause: str) -> SandboxError:
    return SandboxError(
        f"this system cannot isolate a rehearsal ({cause}); run the same command in a Linux VM or "
        "in CI, with unprivileged user namespaces allowed (on Ubuntu: sysctl "
        "kernel.apparmor_restrict_unprivileged_userns=0; in a container: --security-opt "
        "seccomp=unconfined, apparmor=unconfined and systempaths=unconfined)"
    )


@contextmanager
def in_memory(folder: Path) -> Iterator[None]:
    """Within the new namespace: what goes into the empty folder ends with its last process."""
    libc, name = ctypes.CDLL(None, use_errno=True), os.fsencode(folder)
    if libc.mount(b"tmpfs", name, b"tmpfs", ctypes.c_ulong(0), b"mode=0700"):
        raise refusal(f"tmpfs: {os.strerror(ctypes.get_errno())}")
    try:
        yield
    except Exception:
        require_room(folder)  # the better explanation
        raise
    finally:
        libc.umount2(name, _MNT_DETACH)


def require_room(folder: Path) -> None:
    """A full folder may have cost the audit log an entry, of which nobody would hear."""
    if (usage := shutil.disk_usage(folder)).free < _LEAST_ROOM:
        raise SandboxError(
            f"the sandbox's folder is full: it is kept in memory, and may take {usage.total >> 20} "
            "MiB; see what the operator writes to its volumes, or use a machine with more memory"
        )


def enter() -> None:
    """Within the new namespace: checks that it has no way out, and brings its loopback up."""
    import fcntl

    try:
        with socket.socket() as control:
            # Idle tunnel devices appear in every namespace, so routes are what tells.
            if Path("/proc/thread-self/net/route").read_text().splitlines()[1:]:
                raise refusal("the new namespace has routes")
            fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    except OSError as error:
        raise refusal(f"loopback: {error.strerror}") from error


def make_every_address_local() -> None:
    """After `enter`: a connection to any address then crosses `lo`, where it can be seen."""
    device = struct.pack("HHI", 8, _RTA_OIF, socket.if_nametoindex("lo"))
    for family in (socket.AF_INET, socket.AF_INET6):
        route = struct.pack("B3x4B4x", family, *_LOCAL_ROUTE) + device
        with socket.socket(_AF_NETLINK, socket.SOCK_RAW) as kernel:
            kernel.send(struct.pack("IHH8x", 16 + len(route), *_NEW_ROUTE) + route)
            code = -struct.unpack_from("i", kernel.recv(4096), 16)[0]
        lacks_ipv6 = family == socket.AF_INET6 and code in (errno.EOPNOTSUPP, errno.EACCES)
        if code and not lacks_ipv6:
            raise OSError(code, os.strerror(code))
