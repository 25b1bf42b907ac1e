"""Images for tests: OCI layouts written by hand, and a registry on loopback to serve them."""

import base64
import hashlib
import io
import json
import platform
import socket
import subprocess
import tarfile
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from kubectl_rollsafe.sandbox.processes import Child
from tests.support import tools
from tests.support.plane import wait_for

ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
_TYPE = "application/vnd.oci.image"
_LOGIN = base64.b64encode(b"reader:open-sesame").decode()


def layer(files, links=None, hard_links=None):
    """A tar of `files`, each given as text or as the Path of a file to copy."""
    links = links or {}
    folders = {str(parent) for name in (*files, *links) for parent in Path(name).parents[:-1]}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:

        def add(name, data=b"", **fields):
            entry = tarfile.TarInfo(name)
            for field, value in {"mode": 0o755, "size": len(data), **fields}.items():
                setattr(entry, field, value)
            tar.addfile(entry, io.BytesIO(data))

        for name in sorted(folders):
            add(name, type=tarfile.DIRTYPE, mode=0o1777 if name == "tmp" else 0o755)
        for name, source in files.items():
            add(name, source.read_bytes() if isinstance(source, Path) else source.encode())
        for name, target in links.items():
            add(name, type=tarfile.SYMTYPE, linkname=target)
        for name, target in (hard_links or {}).items():
            add(name, type=tarfile.LNKTYPE, linkname=target)
    return packed.getvalue()


def layout(folder, layers, architecture=ARCHITECTURE, packed=None, name=None, **config):
    """Writes an OCI layout, and returns the image's digest. `config` has keys like Entrypoint.

    `packed` are the layers as they are stored, if they are compressed.
    """
    blobs = folder / "blobs" / "sha256"
    blobs.mkdir(parents=True)

    def blob(kind, data):
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        digest = hashlib.sha256(data).hexdigest()
        (blobs / digest).write_bytes(data)
        return {"mediaType": f"{_TYPE}.{kind}", "digest": f"sha256:{digest}", "size": len(data)}

    tars = [blob("layer.v1.tar", data) for data in packed or layers]
    plain = [f"sha256:{hashlib.sha256(data).hexdigest()}" for data in layers]
    rootfs = {"type": "layers", "diff_ids": plain}
    about = {"architecture": architecture, "os": "linux", "config": config, "rootfs": rootfs}
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{_TYPE}.manifest.v1+json",
        "config": blob("config.v1+json", about),
        "layers": tars,
    }
    entry = blob("manifest.v1+json", manifest)
    entry |= {"annotations": {"org.opencontainers.image.ref.name": name}} if name else {}
    (folder / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [entry]}))
    (folder / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')
    return entry["digest"]


def crane(*words):
    done = subprocess.run([tools.path("crane"), *map(str, words)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@contextmanager
def registry(folder):
    """Yields its `host:port`."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [tools.path("crane"), "registry", "serve", f"--address=127.0.0.1:{port}"]
    server = Child(command, folder / "registry.log", {})

    def is_up():
        assert server.exit_code() is None, server.tail(5)
        with socket.socket() as attempt:
            return attempt.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_for(is_up, "the registry")
        yield f"127.0.0.1:{port}"
    finally:
        server.kill()


@contextmanager
def guarded(upstream, login=_LOGIN, edit=bytes):
    """A registry in front of that one, which wants the login of `docker_config`, or none."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if login and self.headers["Authorization"] != f"Basic {login}":
                self.answer(401, {"WWW-Authenticate": 'Basic realm="tests"'}, b"")
                return
            with closing(HTTPConnection(upstream)) as connection:
                connection.request(self.command, self.path)
                response = connection.getresponse()
                self.answer(response.status, response.headers, edit(response.read()))

        do_HEAD = do_GET  # noqa: N815

        def answer(self, status, headers, body):
            self.send_response(status)
            for name, value in headers.items():
                if name != "Transfer-Encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def docker_config(host):
    return json.dumps({"auths": {host: {"auth": _LOGIN}}})
