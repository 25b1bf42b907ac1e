"""Keeps a sandbox off the network, with namespaces that need no root."""

import errno
import os
import shutil
import socket
import struct
import subprocess
import sys
from functools import cache
from pathlib import Path

from kubectl_rollsafe.errors import SandboxError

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


@cache
def wrapper() -> tuple[str, ...]:
    """The words that start a program with only loopback. Raises where this system cannot."""
    unshare = shutil.which("unshare") if sys.platform == "linux" else None
    if not unshare:
        raise refusal("that takes Linux, and its `unshare`")
    words = (unshare, *_NAMESPACES)
    if (trial := subprocess.run([*words, unshare, "--version"], capture_output=True)).returncode:
        raise refusal(" ".join(trial.stderr.decode(errors="replace").split()))
    return words


def refusal(cause: str) -> SandboxError:
    return SandboxError(
        f"this system cannot isolate a rehearsal ({cause}); run the same command in a "
        "Linux VM or in CI, outside a container or in a privileged one, with unprivileged user "
        "namespaces allowed (on Ubuntu: sysctl kernel.apparmor_restrict_unprivileged_userns=0)"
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
