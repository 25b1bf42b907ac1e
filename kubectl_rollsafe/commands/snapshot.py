"""Reads everything that an operator might: for `snapshot`, `rehearse` and `verify`."""

import secrets as randomness
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

from kubectl_rollsafe.cluster import api
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.cluster.live.local import LocalLive
from kubectl_rollsafe.cluster.scope import Scope
from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.files.snapshots import Gap, Header, Snapshot
from kubectl_rollsafe.impact.results import Report, Unseen
from kubectl_rollsafe.kube import objects, podspecs, resources, rollouts, secrets
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.resources import Resource

NAMESPACE = GroupKind("", "Namespace")
CONFIG = (GroupKind("", "ConfigMap"), secrets.SECRET)

# Records of the moment, and the control plane's own housekeeping.
_PASSING = frozenset(
    {
        "APIService",
        "CSIStorageCapacity",
        "CertificateSigningRequest",
        "Event",
        "FlowSchema",
        "IPAddress",
        "Lease",
        "PriorityLevelConfiguration",
        "ResourceSlice",
        "ServiceCIDR",
        "VolumeAttachment",
    }
)
# What pods come from, and what they read.
ROLLING = frozenset({*rollouts.RULES, *CONFIG, GroupKind("apps", "ControllerRevision")})
_READERS = 8


def take(
    client: api.Client, namespaces: Sequence[str] | None, kinds: Collection[str] | None = None
) -> Snapshot:
    """The objects of these namespaces (None: of all), and those of none. Secrets keep values."""
    taken = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    wanted = [r for r in _stored(client) if kinds is None or str(r.group_kind) in kinds]
    with ThreadPoolExecutor(_READERS) as pool:
        answers = list(pool.map(lambda resource: _list(client, resource, namespaces), wanted))
    found = [obj for answer in answers if not isinstance(answer, Gap) for obj in answer]
    gaps = [answer for answer in answers if isinstance(answer, Gap)]
    gaps += [Gap(*gap) for gap in client.undiscovered.items() if "metrics.k8s.io" not in gap[0]]
    unread = {gap.what for gap in gaps}
    header = Header(
        server_version=client.version().get("gitVersion"),
        source=f"context {client.context}",
        taken=taken,
        namespaces=None if namespaces is None else tuple(namespaces),
        kinds=tuple(sorted({str(resource.group_kind) for resource in wanted} - unread)),
        unseen=tuple(gaps),
    )
    return Snapshot(header, sorted(found, key=objects.key))


def of(live: Live, namespace: str | None) -> Snapshot:
    """Everything that the source holds in a namespace; None is all of them."""
    if isinstance(live, LocalLive):
        found = _of_files(live, namespace)
    else:
        assert live.client is not None
        found = take(live.client, [namespace] if namespace else None)
    _require_namespaces(found)
    return found


def _of_files(live: LocalLive, namespace: str | None) -> Snapshot:
    header = Header(
        server_version=next((h.server_version for h in live.headers), None),
        source=live.source,
        taken=next((h.taken for h in live.headers), ""),
        namespaces=(namespace,) if namespace else _namespaces(live),
        kinds=tuple(sorted({kind for header in live.headers for kind in header.kinds})),
        unseen=tuple(gap for header in live.headers for gap in header.unseen),
    )
    kept = [o for o in live.everything if not namespace or objects.namespace(o) in ("", namespace)]
    return Snapshot(header, kept)


def _require_namespaces(snapshot: Snapshot) -> None:
    """A mistyped namespace must not pass for an empty one."""
    held = {objects.namespace(obj) for obj in snapshot.objects}
    held |= {objects.name(o) for o in snapshot.objects if objects.group_kind(o) == NAMESPACE}
    for namespace in snapshot.header.namespaces or ():
        if namespace not in held:
            raise InputError(
                f"{snapshot.header.source} shows nothing in namespace {namespace}; "
                "check the name and your right to list there"
            )


def withheld(snapshot: Snapshot) -> Snapshot:
    salt = randomness.token_hex(16)
    kept = [secrets.withhold(o, salt) if secrets.is_secret(o) else o for o in snapshot.objects]
    return Snapshot(replace(snapshot.header, salt=salt), kept)


