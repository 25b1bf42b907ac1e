"""Objects with a dead owner, whose collection shows that the controllers are at work."""

import uuid

from kubectl_rollsafe.kube.objects import Key, Object

PAST_WEBHOOKS = Key(
    "admissionregistration.k8s.io", "ValidatingWebhookConfiguration", "", "rollsafe-ownerless"
)


def lease(name: str) -> Object:
    """A Lease, since those are left out of every record."""
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": str(uuid.uuid4())}
    identity = {"name": name, "namespace": "kube-system", "uid": str(uuid.uuid4())}
    return {
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {**identity, "ownerReferences": [owner]},
    }


def past_webhooks() -> Object:
    """Of a kind that no webhook is asked about, so one that is down cannot keep it."""
    group, kind, _, name = PAST_WEBHOOKS
    owner = {"apiVersion": "v1", "kind": "Namespace", "name": name, "uid": str(uuid.uuid4())}
    metadata = {"name": name, "uid": str(uuid.uuid4()), "ownerReferences": [owner]}
    return {"apiVersion": f"{group}/v1", "kind": kind, "metadata": metadata}
