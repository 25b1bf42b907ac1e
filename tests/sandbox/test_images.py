import io
import os
import shutil
import tarfile

import pytest

from kubectl_rollsafe.errors import InputError, SandboxError
from kubectl_rollsafe.sandbox.images import fetching, imagefiles
from tests.support import tools
from tests.support.images import (
    ARCHITECTURE,
    crane,
    docker_config,
    guarded,
    layer,
    layout,
    registry,
)

NAME = "example.invalid/operator:v2"
LOWER = layer({"app/old": "1", "app/main": "1"}, {"var/run": "/run", "a/up": "../app"})
UPPER = layer({"app/.wh.old": "", "app/main": "2", "run/pid": "3"})


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tools.path('crane').parent}{os.pathsep}{os.defpath}")
    monkeypatch.setenv("ROLLSAFE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    (tmp_path / "config.json").write_text("{}")
    return tmp_path / "cache" / "images"


def test_each_source_gives_the_same_files(tmp_path):
    digest = layout(tmp_path / "layout", [LOWER, UPPER], Entrypoint=["/app/main"], User="7")
    archive = shutil.make_archive(tmp_path / "oci", "gztar", tmp_path / "layout")
    found = [fetching.fetch(NAME, source=source) for source in (archive, f"{tmp_path}/layout")]
    with registry(tmp_path) as host:
        crane("push", tmp_path / "layout", f"{host}/operator:v2")
        crane("pull", f"{host}/operator:v2", tmp_path / "saved.tar")
        found.append(fetching.fetch(NAME, source=f"{host}/operator:v2"))
        with pytest.raises(SandboxError, match=r"cannot pull .*:v3: the registry has no such"):
            fetching.fetch(f"{host}/operator:v3")
    # The registry is gone.
    found.append(fetching.fetch(NAME, source=f"{host}/operator@{digest}"))
    assert {image.digest for image in found} == {digest}
    for image in (*found, fetching.fetch(NAME, source=f"{tmp_path}/saved.tar")):
        assert (image.reference, image.entrypoint, image.user) == (NAME, ("/app/main",), "7")
        assert {p.name: p.read_text() for p in image.path("/app").iterdir()} == {"main": "2"}
        assert [image.path(name).read_text() for name in ("a/up/main", "var/run/pid")] == ["2", "3"]


def test_an_image_for_another_platform_serves_only_as_a_bundle(tmp_path):
    layout(tmp_path / "layout", [LOWER], architecture="s390x")
    source = str(tmp_path / "layout")
    assert fetching.fetch(NAME, source=source, runnable=False).path("app/main").exists()
    with pytest.raises(SandboxError, match="is for linux/s390x, and this machine is linux/"):
        fetching.fetch(NAME, source=source)


def test_this_platform_is_taken_from_an_index(tmp_path):
    with registry(tmp_path) as host:
        for architecture in ("s390x", ARCHITECTURE):
            files = [layer({"built-for": architecture})]
            layout(tmp_path / architecture, files, architecture=architecture)
            crane("push", tmp_path / architecture, f"{host}/operator:{architecture}")
        parts = [f"--manifest={host}/operator:{tag}" for tag in ("s390x", ARCHITECTURE)]
        crane("index", "append", *parts, f"--tag={host}/operator:v2")
        crane("pull", "--format=oci", f"{host}/operator:v2", tmp_path / "both")
        for source in (f"{host}/operator:v2", str(tmp_path / "both")):
            image = fetching.fetch(NAME, source=source)
            assert image.path("built-for").read_text() == ARCHITECTURE
            assert image.digest == crane("digest", f"{host}/operator:v2")


def test_bad_sources_leave_nothing_in_the_cache(tmp_path, cache):
    layout(tmp_path / "layout", [layer({"big": "x" * 50_000})])
    largest = max(
        (tmp_path / "layout/blobs/sha256").iterdir(), key=lambda blob: blob.stat().st_size
    )
    largest.write_bytes(largest.read_bytes()[:20_000])
    with pytest.raises(SandboxError, match="is damaged"):
        fetching.fetch(NAME, source=str(tmp_path / "layout"))
    with pytest.raises(InputError, match="no such file or folder"):
        fetching.fetch(NAME, source=str(tmp_path / "absent.tar"))
    with pytest.raises(InputError, match="not a complete OCI layout or saved image"):
        fetching.fetch(NAME, source=str(tmp_path / "config.json"))
    assert [path.name for path in cache.iterdir()] == [".lock"]


def test_a_pull_secret_serves_where_the_users_login_does_not(tmp_path):
    digest = layout(tmp_path / "layout", [LOWER])
    with registry(tmp_path) as open_host, guarded(open_host) as host:
        crane("push", tmp_path / "layout", f"{open_host}/operator:v2")
        wrong, right = (_pull_secret(docker_config(each)) for each in (open_host, host))
        with pytest.raises(SandboxError, match=r"denies access .* log in with"):
            fetching.fetch(f"{host}/operator:v2", pull_secrets=[wrong])
        assert fetching.fetch(f"{host}/operator:v2", pull_secrets=[wrong, right]).digest == digest


def test_no_entry_reaches_outside_or_is_left_unreadable(tmp_path):
    outside, root = tmp_path / "outside", tmp_path / "root"
    outside.mkdir()
    (outside / "mine").write_text("mine")
    entries = [
        _entry("../outside/up", b"x"),
        _entry(f"{outside}/absolute", b"x"),
        _link("door", str(outside)),
        _entry("door/through", b"x"),
        _link("door/planted", "x"),
        _link("alias", str(outside / "mine")),
        _entry("alias", b"overwritten"),
        _link("way", str(outside)),
        _entry("stolen", type=tarfile.LNKTYPE, linkname="way/mine"),
        _entry("early", type=tarfile.LNKTYPE, linkname="locked/file"),
        _entry("locked", type=tarfile.DIRTYPE, mode=0),
        _entry("locked/file", b"kept", mode=0o4000),
        _entry("null", type=tarfile.CHRTYPE),
    ]
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for info, content in entries:
            archive.addfile(info, content)
    imagefiles.unpack(io.BytesIO(packed.getvalue()), root, lambda _: None)
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"mine": "mine"}
    assert not (root / "stolen").exists() and not (root / "null").exists()
    assert (root / "early").read_text() == "kept"
    assert (root / "locked/file").stat().st_mode & 0o7777 == 0o600
    assert (root / "locked").stat().st_mode & 0o700 == 0o700
    assert root in imagefiles.locate(root, "/way/../../../../../../mine").parents


def _pull_secret(config):
    return {"kind": "Secret", "stringData": {".dockerconfigjson": config}}


def _entry(name, content=b"", **fields):
    info = tarfile.TarInfo(name)
    for field, value in {"size": len(content), **fields}.items():
        setattr(info, field, value)
    return info, io.BytesIO(content)


def _link(name, target):
    return _entry(name, type=tarfile.SYMTYPE, linkname=target)
