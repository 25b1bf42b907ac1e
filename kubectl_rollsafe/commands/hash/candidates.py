"""Which live objects may hold a hash."""

from collections.abc import Sequence

from kubectl_rollsafe.cluster.listing import Found, Listing
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.cluster.scope import Scope
from kubectl_rollsafe.kube import bookkeeping, kinds, objects
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.resources import Resource
from kubectl_rollsafe.operators.hashes import checks
from kubectl_rollsafe.operators.profiles import catalog
from kubectl_rollsafe.operators.profiles.model import Profile

# Secrets are only listed when asked for by name.
_KINDS = (*kinds.ROLLING, "Pod", "ConfigMap")


def in_scope(live: Live, scope: Scope, profile: Profile | None) -> Found:
    """The live objects that may hold a hash, and the lists that could not be read."""
    return Listing(live, _resources(live, profile), _shrunk).in_scope(scope)


def _resources(live: Live, profile: Profile | None) -> Sequence[Resource]:
    declared = {kind for kind, own in profile.kinds.items() if own.hashes} if profile else set()
    profiles = [*catalog.builtin().values(), *filter(None, [profile])]
    declared |= {kind for p in profiles for kind, own in p.kinds.items() if own.holds_pods}
    custom = [
        resource
        for resource in live.resources()
        if resource.group_kind in checks.CUSTOM_KINDS
        or (resource.kind not in _KINDS and {resource.kind, str(resource.group_kind)} & declared)
    ]
    return [*map(live.builtin, _KINDS), *custom]


def _shrunk(obj: Object) -> Object | None:
    """The object, or None for a pod that only repeats a built-in workload's template."""
    owner = objects.group_kind(objects.owner_reference(obj) or {})
    if obj["kind"] == "Pod" and owner.group in ("apps", "batch"):
        return None
    return bookkeeping.unmanaged(obj)
