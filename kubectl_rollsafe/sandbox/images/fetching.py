"""Gets images, and keeps them in the cache.

It needs the user's network, and so runs before there is a sandbox.
"""

import functools
import json
import re
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import imagenames
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.sandbox import cache, conda, engine, processes
from kubectl_rollsafe.sandbox.conda import Progress
from kubectl_rollsafe.sandbox.images import archives, crane, imagefiles, platforms

_LIKE_A_PATH = re.compile(r"[./~].*|.*\.(tar|tgz|tar\.gz)|")
_ROOT, _LAYERS = "root", "layers"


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
    # Where --image says that it is.
    source: str | None = None

    def path(self, name: str) -> Path:
        """Where the image's file `name` is on this machine. It never leads out of `root`."""
        return imagefiles.locate(self.root, name)

    def unpacked(self) -> "Image":
        """The image with its files in `root`.

        A Mac's disk folds names by case, so there the cache has only layers, which the worker
        unpacks.
        """
        return replace(self, root=_unpack(self.root)) if self.root.name == _LAYERS else self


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
    """The image that a release calls `reference`, in the cache.

    `source` is another reference, an OCI layout or a saved tarball, to take in its place.
    An image that need not be `runnable` may be for any platform. With `by_name`, a file must hold
    it under its tag: an image with no tag will not do.
    """
    elsewhere = (
        "correct --image"
        if source
        else f"name a mirror or a saved copy with --image {reference}=SOURCE"
    )
    step = f"rehearse on such a machine, or {elsewhere}"
    wanted = platforms.Wanted(reference, platforms.architecture(), runnable, step)
    form = _LAYERS if runnable and engine.is_used() else _ROOT
    name = source or reference

    def entry(origin: str, digest: str) -> Path:
        """The image's folder in the cache. An index's digest is the same for all architectures."""
        return cache.folder() / "images" / f"{origin}-{form}-{wanted.architecture}-{digest[7:]}"

    with processes.exiting_on_signals(), cache.writing(reference):
        if source and is_file(source):
            if not Path(source).exists():
                raise InputError(f"--image {reference}={source}: there is no such file or folder")
            with closing(archives.Archive(Path(source), wanted)) as archive:
                if by_name and not archive.is_named:
                    raise InputError(f"{source} holds no image with the tag of {reference}")
                # Nothing ties its files to a manifest's digest, so it must not pass for pulled.
                folder = entry("saved", digest := archive.digest)
                if not cache.is_whole(folder):
                    _keep(archive.contents, folder / form, wanted, progress)
        else:
            digest = imagenames.parse(name).digest
            if not (imagenames.is_digest(digest) and cache.is_whole(entry("pulled", digest))):
                tool = crane.Crane(conda.program("crane", "crane", download, progress), elsewhere)
                progress(f"looking up {name}")
                digest = tool.look_up(name, pull_secrets)
                if not cache.is_whole(folder := entry("pulled", digest)):
                    _keep(tool.contents(name, digest, wanted), folder / form, wanted, progress)
            folder = entry("pulled", digest)
        config = json.loads((folder / "config.json").read_text())
    wanted.require([config])
    settings = config.get("config") or {}
    return Image(
        reference,
        digest,
        folder / form,
        entrypoint=tuple(settings.get("Entrypoint") or ()),
        cmd=tuple(settings.get("Cmd") or ()),
        env=tuple(settings.get("Env") or ()),
        user=settings.get("User") or "",
        workdir=settings.get("WorkingDir") or "",
        source=source,
    )


def is_file(source: str) -> bool:
    """Whether a source is meant as a file or a folder, and not as a reference."""
    return Path(source).exists() or bool(_LIKE_A_PATH.fullmatch(source))


def _keep(
    contents: imagefiles.Contents, files: Path, wanted: platforms.Wanted, progress: Progress
) -> None:
    """Makes the cache's entry of which `files` is a part."""
    wanted.require([contents.config])
    numbers = iter(range(len(contents.layers)))

    def take(layer: IO[bytes], folder: Path) -> None:
        number = next(numbers)
        progress(f"unpacking {contents.name}, layer {number + 1} of {len(contents.layers)}")
        if folder.name == _ROOT:
            imagefiles.apply(layer, folder)
        else:
            with (folder / f"{number:04}.tar").open("wb") as file:
                shutil.copyfileobj(layer, file)

    def fill(staging: Path) -> None:
        (staging / files.name).mkdir()
        (staging / "config.json").write_text(json.dumps(contents.config))
        contents.each_layer(lambda layer: take(layer, staging / files.name))

    cache.keep(files.parent, fill)


@functools.cache
def _unpack(layers: Path) -> Path:
    """A new folder with the layers' files, which goes with the container."""
    root = Path(tempfile.mkdtemp())
    for layer in sorted(layers.iterdir()):
        with layer.open("rb") as file:
            imagefiles.apply(file, root)
    return root
