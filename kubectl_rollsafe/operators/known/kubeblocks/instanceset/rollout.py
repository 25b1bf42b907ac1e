"""The controller's walk over the pods, and what of it is the doing of one write."""

from dataclasses import dataclass, replace

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import kinds, objects, podspecs, wellknown
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.rollouts import pod as pod_rules
from kubectl_rollsafe.kube.rollouts.change import Change, Rollout
from kubectl_rollsafe.operators.known.kubeblocks import hashes as kubeblocks
from kubectl_rollsafe.operators.known.kubeblocks.instanceset import explanations, instances, plans
from kubectl_rollsafe.operators.known.kubeblocks.instanceset.instances import Group
from kubectl_rollsafe.operators.known.kubeblocks.instanceset.plans import Aspect, Plan, PodAction

_ROLE_LABEL = "kubeblocks.io/role"
_REHEARSE = "Run the new operator with `kubectl rollsafe rehearse -f RELEASE`."


@dataclass(frozen=True)
class _Step:
    pod: Object
    group: Group
    plan: Plan
    # Why the controller does not carry the plan out.
    hold: str | None


def roll(change: Change) -> Rollout:
    if not change.causes_under(("spec",)):
        # Revisions are only recomputed for a new generation.
        total = len(change.pods) or kinds.pod_count(change.live) or 0
        return Rollout(total)
    stored = {**change.stored, "status": change.live.get("status")}
    before, after = instances.wanted(change.live), instances.wanted(stored)
    if change.live["spec"].get("enableInstanceAPI") or stored["spec"].get("enableInstanceAPI"):
        raise UndecidedError(
            "with spec.enableInstanceAPI the pods belong to Instance objects, under another rule",
            _REHEARSE,
        )
    pods = _pods(change, before)
    leaving = set() if change.live["spec"].get("paused") else _unwanted(pods, change.live, before)
    removed = len(_unwanted(pods, stored, after) - leaving)

    earlier = _walk(pods, change.live, before)
    steps, pending = [], 0
    for name, step in _walk(pods, stored, after).items():
        if _is_new(step, earlier.get(name), change.live):
            steps.append(step)
        elif step.plan.action in (PodAction.RECREATE, PodAction.BLOCKED):
            pending += 1
    return _conclude(change, steps, before, Rollout(len(pods), removed=removed, pending=pending))


def _pods(change: Change, wanted: dict[str, Group]) -> dict[str, Object]:
    """Its pods by name: those that were seen, and the rest as the live InstanceSet has them."""
    seen = {objects.name(pod): pod for pod in change.pods}
    spec = change.live["spec"]
    if spec.get("stop") or len(seen) >= (kinds.pod_count(change.live) or 0):
        return seen
    assumed = {}
    for name, group in wanted.items():
        revision = objects.dig(change.live, "status", "currentRevisions", name) or group.revision
        label = ("metadata", "labels", wellknown.REVISION_HASH)
        assumed[name] = objects.with_value(plans.new_pod(name, group, spec), label, revision)
    return assumed | seen


def _unwanted(pods: dict[str, Object], instanceset: Object, wanted: dict[str, Group]) -> set[str]:
    return set(pods) if instanceset["spec"].get("stop") else pods.keys() - wanted.keys()


def _walk(
    pods: dict[str, Object], instanceset: Object, wanted: dict[str, Group]
) -> dict[str, _Step]:
    spec = instanceset["spec"]
    suspended = _suspension(spec)
    blocked = None
    steps = {}
    for name in [] if spec.get("stop") else _update_order(pods, spec):
        if name not in wanted:
            continue
        plan = plans.plan(pods[name], wanted[name], spec)
        if plan.action is PodAction.BLOCKED:
            blocked = f"{plan.policy_field} is StrictInPlace, which blocks the update"
        pending = objects.dig(pods[name], "status", "phase") == "Pending"
        hold = suspended or (None if pending else blocked)
        steps[name] = _Step(pods[name], wanted[name], plan, hold)
    return steps


def _suspension(spec: Object) -> str | None:
    if spec.get("paused"):
        return "the InstanceSet is paused"
    on_delete = objects.dig(spec, "instanceUpdateStrategy", "type") == "OnDelete"
    return "the update strategy is OnDelete" if on_delete else None


