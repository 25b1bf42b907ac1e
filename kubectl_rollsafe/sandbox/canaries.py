"""Objects with a dead owner, whose collection shows that the controllers are at work."""

import uuid

from kubectl_rollsafe.kube.objects import Object


def ownerless(name: str) -> Object:
    """A Lease, since those are left out of every record."""
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": str(uuid.uuid4())}
    identity = {"name": name, "namespace": "kube-system", "uid": str(uuid.uuid4())}
    return {
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {**identity, "ownerReferences": [owner]},
    }
