"""Runs crane, and turns its failures into a cause and a next step."""

import json
import os
import re
import subprocess
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.kube import secrets
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.sandbox import processes
from kubectl_rollsafe.sandbox.images import imagefiles

_DENIED = re.compile(r"UNAUTHORIZED|DENIED|status code 40[13]|error getting credentials")
_ABSENT = re.compile(r"MANIFEST_UNKNOWN|NAME_UNKNOWN|NOT_FOUND|status code 404")
_CAUSE_CHARACTERS = 200


class _RefusedError(SandboxError):
    """Another login may do better. Some registries hide an image by saying that there is none."""


def is_digest(text: str) -> bool:
    return bool(re.fullmatch(r"sha(256|512):[0-9a-f]{64,128}", text))


class Crane:
    """For the image that the release calls `reference`. `scratch` is a private folder."""

    def __init__(self, program: Path, reference: str, scratch: Path) -> None:
        self._program = program
        self._reference = reference
        self._scratch = scratch
        self._env = {**os.environ, "TMPDIR": str(scratch)}

    def look_up(self, name: str, pull_secrets: Sequence[Object]) -> str:
        """Its digest. Later calls use the login that worked: the user's, or else a Secret's."""
        try:
            return self._digest(name)
        except _RefusedError:
            self._env["DOCKER_CONFIG"] = str(self._scratch)
            for logins in filter(None, map(_logins, pull_secrets)):
                # Only the logins: the rest of such a file can name programs to run.
                (self._scratch / "config.json").write_text(json.dumps({"auths": logins}))
                with suppress(_RefusedError):
                    return self._digest(name)
            raise

    def describe(self, part: str, name: str) -> Object:
        """`part` is `manifest` or `config`."""
        with self._output(part, name) as stream:
            text = stream.read(imagefiles.DESCRIPTION_BYTES)
        with suppress(ValueError):
            if isinstance(found := json.loads(text), dict):
                return found
        raise SandboxError(f"{name} is not a container image; check its name")

    @contextmanager
    def exported(self, image: str | Path) -> Iterator[IO[bytes]]:
        """The files of a registry's image, or of a tarball's, as one tar stream."""
        is_file = isinstance(image, Path)
        with (
            Path(image if is_file else os.devnull).open("rb") as stdin,
            self._output("export", "-" if is_file else str(image), "-", stdin=stdin) as stream,
        ):
            yield stream

    def _digest(self, name: str) -> str:
        with self._output("digest", name) as stream:
            digest = stream.read().decode(errors="replace").strip()
        if not is_digest(digest):
            raise SandboxError(f"{self._program} gave no digest for {name}; replace or remove it")
        return digest

    @contextmanager
    def _output(
        self, verb: str, *words: str, stdin: IO[bytes] | None = None
    ) -> Iterator[IO[bytes]]:
        log = self._scratch / "crane.log"
        with (
            log.open("wb") as stderr,
            subprocess.Popen(
                [self._program, verb, "--", *words],
                stdin=stdin or subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=stderr,
                env=self._env,
                preexec_fn=processes.dying_with_parent(),
            ) as process,
        ):
            assert process.stdout
            try:
                yield process.stdout
                process.communicate()
            except tarfile.TarError:
                process.communicate()
                if not process.returncode:  # or else crane knows why the stream broke off
                    raise
            finally:
                process.kill()
        if process.returncode:
            raise self._failure(words[0], log.read_text(errors="replace"))

    def _failure(self, name: str, said: str) -> SandboxError:
        last = said.rpartition("Error: ")[2]
        # A query may hold a signed token.
        cause = " ".join(re.sub(r"\?[^\s\"]+", "", last).split())[-_CAUSE_CHARACTERS:]
        elsewhere = f"name a mirror or a saved copy with --image {self._reference}=SOURCE"
        if name == "-":
            return SandboxError(f"the saved copy of {self._reference} is damaged: {cause}")
        if "could not parse reference" in last:
            return SandboxError(f"{name} is not an image reference, file or folder; {elsewhere}")
        if _DENIED.search(last):
            return _RefusedError(
                f"the registry denies access to {name}; log in with `docker login` or "
                f"`crane auth login`, or {elsewhere}"
            )
        if _ABSENT.search(last):
            return _RefusedError(
                f"cannot pull {name}: the registry has no such image; check its tag, or {elsewhere}"
            )
        return SandboxError(f"cannot pull {name}: {cause}; check the network, or {elsewhere}")


def _logins(secret: Object) -> object:
    values = secrets.values(secret)
    with suppress(ValueError, KeyError, TypeError):
        if ".dockercfg" in values:
            return json.loads(values[".dockercfg"])
        return json.loads(values[".dockerconfigjson"])["auths"]
    return None
