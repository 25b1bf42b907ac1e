"""A release as the flags give it: its manifests, its images' sources and further variables."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from kubectl_rollsafe.errors import InputError, SandboxError
from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.files.manifests import Document
from kubectl_rollsafe.files.manifests.sources import file_text
from kubectl_rollsafe.kube import imagenames
from kubectl_rollsafe.sandbox.images import fetching

# Each would lead a client to another cluster.
RESERVED = ("KUBECONFIG", "KUBERNETES_MASTER", "KUBERNETES_SERVICE_HOST")
_BUNDLE_MARK = "metadata/annotations.yaml"
_BUNDLE_MANIFESTS = "manifests"
_MANIFEST_SUFFIXES = (".json", ".yaml", ".yml")


@dataclass(frozen=True)
class ImageSources:
    """Where images come from: `--image`, or else their own reference."""

    given: Mapping[str, str]
    download: bool
    progress: Callable[[str], None]
    # A source for a whole repository may hold only the new release, which must not pass for it.
    is_for_installed: bool = False

    @classmethod
    def parse(
        cls, words: Sequence[str], *, download: bool, progress: Callable[[str], None]
    ) -> "ImageSources":
        given = {}
        for word in words:
            reference, _, source = word.partition("=")
            if not (reference and source):
                raise InputError(
                    f"--image {word}: write REF=SOURCE, where REF is the image as the release "
                    "names it, and SOURCE is a mirror, an OCI layout or a saved tarball"
                )
            given[reference] = source
        return cls(given, download, progress)

    def name_of(self, reference: str) -> str | None:
        """The REF that stands for it: the whole reference, or its repository."""
        names = reference, reference.partition("@")[0], imagenames.parse(reference).repository
        return next((name for name in names if name in self.given), None)

    def source(self, reference: str) -> str | None:
        """Where --image has this reference. Another repository has it under the same tag."""
        name = self.name_of(reference)
        source = self.given.get(name or "")
        if source is None or fetching.is_file(source):
            return source
        wanted, given = imagenames.parse(reference), imagenames.parse(source)
        is_for_any = name == wanted.repository != reference
        if source == given.repository or (is_for_any and self.is_for_installed):
            return given.repository + reference.removeprefix(wanted.repository)
        is_other = given.tag and wanted.tag and given.tag != wanted.tag
        # A node may know the installed image by another digest than its manifest does.
        if given.digest and wanted.digest and not self.is_for_installed:
            is_other = given.digest != wanted.digest
        # Only with the whole reference can a user say that a mirror has it under another tag.
        if is_other and (is_for_any or given.repository == wanted.repository):
            raise InputError(
                f"--image {name}={source} names another version than the release's {reference}; "
                "leave out the source's tag, or change the release"
            )
        is_loose = is_for_any and wanted.digest and not given.digest
        return f"{source}@{wanted.digest}" if is_loose else source


def variables(words: Sequence[str]) -> dict[str, str]:
    """The variables that the words of --env set."""
    found: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not (name and equals):
            raise InputError("--env takes NAME=VALUE")
        if name in RESERVED:
            raise InputError(f"--env {name} could point the operator away from the sandbox")
        found[name] = value
    return found


def require_program(word: str, path: str | None) -> None:
    """Refuses a command that cannot be started with this PATH, before any work is done."""
    if shutil.which(word, path=path):
        return
    problem = "is not executable" if Path(word).exists() else "was not found"
    step = "give the path of the operator's binary after --"
    if Path(word).is_dir() or Path(word).suffix in _MANIFEST_SUFFIXES:
        step = f"if it is the release, write -f {word}"
    elif os.sep not in word and Path(word).exists():
        problem = "is not on PATH"
    raise SandboxError(f"cannot start {word}: it {problem}; {step}")


def folders_to_read(sources: Sequence[str]) -> list[str]:
    """The sources, with only the manifests of a bundle's folder."""
    return [
        str(Path(source, _BUNDLE_MANIFESTS))
        if os.path.lexists(Path(source, _BUNDLE_MARK))
        else source
        for source in sources
    ]


def of_bundle(reference: str, sources: ImageSources) -> list[Document]:
    image = fetching.fetch(
        reference,
        source=sources.source(reference),
        download=sources.download,
        progress=sources.progress,
        runnable=False,
    )
    folder, root = image.root / _BUNDLE_MANIFESTS, image.root.resolve()
    # The image's links may point at this machine's files.
    files = [
        f for f in sorted(folder.glob("*")) if f.is_file() and f.resolve().is_relative_to(root)
    ]
    if not files:
        raise InputError(
            f"--bundle {reference} is not an OLM bundle: it has no /{_BUNDLE_MANIFESTS}"
        )
    return [
        document
        for file in files
        for document in manifests.from_text(file_text(str(file)), f"{reference}: {file.name}")
    ]
