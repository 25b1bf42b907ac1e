"""An object's owners and the pods it runs."""

from collections.abc import Sequence
from contextlib import suppress

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.verdicts import UndecidedError

_REVISION_KINDS = {
    "Deployment": "ReplicaSet",
    "StatefulSet": "ControllerRevision",
    "DaemonSet": "ControllerRevision",
}


def owner_chain(live: Live, obj: Object) -> list[Object]:
    """Owner references from the nearest up, as far as the owners can be read."""
    chain: list[Object] = []
    met = {(obj["kind"], objects.name(obj))}
    current: Object | None = obj
    while current and (reference := objects.owner_reference(current)):
        identity = (reference.get("kind"), reference.get("name", ""))
        if identity in met:
            break
        met.add(identity)
        chain.append(reference)
        try:
            current = live.owner(current)
        except UndecidedError:
            break
    return chain


def top_owner(live: Live, obj: Object) -> str | None:
    chain = owner_chain(live, obj)
    return f"{chain[-1].get('kind')}/{chain[-1].get('name')}" if chain else None


def revisions(live: Live, workload: Object) -> Sequence[Object]:
    """Its ReplicaSets or ControllerRevisions; none where they cannot be seen."""
    if kind := _REVISION_KINDS.get(workload["kind"]):
        return _children(live, kind, workload)
    return ()


def pods(live: Live, workload: Object) -> list[Object]:
    """Its running and starting pods; none where they cannot be seen."""
    if objects.group_kind(workload) == podspecs.POD:
        return [workload]
    parents = revisions(live, workload) if workload["kind"] == "Deployment" else [workload]
    if workload["kind"] == "CronJob":
        parents = _children(live, "Job", workload)
    selector = objects.dig(workload, "spec", "selector")
    # All of a Deployment's ReplicaSets are served by one list, under the Deployment's selector.
    found = (_children(live, "Pod", _selecting(parent, selector)) for parent in parents)
    return [pod for children in found for pod in children if podspecs.is_active(pod)]


def _selecting(parent: Object, selector: Object | None) -> Object:
    return objects.with_value(parent, ("spec", "selector"), selector) if selector else parent


def _children(live: Live, kind: str, owner: Object) -> Sequence[Object]:
    with suppress(UndecidedError):
        return live.children(live.builtin(kind), owner)
    return ()
