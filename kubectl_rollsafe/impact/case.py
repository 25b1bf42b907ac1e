"""All that a command hands to the judge."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.reader import Reader
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver


@dataclass(frozen=True)
class PodDryRun:
    """The server's dry-run of a workload's next pod. One of these is set, if it was sent."""

    admitted: Object | None = None
    refusal: str = ""
    # Why the server would not try it for this user.
    declined: str = ""
    # Why it could not say.
    failure: Gap | None = None


@dataclass(frozen=True)
class Rehearsed:
    """What really ran in a rehearsal. Whatever else a cluster has did not."""

    # The API groups of the operator's own kinds.
    groups: frozenset[str] = frozenset()
    # The workloads whose pods ran, with their own rights.
    operators: frozenset[Key] = frozenset()
    # The release's webhook configurations.
    webhooks: frozenset[Key] = frozenset()
    # Those whose effect on new pods was compared with the installed release's.
    injectors: frozenset[Key] = frozenset()


@dataclass(frozen=True)
class Prediction:
    """What a saved report expected of each object."""

    outcomes: Mapping[Key, Outcome]
    replaced: Mapping[Key, int]
    disruptive: frozenset[Key]
    # The release's own.
    operators: frozenset[Key]
    # The workloads that it would not have asked about, such as any operator.
    left_aside: frozenset[Key] = frozenset()
    # The codes of each object's findings.
    findings: Mapping[Key, tuple[str, ...]] = field(default_factory=dict)
    # Only its objects are checked, and what it foresaw of them is accepted.
    is_plan: bool = False


@dataclass(frozen=True)
class Case:
    """A whole change: the state before it, and an item with a timeline for each object."""

    live: Reader
    items: Sequence[Item]
    profiles: ProfileResolver
    # In a preview, the manifests. The operators among them will write what no item shows.
    manifests: Sequence[Object] = ()
    # Dry-runs the next pod of each of these workloads.
    try_pods: Callable[[Sequence[Object]], Mapping[Key, PodDryRun]] = lambda _: {}
    rehearsed: Rehearsed = field(default_factory=Rehearsed)
    # The change has been made, and the timelines say what followed.
    is_past: bool = False
    prediction: Prediction | None = None
    # Like `map`. For a cluster it uses threads.
    each: Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]] = map

    def has_operator_run(self, kind: GroupKind) -> bool:
        """Whether the timelines show what the operator of a custom kind made of a write to it."""
        return self.is_past or kind.group in self.rehearsed.groups
