"""The YDB operator's checksum of a custom resource's configuration text."""

import hashlib

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object


def checksum(resource: Object) -> str:
    """Byte for byte. The operator's webhook rewrites the text, so a manifest's will differ."""
    text = objects.dig(resource, "spec", "configuration") or ""
    if not isinstance(text, str):
        raise InputError(f"{objects.key(resource)}: spec.configuration must be a string")
    return hashlib.sha256(text.encode()).hexdigest()
