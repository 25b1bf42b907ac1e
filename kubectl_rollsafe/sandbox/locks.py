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


def holder(lock: Object) -> str:
    """Empty for a lock that is free."""
    record = lock.get("spec")
    if objects.group_kind(lock) != LEASE:
        try:
            record = json.loads(objects.annotations(lock).get(_LEADER_ANNOTATION, ""))
        except ValueError:
            return ""
    return str(objects.dig(record, "holderIdentity") or "")