def within(snapshot: Snapshot, scope: Scope) -> Snapshot:
    """Of workloads, pods and config, only what is related to the objects that the user named."""
    if not (scope.targets or scope.selector):
        return snapshot
    chosen = _named(snapshot, scope)
    index = {objects.key(obj): obj for obj in snapshot.objects}
    roots = {objects.key(obj) for obj in chosen}
    # A pod alone would not show why it rolled.
    roots |= {k for obj in chosen for k in lineage(obj, index) if k.group_kind in rollouts.RULES}
    kept = {key for key, obj in index.items() if roots.intersection(lineage(obj, index))}
    kept |= {owner for key in roots & kept for owner in lineage(index[key], index)}
    kept |= {used for key in kept & index.keys() for used in config_keys(index[key])}
    whole = tuple(kind for kind in snapshot.header.kinds if kind not in map(str, ROLLING))
    found = [obj for key, obj in index.items() if key in kept or key.group_kind not in ROLLING]
    return Snapshot(replace(snapshot.header, kinds=whole), found)


def _named(snapshot: Snapshot, scope: Scope) -> list[Object]:
    if scope.targets:
        chosen, _ = scope.named(LocalLive.of(snapshot))
    else:
        chosen = [obj for obj in snapshot.objects if scope.selects(obj)]
    if not chosen:
        raise InputError(f"nothing in {snapshot.header.source} matches; check the types and -l")
    return chosen


def report(snapshot: Snapshot, path: str) -> Report:
    """A gap that would blind `verify` makes it incomplete. The others are only mentioned."""
    gaps = snapshot.header.unseen
    grave = [gap for gap in gaps if gap.what in map(str, ROLLING)]
    others = [gap.what for gap in gaps if gap not in grave]
    notes = [f"Could not read: {', '.join(others)}."] if others else []
    if snapshot.header.salt is None:
        notes.append("It holds Secret values.")
    return Report(
        "Snapshot",
        snapshot.header.source,
        (),
        tuple(Unseen(*gap, "Run as a user who may list them.") for gap in grave),
        tuple(notes),
        {"file": path, "objects": len(snapshot.objects)},
    )


def lineage(obj: Object, index: Mapping[Key, Object]) -> list[Key]:
    """The object, its owner and so on up. The last may be missing from the index."""
    chain = [objects.key(obj)]
    current: Object | None = obj
    while current and (reference := objects.owner_reference(current)):
        key = Key(*objects.group_kind(reference), chain[-1].namespace, reference.get("name", ""))
        key = key._replace(namespace="") if key._replace(namespace="") in index else key
        if key in chain:
            break
        chain.append(key)
        current = index.get(key)
    return chain


def config_keys(obj: Object) -> Iterator[Key]:
    for use in podspecs.config_uses(podspecs.template(obj).get("spec") or {}):
        yield Key("", use.kind, objects.namespace(obj), use.name)


def _stored(client: api.Client) -> Iterator[Resource]:
    """What cannot be created and watched is computed on request, as metrics are."""
    builtin_groups = {resource.group for resource in resources.builtin()}
    for resource in client.resources():
        passing = resource.group in builtin_groups and resource.kind in _PASSING
        if {"create", "list", "watch"}.issubset(resource.verbs) and not passing:
            yield resource


def _list(
    client: api.Client, resource: Resource, namespaces: Sequence[str] | None
) -> list[Object] | Gap:
    places: Sequence[str | None] = namespaces if namespaces and resource.namespaced else [None]
    try:
        return [obj for namespace in places for obj in client.list(resource, namespace)]
    except api.ForbiddenError:
        return Gap(str(resource.group_kind), "not allowed to list them")
    except api.ApiError as error:
        if error.code == 401:
            raise
        return Gap(str(resource.group_kind), str(error))


def _namespaces(live: LocalLive) -> tuple[str, ...] | None:
    if any(header.namespaces is None for header in live.headers):
        return None
    return tuple(sorted({objects.namespace(obj) for obj in live.everything} - {""}))
