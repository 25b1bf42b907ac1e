import gzip
import io
import json
import os
import shutil
import tarfile

import pytest
from backports import zstd

from kubectl_rollsafe.commands.rehearse.release.reading import ImageSources
from kubectl_rollsafe.errors import InputError, SandboxError
from kubectl_rollsafe.sandbox.images import fetching, imagefiles, logins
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


def test_a_login_reaches_crane_through_no_file_and_no_argument(tmp_path, monkeypatch):
    layout(tmp_path / "layout", [LOWER])
    spy, scratch = tmp_path / "bin" / "crane", tmp_path / "scratch"
    spy.parent.mkdir(), scratch.mkdir()
    real = shutil.which("crane")
    spy.write_text(
        f'#!/bin/sh\n(echo "$@"; env; ls {scratch}) >> {tmp_path}/seen\nexec {real} "$@"'
    )
    spy.chmod(0o755)
    monkeypatch.setenv("PATH", str(spy.parent), prepend=os.pathsep)
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    with registry(tmp_path) as open_host, guarded(open_host) as host:
        crane("push", tmp_path / "layout", f"{open_host}/operator:v2")
        config = docker_config(host.replace("127", "*"))
        image = fetching.fetch(f"{host}/operator:v2", pull_secrets=[_pull_secret(config)])
    (login,) = json.loads(config)["auths"].values()
    seen = (tmp_path / "seen").read_text()
    assert image.path("app/main").exists()
    assert "blob --" in seen and login["auth"] not in seen and "\nrollsafe-" not in seen


@pytest.mark.parametrize(
    ("name", "places"),
    [
        (
            "a.corp.example/team/op:1",
            ["a.corp.example/team", "https://a.corp.example/v2/", "*.corp.example"],
        ),
        ("a.corp.example/other/op", ["https://a.corp.example/v2/", "*.corp.example"]),
        ("a.b.corp.example/op", []),
        ("a.corp.example:5000/op", ["a.*.example:5000"]),
        ("team/op:1", ["https://index.docker.io/v1/"]),
        ("docker.io/op", ["https://index.docker.io/v1/"]),
    ],
)
def test_a_login_goes_only_to_the_registry_that_the_kubelet_would_send_it_to(name, places):
    every = ["*.corp.example", "https://a.corp.example/v2/", "a.corp.example/team", "*"]
    every += ["a.*.example:5000", "https://index.docker.io/v1/"]
    config = {"auths": {place: {"username": place} for place in every}, "credsStore": "evil"}
    found = map(json.loads, logins.matching(name, [_pull_secret(json.dumps(config))]))
    key = name.partition("/")[0] if "corp" in name else "https://index.docker.io/v1/"
    assert list(found) == [{"auths": {key: {"username": place}}} for place in places]


def test_layers_are_applied_as_a_runtime_applies_them(tmp_path):
    files = {"conf/old": "1", "conf/deep/old": "1", "a": "old", "b": "old", "was-a-folder/x": "1"}
    layers = [
        layer(files, {"absolute": "/a"}, {"a-twin": "a", "b-twin": "b"}),
        layer({"conf/deep/new": "2", "conf/.wh..wh..opq": "", "a": "new", ".wh.b": ""}),
        layer({"was-a-folder": "3"}),
    ]
    packed = [layers[0], gzip.compress(layers[1]), zstd.compress(layers[2])]
    layout(tmp_path / "layout", layers, packed=packed)
    with registry(tmp_path) as host:
        crane("push", tmp_path / "layout", f"{host}/operator:v2")
        for source in f"{host}/operator:v2", str(tmp_path / "layout"):
            root = (image := fetching.fetch(NAME, source=source)).root
            names = (str(p.relative_to(root)) for p in root.rglob("*") if not p.is_dir())
            assert {name: image.path(name).read_text() for name in names} == {
                "conf/deep/new": "2",
                "was-a-folder": "3",
                "a": "new",
                "absolute": "new",
                "a-twin": "old",
                "b-twin": "old",
            }


