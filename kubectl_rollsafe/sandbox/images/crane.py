"""Reads registries with crane, and turns its failures into a cause and a next step.

crane checks each manifest, config and layer against the digest by which it is asked for.
"""

import hashlib
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO

from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.kube import imagenames
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.sandbox import processes
from kubectl_rollsafe.sandbox.images import imagefiles, logins
from kubectl_rollsafe.sandbox.images.platforms import Wanted

_DENIED = re.compile(r"UNAUTHORIZED|DENIED|status code 40[13]|error getting credentials")
_ABSENT = re.compile(r"MANIFEST_UNKNOWN|NAME_UNKNOWN|NOT_FOUND|status code 404")
_CAUSE_CHARACTERS = 200
# With no config of the user's in sight, crane reads its logins from that file.
_LOGIN_ON_STDIN = {
    "HOME": "/nonexistent",
    "DOCKER_CONFIG": "/nonexistent",
    "REGISTRY_AUTH_FILE": "/dev/stdin",
}


class RefusedError(SandboxError):
    """The registry denies access or has no such image. Another login may do better."""


class Crane:
    """Runs crane. `elsewhere` ends each error, and tells the user how to name another source."""

    def __init__(self, program: Path, elsewhere: str) -> None:
        self._program = program
        self._elsewhere = elsewhere
        self._login = ""

    def tags(self, repository: str) -> list[str]:
        return self._read("ls", repository).decode(errors="replace").split()

    def look_up(self, name: str, pull_secrets: Sequence[Object] = ()) -> str:
        """The image's digest. Later calls use the login that worked: the user's, or a Secret's."""
        try:
            digest = self._read("digest", name).decode(errors="replace").strip()
        except RefusedError:
            for login in logins.matching(name, pull_secrets):
                self._login = login
                # `digest` may ask for the login twice, and a pipe has it only once.
                with suppress(RefusedError):
                    return f"sha256:{hashlib.sha256(self._read('manifest', name)).hexdigest()}"
            raise
        if not imagenames.is_digest(digest):
            raise SandboxError(f"{self._program} gave no digest for {name}; replace or remove it")
        return digest

    def contents(self, name: str, digest: str, wanted: Wanted) -> imagefiles.Contents:
        repository = imagenames.parse(name).repository

        def described(verb: str, part: str) -> Object:
            return dict(json.loads(self._read(verb, f"{repository}@{part}")))

        def opened(layer: str) -> AbstractContextManager[IO[bytes]]:
            return self._output("blob", f"{repository}@{layer}")

        try:
            manifest = described("manifest", digest)
            if "manifests" in manifest:
                manifest = described("manifest", wanted.choose(manifest["manifests"])["digest"])
            config = described("blob", manifest["config"]["digest"])
            layers = [layer["digest"] for layer in manifest["layers"]]
            return imagefiles.Contents.of(name, config, layers, opened)
        except (ValueError, LookupError, TypeError) as error:
            raise SandboxError(f"{name} is not a container image; check its name") from error

    def _read(self, verb: str, name: str) -> bytes:
        with self._output(verb, name) as stream:
            return stream.read(imagefiles.DESCRIPTION_BYTES)

    @contextmanager
    def _output(self, verb: str, name: str) -> Iterator[IO[bytes]]:
        with (
            tempfile.TemporaryFile() as log,
            subprocess.Popen(
                [self._program, verb, "--", name],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | (_LOGIN_ON_STDIN if self._login else {}),
                preexec_fn=processes.dying_with_parent(),
            ) as process,
        ):
            assert process.stdin and process.stdout
            damage = None
            try:
                with suppress(BrokenPipeError), process.stdin:
                    process.stdin.write(self._login.encode())
                try:
                    yield process.stdout
                except imagefiles.DamageError as error:
                    damage = error  # crane may know why the stream broke off
                while process.stdout.read(1 << 20):
                    pass
                process.wait()
            finally:
                process.kill()
            if process.returncode:
                log.seek(0)
                raise self._failure(name, log.read().decode(errors="replace"))
            if damage:
                raise damage

    def _failure(self, name: str, said: str) -> SandboxError:
        last, elsewhere = said.rpartition("Error: ")[2], self._elsewhere
        # A query may hold a signed token.
        cause = " ".join(re.sub(r"\?[^\s\"]+", "", last).split())[-_CAUSE_CHARACTERS:]
        if "could not parse reference" in last:
            return SandboxError(f"{name} is not an image reference, file or folder; {elsewhere}")
        if _DENIED.search(last):
            return RefusedError(
                f"the registry denies access to {name}; log in with `docker login` or "
                f"`crane auth login`, or {elsewhere}"
            )
        if _ABSENT.search(last):
            return RefusedError(
                f"cannot pull {name}: the registry has no such image; check its tag, or {elsewhere}"
            )
        if "checksum" in last or "does not match" in last:
            return SandboxError(f"{name} does not match its digest: {cause}; {elsewhere}")
        return SandboxError(f"cannot pull {name}: {cause}; check the network, or {elsewhere}")
