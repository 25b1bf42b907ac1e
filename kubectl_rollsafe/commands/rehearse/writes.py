"""How the operator wrote an object: its write mode, and the patch."""

from collections.abc import Sequence
from dataclasses import replace

from kubectl_rollsafe.impact.results import Item, Patch
from kubectl_rollsafe.impact.timeline import Deleted, Refused
from kubectl_rollsafe.kube import lastapplied, objects
from kubectl_rollsafe.operators.profiles.model import WriteMode
from kubectl_rollsafe.sandbox.results import AuditedRequest


def described(item: Item, requests: Sequence[AuditedRequest]) -> Item:
    if item.timeline.before is None:
        return item
    own = [request for request in requests if request.subresource != "status"]
    changes = [request for request in own if request.accepted and request.changed]
    refused = [r for r in own if not r.accepted] if any(item.timeline.each(Refused)) else []
    if any(item.timeline.each(Deleted)):
        item = replace(item, write=WriteMode.RECREATE if item.timeline.states else None)
    elif telling := refused or changes or [request for request in own if request.accepted]:
        item = replace(item, write=_mode(telling[-1]))
    if not (item.before and item.after):
        return item
    patches = [request for request in changes if request.patch_type and not request.subresource]
    if len(changes) == 1 and patches:
        return replace(item, patch=Patch(patches[0].patch_type or "", True, patches[0].body))
    item = replace(item, patch=Patch.between(item.before, item.after))
    return item.noting(f"The patch shown is the sum of {len(changes)} writes." if patches else None)


def _mode(request: AuditedRequest) -> WriteMode:
    if request.verb != "patch":
        return WriteMode.REPLACE if request.verb == "update" else WriteMode.RECREATE
    if request.patch_type == "apply":
        return WriteMode.SERVER_APPLY
    recorded = objects.dig(request.body, "metadata", "annotations", lastapplied.ANNOTATION)
    return WriteMode.CLIENT_APPLY if recorded else WriteMode.MERGE
