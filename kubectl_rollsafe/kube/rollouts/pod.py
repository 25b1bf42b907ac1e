"""A bare pod is edited where it runs, and the kubelet restarts a container with a new image."""

from collections.abc import Sequence

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.rollouts import change as rules
from kubectl_rollsafe.kube.rollouts.change import Change, Rollout
from kubectl_rollsafe.kube.verdicts import Finding, Outcome, Pods, Severity


def roll(change: Change) -> Rollout:
    before, after = _running_images(change.live), _running_images(change.stored)
    findings = container_restart([name for name in after if after[name] != before.get(name)])
    findings += rules.deadline(change)
    return Rollout(Outcome.IN_PLACE, Pods(1), tuple(change.causes), findings)


def container_restart(names: Sequence[str]) -> tuple[Finding, ...]:
    if not names:
        return ()
    message = f"These containers restart in place for their new image: {', '.join(names)}."
    step = "Plan for the interruption, or keep the running image."
    return (Finding("container-restart", Severity.ERROR, message, step),)


def _running_images(pod: Object) -> dict[str, str | None]:
    """An init container has finished, unless it is a sidecar."""
    initial = objects.dig(pod, "spec", "initContainers") or ()
    sidecars = [container for container in initial if container.get("restartPolicy") == "Always"]
    running = [*sidecars, *(objects.dig(pod, "spec", "containers") or ())]
    return {container["name"]: container.get("image") for container in running}
