"""Deletes objects and leaves their dependents, as `--cascade=orphan` does but in etcd.

That needs no garbage collector, passes finalizers and grace periods, and takes a few requests
for a thousand workloads.
"""

from collections.abc import Collection, Sequence

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.sandbox.plane.etcd import Etcd
from kubectl_rollsafe.sandbox.standins import reactions


def remove(store: Etcd, doomed: Sequence[Object], everything: Collection[Object]) -> list[Object]:
    """Gives the dependents as they now are."""
    uids = set(map(objects.uid, doomed))
    orphans = [
        _without_owners(obj, uids)
        for obj in everything
        if objects.uid(obj) not in uids and any(r.get("uid") in uids for r in _owners(obj))
    ]
    # In this order: a controller adopts nothing for an owner that is terminating, and the collector
    # deletes nothing that names no owner.
    store.put(map(_terminating, doomed))
    store.put(orphans)
    store.erase([objects.key(obj) for obj in doomed])
    return orphans


def _owners(obj: Object) -> list[Object]:
    return objects.dig(obj, "metadata", "ownerReferences") or []


def _without_owners(obj: Object, uids: Collection[str]) -> Object:
    if kept := [reference for reference in _owners(obj) if reference.get("uid") not in uids]:
        return objects.with_value(obj, ("metadata", "ownerReferences"), kept)
    return objects.without(obj, "metadata", "ownerReferences")


def _terminating(obj: Object) -> Object:
    """Without a finalizer, the next write of its status would delete it too soon."""
    marks = {"deletionTimestamp": reactions.timestamp(), "finalizers": ["sandbox.invalid/removal"]}
    return {**obj, "metadata": obj["metadata"] | marks}
