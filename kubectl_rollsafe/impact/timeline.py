"""All the evidence about one object: how it stood, what befell it, and what was not seen.

Every command builds these, from a model, a dry-run, an audit log or two snapshots.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import TypeVar

from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.kube.causes import Cause
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.paths import Path
from kubectl_rollsafe.operators.attribution import Intent
from kubectl_rollsafe.operators.profiles.model import PLAIN, Behaviour, WriteMode


@dataclass(frozen=True)
class Stored:
    """The API server holds this state of the object now."""

    obj: Object


@dataclass(frozen=True)
class Refused:
    """The API server turned a write down. The message quotes no Secret value."""

    message: str
    causes: tuple[Cause, ...] = ()


@dataclass(frozen=True)
class Deleted:
    """The object is deleted. A `Created` may follow."""

    # Its pods stay.
    orphans: bool = False
    # The differences for which its writer deletes it, where the writer's comparison is known.
    reasons: tuple[Cause, ...] = ()
    note: str | None = None
    # It is config that no pod uses.
    is_unused: bool = False
    # Why it is not certain that it is deleted.
    doubt: Gap | None = None


@dataclass(frozen=True)
class Created:
    """A new object, or after `Deleted`, the one that takes the old one's place."""

    obj: Object
    # The request, if the server that stored it lacks the cluster's webhooks.
    sent: Object | None = None


@dataclass(frozen=True)
class PodDeleted:
    """One of a workload's pods is deleted or evicted."""

    name: str
    # Who does what to it, such as "the operator evicts". None where that is not known.
    how: str | None = None
    # It had itself taken the place of an earlier pod.
    is_replacement: bool = False
    by_operator: bool = False


@dataclass(frozen=True)
class PodsHeld:
    """Pods are due to be replaced, and something holds them."""

    note: str
    by_budget: bool = False


@dataclass(frozen=True)
class PodRefused:
    """The API server turned down a pod that the workload's controller needs."""

    message: str


@dataclass(frozen=True)
class ContainerRestarted:
    """A container has started again inside its pod."""

    # As `pod/container`.
    name: str
    times: int


@dataclass(frozen=True)
class ConfigChanged:
    """Config changes that a watcher restarts the workload for. The causes lie in that config."""

    causes: tuple[Cause, ...]
    is_secret: bool = False


@dataclass(frozen=True)
class Supplied:
    """Writes to other objects bring what the workload's new pods have lacked."""

    causes: tuple[Cause, ...]


@dataclass(frozen=True)
class Adopted:
    """A pod gets the labels of a ReplicaSet, which then has one pod too many."""

    by: str


@dataclass(frozen=True)
class Wanted:
    """The operator would now make the pod like this, and replaces it if their records differ."""

    obj: Object
    owner: Object | None
    # What it wanted until now, where an object holds whole pods.
    earlier: Object | None = None


@dataclass(frozen=True)
class RestartAnnounced:
    """The operator sets the state in which it replaces pods, `on` a pod or on the owner."""

    on: Key
    path: Path
    state: str


@dataclass(frozen=True)
class WriterRestarted:
    """The events that follow come from a new start of the same writer."""


@dataclass(frozen=True)
class Resaved:
    """The events that follow come only when its owner is next saved, and so meets new webhooks."""


@dataclass(frozen=True)
class Repeated:
    """Shown the result of the events so far, the writer does the same again."""

    note: str


@dataclass(frozen=True)
class HashPruned:
    """The operator stores a hash at `path` of the object's owner, whose CRD prunes it."""

    crd: str
    path: Path


@dataclass(frozen=True)
class Forbidden:
    """The object is an operator, and its own rights refuse these requests of it."""

    requests: tuple[str, ...]
    # They are writes, and the installed release is not known to do without them.
    is_grave: bool


@dataclass(frozen=True)
class Broken:
    """The new release refuses a resource, or leaves it unready, and the installed one does not."""

    # In the operator's own words, where it has any. They quote no Secret value.
    how: str


@dataclass(frozen=True)
class HoldFailed:
    """A profile's hold on this resource was tried, and a plan cannot rely on it."""

    how: str


@dataclass(frozen=True)
class Injected:
    """The release's webhooks make the workload's next pod differently from the installed ones."""

    causes: tuple[Cause, ...]


Event = (
    Stored
    | Refused
    | Deleted
    | Created
    | PodDeleted
    | PodsHeld
    | PodRefused
    | ContainerRestarted
    | ConfigChanged
    | Supplied
    | Adopted
    | Wanted
    | RestartAnnounced
    | WriterRestarted
    | Resaved
    | Repeated
    | HashPruned
    | Forbidden
    | Broken
    | HoldFailed
    | Injected
)
E = TypeVar("E", bound=Event)


class Known(Enum):
    """Proof that the events are all there are."""

    # The writes are known. What controllers make of them is left to our rules.
    WRITES = auto()
    # What followed from the writes was observed too.
    EFFECTS = auto()


@dataclass(frozen=True)
class FreshRender:
    """Proof for an operator that may be biding its time: the object as it makes it afresh."""

    # What a server without webhooks stored for the request `sent`.
    obj: Object
    sent: Object


@dataclass(frozen=True)
class BadRecord:
    """The record by which the writer compares is missing, or has this `problem`."""

    # The writer's own, or None for kubectl's.
    behaviour: Behaviour | None
    write: WriteMode | None
    problem: str | None = None


@dataclass(frozen=True)
class Timeline:
    """An object as it stood, the events since, and the proof for them."""

    # None for an object that does not exist yet.
    before: Object | None
    events: tuple[Event, ...] = ()
    # Without one, no verdict is harmless.
    proof: Known | FreshRender | None = None
    # Its running pods and its revisions, as far as they were seen. With none, its status counts.
    pods: Sequence[Object] = ()
    revisions: Sequence[Object] = ()
    behaviour: Behaviour = PLAIN
    # With it, a cause that only undoes someone else's edit is marked as that.
    intent: Intent | None = None
    bad_record: BadRecord | None = None
    # A write is sent, and the cluster's own API server has not tried it. So no webhook has.
    is_untried: bool = False
    # What could hide harm.
    gaps: tuple[Gap, ...] = ()
    # The writer decides on restarts by a rule that we lack.
    unmodelled: Gap | None = None
    # The writer read Secrets without their true values, which could be what made it act.
    withheld: Gap | None = None
    # Its operator tried to reach the pods of its resource, and nothing was there to answer.
    has_unanswered_calls: bool = False
    # The same object on a second copy, where the installed release ran.
    control: "Timeline | None" = None

    def then(self, *events: Event) -> "Timeline":
        """The timeline with these events after its own."""
        return replace(self, events=self.events + events) if events else self

    def lacking(self, *gaps: Gap) -> "Timeline":
        """The timeline with more that was not seen."""
        return replace(self, gaps=(*self.gaps, *gaps))

    def each(self, kind: type[E]) -> Iterator[E]:
        """Its events of one type, in order."""
        return (event for event in self.events if isinstance(event, kind))

    @property
    def states(self) -> list[Object]:
        """Every state that the object went through after `before`."""
        return [event.obj for event in self.events if isinstance(event, Stored | Created)]

    @property
    def after(self) -> Object | None:
        """Its last state; None if it is gone."""
        for event in reversed(self.events):
            if isinstance(event, Stored | Created | Deleted):
                return None if isinstance(event, Deleted) else event.obj
        return self.before