@pytest.mark.parametrize(
    "damaged", ["config.json", "root/app/main", "root/a/up", "info/paths.json"]
)
@pytest.mark.parametrize("is_emptied", [False, True])
def test_a_damaged_image_in_the_cache_is_unpacked_again(tmp_path, damaged, is_emptied):
    layout(tmp_path / "layout", [LOWER], User="7")
    first = fetching.fetch(NAME, source=str(tmp_path / "layout"))
    path = first.root.parent / damaged
    path.write_text("") if is_emptied and not path.is_symlink() else path.unlink()
    said = []
    for _ in range(2):
        again = fetching.fetch(NAME, source=str(tmp_path / "layout"), progress=said.append)
    assert (again, again.path("a/up/main").read_text(), len(said)) == (first, "1", 1)


def test_a_saved_image_needs_no_crane_and_no_temporary_copy(tmp_path, monkeypatch):
    layout(tmp_path / "layout", [LOWER])
    archive = shutil.make_archive(tmp_path / "oci", "tar", tmp_path / "layout")
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    assert fetching.fetch(NAME, source=archive).path("app/main").read_text() == "1"


@pytest.mark.parametrize(
    ("wanted", "held", "is_taken"),
    [
        (NAME, NAME, True),
        (NAME, "v2", True),
        (NAME, "mirror.example:5000/operator:v2", True),
        (NAME, "example.invalid/operator:i-was-a-digest", True),
        (NAME, "example.invalid/operator:v1", False),
        (NAME, "v1", False),
        (NAME, "dev:latest", False),
        ("example.invalid/operator", "example.invalid/operator:latest", True),
        ("example.invalid/operator", NAME, False),
        ("example.invalid/operator@ITS", NAME, True),
        (f"example.invalid/operator@sha256:{'0' * 64}", NAME, False),
    ],
)
def test_a_file_with_only_other_tags_is_refused(tmp_path, wanted, held, is_taken):
    digest = layout(tmp_path / "layout", [LOWER], name=held)
    wanted, source = wanted.replace("ITS", digest), str(tmp_path / "layout")
    if is_taken:
        assert fetching.fetch(wanted, source=source).digest == digest
    else:
        with pytest.raises(
            InputError, match=f"it holds the tag {held.rpartition(':')[2]}, and not"
        ):
            fetching.fetch(wanted, source=source)


@pytest.mark.parametrize(
    ("word", "wanted", "pulled"),
    [
        ("a/op=m:5000/op", "a/op:2", "m:5000/op:2"),
        ("a/op:2=m/op", "a/op:2@sha256:aa", "m/op:2@sha256:aa"),
        ("a/op=m/op:2", "a/op@sha256:aa", "m/op:2@sha256:aa"),
        ("a/op:2=m/op:2-fips", "a/op:2", "m/op:2-fips"),
        ("a/op=m/op:1", "a/op:2", None),
        ("a/op:2=a/op:1", "a/op:2", None),
        ("a/op=m/op:2@sha256:bb", "a/op:2@sha256:aa", None),
    ],
)
def test_a_mirror_gives_the_version_that_the_release_names(word, wanted, pulled):
    sources = ImageSources.parse([word], download=False, progress=print)
    if pulled:
        assert sources.source(wanted) == pulled
    else:
        with pytest.raises(InputError, match="names another version than the release's"):
            sources.source(wanted)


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
        _entry("door/.wh.mine"),
        _entry("way/.wh..wh..opq"),
        _entry(".wh..."),
        _entry("locked", type=tarfile.DIRTYPE, mode=0),
        _entry("locked/file", b"kept", mode=0o4000),
        _entry("twin", type=tarfile.LNKTYPE, linkname="locked/file"),
        _entry("null", type=tarfile.CHRTYPE),
    ]
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for info, content in entries:
            archive.addfile(info, content)
    imagefiles.apply(io.BytesIO(packed.getvalue()), root)
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"mine": "mine"}
    assert not (root / "stolen").exists() and not (root / "null").exists()
    assert (root / "twin").read_text() == "kept"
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
