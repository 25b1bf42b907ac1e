"""The one walk from an object up to its owners, and down to the pods that it runs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import imagenames, kinds, objects, podspecs, sight, wellknown
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.reader import Reader

# A line of owners that is longer than this is walked only once.
_LONG_LINE = 8


@dataclass(frozen=True)
class Link:
    """One owner. With neither `obj` nor `error`, it no longer exists."""

    key: Key
    obj: Object | None = None
    error: UndecidedError | None = None


def lineage(live: Reader, obj: Object) -> list[Link]:
    """Its owners from the nearest up, as far as they can be read, and once round a cycle."""
    links: list[Link] = []
    met = {objects.key(obj)}
    known: dict[Key, list[Link]] = vars(live).setdefault("_lineages", {})
    current: Object | None = obj
    reference = None
    while current and (reference := objects.owner_reference(current)):
        named = Key(
            *objects.group_kind(reference), objects.namespace(obj), reference.get("name", "")
        )
        try:
            current = live.owner(current)
            link = Link(objects.key(current) if current else named, current)
        except UndecidedError as error:
            current, link = None, Link(named, error=error)
        if link.key in met:
            break
        met.add(link.key)
        links.append(link)
        if above := known.get(link.key):
            links += above
            current = above[-1].obj
    if len(links) > _LONG_LINE and not (current and reference):
        # The last is asked for again each time, so that a read which fails records its gap.
        for at in range(len(links) - _LONG_LINE):
            if links[at].key in known:
                break
            known[links[at].key] = links[at + 1 : -1]
    return links


def keys(live: Reader, obj: Object) -> list[Key]:
    """The object, its owner and so on up. The last may be missing."""
    return [objects.key(obj), *(link.key for link in lineage(live, obj))]


def top_owner(live: Reader, obj: Object) -> str | None:
    """The last of its owners as `Kind/name`, or None if it has none."""
    with sight.glancing():
        links = lineage(live, obj)
    return f"{links[-1].key.kind}/{links[-1].key.name}" if links else None


def hash_holder(live: Reader, obj: Object) -> Object:
    """The owner, for an operator that keeps the object's hash there."""
    owner = live.owner(obj)
    if owner is None:
        raise UndecidedError(
            "the operator keeps its hash on the object's owner, which was not found",
            "Include the owning resource in the live objects.",
        )
    return owner


def workload_key(pod: Object) -> Key | None:
    """The workload that replaces a pod, going by the pod alone, for when there are very many."""
    reference = objects.owner_reference(pod) or {}
    group, kind = objects.group_kind(reference)
    name, revision = reference.get("name", ""), objects.labels(pod).get(wellknown.TEMPLATE_HASH)
    if kind == "ReplicaSet" and revision:
        kind, name = "Deployment", name.removesuffix(f"-{revision}")
    known = group == "apps" and kind in kinds.ROLLING
    return Key(group, kind, objects.namespace(pod), name) if known else None


def replica_group(workload: Object) -> tuple[str, ...] | None:
    """What a StatefulSet shares with the others that its owner runs, one for each replica."""
    reference = objects.owner_reference(workload)
    is_lone = (
        objects.group_kind(workload) == ("apps", "StatefulSet") and kinds.replicas(workload) == 1
    )
    if not (reference and is_lone):
        return None
    main = podspecs.template(workload)["spec"]["containers"][0]
    program = imagenames.parse(main.get("image", "")).program
    owner = (reference.get(field, "") for field in ("kind", "name"))
    return objects.namespace(workload), *owner, main["name"], program


def runner(live: Reader, obj: Object, *, builtin: bool = False) -> Object:
    """The topmost of its direct line of owners that have a pod template, or the object itself."""
    found = obj
    for link in lineage(live, obj):
        if not (link.obj and (kinds.of(link.obj) if builtin else podspecs.template_path(link.obj))):
            break
        found = link.obj
    return found


def revisions(live: Reader, workload: Object) -> Sequence[Object]:
    """Its ReplicaSets or ControllerRevisions; none, and a gap, where they cannot be seen."""
    row = kinds.of(workload)
    return _children(live, row.revisions, workload) if row and row.revisions else ()


def pods(live: Reader, workload: Object) -> list[Object]:
    """Its running and starting pods; none, and a gap, where they cannot be seen."""
    if objects.group_kind(workload) == podspecs.POD:
        return [workload]
    row = kinds.of(workload)
    parents = _children(live, row.through, workload) if row and row.through else [workload]
    if row is None and not _children(live, "Pod", workload):
        parents = _children(live, "ReplicaSet", workload)
    selector = objects.dig(workload, "spec", "selector")
    # All of a Deployment's ReplicaSets are served by one list, under the Deployment's selector.
    found = (_children(live, "Pod", _selecting(parent, selector)) for parent in parents)
    return [pod for children in found for pod in children if podspecs.is_active(pod)]


def _selecting(parent: Object, selector: Object | None) -> Object:
    return objects.with_value(parent, ("spec", "selector"), selector) if selector else parent


def _children(live: Reader, kind: str, owner: Object) -> Sequence[Object]:
    with suppress(UndecidedError):
        return live.children(live.builtin(kind), owner)
    return ()
