"""A bare pod is edited where it runs, and the kubelet restarts the containers that need it."""

from kubectl_rollsafe.kube import differences, gotypes, objects, podspecs
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.podresources import BOUNDS
from kubectl_rollsafe.kube.rollouts import change as rules
from kubectl_rollsafe.kube.rollouts.change import Change, Rollout


def roll(change: Change) -> Rollout:
    before, after = (
        {each["name"]: each for each in podspecs.lasting_containers(pod.get("spec") or {})}
        for pod in (change.live, change.stored)
    )
    restarted = tuple(name for name, new in after.items() if _restarts(before.get(name, {}), new))
    return Rollout(1, restarted=restarted, expires=rules.sets_deadline(change))


def _restarts(old: Object, new: Object) -> bool:
    """Whether the container gets a new image, or a resize whose policy is to restart."""
    return old.get("image") != new.get("image") or any(
        policy.get("restartPolicy") == "RestartContainer"
        and _is_resized(old, new, policy.get("resourceName"))
        for policy in new.get("resizePolicy") or ()
    )


def _is_resized(old: Object, new: Object, resource: str) -> bool:
    before, after = (
        {bound: {resource: objects.dig(c, "resources", bound, resource)} for bound in BOUNDS}
        for c in (old, new)
    )
    gotype = gotypes.named("ResourceRequirements")
    return bool(rules.meaningful(differences.between(before, after, gotype)))