def _update_order(pods: dict[str, Object], spec: Object) -> list[str]:
    """The pods' names: followers before leaders, and then from the highest name down."""
    roles = spec.get("roles") or []
    priorities = {(r.get("name") or "").lower(): r.get("updatePriority") or 0 for r in roles}
    return sorted(
        sorted(pods, key=instances.split_name, reverse=True),
        key=lambda name: priorities.get(objects.labels(pods[name]).get(_ROLE_LABEL, "").lower(), 0),
    )


def _is_new(step: _Step, earlier: _Step | None, live: Object) -> bool:
    """Whether the write causes this step, and not a rollout that is already under way."""
    if step.plan.action is PodAction.NOTHING:
        return False
    if earlier is None or not step.plan.needs <= earlier.plan.needs:
        return True
    if Aspect.REVISION in step.plan.aspects and _was_hashed_otherwise(earlier, live):
        return True
    escalates = step.plan.action is PodAction.RECREATE and earlier.plan.action is PodAction.IN_PLACE
    return not step.hold and (escalates or earlier.hold is not None)


def _was_hashed_otherwise(step: _Step, live: Object) -> bool:
    """Whether the pod only seems outdated, because the running controller has another recipe."""
    label = objects.labels(step.pod).get(wellknown.REVISION_HASH)
    if label == kubeblocks.former_revision(step.group.template):
        return True
    status = live.get("status") or {}
    observed = status.get("observedGeneration") == objects.dig(live, "metadata", "generation")
    expected = objects.dig(status, "updateRevisions", objects.name(step.pod))
    if observed and label == (expected or status.get("updateRevision")):
        raise UndecidedError(
            f"the live revision {label} does not follow from the template by any known recipe",
            _REHEARSE,
        )
    return False


def _conclude(
    change: Change, steps: list[_Step], before: dict[str, Group], rollout: Rollout
) -> Rollout:
    waiting = [step for step in steps if step.hold]
    acting = [step for step in steps if not step.hold]
    recreated = [step for step in acting if step.plan.action is PodAction.RECREATE]
    edited = [step for step in acting if step.plan.action is PodAction.IN_PLACE]
    restarted = tuple(dict.fromkeys(name for step in edited for name in _restarted(step)))
    decisive = [step.plan for step in recreated or waiting]
    if not decisive:
        return replace(rollout, restarted=restarted)
    spec = change.stored["spec"]
    again = (
        plans.plan(_successor(step, before.get(objects.name(step.pod)), spec), step.group, spec)
        for step in recreated
    )
    loops = [explanations.loop(plan) for plan in again if plan.action is PodAction.RECREATE]
    return replace(
        rollout,
        replaced=len(recreated),
        waiting=len(waiting),
        hold=next((step.hold for step in waiting if step.hold), ""),
        causes=explanations.causes(change, decisive),
        restarted=restarted,
        repeats=bool(loops),
        notes=(*explanations.notes(change, decisive), *loops[:1]),
    )


def _restarted(step: _Step) -> tuple[str, ...]:
    """The containers that restart once the template's images are written into the pod."""
    edited = objects.clone(step.pod)
    for field in podspecs.CONTAINER_LISTS:
        wanted = plans.containers(step.group.template, field)
        for name, container in plans.containers(edited, field).items():
            container["image"] = wanted.get(name, container).get("image")
    return pod_rules.roll(Change(step.pod, edited, causes=())).restarted


def _successor(step: _Step, previous: Group | None, spec: Object) -> Object:
    """The pod that replaces this one, given that admission injects the same containers again."""
    successor = plans.new_pod(objects.name(step.pod), step.group, spec)
    label = objects.labels(step.pod).get(wellknown.REVISION_HASH)
    # On an older revision, a container that the template lacks may have come from that revision.
    if previous is None or label not in previous.accepted_revisions:
        return successor
    for field in podspecs.CONTAINER_LISTS:
        declared = plans.containers(previous.template, field)
        injected = {n: c for n, c in plans.containers(step.pod, field).items() if n not in declared}
        successor["spec"][field] = list((injected | plans.containers(successor, field)).values())
    return successor
