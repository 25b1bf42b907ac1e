"""Which of the operator's failed requests would be refusals in the cluster too."""

import re
from dataclasses import replace

from kubectl_rollsafe.cluster import refusals, status
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact.timeline import Refused
from kubectl_rollsafe.kube import objects, secrets
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.sandbox.results import AuditedRequest

_LONGEST = 400
# The sandbox has address ranges of its own, and pods and nodes that are not real.
_ADDRESSED_KINDS = ("Service", "Endpoints", "EndpointSlice")
_SANDBOX_ADDRESSES = re.compile(
    "not in the valid range|failed to allocate|already allocated|not configured on this cluster"
    "|loopback range|must specify `addresses`|must contain at least 1 address"
)
# Refusals for want of an object, which say something only if its kind was copied.
_LACKING = {
    GroupKind("scheduling.k8s.io", "PriorityClass"): "no PriorityClass with name",
    GroupKind("node.k8s.io", "RuntimeClass"): "pod rejected: RuntimeClass",
    GroupKind("storage.k8s.io", "StorageClass"): "only dynamically provisioned pvc can be resized",
    GroupKind("", "ServiceAccount"): "error looking up service account",
}


def event(recording: Recording, request: AuditedRequest) -> Refused | None:
    steps = request.body if isinstance(request.body, list) else ()
    tests = any(isinstance(step, dict) and step.get("op") == "test" for step in steps)
    if tests and not objects.dig(request.refusal, "details", "causes") and request.code == 422:
        return None  # a JSON patch's test has failed, which is how it notices a stale version
    return of_status(recording, request.key, {**(request.refusal or {}), "code": request.code})


def failures(recording: Recording, key: Key) -> list[Gap]:
    """A gap if the operator's last write to the object met an error of the sandbox's server."""
    last = [each for each in recording.writes.get(key, ()) if each.subresource != "status"][-1:]
    if not (last and (last[0].code >= 500 or _is_stand_ins_answer(recording, key, last[0].code))):
        return []
    reason = (
        f"the operator's write to it failed with status {last[0].code}, so its effect is unseen"
    )
    return [Gap(str(key), reason, "Read the end of its log, and rehearse again.")]


def of_status(recording: Recording, key: Key, answer: Object) -> Refused | None:
    # The path tells `status.error` when the message may quote a Secret.
    place = "/api/v1/namespaces/-/secrets" if key.group_kind == secrets.SECRET else str(key)
    error = status.error("PUT", place, answer.get("code", 500), {**answer, "kind": "Status"})
    # An object that exists already, or a stale version. A conflict over fields has causes.
    is_lost_race = error.code == 409 and not error.causes
    if is_lost_race or not refusals.is_refusal(error):
        return None
    if _is_stand_ins_answer(recording, key, error.code):
        return None
    if _is_sandboxes_doing(recording, key, error.message):
        return None
    message = recording.secret_filter.text(error.message).strip().partition("\n")[0][:_LONGEST]
    return Refused(message, tuple(replace(cause, note=None) for cause in refusals.causes(error)))


def _is_stand_ins_answer(recording: Recording, key: Key, code: int) -> bool:
    """Whether a CRD that stands in for an aggregated API refused what that API would take."""
    return key.group_kind in recording.copy.made_up and code in (400, 415, 422)


def _is_sandboxes_doing(recording: Recording, key: Key, message: str) -> bool:
    if key.kind in _ADDRESSED_KINDS and _SANDBOX_ADDRESSES.search(message):
        return True
    header, namespace = recording.header, key.namespace
    return any(
        words in message and not header.lists(kind, namespace) for kind, words in _LACKING.items()
    )
