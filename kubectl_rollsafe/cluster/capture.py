"""Reads everything that an operator might: for `snapshot`, `rehearse` and `verify`."""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from kubectl_rollsafe.cluster import api
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.cluster.live.local import LocalLive
from kubectl_rollsafe.errors import Gap, InputError
from kubectl_rollsafe.files.snapshots import Header, Snapshot
from kubectl_rollsafe.kube import kinds, objects, podspecs, resources
from kubectl_rollsafe.kube.objects import GroupKind, Object
from kubectl_rollsafe.kube.resources import Resource

NAMESPACE = GroupKind("", "Namespace")

# Records of the moment, and the control plane's own housekeeping.
_PASSING = frozenset(
    {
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
ROLLING = frozenset({*kinds.WORKLOADS, *podspecs.CONFIG, GroupKind("apps", "ControllerRevision")})
_READERS = 8


def take(
    client: api.Client,
    namespaces: Sequence[str] | None,
    only: Collection[str] | None = None,
    shrink: api.Shrink | None = None,
) -> Snapshot:
    """The objects of these namespaces (None: of all), and those of none. Secrets keep values."""
    taken = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    wanted = [r for r in _stored(client) if only is None or str(r.group_kind) in only]
    with ThreadPoolExecutor(_READERS) as pool:
        answers = list(pool.map(lambda each: _list(client, each, namespaces, shrink), wanted))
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
        served=tuple(client.served()),
        version_info=client.version(),
    )
    return Snapshot(header, sorted(found, key=objects.key))


def of(live: Live, namespace: str | None, shrink: api.Shrink | None = None) -> Snapshot:
    """Everything that the source holds in a namespace; None is all of them.

    `shrink` replaces each object that comes from a server, as it arrives.
    """
    if isinstance(live, LocalLive):
        found = _of_files(live, namespace)
    else:
        assert live.client is not None
        found = take(live.client, [namespace] if namespace else None, shrink=shrink)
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
        salt=next(filter(None, (header.salt for header in live.headers)), None),
        served=tuple(dict.fromkeys(r for header in live.headers for r in header.served)),
        version_info=next((h.version_info for h in live.headers), None),
    )
    kept = [o for o in live.everything if not namespace or objects.namespace(o) in ("", namespace)]
    return Snapshot(header, kept)


def _require_namespaces(snapshot: Snapshot) -> None:
    """Raises for a namespace that shows nothing, since it may be mistyped."""
    held = {objects.namespace(obj) for obj in snapshot.objects}
    held |= {objects.name(o) for o in snapshot.objects if objects.group_kind(o) == NAMESPACE}
    for namespace in snapshot.header.namespaces or ():
        if namespace not in held:
            raise InputError(
                f"{snapshot.header.source} shows nothing in namespace {namespace}; "
                "check the name and your right to list there"
            )


def _stored(client: api.Client) -> Iterator[Resource]:
    """The resources worth copying. What cannot be created and watched is computed on request."""
    builtin_groups = {resource.group for resource in resources.builtin()}
    for resource in client.resources():
        passing = resource.group in builtin_groups and resource.kind in _PASSING
        if {"create", "list", "watch"}.issubset(resource.verbs) and not passing:
            yield resource


def _list(
    client: api.Client,
    resource: Resource,
    namespaces: Sequence[str] | None,
    shrink: api.Shrink | None,
) -> list[Object] | Gap:
    places: Sequence[str | None] = namespaces if namespaces and resource.namespaced else [None]
    try:
        return [obj for place in places for obj in client.list(resource, place, shrink=shrink)]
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
