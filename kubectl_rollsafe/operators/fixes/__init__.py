"""Rewrites of a rendered pod template that spare a restart and drop no real change.

order       the live order of lists whose order has no effect
spelling    the live spelling of quantities and of empty structs
foreign     restart stamps, and entries that others put into atomic lists
marks       version labels, and other labels and annotations on request
legacy      containers that the new version no longer renders

Each takes a template whose types have been checked, and returns a copy and what it did to it.
Paths are relative to the template.
"""

from dataclasses import dataclass
from typing import Any

from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.paths import Path


@dataclass(frozen=True)
class Fix:
    """One change to a manifest, and the words for it."""

    path: Path
    what: str


Fixed = tuple[Object, list[Fix]]


def entries(holder: Any, field: str) -> list[Object]:
    """The entries of a list field, less the nulls that a manifest may have for it or in it."""
    return [entry for entry in (holder or {}).get(field) or () if entry]


def interleaved(own: list[Any], own_keys: list[Any], running: list[tuple[Any, Any]]) -> list[Any]:
    """`own` with the missing entries of `running` put back, each after its old neighbour.

    `running` is the live list as (key, entry), less what is meant to go.
    """
    result, keys = list(own), list(own_keys)
    position = 0
    for key, entry in running:
        if key not in keys:
            result.insert(position, entry)
            keys.insert(position, key)
        position = keys.index(key) + 1
    return result
