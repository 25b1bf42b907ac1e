"""A checksum in a pod template that moves although no config does."""

import re
from collections.abc import Sequence
from dataclasses import replace

from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.config import files
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import podspecs
from kubectl_rollsafe.kube.causes import Cause, Reason

_NOTE = "no config data changes, so this checksum probably covers labels, or what no pod reads"


def explained(items: Sequence[Item]) -> list[Item]:
    """The items, with a note on each checksum that moves in a namespace where no config does."""
    configs = [item for item in items if item.key.group_kind in podspecs.CONFIG]
    moving = (i for i in configs if files.edit_of(i) or i.outcome == Outcome.UNKNOWN)
    still = {item.key.namespace for item in configs} - {item.key.namespace for item in moving}
    return [
        item.explained(*(replace(c, note=_NOTE) if _is_checksum(c) else c for c in item.causes))
        if item.key.namespace in still and any(map(_is_checksum, item.causes))
        else item
        for item in items
    ]


def is_idle(cause: Cause) -> bool:
    """Whether `explained` has found it to be such a checksum."""
    return cause.note == _NOTE


def _is_checksum(cause: Cause) -> bool:
    match cause.path:
        case (*_, "template", "metadata", "annotations", str(name)):
            is_sum = re.search(r"checksum|(^|[-/.])(hash|sha256)", name, re.IGNORECASE)
            return bool(is_sum) and cause.reason == Reason.CHANGED and cause.note is None
    return False
