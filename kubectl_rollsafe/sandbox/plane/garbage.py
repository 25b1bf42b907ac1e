"""Keeps the garbage collector off objects whose owners were not copied, and shows that it runs.

The collector cannot be turned off: deletions must cascade, and those that orphan would hang. So an
admission policy refuses it just the writes that it makes for want of those owners.
"""

import json
import uuid
from collections.abc import Sequence

from kubectl_rollsafe.cluster.api import ApiError, Client
from kubectl_rollsafe.kube import objects, resources
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.sandbox.plane import controlplane

_NAME = "rollsafe-absent-owners"
_FIRST_STABLE_MINOR = 30
# A CEL expression may have 100,000 characters.
_UIDS_IN_EXPRESSION = 1000
# All controllers are one user, but only the collector deletes with both of these options.
_RULE = """
!has(oldObject.metadata.ownerReferences) || oldObject.metadata.ownerReferences.all(old,
  !(old.uid in UIDS) || (request.operation == 'DELETE'
    ? !(has(request.options.preconditions) && has(request.options.propagationPolicy))
    : has(object.metadata.ownerReferences)
      && object.metadata.ownerReferences.exists(kept, kept.uid == old.uid)))
"""
# Has an absent owner, so that a dry run on it shows whether the policy is in force.
SAMPLE: Object = {
    "apiVersion": "coordination.k8s.io/v1",
    "kind": "Lease",
    "metadata": {
        "name": _NAME,
        "namespace": "kube-system",
        "uid": str(uuid.uuid4()),
        "ownerReferences": [
            {"apiVersion": "v1", "kind": "ConfigMap", "name": _NAME, "uid": str(uuid.uuid4())}
        ],
    },
}
CANARY = Key(
    "admissionregistration.k8s.io", "ValidatingWebhookConfiguration", "", "rollsafe-ownerless"
)


def canary() -> Object:
    """An object whose owner does not exist, of a kind that no webhook can keep."""
    group, kind, _, name = CANARY
    owner = {"apiVersion": "v1", "kind": "Namespace", "name": name, "uid": str(uuid.uuid4())}
    metadata = {"name": name, "uid": str(uuid.uuid4()), "ownerReferences": [owner]}
    return {"apiVersion": f"{group}/v1", "kind": kind, "metadata": metadata}


def flags(minor: int) -> list[str]:
    beta = [
        "--feature-gates=ValidatingAdmissionPolicy=true",
        "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
    ]
    return beta if minor < _FIRST_STABLE_MINOR else []


def policy(contents: Sequence[Object], minor: int) -> list[Object]:
    """The objects to store with `contents`. There are none if every owner was copied."""
    named = {uid for obj in contents for uid in objects.owner_uids(obj)}
    if not (absent := sorted(named - set(map(objects.uid, contents)))):
        return []
    absent.append(SAMPLE["metadata"]["ownerReferences"][0]["uid"])
    parts = (
        absent[i : i + _UIDS_IN_EXPRESSION] for i in range(0, len(absent), _UIDS_IN_EXPRESSION)
    )
    everything = {field: ["*"] for field in ("apiGroups", "apiVersions", "resources")}
    by_controllers = f"request.userInfo.username == '{controlplane.CONTROLLERS}'"
    rules = {
        "matchConstraints": {"resourceRules": [{**everything, "operations": ["UPDATE", "DELETE"]}]},
        "matchConditions": [{"name": "controllers", "expression": by_controllers}],
        "validations": [
            {"expression": _RULE.replace("UIDS", json.dumps(part)), "message": "owner not copied"}
            for part in parts
        ],
    }
    binding = {"policyName": _NAME, "validationActions": ["Deny"]}
    version = "v1beta1" if minor < _FIRST_STABLE_MINOR else "v1"
    head = {"apiVersion": f"admissionregistration.k8s.io/{version}", "metadata": {"name": _NAME}}
    return [
        {**head, "kind": "ValidatingAdmissionPolicy", "spec": rules},
        {**head, "kind": "ValidatingAdmissionPolicyBinding", "spec": binding},
        SAMPLE,
    ]


def is_in_force(controllers: Client) -> bool:
    key = objects.key(SAMPLE)
    as_collector = {"preconditions": {"uid": objects.uid(SAMPLE)}, "propagationPolicy": "Orphan"}
    try:
        lease = resources.builtin_named(key.kind)
        controllers.delete(lease, key.namespace, key.name, as_collector, dry_run=True)
    except ApiError as error:
        return is_its_refusal(error.message)
    return False


def is_its_refusal(message: str) -> bool:
    return f"ValidatingAdmissionPolicy '{_NAME}'" in message
