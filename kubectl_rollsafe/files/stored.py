"""Opens a file in one of our own formats: a report, an undo file, a profile or approvals."""

from collections.abc import Collection

from kubectl_rollsafe import gcpause
from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.fields import Field
from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.files.manifests import sources

VERSION = "rollsafe/v1"


def read(name: str, what: str, kinds: Collection[str], advice: str = "") -> Field:
    """The file's one document, of one of `kinds`. `what` names the format in a message."""
    text = sources.file_text(name)
    try:
        with gcpause.paused():
            documents = manifests.load_yaml(text, name)
    except InputError as error:
        raise InputError(f"{error}, so it is not {what}") from None
    found = documents[0] if len(documents) == 1 else None
    if not isinstance(found, dict) or found.get("kind") not in tuple(kinds):
        expected = " or ".join(f"`kind: {kind}`" for kind in kinds)
        head = f"`apiVersion: {VERSION}` and {expected}"
        raise InputError(f"{name}: not {what}; expected one YAML document with {head}")
    document = Field(found, name, advice=advice)
    document["apiVersion"].choice([VERSION])
    return document
