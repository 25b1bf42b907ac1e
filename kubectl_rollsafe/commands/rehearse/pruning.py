"""The fields that the operator writes and the server drops, as when its CRDs ship apart."""

from collections.abc import Iterator
from typing import Any

from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.kube import gotypes, objects, resources
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.kube.paths import Path
from kubectl_rollsafe.kube.resources import CRD


def by_definition(recording: Recording) -> dict[Key, set[Path]]:
    """The dropped fields under the key of each CRD that the release leaves as it is."""
    crds = {
        resources.from_crd(crd).group_kind: key
        for key, crd in recording.given.items()
        if key.group_kind == CRD and key not in recording.wrote
    }
    found: dict[Key, set[Path]] = {}
    for key, requests in recording.writes.items():
        for request in requests if key.group_kind in crds else ():
            if request.result and not request.removes and not gotypes.of(request.result):
                part = "status" if request.subresource == "status" else "spec"
                sent, stored = (objects.dig(each, part) for each in (request.body, request.result))
                if dropped := set(_dropped(sent, stored, (part,))):
                    found.setdefault(crds[key.group_kind], set()).update(dropped)
    return found


def _dropped(sent: Any, stored: Any, at: Path) -> Iterator[Path]:
    """The paths that were sent with a value and not stored. An empty one is no loss."""
    if isinstance(sent, dict) and isinstance(stored, dict):
        for name, value in sent.items():
            if name in stored:
                yield from _dropped(value, stored[name], (*at, name))
            elif _has_content(value):
                yield (*at, name)
    elif isinstance(sent, list) and isinstance(stored, list) and len(sent) == len(stored):
        for position, pair in enumerate(zip(sent, stored, strict=True)):
            yield from _dropped(*pair, (*at, position))


def _has_content(value: Any) -> bool:
    return any(map(_has_content, value.values())) if isinstance(value, dict) else bool(value)
