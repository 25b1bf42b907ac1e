"""Saves an object with no edit, as any later write to it would."""

from kubectl_rollsafe.cluster.api import ApiError, Client, ConflictError
from kubectl_rollsafe.kube import bookkeeping, objects
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.kube.resources import Resource
from kubectl_rollsafe.sandbox.copy import installing
from kubectl_rollsafe.sandbox.results import Saved

_ATTEMPTS = 10


def save(api: Client, resource: Resource, key: Key) -> Saved | None:
    """None if it does not exist."""
    for remaining in reversed(range(_ATTEMPTS)):
        if (before := api.get(resource, key.namespace, key.name)) is None:
            break
        # So that an operator's edit in between does not pass for a webhook's.
        guard = {"metadata": {"resourceVersion": before["metadata"]["resourceVersion"]}}
        patch = guard if remaining else {}
        try:
            place = key.namespace, key.name
            return Saved(
                before, api.patch(resource, *place, patch, patch_type="merge", dry_run=False)
            )
        except ApiError as error:
            if not (isinstance(error, ConflictError) and remaining):
                return Saved(before, None, installing.refusal(error))
    return None


def has_changed(saved: Saved) -> bool:
    """Its `resourceVersion` can move with no change of content."""
    before, after = map(
        bookkeeping.without_server_fields, (saved.before, saved.after or saved.before)
    )
    return not objects.same(before, after)
