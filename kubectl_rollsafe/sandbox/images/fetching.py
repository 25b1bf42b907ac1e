"""Gets images with crane, and keeps them unpacked in the per-user cache.

It needs the user's network, and so runs before there is a sandbox.
"""

import json
import platform
import re
import shutil
import tarfile
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from kubectl_rollsafe.errors import InputError, SandboxError
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.sandbox import processes
from kubectl_rollsafe.sandbox.images import archives, crane, imagefiles
from kubectl_rollsafe.sandbox.plane import conda

Progress = Callable[[str], None]

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_LIKE_A_PATH = re.compile(r"[./~].*|.*\.(tar|tgz|tar\.gz)|")


@dataclass(frozen=True)
class Image:
    # As the release names it, wherever it came from.
    reference: str
    digest: str
    # Its files, in the cache. Links in there are the image's: follow them with `path`.
    root: Path
    entrypoint: Sequence[str] = ()
    cmd: Sequence[str] = ()
    # Each is NAME=VALUE.
    env: Sequence[str] = ()
    user: str = ""
    workdir: str = ""

    def path(self, name: str) -> Path:
        """Where the image's file `name` is on this machine. It never leads out of `root`."""
        return imagefiles.locate(self.root, name)


def fetch(
    reference: str,
    *,
    source: str | None = None,
    pull_secrets: Sequence[Object] = (),
    download: bool = False,
    progress: Progress = lambda _: None,
    runnable: bool = True,
    by_name: bool = False,
) -> Image:
    """The image that a release calls `reference`, unpacked in the cache.

    `source` is another reference, an OCI layout or a saved tarball, to take in its place.
    An image that need not be `runnable` may be for any platform. With `by_name`, a file must hold
    it under that name or tag.
    """
    request = _Request(reference, download, progress, runnable)
    try:
        with processes.exiting_on_signals(), tempfile.TemporaryDirectory(prefix="rollsafe-") as tmp:
            if source is not None and Path(source).exists():
                return request.from_archive(Path(source), Path(tmp), by_name=by_name)
            if source is not None and is_file(source):
                raise InputError(f"--image {reference}={source}: there is no such file or folder")
            return request.from_registry(source or reference, pull_secrets, Path(tmp))
    except (OSError, tarfile.TarError) as error:
        raise SandboxError(
            f"cannot unpack {reference}: {getattr(error, 'strerror', None) or error}; check that "
            f"{conda.cache()} is writable and has room, or set ROLLSAFE_CACHE"
        ) from error


def is_file(source: str) -> bool:
    """Whether a source is meant as a file or a folder, and not as a reference."""
    return Path(source).exists() or bool(_LIKE_A_PATH.fullmatch(source))


@dataclass(frozen=True)
class _Request:
    reference: str
    download: bool
    progress: Progress
    runnable: bool

    def from_registry(self, name: str, pull_secrets: Sequence[Object], scratch: Path) -> Image:
        repository, _, digest = name.partition("@")
        if crane.is_digest(digest) and (folder := _folder("pulled", digest)).exists():
            return self._cached(folder, digest)
        tool = self._crane(scratch)
        self.progress(f"looking up {name}")
        digest = tool.look_up(name, pull_secrets)
        folder = _folder("pulled", digest)
        if not folder.exists():
            manifest = tool.describe("manifest", f"{repository}@{digest}")
            if "manifests" in manifest:
                chosen = self._choose(manifest["manifests"])["digest"]
            else:
                chosen = digest
            config = tool.describe("config", f"{repository}@{chosen}")
            self._require_platform([config])
            self.progress(f"pulling {name}")
            self._keep(folder, config, tool, f"{repository}@{chosen}")
        return self._cached(folder, digest)

    def from_archive(self, path: Path, scratch: Path, *, by_name: bool) -> Image:
        with closing(archives.Archive(path, self.reference, self._choose)) as archive:
            if by_name and not archive.is_named:
                raise InputError(f"{path} holds no image with the tag of {self.reference}")
            # Nothing checks its layers against its digest, so it must not pass for a pulled one.
            folder = _folder("saved", archive.digest)
            if not folder.exists():
                self._require_platform([archive.config])
                tool = self._crane(scratch)
                self.progress(f"unpacking {path}")
                self._keep(folder, archive.config, tool, archive.repack(scratch / "image.tar"))
            return self._cached(folder, archive.digest)

    def _crane(self, scratch: Path) -> crane.Crane:
        program = conda.program("crane", "crane", self.download, self.progress)
        return crane.Crane(program, self.reference, scratch)

    def _choose(self, entries: Sequence[Object]) -> Object:
        """From an index. Its attestations have the platform `unknown`."""
        images = [e for e in entries if (e.get("platform") or {}).get("os") != "unknown"]
        if not images:
            raise SandboxError(f"{self.reference} holds no image; check its name")
        self._require_platform([entry.get("platform") or {} for entry in images])
        return next((e for e in images if _runs_here(e.get("platform") or {})), images[0])

    def _require_platform(self, offered: Sequence[Object]) -> None:
        if self.runnable and not any(map(_runs_here, offered)):
            names = sorted({f"{each.get('os')}/{each.get('architecture')}" for each in offered})
            raise SandboxError(
                f"{self.reference} is for {', '.join(names)}, and this machine is "
                f"linux/{_architecture()}; rehearse on such a machine, or name another build "
                f"with --image {self.reference}=SOURCE"
            )

    def _keep(self, folder: Path, config: Object, tool: crane.Crane, image: str | Path) -> None:
        def tell(size: int) -> None:
            self.progress(f"{self.reference}: {size >> 20} MiB so far")

        with conda.locked(folder.parent):
            if folder.exists():  # another run was first
                return
            # The rename makes it appear whole or not at all.
            staging = folder.with_name(".partial")
            shutil.rmtree(staging, ignore_errors=True)
            try:
                staging.mkdir(mode=0o700)
                with tool.exported(image) as stream:
                    imagefiles.unpack(stream, staging / "root", tell)
                (staging / "config.json").write_text(json.dumps(config))
                staging.rename(folder)
            finally:
                shutil.rmtree(staging, ignore_errors=True)

    def _cached(self, folder: Path, digest: str) -> Image:
        config = json.loads((folder / "config.json").read_text())
        self._require_platform([config])
        settings = config.get("config") or {}
        return Image(
            self.reference,
            digest,
            folder / "root",
            entrypoint=tuple(settings.get("Entrypoint") or ()),
            cmd=tuple(settings.get("Cmd") or ()),
            env=tuple(settings.get("Env") or ()),
            user=settings.get("User") or "",
            workdir=settings.get("WorkingDir") or "",
        )


def _folder(origin: str, digest: str) -> Path:
    """An index's digest stands for other files on each architecture."""
    return conda.cache() / "images" / f"{origin}-{_architecture()}-{digest.replace(':', '-')}"


def _architecture() -> str:
    return _ARCHITECTURES.get(platform.machine(), platform.machine())


def _runs_here(described: Object) -> bool:
    """An image that names no platform is tried."""
    is_linux = described.get("os") in (None, "", "linux")
    return is_linux and described.get("architecture") in (None, "", _architecture())
