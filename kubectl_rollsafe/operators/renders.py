"""Marks on the renders that a rehearsal saves.

The API server has defaulted such a render, so a record or hash computed from it is not the one
that its operator computes. The operator's own record stays in its annotation, and its hash, which
may live on another object, travels in a mark.
"""

from dataclasses import dataclass

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object

_DEFAULTED = "rollsafe/defaulted"
_STORED_HASH = "rollsafe/stored-hash"


@dataclass(frozen=True)
class Render:
    """A desired object, and what the marks of a rehearsal said about it."""

    obj: Object
    defaulted: bool = False
    stored_hash: str | None = None


def mark(obj: Object, stored_hash: str | None = None) -> Object:
    """The object with the annotations that say that a server has defaulted it."""
    marks = {_DEFAULTED: "true"} | ({_STORED_HASH: stored_hash} if stored_hash else {})
    return objects.with_value(obj, ("metadata", "annotations"), objects.annotations(obj) | marks)


def read(manifest: Object) -> Render:
    """The render in a manifest, with those annotations taken off."""
    found = objects.annotations(manifest)
    if _DEFAULTED not in found:
        return Render(manifest)
    obj = objects.without(manifest, "metadata", "annotations")
    if own := {k: v for k, v in found.items() if k not in (_DEFAULTED, _STORED_HASH)}:
        obj = objects.with_value(obj, ("metadata", "annotations"), own)
    return Render(obj, defaulted=True, stored_hash=found.get(_STORED_HASH))
