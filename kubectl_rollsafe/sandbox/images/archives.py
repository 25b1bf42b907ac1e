"""Finds the image in an OCI layout or a saved tarball."""

import hashlib
import json
import tarfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import imagenames, objects
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.sandbox.images import imagefiles
from kubectl_rollsafe.sandbox.images.platforms import Wanted

_NAME_ANNOTATIONS = ("io.containerd.image.name", "org.opencontainers.image.ref.name")
_MALFORMED = (OSError, EOFError, tarfile.TarError, zlib.error, ValueError, LookupError)
_INDEX_DEPTH = 4
# What `crane pull` calls an image that it pulled by digest.
_NO_TAG = "i-was-a-digest"


class Archive:
    """A folder or a tar file, in either format, that should hold the `wanted` image."""

    def __init__(self, path: Path, wanted: Wanted) -> None:
        self._path, self._wanted = path, wanted
        self._flag = f"--image {wanted.reference}={path}"
        # Whether it has the image under that tag or digest. If not, it has one with no tag.
        self.is_named = False
        self._tar: tarfile.TarFile | None = None
        try:
            with self._reading():
                if not path.is_dir():
                    self._tar = tarfile.open(path)  # noqa: SIM115
                is_docker = self._has("manifest.json")
                self.digest, (config, *layers) = self._docker() if is_docker else self._layout()
                self.contents = imagefiles.Contents.of(
                    str(path), dict(self._json(config)), layers, self._layer
                )
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self._tar:
            self._tar.close()

    def _docker(self) -> tuple[str, list[str]]:
        """The image's id and its blobs, from `docker save`'s format, which keeps no manifest."""
        entry = self._named(self._json("manifest.json"), lambda e: e.get("RepoTags") or ())[0]
        return self._digest(entry["Config"]), [entry["Config"], *entry["Layers"]]

    def _layout(self) -> tuple[str, list[str]]:
        entries = self._named(self._json("index.json")["manifests"], _annotated_names)
        first = _blob(self._wanted.choose(entries))
        manifest = self._json(first)
        for _ in range(_INDEX_DEPTH):
            if "manifests" in manifest:
                manifest = self._json(_blob(self._wanted.choose(manifest["manifests"])))
        return self._digest(first), list(map(_blob, [manifest["config"], *manifest["layers"]]))

    def _named(
        self, entries: list[Object], names: Callable[[Object], Sequence[str]]
    ) -> list[Object]:
        """The entries for the wanted image: one, or one for each platform.

        It raises where several could be meant, since a guess might run the old version.
        """
        repository, tag, digest = imagenames.parse(self._wanted.reference)
        tag = tag or ("" if digest else "latest")
        held = [(imagenames.parse(name), entry) for entry in entries for name in names(entry)]
        held = [(name, entry) for name, entry in held if name.tag not in ("", _NO_TAG)]
        same_tag = [(name, entry) for name, entry in held if name.tag == tag]
        found = (
            [entry for entry in entries if entry.get("digest") == digest]
            or [entry for name, entry in same_tag if name.repository == repository]
            or [entry for _, entry in same_tag]
        )
        self.is_named = bool(found)
        if held and not found:
            tags = ", ".join(sorted({name.tag for name, _ in held}))
            raise InputError(
                f"{self._flag}: it holds the tag {tags}, and not {tag or digest}; save the image "
                "that the release names, under that name"
            )
        found = [entry for entry in entries if not found or entry in found]
        platforms = [str(entry.get("platform")) for entry in found]
        known = [each for each in platforms if "unknown" not in each]
        if len(set(known)) < len(known):
            raise InputError(
                f"{self._flag}: it holds {len(found)} images, and that name does not pick out "
                "one of them; save the image in a file of its own"
            )
        return found

    def _layer(self, name: str) -> IO[bytes]:
        with self._reading():
            return self._open(name)

    def _digest(self, name: str) -> str:
        with self._open(name) as content:
            return (
                f"sha256:{hashlib.sha256(content.read(imagefiles.DESCRIPTION_BYTES)).hexdigest()}"
            )

    def _json(self, name: str) -> Any:
        with self._open(name) as content:
            return json.loads(content.read(imagefiles.DESCRIPTION_BYTES))

    def _has(self, name: str) -> bool:
        try:
            self._open(name).close()
        except (KeyError, FileNotFoundError):
            return False
        return True

    def _open(self, name: str) -> IO[bytes]:
        if self._tar is None:
            return imagefiles.locate(self._path, name).open("rb")
        spelling = name if name in self._tar.getnames() else f"./{name}"
        if content := self._tar.extractfile(spelling):
            return content
        raise KeyError(name)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except PermissionError as error:
            raise InputError(f"{self._flag}: {error.strerror}") from error
        except (*_MALFORMED, TypeError, AttributeError) as error:
            raise InputError(
                f"{self._flag}: it is not a complete OCI layout or saved image; make one with "
                "`docker save` or `crane pull`"
            ) from error


def _annotated_names(entry: Object) -> list[str]:
    """An index entry's names. Tools put a whole reference there, or only the tag."""
    names = (objects.dig(entry, "annotations", name) or "" for name in _NAME_ANNOTATIONS)
    return [name if "/" in name or ":" in name else f":{name}" for name in names]


def _blob(descriptor: Object) -> str:
    return f"blobs/{descriptor['digest'].replace(':', '/')}"
