import base64
import http.server
import io
import json
import os
import shutil
import tarfile
import threading
import urllib.request
from contextlib import contextmanager

import pytest

from kubectl_rollsafe.errors import InputError, SandboxError
from kubectl_rollsafe.sandbox import images
from kubectl_rollsafe.sandbox.pods import imagefiles
from tests.support import layouts, tools
from tests.support.layouts import entry, link

NAME = "example.invalid/operator:v2"
LOWER = [
    entry("app/old", b"1"),
    entry("app/main", b"1"),
    link("var/run", "/run"),
    link("a/up", "../app"),
]
UPPER = [entry("app/.wh.old"), entry("app/main", b"2", mode=0o755), entry("run/pid", b"3")]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tools.path('crane').parent}{os.pathsep}{os.defpath}")
    monkeypatch.setenv("ROLLSAFE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    (tmp_path / "config.json").write_text("{}")
    return tmp_path / "cache" / "images"


def test_each_source_gives_the_same_files(tmp_path):
    digest = layouts.write(tmp_path / "layout", LOWER, UPPER, Entrypoint=["/app/main"], User="7")
    archive = shutil.make_archive(tmp_path / "oci", "gztar", tmp_path / "layout")
    found = [images.fetch(NAME, source=source) for source in (archive, f"{tmp_path}/layout")]
    with layouts.registry() as host:
        layouts.crane("push", tmp_path / "layout", f"{host}/operator:v2")
        layouts.crane("pull", f"{host}/operator:v2", tmp_path / "saved.tar")
        found.append(images.fetch(NAME, source=f"{host}/operator:v2"))
        with pytest.raises(SandboxError, match=r"cannot pull .*:v3: the registry has no such"):
            images.fetch(f"{host}/operator:v3")
    # The registry is gone.
    found.append(images.fetch(NAME, source=f"{host}/operator@{digest}"))
    assert {image.digest for image in found} == {digest}
    for image in (*found, images.fetch(NAME, source=f"{tmp_path}/saved.tar")):
        assert (image.reference, image.entrypoint, image.user) == (NAME, ("/app/main",), "7")
        assert {p.name: p.read_text() for p in image.path("/app").iterdir()} == {"main": "2"}
        assert [image.path(name).read_text() for name in ("a/up/main", "var/run/pid")] == ["2", "3"]


def test_an_image_for_another_platform_serves_only_as_a_bundle(tmp_path):
    layouts.write(tmp_path / "layout", LOWER, architecture="s390x")
    source = str(tmp_path / "layout")
    assert images.fetch(NAME, source=source, runnable=False).path("app/main").exists()
    with pytest.raises(SandboxError, match="is for linux/s390x, and this machine is linux/"):
        images.fetch(NAME, source=source)


def test_this_platform_is_taken_from_an_index(tmp_path):
    with layouts.registry() as host:
        for architecture in ("s390x", layouts.ARCHITECTURE):
            files = [entry("built-for", architecture.encode())]
            layouts.write(tmp_path / architecture, files, architecture=architecture)
            layouts.crane("push", tmp_path / architecture, f"{host}/operator:{architecture}")
        parts = [f"--manifest={host}/operator:{tag}" for tag in ("s390x", layouts.ARCHITECTURE)]
        layouts.crane("index", "append", *parts, f"--tag={host}/operator:v2")
        layouts.crane("pull", "--format=oci", f"{host}/operator:v2", tmp_path / "both")
        for source in (f"{host}/operator:v2", str(tmp_path / "both")):
            image = images.fetch(NAME, source=source)
            assert image.path("built-for").read_text() == layouts.ARCHITECTURE
            assert image.digest == layouts.crane("digest", f"{host}/operator:v2")


def test_bad_sources_leave_nothing_in_the_cache(tmp_path, cache):
    layouts.write(tmp_path / "layout", [entry("big", bytes(50_000))])
    layer = max((tmp_path / "layout/blobs/sha256").iterdir(), key=lambda blob: blob.stat().st_size)
    layer.write_bytes(layer.read_bytes()[:20_000])
    with pytest.raises(SandboxError, match="is damaged"):
        images.fetch(NAME, source=str(tmp_path / "layout"))
    with pytest.raises(InputError, match="no such file or folder"):
        images.fetch(NAME, source=str(tmp_path / "absent.tar"))
    with pytest.raises(InputError, match="no whole OCI layout or saved image"):
        images.fetch(NAME, source=str(tmp_path / "config.json"))
    assert [path.name for path in cache.iterdir()] == [".lock"]


def test_a_pull_secret_serves_where_the_users_login_does_not(tmp_path):
    digest = layouts.write(tmp_path / "layout", LOWER)
    with layouts.registry() as open_host, _with_login(open_host, "bot:right") as host:
        layouts.crane("push", tmp_path / "layout", f"{open_host}/operator:v2")
        wrong, right = (_pull_secret(host, password) for password in ("wrong", "right"))
        with pytest.raises(SandboxError, match=r"denies access .* log in with"):
            images.fetch(f"{host}/operator:v2", pull_secrets=[wrong])
        assert images.fetch(f"{host}/operator:v2", pull_secrets=[wrong, right]).digest == digest


def test_no_entry_reaches_outside_or_is_left_unreadable(tmp_path):
    outside, root = tmp_path / "outside", tmp_path / "root"
    outside.mkdir()
    (outside / "mine").write_text("mine")
    entries = [
        entry("../outside/up", b"x"),
        entry(f"{outside}/absolute", b"x"),
        link("door", str(outside)),
        entry("door/through", b"x"),
        link("door/planted", "x"),
        link("alias", str(outside / "mine")),
        entry("alias", b"overwritten"),
        link("way", str(outside)),
        entry("stolen", type=tarfile.LNKTYPE, linkname="way/mine"),
        entry("early", type=tarfile.LNKTYPE, linkname="locked/file"),
        entry("locked", type=tarfile.DIRTYPE, mode=0),
        entry("locked/file", b"kept", mode=0o4000),
        entry("null", type=tarfile.CHRTYPE),
    ]
    imagefiles.unpack(io.BytesIO(layouts.tar(entries)), root, lambda _: None)
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"mine": "mine"}
    assert not (root / "stolen").exists() and not (root / "null").exists()
    assert (root / "early").read_text() == "kept"
    assert (root / "locked/file").stat().st_mode & 0o7777 == 0o600
    assert (root / "locked").stat().st_mode & 0o700 == 0o700
    assert root in imagefiles.locate(root, "/way/../../../../../../mine").parents


def _pull_secret(host, password):
    config = {"auths": {host: {"username": "bot", "password": password}}}
    return {"kind": "Secret", "stringData": {".dockerconfigjson": json.dumps(config)}}


@contextmanager
def _with_login(registry, login):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    class Guard(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = 401, {"WWW-Authenticate": 'Basic realm="test"'}, b""
            if (
                self.headers["Authorization"]
                == f"Basic {base64.b64encode(login.encode()).decode()}"
            ):
                with direct.open(f"http://{registry}{self.path}") as answer:
                    status, headers, body = 200, answer.headers, answer.read()
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Guard) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()
