"""What `snapshot` keeps of the objects that it reads, and what it says about them."""

import secrets as randomness
from dataclasses import replace

from kubectl_rollsafe.cluster import capture
from kubectl_rollsafe.cluster.live.local import LocalLive
from kubectl_rollsafe.cluster.scope import Scope
from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.files.snapshots import Snapshot
from kubectl_rollsafe.impact.results import Report
from kubectl_rollsafe.kube import kinds, objects, owners, podspecs, secrets
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators.known import PLAIN_ANNOTATIONS


def withheld(snapshot: Snapshot) -> Snapshot:
    """The snapshot with digests, under a new salt, in place of its Secrets' values."""
    salt = randomness.token_hex(16)
    kept = [
        secrets.withhold(o, salt, PLAIN_ANNOTATIONS) if secrets.is_secret(o) else o
        for o in snapshot.objects
    ]
    return Snapshot(replace(snapshot.header, salt=salt), kept)


def within(snapshot: Snapshot, scope: Scope) -> Snapshot:
    """Of workloads, pods and config, only what is related to the objects that the user named."""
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
    return Report(
        "Snapshot",
        snapshot.header.source,
        (),
        tuple(gap._replace(next="Run as a user who may list them.") for gap in needed),
        tuple(notes),
        {"file": path, "objects": len(snapshot.objects)},
    )
