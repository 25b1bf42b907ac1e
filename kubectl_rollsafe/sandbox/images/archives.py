"""Finds the image in an OCI layout or a saved tarball, and hands it on in the form crane reads."""

import hashlib
import io
import json
import tarfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.sandbox.images import imagefiles

_NAME_ANNOTATIONS = ("io.containerd.image.name", "org.opencontainers.image.ref.name")
_MALFORMED = (OSError, EOFError, tarfile.TarError, zlib.error, ValueError, LookupError)
_INDEX_DEPTH = 4


class Archive:
    """A folder or a tar file, in either format. `choose` picks the platform from an index."""

    def __init__(
        self, path: Path, reference: str, choose: Callable[[Sequence[Object]], Object]
    ) -> None:
        self._path = path
        self._reference = reference
        # Whether it has the image under that name or tag.
        self.is_named = False
        self._tar: tarfile.TarFile | None = None
        try:
            with self._reading():
                if not path.is_dir():
                    self._tar = tarfile.open(path)  # noqa: SIM115
                is_docker = self._has("manifest.json")
                self.digest, self._parts = self._docker() if is_docker else self._layout(choose)
                self.config: Object = dict(self._json(self._parts[0]))
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self._tar:
            self._tar.close()

    def repack(self, target: Path) -> Path:
        """As `docker save` would write this one image."""
        names = [str(number) for number in range(len(self._parts))]
        manifest = json.dumps([{"Config": names[0], "Layers": names[1:]}]).encode()
        with tarfile.open(target, "w") as packed:
            _add(packed, "manifest.json", io.BytesIO(manifest))
            for name, part in zip(names, self._parts, strict=True):
                with self._reading():
                    content = self._open(part)
                with content:
                    _add(packed, name, content)
        return target

    def _docker(self) -> tuple[str, list[str]]:
        """This format keeps no manifest, so the digest is the config's: the image's id."""
        entry = self._named(self._json("manifest.json"), lambda e: e.get("RepoTags") or ())[0]
        return self._digest(entry["Config"]), [entry["Config"], *entry["Layers"]]

    def _layout(self, choose: Callable[[Sequence[Object]], Object]) -> tuple[str, list[str]]:
        entries = self._named(self._json("index.json")["manifests"], _annotated_names)
        first = _blob(choose(entries))
        manifest = self._json(first)
        for _ in range(_INDEX_DEPTH):
            if "manifests" in manifest:
                manifest = self._json(_blob(choose(manifest["manifests"])))
        return self._digest(first), list(map(_blob, [manifest["config"], *manifest["layers"]]))

    def _named(
        self, entries: list[Object], names: Callable[[Object], Sequence[str]]
    ) -> list[Object]:
        """One image, or one for each platform. To guess among others might run the old version."""
        wanted = (self._reference, self._reference.rpartition(":")[2])
        named = [entry for entry in entries if any(name in wanted for name in names(entry))]
        self.is_named = bool(named)
        found = named or entries
        platforms = [str(entry.get("platform")) for entry in found]
        known = [each for each in platforms if "unknown" not in each]
        if len(set(known)) < len(known):
            raise InputError(
                f"--image {self._reference}={self._path}: it holds {len(found)} images, and "
                "that name does not pick out one of them; save the image in a file of its own"
            )
        return found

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
        flag = f"--image {self._reference}={self._path}"
        try:
            yield
        except PermissionError as error:
            raise InputError(f"{flag}: {error.strerror}") from error
        except (*_MALFORMED, TypeError, AttributeError) as error:
            raise InputError(
                f"{flag}: it is not a complete OCI layout or saved image; make one with "
                "`docker save` or `crane pull`"
            ) from error


def _annotated_names(entry: Object) -> list[str]:
    return [objects.dig(entry, "annotations", name) or "" for name in _NAME_ANNOTATIONS]


def _blob(descriptor: Object) -> str:
    return f"blobs/{descriptor['digest'].replace(':', '/')}"


def _add(packed: tarfile.TarFile, name: str, content: IO[bytes]) -> None:
    entry = tarfile.TarInfo(name)
    entry.size = content.seek(0, io.SEEK_END)
    content.seek(0)
    packed.addfile(entry, content)
