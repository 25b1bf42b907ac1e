"""Manifest files, read as kubectl reads them and written so that it reads them back the same.

    sources     which files a `-f` names, and their text
    streams     text into documents: JSON or YAML, and where each one starts
    builder     one YAML document into plain data
    plainyaml   the same, more quickly, for a document with no special syntax
    scalars     what an unquoted YAML word means
    documents   documents into checked objects, with Lists unwrapped
    helmoutput  a release, a render or a failure, as Helm prints them
    writer      objects into YAML

A message from here gives a file and a line, and never quotes the file: it may hold a Secret.
"""

from collections.abc import Sequence
from typing import Any

from kubectl_rollsafe import gcpause
from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.files.manifests import helmoutput, streams
from kubectl_rollsafe.files.manifests import sources as files
from kubectl_rollsafe.files.manifests.documents import Document, HelmOutput
from kubectl_rollsafe.files.manifests.writer import dump

__all__ = ["Document", "HelmOutput", "dump", "from_text", "load_yaml", "read"]


def read(sources: Sequence[str], *, recursive: bool = False) -> list[Document]:
    """Every object in these files and folders, in order. `-` is standard input."""
    if sources.count(files.STDIN) > 1:
        raise InputError("standard input can be read only once")
    with gcpause.paused():
        return [document for source in sources for document in _read_source(source, recursive)]


def from_text(text: str, name: str) -> list[Document]:
    """The objects of a manifest that is in no file, such as a Helm release's. It may have none."""
    return _documents(text, name) or []


def load_yaml(data: bytes | str, origin: str) -> list[Any]:
    """The documents of any YAML or JSON text, less the empty ones."""
    text = files.decode(data) if isinstance(data, bytes) else data.removeprefix("\ufeff")
    return [parsed.value for parsed in streams.parse(text, origin)]


def _read_source(source: str, recursive: bool) -> list[Document]:
    each = [_documents(text, name) for name, text in files.texts(source, recursive)]
    # kubectl lets this pass beside other files, but it is what a failed render leaves behind.
    if all(found is None for found in each):
        raise InputError(
            f"{files.display_name(source)}: the input is empty; "
            "if Helm or another command was to write it, that command failed"
        )
    return [document for found in each for document in found or ()]


def _documents(text: str, name: str) -> list[Document] | None:
    """The objects in a text, or None if it holds no document at all."""
    text = helmoutput.without_preamble(text, name)
    if helmoutput.is_text(text):
        return helmoutput.from_text(text, name)
    parsed = streams.parse(text, name)
    releases = [one for one in parsed if helmoutput.is_release(one.value)]
    plain = [one for one in parsed if not helmoutput.is_release(one.value)]
    found = [document for one in releases for document in helmoutput.from_release(one, name)]
    return [*found, *helmoutput.rendered(text, plain, name)] if parsed else None
