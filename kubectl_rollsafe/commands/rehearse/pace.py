"""How many pods are down at once, where the operator deletes them itself.

In the sandbox a pod is replaced at once, so there an operator that waits for it looks like one
that only pauses. That run can prove no more than that all pods go together. Any gentler pace has to
hold in a second sandbox, whose pods take longer than the operator's longest pause.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise

from kubectl_rollsafe.commands.rehearse import events
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import objects, owners, podspecs
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.sandbox.results import Actor, Run
from kubectl_rollsafe.sandbox.standins.slowpods import Group, group_of

# A judgment: by how much a slow pod outlasts twice the operator's longest pause.
_MARGIN_SECONDS = 1


@dataclass
class _Roll:
    """What befell one group of pods in one run."""

    # When each pod was first told to go, by its uid.
    deleted: dict[str, float] = field(default_factory=dict)
    # When each new pod became ready, or None if it never did.
    made: dict[str, float | None] = field(default_factory=dict)
    by_operator: bool = False

    @property
    def replaced(self) -> int:
        return len(self.deleted.keys() - self.made.keys())

    @property
    def at_once(self) -> int:
        steps = [(seconds, 1) for seconds in self.deleted.values()]
        steps += [(seconds, -1) for seconds in self.made.values() if seconds is not None]
        return max(accumulate((step for _, step in sorted(steps)), initial=0))

    @property
    def longest_pause(self) -> float:
        return max((b - a for a, b in pairwise(sorted(self.deleted.values()))), default=0)


class Paces:
    """For the groups of pods that the operator replaced to the last one in its first run."""

    def __init__(self, recording: Recording, items: Sequence[Item]) -> None:
        apart = {key: group_of(pods[0]) for key, pods in recording.workloads.items() if pods}
        start = recording.start.index
        self._groups = {k: owners.replica_group(start[k]) or own for k, own in apart.items()}
        self._joint = {apart[key]: group for key, group in self._groups.items()}
        self._sizes: defaultdict[Group, int] = defaultdict(int)
        for key, group in self._groups.items():
            self._sizes[group] += len(recording.workloads[key])
        own = self._items = [item for item in items if item.key in self._groups]
        # With an answer from its pods, the operator might have gone about it differently.
        unclear = {
            self._groups[item.key]
            for item in own
            if item.outcome != Outcome.RESTART or item.timeline.has_unanswered_calls
        }
        asked = {self._groups[item.key] for item in own} - unclear
        rolls = self._whole_rolls(recording.runs[0]) if recording.runs else {}
        rolls = {group: roll for group, roll in rolls.items() if group in asked}
        profiled = {self._groups[item.key] for item in own if item.timeline.behaviour.at_a_time}
        self._proved = {
            group: roll.at_once
            for group, roll in rolls.items()
            if group in profiled or roll.at_once >= self._sizes[group]
        }
        # Those for a second sandbox, and how long their pods have to take there.
        self._open = rolls.keys() - self._proved.keys()
        self.unproved = {own: group for own, group in self._joint.items() if group in self._open}
        pause = max((rolls[group].longest_pause for group in self._open), default=0)
        self.slow_seconds = 2 * pause + _MARGIN_SECONDS
        # Each pod is slow to end, and as slow to get ready.
        self._duration = 2 * self.slow_seconds * sum(self._sizes[group] for group in self._open)

    def outlook(self, asked: Collection[Key], timeout: float) -> str:
        """The verdict so far, and what the second sandbox is for, as a line of progress."""
        pods = wording.counted(sum(i.restarts for i in self._items if i.key in asked), "pod")
        return (
            f"so far: it replaces {pods}. All that is left is to see if it waits for each, with "
            f"slow pods, which may take {min(self._duration, timeout):.0f}s"
        )

    def learn(self, slow: Run) -> None:
        """Takes the pace from the run in which the `unproved` pods were slow."""
        rolls = self._whole_rolls(slow) if slow.complete else {}
        self._proved |= {group: rolls[group].at_once for group in self._open & rolls.keys()}

    def applied(self, item: Item) -> Item:
        """The item with the proved pace as its `atATime`, from which its availability follows."""
        if not (at_once := self._proved.get(self._groups.get(item.key))):
            return item
        behaviour = item.timeline.behaviour
        # A profile cannot claim a gentler pace than the one that was seen.
        behaviour = replace(behaviour, at_a_time=max(at_once, behaviour.at_a_time or 0))
        return replace(item, timeline=replace(item.timeline, behaviour=behaviour))

    def _whole_rolls(self, run: Run) -> Mapping[Group, _Roll]:
        return {
            group: roll
            for group, roll in _rolls(run, self._joint).items()
            if roll.by_operator and roll.replaced >= self._sizes[group]
        }


def _rolls(run: Run, joint: Mapping[Group, Group]) -> Mapping[Group, _Roll]:
    found: defaultdict[Group, _Roll] = defaultdict(_Roll)
    for request in run.requests:
        pod = request.result or {}
        if request.key.group_kind != podspecs.POD or "spec" not in pod:
            continue
        roll, uid = found[joint.get(group_of(pod))], objects.uid(pod)
        if events.is_creation(request):
            roll.made[uid] = run.became_ready.get(uid)
        elif request.removes and (uid in roll.made or _was_running(pod)):
            roll.deleted.setdefault(uid, request.seconds)
            roll.by_operator |= request.actor == Actor.OPERATOR
    return found


def _was_running(pod: Object) -> bool:
    """Whether the pod was running, although the answer to its deletion shows it as ending."""
    return podspecs.is_active(objects.without(pod, "metadata", "deletionTimestamp"))
