"""Keeps one copy in memory of the parts that objects have in common.

A rehearsal holds each object in several states, and most of an object is the same in all of them,
and in its siblings. Nobody may edit an object that has been through here.
"""

import marshal
import sys
from hashlib import blake2b
from typing import Any

from kubectl_rollsafe.kube.objects import Object

# A judgment: a part with fewer bytes than this is not worth taking apart.
_SMALL = 200
# Unlike later ones, this format gives equal values equal bytes.
_FORMAT = 2


class Parts:
    """The maps and lists that have been seen so far, by their content."""

    def __init__(self) -> None:
        self._known: dict[bytes, Any] = {}

    def shared(self, obj: Object) -> Object:
        """An equal object, made of known parts where there are any."""
        # The whole and its metadata differ in each version, so remembering them would only leak.
        return {
            sys.intern(field): self._members(value) if field == "metadata" else self._part(value)
            for field, value in obj.items()
        }

    def _part(self, value: Any) -> Any:
        if not isinstance(value, dict | list):
            return value
        content = marshal.dumps(value, _FORMAT)
        digest = blake2b(content, digest_size=16).digest()
        if digest not in self._known:
            self._known[digest] = value if len(content) < _SMALL else self._members(value)
        return self._known[digest]

    def _members(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {sys.intern(name): self._part(each) for name, each in value.items()}
        return list(map(self._part, value)) if isinstance(value, list) else value
