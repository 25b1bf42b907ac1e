"""Keeps a rehearsed command off the network, with namespaces that need no root."""

import errno
import os
import re
import shutil
import socket
import struct
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from kubectl_rollsafe.errors import SandboxError

NETWORK = ("--user", "--map-root-user", "--net")
# With its own process ids too, even a child that makes itself a daemon ends with the worker.
PROCESSES = ("--pid", "--fork", "--kill-child", "--mount-proc")
_ENGINES = frozenset({"docker", "docker-compose", "podman", "podman-compose", "nerdctl"})
_LAUNCHERS = frozenset(
    {"sh", "bash", "dash", "zsh", "env", "sudo", "doas", "nice", "nohup", "timeout", "stdbuf"}
)
_RISK = "pass --allow-network if the operator can do no harm to what it reaches from here"
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1
_MS_BIND = 4096
_AF_NETLINK = 16
# RTM_NEWROUTE, as a request to create and acknowledge.
_NEW_ROUTE = (24, 0x405)
# The local table, set at boot, in the host's scope, of type local.
_LOCAL_ROUTE = (255, 3, 254, 2)
_RTA_OIF = 4


def wrapper(command: Sequence[str]) -> list[str]:
    """The words that start a program with only loopback. Refuses where that would not hold."""
    if engine := _engine(command):
        raise SandboxError(
            f"{engine} runs the operator outside the sandbox's network, where it can reach "
            f"production; copy the binary out of the image and run that, or {_RISK}"
        )
    unshare = shutil.which("unshare") if sys.platform == "linux" else None
    if not unshare:
        raise SandboxError(
            f"cannot cut the operator off from the network without Linux's `unshare`; {_RISK}"
        )
    for flags in (NETWORK + PROCESSES, (*NETWORK, "--mount"), NETWORK):
        trial = subprocess.run([unshare, *flags, unshare, "--version"], capture_output=True)
        if trial.returncode == 0:
            return [unshare, *flags]
    raise _refusal(" ".join(trial.stderr.decode(errors="replace").split()))


def pods_refusal(cause: str) -> SandboxError:
    return SandboxError(
        f"this system cannot isolate the operator's pod ({cause}); run the same command in a "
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
                raise _refusal("the new namespace has routes")
            fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    except OSError as error:
        raise _refusal(f"loopback: {error.strerror}") from error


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


def cover(target: Path, replacement: Path) -> None:
    """After `enter`: shows one file in another's place, if the worker has mounts of its own."""
    import ctypes

    ctypes.CDLL(None).mount(bytes(replacement), bytes(target), None, ctypes.c_ulong(_MS_BIND), None)


def _refusal(cause: str) -> SandboxError:
    return SandboxError(
        f"this system does not give the operator a network of its own ({cause}); "
        f"allow unprivileged user namespaces, or {_RISK}"
    )


def _engine(command: Sequence[str]) -> str | None:
    program = Path(command[0])
    names = [program.name, Path(shutil.which(program) or program).resolve().name]
    if program.name in _LAUNCHERS:
        words = re.split(r"""[\s;&|()"'`]+""", " ".join(command[1:]))
        names += [Path(word).name for word in words]
    return next((name for name in names if name in _ENGINES), None)
