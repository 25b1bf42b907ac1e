"""States in which an operator deletes a pod although its comparison finds nothing."""

from kubectl_rollsafe.kube import objects, paths, selectors
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators.profiles.model import RecreateWhen


def fired(triggers: RecreateWhen, pod: Object, owner: Object | None) -> tuple[Cause, ...]:
    """A cause for each of the triggers that the pod, or its owner, meets now."""
    found = []
    if triggers.terminated and _has_stopped(pod):
        found.append(_cause(("status",), "a container has terminated, or the pod has failed"))
    at = triggers.owner_selector
    if at and selectors.from_spec(paths.get(owner, at)).matches(objects.labels(pod)):
        found.append(_cause(at, "this selector of its owner picks the pod"))
    if triggers.owner_state:
        path = tuple(_filled(step, pod) for step in triggers.owner_state)
        if (state := paths.get(owner, path)) not in (None, triggers.settled_state):
            found.append(_cause(path, f"its owner's status has {state} there"))
    return tuple(found)


def _cause(path: paths.Path, why: str) -> Cause:
    return Cause(path, Reason.CHANGED, note=f"{why}; any version of the operator deletes it")


def _filled(step: paths.Step, pod: Object) -> paths.Step:
    if isinstance(step, str) and step.startswith("{") and step.endswith("}"):
        return objects.labels(pod).get(step[1:-1], step)
    return step


def _has_stopped(pod: Object) -> bool:
    status = pod.get("status") or {}
    regular, initial = (
        [objects.dig(entry, "state", "terminated") for entry in status.get(field) or ()]
        for field in ("containerStatuses", "initContainerStatuses")
    )
    failed_init = any("Error" in (state or {}).get("reason", "") for state in initial)
    return status.get("phase") == "Failed" or any(regular) or failed_init
