"""`python -m tools.release.image`: our container image, as files for `docker load`.

It needs no daemon, no root and no emulator: nothing of the image is run while it is built.
"""

import argparse
import hashlib
import io
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import certifi

from kubectl_rollsafe import __version__
from kubectl_rollsafe.errors import RollsafeError, SandboxError
from kubectl_rollsafe.sandbox import cache, conda, engine
from kubectl_rollsafe.sandbox.plane import releaseimages
from tools.release import bundle

KUBERNETES = (1, 34, 3)
# Each architecture's name in wheels, and in conda.
ARCHITECTURES = {"amd64": ("x86_64", "linux-64"), "arm64": ("aarch64", "linux-aarch64")}

# A release of Debian, with its Python and the minor of its C library.
_DEBIAN, _PYTHON, _GLIBC = "trixie", "3.13", 41
# The shell is for CI systems that run a job's script in the image.
_PACKAGES = "base-files,python3,util-linux,bubblewrap,etcd-server,dash,coreutils"
_SITE = f"usr/local/lib/python{_PYTHON}/dist-packages"
_LEFT_OUT = (
    *("usr/share/locale", "usr/share/man", "usr/share/info", "var/cache", "var/lib/apt"),
    # These tell of the machine that built it.
    *("etc/apt", "etc/hostname", "etc/resolv.conf", f"{_SITE}/bin"),
)
_TEMPORARY = ("tmp", "var/tmp")
_SCRIPT = "#!/usr/bin/python3 -P\nfrom kubectl_rollsafe.cli.main import main\n\nmain()\n"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.release.image", description=__doc__)
    parser.add_argument("--to", type=Path, default=Path("dist"), help="the output folder")
    parser.add_argument("architectures", nargs="+", choices=ARCHITECTURES)
    options = parser.parse_args()
    try:
        if not shutil.which("mmdebstrap"):
            raise RollsafeError("install the packages mmdebstrap and debian-archive-keyring")
        options.to.mkdir(parents=True, exist_ok=True)
        for architecture in options.architectures:
            path = options.to / f"{bundle.PROGRAM}_v{__version__}_image_{architecture}.tar"
            with tempfile.TemporaryDirectory(prefix="image-") as work:
                save(_root(Path(work), architecture), architecture, path)
            print(f"{path} ({path.stat().st_size / 1e6:.0f} MB)")
    except (RollsafeError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")


def save(root: Path, architecture: str, path: Path) -> None:
    """Writes the files in `root` as an image of one layer, as `docker save` would."""
    with tempfile.TemporaryFile() as layer:
        with tarfile.open(fileobj=layer, mode="w") as packed:
            for entry in sorted(root.iterdir()):
                packed.add(entry, entry.name, filter=_for_anyone)
        layer.seek(0)
        digest = hashlib.file_digest(layer, "sha256").hexdigest()
        settings = {
            "Entrypoint": [str(engine.PROGRAMS / bundle.PROGRAM)],
            "User": "65532:65532",
            "Env": [f"PATH={engine.PROGRAMS}", "HOME=/tmp/home", "LANG=C.UTF-8"],
        }
        rootfs = {"type": "layers", "diff_ids": [f"sha256:{digest}"]}
        config = {"os": "linux", "architecture": architecture, "config": settings, "rootfs": rootfs}
        manifest = [
            {"Config": "config.json", "RepoTags": [engine.image()], "Layers": ["layer.tar"]}
        ]
        parts = {
            "manifest.json": io.BytesIO(json.dumps(manifest).encode()),
            "config.json": io.BytesIO(json.dumps(config).encode()),
            "layer.tar": layer,
        }
        with tarfile.open(path, "w") as image:
            for name, content in parts.items():
                part = tarfile.TarInfo(name)
                part.size = content.seek(0, io.SEEK_END)
                content.seek(0)
                image.addfile(part, content)


def _root(work: Path, architecture: str) -> Path:
    root, (machine, _) = work / "root", ARCHITECTURES[architecture]
    programs = list(_programs(architecture))
    debian = [f"--architectures={architecture}", f"--include={_PACKAGES}", _DEBIAN, str(root)]
    subprocess.run(["mmdebstrap", "--variant=extract", "--mode=chrootless", *debian], check=True)
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, _GLIBC + 1))]
    subprocess.run(
        [
            *(sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"),
            *("--no-compile", "--only-binary=:all:", f"--python-version={_PYTHON}"),
            *(f"--platform={tag}_{machine}" for tag in tags),
            *(f"--target={root / _SITE}", bundle.wheel(work)),
        ],
        check=True,
    )
    folder = root / engine.PROGRAMS.relative_to("/")
    (folder / bundle.PROGRAM).write_text(_SCRIPT)
    (folder / bundle.PROGRAM).chmod(0o755)
    for program in programs:
        shutil.copy(program, folder)
        if (licences := program.parents[1] / "info" / "licenses").exists():
            shutil.copytree(licences, root / "usr/share/doc" / program.name)
    for made in (*_TEMPORARY, "etc/ssl/certs", engine.EMPTY_FOLDER.name):
        (root / made).mkdir(parents=True, exist_ok=True)
    shutil.copy(certifi.where(), root / "etc/ssl/certs/ca-certificates.crt")
    return root


def _programs(architecture: str) -> Iterator[Path]:
    """Those that Debian lacks."""
    platform, package = ARCHITECTURES[architecture][1], releaseimages.SERVERS
    yield conda.install("crane", platform=platform) / "crane"
    try:
        folder = conda.install(
            package, lambda had: KUBERNETES if KUBERNETES in had else None, platform
        )
    except SandboxError:
        version = conda.dotted(KUBERNETES)
        entry = cache.folder() / platform / package / version
        folder = releaseimages.install(package, f"v{version}", entry, architecture, print)
    yield from (folder / "kube-apiserver", folder / "kube-controller-manager")


def _for_anyone(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
    """Root's, readable by whichever user runs it, and with no set-id bit."""
    if entry.name in _LEFT_OUT or entry.isdev():
        return None
    mode = 0o1777 if entry.name in _TEMPORARY else 0o755 if entry.mode & 0o100 else 0o644
    entry.mode, entry.uid, entry.gid, entry.uname, entry.gname = mode, 0, 0, "", ""
    return entry


if __name__ == "__main__":
    main()
