"""The node's programs, unpacked into the cache. Nothing is installed."""

import os
import subprocess
import tempfile
from functools import cache as once
from pathlib import Path

from kubectl_rollsafe.sandbox import cache, conda
from tests.support import tools

_DEBIAN = ("containerd", "runc", "containernetworking-plugins", "iptables", "busybox-static")


@once
def debian():
    """The folder into which Debian's packages are unpacked."""
    cache.keep(folder := cache.folder() / "node" / "debian", _unpack)
    return folder


def busybox():
    return next(debian().glob("**/bin/busybox"))


@once
def environment():
    """The variables under which the kubelet, kube-proxy and Debian's programs are found and run."""
    version = tools.servers().version
    node = conda.installed("kubernetes-node").get(version)
    node = node or conda.install("kubernetes-node", lambda _: version)
    folders = node, debian() / "usr/bin", debian() / "usr/sbin", busybox().parent, os.defpath
    libraries = next(debian().glob("usr/lib/*/xtables"))
    return {
        "PATH": os.pathsep.join(map(str, folders)),
        "LD_LIBRARY_PATH": str(libraries.parent),
        "XTABLES_LIBDIR": str(libraries),
    }


def _unpack(folder):
    with tempfile.TemporaryDirectory() as state:
        for name in "lists", "archives":
            Path(state, name, "partial").mkdir(parents=True)
        # With lists of its own, apt leaves the machine's alone.
        options = f"Dir::State::Lists={state}/lists", f"Dir::Cache={state}", "Debug::NoLocking=1"
        apt = ["apt-get", "-qq", *(f"-o{each}" for each in (*options, "APT::Sandbox::User=root"))]
        subprocess.run([*apt, "update"], check=True)
        fetch = "install", "--download-only", "--reinstall", "--no-install-recommends"
        subprocess.run([*apt, *fetch, *_DEBIAN], check=True)
        for package in Path(state, "archives").glob("*.deb"):
            subprocess.run(["dpkg", "--extract", package, folder], check=True)
    for name in "iptables", "iptables-save", "iptables-restore":
        (folder / "usr/sbin" / name).symlink_to("xtables-nft-multi")
