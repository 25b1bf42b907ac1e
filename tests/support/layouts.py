"""Tiny images as OCI layouts, and a registry on loopback to serve them."""

import hashlib
import io
import json
import platform
import re
import shutil
import socket
import subprocess
import tarfile
from contextlib import contextmanager
from pathlib import Path

from tests.support import tools
from tests.support.plane import wait_for

ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
_OCI = "application/vnd.oci.image"


def entry(name, content=b"", **fields):
    """One member of a layer. `fields` are those of a TarInfo."""
    info = tarfile.TarInfo(name)
    info.size = len(content)
    for field, value in fields.items():
        setattr(info, field, value)
    return info, content


def link(name, target):
    return entry(name, type=tarfile.SYMTYPE, linkname=target)


def programs(*names):
    """This machine's, in /bin, with their libraries."""
    paths = {f"bin/{name}": shutil.which(name) for name in names}
    said = subprocess.run(["ldd", *paths.values()], capture_output=True, text=True).stdout
    paths |= {library[1:]: library for library in re.findall(r"(/\S+) \(0x", said)}
    return [entry(name, Path(path).read_bytes(), mode=0o755) for name, path in paths.items()]


def tar(entries):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for info, content in entries:
            archive.addfile(info, io.BytesIO(content))
    return packed.getvalue()


def write(folder, *layers, architecture=ARCHITECTURE, **config):
    """Gives the image's digest."""
    blobs = folder / "blobs" / "sha256"
    blobs.mkdir(parents=True)

    def stored(kind, content):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        digest = hashlib.sha256(data).hexdigest()
        (blobs / digest).write_bytes(data)
        return {"mediaType": f"{_OCI}.{kind}", "digest": f"sha256:{digest}", "size": len(data)}

    parts = [stored("layer.v1.tar", tar(layer)) for layer in layers]
    files = {"type": "layers", "diff_ids": [part["digest"] for part in parts]}
    described = {"os": "linux", "architecture": architecture, "config": config, "rootfs": files}
    head = {"schemaVersion": 2, "mediaType": f"{_OCI}.manifest.v1+json"}
    manifest = head | {"config": stored("config.v1+json", described), "layers": parts}
    listed = stored("manifest.v1+json", manifest)
    (folder / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [listed]}))
    (folder / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')
    return listed["digest"]


def crane(*words):
    done = subprocess.run([tools.path("crane"), *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@contextmanager
def registry():
    """Gives its host and port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        place = probe.getsockname()

    def listens():
        with socket.socket() as client:
            return client.connect_ex(place) == 0

    address = "{}:{}".format(*place)
    command = [tools.path("crane"), "registry", "serve", "--address", address]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(listens, "the registry")
            yield address
        finally:
            server.kill()
