"""The changed fields behind the plans of an InstanceSet's pods, and the notes that go with them."""

from collections.abc import Sequence

from kubectl_rollsafe.kube import objects, paths, revisions
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.kube.paths import ANY
from kubectl_rollsafe.kube.rollouts.change import TEMPLATE, Change
from kubectl_rollsafe.operators.known.kubeblocks import hashes as kubeblocks
from kubectl_rollsafe.operators.known.kubeblocks.instanceset.plans import Aspect, Plan, PodAction

_SPEC = (*TEMPLATE, "spec")
_FIELDS: dict[Aspect, tuple[paths.Path, ...]] = {
    Aspect.CONFIG: (("spec", "configs"),),
    Aspect.REVISION: (),
    Aspect.RESOURCES: ((*_SPEC, "containers", ANY, "resources"),),
    Aspect.CONTAINERS: (
        (*_SPEC, "containers", ANY, "image"),
        (*_SPEC, "initContainers", ANY, "image"),
    ),
    Aspect.METADATA: (
        (*TEMPLATE, "metadata"),
        (*_SPEC, "activeDeadlineSeconds"),
        ("spec", "configs"),
    ),
}


def causes(change: Change, plans: Sequence[Plan]) -> tuple[Cause, ...]:
    aspects = set().union(*map(_deciding_aspects, plans))
    fields = [path for aspect in aspects for path in _FIELDS[aspect]]
    edits = change.causes_under(("spec", "instances"), *fields)
    if Aspect.REVISION in aspects:
        template = change.causes_under(TEMPLATE)
        hashed = [c for c in template if kubeblocks.is_hashed(c.path[len(TEMPLATE) :])]
        edits = (*hashed, *(c for c in edits if c not in hashed)) or _former_stamps(change)
    gates = {"paused", "instanceUpdateStrategy", *(plan.policy_field for plan in plans)}
    return edits or change.causes_under(*(("spec", gate) for gate in gates)) or tuple(change.causes)


def _deciding_aspects(plan: Plan) -> set[Aspect]:
    """The aspects that decide the plan. Metadata counts only if it is alone."""
    return plan.aspects - {Aspect.METADATA} or plan.aspects


def _former_stamps(change: Change) -> tuple[Cause, ...]:
    note = "KubeBlocks 1.0 hashed this annotation. Later releases do not, so the revision moves."
    return tuple(
        Cause(
            (*TEMPLATE, "metadata", "annotations", name),
            Reason.CHANGED,
            before=value,
            after=value,
            avoidable=True,
            note=note,
        )
        for name, value in objects.annotations(revisions.template(change.live)).items()
        if name.startswith(kubeblocks.RECONFIGURED)
    )


def notes(change: Change, plans: Sequence[Plan]) -> list[str]:
    spec = change.stored["spec"]
    found = []
    for plan in plans:
        forced = plan.action is PodAction.RECREATE and plan.fits_in_place
        if forced and spec.get(plan.policy_field) == "ReCreate":
            found.append(f"This could change in place, but {plan.policy_field} is ReCreate.")
            if plan.aspects == {Aspect.CONTAINERS}:
                found.append(
                    "Later releases exempt KubeBlocks' tools image and a mere change of registry."
                )
        elif forced:
            found.append("A Pending pod is recreated whatever the policy.")
        if plan.aspects & {Aspect.CONFIG, Aspect.REVISION, Aspect.RESOURCES} == {Aspect.RESOURCES}:
            found.append("With IN_PLACE_POD_VERTICAL_SCALING on, cpu and memory change in place.")
    if objects.dig(spec, "instanceUpdateStrategy", "rollingUpdate", "replicas") is not None:
        found.append("Later KubeBlocks releases stop after rollingUpdate.replicas pods.")
    return list(dict.fromkeys(found))


def loop(plan: Plan) -> str:
    """Why a fresh pod is recreated in its turn."""
    if Aspect.RESOURCES in plan.aspects:
        return (
            "The server copies a limit into a request that the template leaves out, and "
            "KubeBlocks takes that for a change: spell out both cpu and memory requests."
        )
    return (
        "Admission injects a container, which KubeBlocks takes for a change, and "
        "podUpgradePolicy ReCreate then replaces each new pod."
    )
