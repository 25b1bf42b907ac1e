"""What `snapshot` keeps of the objects that it reads, and what it says about them."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from kubectl_rollsafe.cluster import capture
from kubectl_rollsafe.cluster.live.local import LocalLive
from kubectl_rollsafe.cluster.scope import Scope
from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.files.snapshots import Snapshot
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.results import Report
from kubectl_rollsafe.kube import kinds, objects, owners, podspecs, secrets
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators import helmrecords, secretcopies
from kubectl_rollsafe.operators.known import PLAIN_ANNOTATIONS

# Logins that have been granted. Their very names may be credentials.
_GRANTS = ("OAuthAccessToken", "OAuthAuthorizeToken", "UserOAuthAccessToken")

_Manifest = tuple[list[manifests.Document], Callable[[str], str]]


def withheld(snapshot: Snapshot, whole: Snapshot) -> Snapshot:
    """The snapshot with stand-ins for the Secret values of `whole`, wherever they sit."""
    salt, releases = os.urandom(8).hex(), dict(_manifests(whole.objects))
    members = (document.obj for documents, _ in releases.values() for document in documents)
    live = (obj for obj in whole.objects if not helmrecords.is_record(obj))
    without_copies = secretcopies.withholder([*live, *members], salt)

    def safe(obj: Object) -> Object:
        if secrets.is_secret(obj):
            return without_copies(secrets.withhold(obj, salt, PLAIN_ANNOTATIONS))
        return without_copies(obj)

    def safe_record(record: Object) -> Object:
        record = secrets.withhold(record, salt, PLAIN_ANNOTATIONS)
        if objects.key(record) not in releases:
            return record
        documents, packed = releases[objects.key(record)]
        text = "".join(
            f"---\n{f'# Source: {each.template}' if each.template else ''}\n"
            + manifests.dump([safe(each.obj)])
            for each in documents
        )
        at = ("metadata", "annotations", helmrecords.EXTRACT)
        return objects.with_value(record, at, packed(text))

    kept = [
        safe_record(obj) if helmrecords.is_record(obj) else safe(obj)
        for obj in snapshot.objects
        if obj["kind"] not in _GRANTS
    ]
    listed = tuple(k for k in snapshot.header.kinds if k.partition(".")[0] not in _GRANTS)
    return Snapshot(replace(snapshot.header, salt=salt, kinds=listed), kept)


def _manifests(among: Sequence[Object]) -> Iterator[tuple[Key, _Manifest]]:
    """The manifest of each Helm record that a preview would read."""
    releases: dict[tuple[str, ...], list[Object]] = {}
    for record in filter(helmrecords.is_record, among):
        name = objects.labels(record).get("name", "")
        releases.setdefault((record["kind"], objects.namespace(record), name), []).append(record)
    consulted = (record for own in releases.values() for record in helmrecords.consulted(own))
    for key, record in {objects.key(record): record for record in consulted}.items():
        with suppress(InputError):  # a preview could not read it either
            if found := helmrecords.extract(record):
                yield key, (manifests.from_text(found[0], key.name), found[1])


def within(snapshot: Snapshot, scope: Scope) -> Snapshot:
    """The snapshot with only the workloads, pods and config related to what the user named."""
    if not (scope.targets or scope.selector):
        return snapshot
    live = LocalLive.of(snapshot)
    chosen, index = _named(live, scope), live.index
    roots = {objects.key(obj) for obj in chosen}
    # A pod alone would not show why it rolled.
    roots |= {
        k for obj in chosen for k in owners.keys(live, obj) if k.group_kind in kinds.WORKLOADS
    }
    kept = {key for key, obj in index.items() if roots.intersection(owners.keys(live, obj))}
    kept |= {owner for key in roots & kept for owner in owners.keys(live, index[key])}
    kept |= {used for key in kept & index.keys() for used in podspecs.config_keys(index[key])}
    whole = tuple(kind for kind in snapshot.header.kinds if kind not in map(str, capture.ROLLING))
    found = [
        obj for key, obj in index.items() if key in kept or key.group_kind not in capture.ROLLING
    ]
    return Snapshot(replace(snapshot.header, kinds=whole), found)


def _named(live: LocalLive, scope: Scope) -> list[Object]:
    if scope.targets:
        chosen, _ = scope.named(live)
    else:
        chosen = [obj for obj in live.everything if scope.selects(obj)]
    if not chosen:
        raise InputError(f"nothing in {live.source} matches; check the types and -l")
    return chosen


def report(snapshot: Snapshot, path: str) -> Report:
    """The report on a snapshot saved at `path`. Only a kind that `verify` needs is a gap."""
    gaps = snapshot.header.unseen
    needed = [gap for gap in gaps if gap.what in map(str, capture.ROLLING)]
    others = [gap.what for gap in gaps if gap not in needed]
    notes = [f"These kinds could not be read: {', '.join(others)}."] if others else []
    if namespaces := snapshot.header.namespaces:
        notes.append(f"It covers only namespace {', '.join(namespaces)}; -A covers them all.")
    if snapshot.header.salt is None:
        notes.append("It holds Secret values.")
    elif copies := [
        objects.key(obj)
        for obj in snapshot.objects
        if not (secrets.is_secret(obj) or helmrecords.is_record(obj)) and secrets.has_stand_in(obj)
    ]:
        notes.append(f"Secret values are also withheld from {wording.listed(copies)}.")
    return Report(
        "Snapshot",
        snapshot.header.source,
        (),
        tuple(gap._replace(next="Run as a user who may list them.") for gap in needed),
        tuple(notes),
        {"file": path, "objects": len(snapshot.objects)},
    )
