"""The objects in which operators elect their leader."""

import json

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import GroupKind, Object

LEASE = GroupKind("coordination.k8s.io", "Lease")
# Older operators use the last two.
KINDS = (LEASE, GroupKind("", "ConfigMap"), GroupKind("", "Endpoints"))
_LEADER_ANNOTATION = "control-plane.alpha.kubernetes.io/leader"


def is_lock(obj: Object) -> bool:
    return objects.group_kind(obj) == LEASE or _LEADER_ANNOTATION in objects.annotations(obj)


def is_held(lock: Object) -> bool:
    """A Lease that is only a heartbeat names no holder, and must not be waited for either."""
    record = lock.get("spec")
    if objects.group_kind(lock) != LEASE:
        try:
            record = json.loads(objects.annotations(lock).get(_LEADER_ANNOTATION, ""))
        except ValueError:
            return False
    return any(objects.dig(record, field) for field in ("holderIdentity", "renewTime"))
