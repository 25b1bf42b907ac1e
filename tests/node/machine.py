"""The machine around the node: what the node borrows from it, and what must stay as it is."""

import ctypes
import os
import re
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.node import programs
from tests.support.plane import wait_for

_CONTROLLERS = {
    *("cpu", "cpuacct", "cpuset", "memory", "devices", "freezer", "blkio", "pids"),
    "name=systemd",
}
_CGROUP = "rollsafe-node-"
_LIMITS = (
    *("cpu.shares", "cpu.cfs_quota_us", "cpuset.cpus", "cpuset.mems", "memory.limit_in_bytes"),
    *("devices.list", "pids.max", "notify_on_release", "release_agent"),
)
# Where the node's programs would leave files.
_USUAL_FOLDERS = (
    *("/var/lib/kubelet", "/var/lib/containerd", "/var/lib/cni", "/var/log/pods"),
    *("/run/containerd", "/run/netns", "/etc/cni", "/opt/containerd", "/usr/libexec/kubernetes"),
)
_CLONE_NEWNET = 0x40000000


def unfit():
    """Why no node can run here, or None."""
    if os.geteuid():
        return "the node needs root"
    if not Path("/etc/debian_version").exists():
        return "the node takes containerd from Debian or Ubuntu"
    if missing := _CONTROLLERS - {c for names in _own_cgroups() for c in names.split(",")}:
        return f"the node needs cgroup v1, and this machine has none for {min(missing)}"
    return None


@contextmanager
def network(entered=None):
    """Moves this thread, and what it starts, into a new network or the one that is `entered`.

    Yields the network that it came from.
    """

    def call(name, *args):
        if getattr(ctypes.CDLL(None, use_errno=True), name)(*args, _CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")

    with Path("/proc/thread-self/ns/net").open() as before:
        call("setns", entered.fileno()) if entered else call("unshare")
        try:
            yield before
        finally:
            call("setns", before.fileno())


@contextmanager
def child_cgroups():
    """Yields a new cgroup below our own in each hierarchy, so that our limits hold for the node."""
    children = {names: own / f"{_CGROUP}{os.getpid()}" for names, own in _own_cgroups().items()}
    try:
        for child in children.values():
            child.mkdir()
            for name in "cpuset.cpus", "cpuset.mems":
                if (child / name).exists():
                    (child / name).write_text((child.parent / name).read_text())
            # Or on a busy machine, all the node's processes together would count as one.
            if (child / "cpu.shares").exists():
                (child / "cpu.shares").write_text(str(8 * 1024))
        yield children
    finally:
        for child in children.values():
            wait_for(lambda child=child: _removed(child), f"the processes in {child} to end")


def settings():
    """Every setting that a node might change, by name, as the calling thread's network has it."""
    files = [*Path("/proc/sys").rglob("*"), *Path("/sys/module").glob("*/parameters/*")]
    files = list(filter(_is_setting, files))
    files += [own / name for own in _own_cgroups().values() for name in _LIMITS]
    files += map(Path, ("/proc/self/mountinfo", "/proc/self/cgroup", "/proc/thread-self/net/route"))
    found = {}
    for path in files:
        with suppress(OSError):
            found[str(path)] = path.read_bytes()
    rules = subprocess.check_output(["iptables-save"], env=programs.environment(), text=True)
    return found | {
        "iptables": re.sub(r"#.*|\[\d+:\d+\]", "", rules),
        "links": socket.if_nameindex(),
        "modules": sorted(path.name for path in Path("/sys/module").iterdir()),
        "folders": [folder for folder in _USUAL_FOLDERS if Path(folder).exists()],
        "cgroups": sorted(
            path
            for own in _own_cgroups().values()
            for pattern in ("kube*", f"{_CGROUP}{os.getpid()}")
            for path in own.glob(pattern)
        ),
    }


def changed_since(before):
    """The names of the settings that differ now."""
    now = settings()
    return sorted(name for name in before.keys() | now.keys() if before.get(name) != now.get(name))


def _is_setting(path):
    # The rest are counters.
    return path.is_file() and path.stat().st_mode & 0o200 and path.name != "ns_last_pid"


def _own_cgroups():
    """This process's folder in each v1 hierarchy that the node needs, by its controllers."""
    rows = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    return {
        names: Path(f"/sys/fs/cgroup/{names.removeprefix('name=')}{path}")
        for _, names, path in rows
        if set(names.split(",")) & _CONTROLLERS
    }


def _removed(cgroup):
    with suppress(OSError):  # a process in it has not ended yet
        for folder, _, _ in os.walk(cgroup, topdown=False):
            Path(folder).rmdir()
    return not cgroup.exists()
