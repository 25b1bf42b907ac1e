"""Helm's releases: whose an object is, what was last installed, and what Helm adds to a render."""

import base64
import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from kubectl_rollsafe.kube import objects, secrets
from kubectl_rollsafe.kube.objects import Object

FIELD_MANAGER = "helm"

_NAME = "meta.helm.sh/release-name"
_NAMESPACE = "meta.helm.sh/release-namespace"
# A release fits in a 1 MiB Secret, and text compresses far less than this.
_LARGEST_RELEASE = 128 * 2**20


class ReleaseName(NamedTuple):
    namespace: str
    name: str


@dataclass(frozen=True)
class Release:
    manifest: str
    server_side: bool


def release_of(obj: Object) -> ReleaseName | None:
    # Operators copy their resource's annotations to what they create.
    if _NAME not in objects.annotations(obj) or objects.owner_reference(obj):
        return None
    found = objects.annotations(obj)
    return ReleaseName(found.get(_NAMESPACE) or objects.namespace(obj), found[_NAME])


def stamped(desired: Object, release: ReleaseName) -> Object:
    """The manifest as Helm sends it."""
    labels = objects.labels(desired) | {"app.kubernetes.io/managed-by": "Helm"}
    annotations = objects.annotations(desired) | {
        _NAME: release.name,
        _NAMESPACE: release.namespace,
    }
    metadata = {**desired["metadata"], "labels": labels, "annotations": annotations}
    return {**desired, "metadata": metadata}


def hook_events(manifest: Object) -> set[str]:
    events = objects.annotations(manifest).get("helm.sh/hook") or ""
    return {event.strip().lower() for event in events.split(",")} - {""}


def runs_on_upgrade(hook: Object) -> bool:
    return bool(hook_events(hook) & {"pre-upgrade", "post-upgrade"})


def is_kept(live: Object) -> bool:
    return objects.annotations(live).get("helm.sh/resource-policy") == "keep"


def current(records: Iterable[Object]) -> Release | None:
    """What an upgrade starts from: the deployed revision's manifest, the newest one's method."""
    ordered = sorted(records, key=_revision)
    deployed = [record for record in ordered if objects.labels(record).get("status") == "deployed"]
    if not ordered:
        return None
    base, newest = _decode((deployed or ordered)[-1]), _decode(ordered[-1])
    if base is None or newest is None or not isinstance(base.get("manifest", ""), str):
        return None
    return Release(base.get("manifest", ""), newest.get("apply_method") == "ssa")


def _revision(record: Object) -> int:
    version = objects.labels(record).get("version") or ""
    return int(version) if version.isdecimal() else 0


def _decode(record: Object) -> Object | None:
    """None for a record that is damaged, or whose value a snapshot withheld."""
    encoded = objects.dig(record, "data", "release") or ""
    try:
        packed = base64.b64decode(
            secrets.decoded(encoded) if secrets.is_secret(record) else encoded
        )
        if packed.startswith(b"\x1f\x8b"):
            packed = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(packed, _LARGEST_RELEASE)
        release = json.loads(packed)
    except (ValueError, RecursionError, zlib.error):
        return None
    return release if isinstance(release, dict) else None
