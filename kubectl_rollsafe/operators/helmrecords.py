"""Helm's records of a release: what is installed, and what its templates depend on."""

import base64
import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from kubectl_rollsafe.kube import objects, podspecs, secrets, selectors
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators.helm import ReleaseName

# A release fits in a 1 MiB Secret, and text compresses far less than this.
_LARGEST_RELEASE = 128 * 2**20
# The annotation in which a snapshot keeps what a preview needs of a record that it withholds.
EXTRACT = "rollsafe/release"
_ACTION = re.compile(r"\{\{(?:-?\s*/\*.*?\*/|(.*?)\}\})", re.DOTALL)
# `helm template` renders the first as in an install, and the others without a cluster.
_OF_UPGRADE = re.compile(r"""(?:\.|Release"? ")(Revision|IsInstall|IsUpgrade)\b""")
_OF_CLUSTER = re.compile(r"\.Capabilities\b|(?<![\w.$\"-])lookup(?=\s)")


@dataclass(frozen=True)
class Release:
    """What an upgrade starts from."""

    manifest: str = ""
    # How the newest revision was applied, and how the one that `manifest` is from.
    server_side: bool | None = None
    was_server_side: bool = False
    # The record of an operation that has not ended.
    pending: Object | None = None
    chart: str = ""
    version: str | None = None
    is_first: bool = False
    # What its templates use, and its values, which `tpl` may render. Subcharts are not recorded.
    upgrade_inputs: tuple[str, ...] = ()
    cluster_inputs: tuple[str, ...] = ()
    has_subcharts: bool = False


def is_record(config: Object) -> bool:
    """Whether a Secret or ConfigMap is one in which Helm keeps a revision of a release."""
    is_named = objects.name(config).startswith("sh.helm.release.v1.")
    is_config = objects.group_kind(config) in podspecs.CONFIG
    return is_named and is_config and objects.labels(config).get("owner") == "helm"


def selector(name: ReleaseName) -> selectors.Selector:
    """Selects the records of one release."""
    return selectors.from_spec({"matchLabels": {"owner": "helm", "name": name.name}})


def current(records: Iterable[Object], name: ReleaseName) -> Release | None:
    """The deployed revision's manifest, and the newest one's method. None if they are not there."""
    ordered = sorted(records, key=_revision)
    if not ordered:
        return None
    base, newest = map(_decode, consulted(ordered))
    if base is None or newest is None or not isinstance(base.get("manifest", ""), str):
        return None
    if base.get("namespace", name.namespace) != name.namespace:
        return None
    upgrade_inputs, cluster_inputs = _inputs(base)
    return Release(
        base.get("manifest", ""),
        server_side=newest.get("apply_method") == "ssa",
        was_server_side=base.get("apply_method") == "ssa",
        pending=ordered[-1] if _status(ordered[-1]).startswith("pending-") else None,
        chart=str(objects.dig(base, "chart", "metadata", "name")),
        version=str(objects.dig(base, "chart", "metadata", "version") or "") or None,
        is_first=base.get("version") == 1,
        upgrade_inputs=upgrade_inputs,
        cluster_inputs=cluster_inputs,
        has_subcharts=bool(objects.dig(base, "chart", "metadata", "dependencies")),
    )


def consulted(records: Iterable[Object]) -> tuple[Object, Object]:
    """Of one release's records, the one that an upgrade starts from, and the newest."""
    ordered = sorted(records, key=_revision)
    deployed = [record for record in ordered if _status(record) == "deployed"]
    return (deployed or ordered)[-1], ordered[-1]


def extract(record: Object) -> tuple[str, Callable[[str], str]] | None:
    """A record's manifest, and a function that gives the `EXTRACT` with another in its place.

    That has all that `current` reads, and none of the chart's files, values, hooks or notes.
    """
    release = _decode(record)
    if release is None or not isinstance(manifest := release.get("manifest", ""), str):
        return None
    kept = {k: v for k, v in release.items() if k in ("namespace", "version", "apply_method")}
    names = "name", "version", "dependencies"
    about = {key: objects.dig(release, "chart", "metadata", key) for key in names}
    kept["chart"] = {"metadata": about | {"dependencies": bool(about["dependencies"])}}
    kept["config"] = [f"{{{{ {used} }}}}" for inputs in _inputs(release) for used in inputs]

    def packed(text: str) -> str:
        content = json.dumps(kept | {"manifest": text}).encode()
        return base64.b64encode(gzip.compress(content, mtime=0)).decode()

    return manifest, packed


def _inputs(release: Object) -> tuple[tuple[str, ...], tuple[str, ...]]:
    actions = "\n".join(a for text in _templates(release) for a in _ACTION.findall(text))
    of_upgrade = {f".Release.{field}" for field in _OF_UPGRADE.findall(actions)}
    return tuple(sorted(of_upgrade)), tuple(sorted(set(_OF_CLUSTER.findall(actions))))


def _templates(release: Object) -> Iterator[str]:
    files = objects.dig(release, "chart", "templates")
    for file in files if isinstance(files, list) else ():
        if not str(objects.dig(file, "name")).endswith("NOTES.txt"):
            yield secrets.decoded(objects.dig(file, "data")).decode(errors="replace")
    yield json.dumps([release.get("config"), objects.dig(release, "chart", "values")])


def _status(record: Object) -> str:
    return objects.labels(record).get("status") or ""


def _revision(record: Object) -> int:
    version = objects.labels(record).get("version") or ""
    return int(version) if version.isdecimal() else 0


def _decode(record: Object) -> Object | None:
    """None for a record that is damaged, or of which a snapshot kept nothing."""
    encoded = objects.dig(record, "data", "release") or ""
    if secrets.is_digest(encoded):
        encoded = objects.annotations(record).get(EXTRACT) or ""
    elif secrets.is_secret(record):
        encoded = secrets.decoded(encoded)
    try:
        packed = base64.b64decode(encoded)
        if packed.startswith(b"\x1f\x8b"):
            packed = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(packed, _LARGEST_RELEASE)
        release = json.loads(packed)
    except (ValueError, RecursionError, zlib.error):
        return None
    return release if isinstance(release, dict) else None
