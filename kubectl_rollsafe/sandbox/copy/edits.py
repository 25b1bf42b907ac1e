"""What a rehearsal does to the copy, to see how the operator answers."""

from collections.abc import Collection, Sequence

from kubectl_rollsafe.cluster.api import ApiError, Client, ConflictError
from kubectl_rollsafe.kube import bookkeeping, objects, resources
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.resources import Resource
from kubectl_rollsafe.sandbox.copy import installing
from kubectl_rollsafe.sandbox.plane.etcd import Etcd
from kubectl_rollsafe.sandbox.results import Saved
from kubectl_rollsafe.sandbox.standins import statuses

_ATTEMPTS = 10


def remove(store: Etcd, doomed: Sequence[Object], everything: Collection[Object]) -> list[Object]:
    """The dependents as they are once `doomed` is deleted, as by `--cascade=orphan` but in etcd.

    That needs no garbage collector, passes finalizers and grace periods, and takes a few requests
    for a thousand workloads.
    """
    uids = set(map(objects.uid, doomed))
    orphans = [
        _without_owners(obj, uids)
        for obj in everything
        if objects.uid(obj) not in uids and uids & objects.owner_uids(obj)
    ]
    # In this order: a controller adopts nothing for an owner that is terminating, and the collector
    # deletes nothing that names no owner.
    store.put(map(_terminating, doomed))
    store.put(orphans)
    store.erase([objects.key(obj) for obj in doomed])
    return orphans


def save(api: Client, resource: Resource, key: Key, edit: Object) -> Saved | None:
    """What a merge patch, which may be empty, makes of the object. None if it does not exist."""
    for remaining in reversed(range(_ATTEMPTS)):
        if (before := api.get(resource, key.namespace, key.name)) is None:
            break
        # So that an operator's edit in between does not pass for a webhook's.
        guard = {"metadata": {"resourceVersion": before["metadata"]["resourceVersion"]}}
        patch = edit or (guard if remaining else {})
        try:
            place = key.namespace, key.name
            return Saved(
                before, api.patch(resource, *place, patch, patch_type="merge", dry_run=False)
            )
        except ApiError as error:
            if not (isinstance(error, ConflictError) and remaining):
                return Saved(before, None, installing.refusal(error))
    return None


def try_pod(api: Client, pod: Object) -> Saved:
    """What admission makes of a new pod, which is not stored."""
    try:
        return Saved(pod, api.create(resources.builtin_named("Pod"), pod, dry_run=True))
    except ApiError as error:
        return Saved(pod, None, installing.refusal(error))


def has_changed(saved: Saved) -> bool:
    """Whether the save changed any content, and not only the `resourceVersion`."""
    before, after = map(
        bookkeeping.without_server_fields, (saved.before, saved.after or saved.before)
    )
    return not objects.same(before, after)


def _without_owners(obj: Object, uids: Collection[str]) -> Object:
    if kept := [each for each in obj["metadata"]["ownerReferences"] if each.get("uid") not in uids]:
        return objects.with_value(obj, ("metadata", "ownerReferences"), kept)
    return objects.without(obj, "metadata", "ownerReferences")


def _terminating(obj: Object) -> Object:
    """The object marked as deleted, with a finalizer so that a status write cannot end it."""
    marks = {"deletionTimestamp": statuses.timestamp(), "finalizers": ["sandbox.invalid/removal"]}
    return {**obj, "metadata": obj["metadata"] | marks}
