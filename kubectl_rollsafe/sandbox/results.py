"""What a sandbox is asked to run, and what it hands back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any, Literal

from kubectl_rollsafe.cluster.api import PatchType
from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.sandbox.images.fetching import Image

Verb = Literal["create", "update", "patch", "delete"]
Via = Literal["tcp", "dns", "exec", "attach", "portforward", "log", "proxy"]


class StartError(SandboxError):
    """An operator cannot come up. `log` is what it printed, which may quote a Secret."""

    log: Sequence[str] = ()


@dataclass(frozen=True)
class PodRuntime:
    """What runs pods on this machine, from `bubblewrap.find`."""

    bubblewrap: Path
    # Without overlays, a container that may write its image's files gets a copy of them.
    has_overlays: bool
    # The user's folders, logins and sockets, which a local build must not see.
    hidden: Sequence[Path] = ()


@dataclass(frozen=True)
class OperatorWorkload:
    """A Deployment or StatefulSet of which one pod really runs."""

    key: Key
    # By container name, init containers too. A container that is not listed is not run.
    images: Mapping[str, Image]
    main: str
    # A command of this machine, to run in place of the main container's program. That container
    # then needs no image.
    local: Sequence[str] = ()
    # Further variables for the main container.
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    # The main container is not started again when it exits, and status 0 means that it is done.
    runs_once: bool = False


@dataclass(frozen=True)
class Installation:
    """A release, as its writer would leave it in the cluster."""

    # Whole objects. Their uid, resourceVersion and status are passed over.
    stored: Sequence[Object] = field(repr=False)
    deleted: Sequence[Key]
    operators: Sequence[OperatorWorkload]
    runtime: PodRuntime


class Actor(Enum):
    OPERATOR = auto()
    CONTROLLER = auto()


@dataclass(frozen=True)
class AuditedRequest:
    """One write to one object, accepted or not.

    An eviction is a `delete` with the subresource `eviction`, and a deletecollection is one
    `delete` for each object. A refused create under a generated name has that stem as its name.
    """

    actor: Actor
    # Since the start of the step.
    seconds: float
    key: Key
    verb: Verb
    subresource: str = ""
    patch_type: PatchType | None = None
    code: int = 200
    # As JSON data, whatever the encoding. None where the server could not decode it.
    body: Any = None
    # The whole object afterwards, also for a subresource; for a delete, as last held.
    # None for a refusal.
    result: Object | None = None
    # The server's Status, for a refusal.
    refusal: Object | None = None
    # False for a refusal, and for a write that left the object as it was.
    changed: bool = True

    @property
    def accepted(self) -> bool:
        return self.code < 300

    @property
    def removes(self) -> bool:
        """Whether it asks for a deletion, accepted or not."""
        return self.verb == "delete"

    @property
    def orphans(self) -> bool:
        """Whether it is a deletion that leaves the object's dependents in place."""
        if not self.removes:
            return False
        finalizers = objects.dig(self.result, "metadata", "finalizers") or ()
        policy = objects.dig(self.body, "propagationPolicy")
        by_option = policy == "Orphan" or objects.dig(self.body, "orphanDependents") is True
        return by_option or "orphan" in finalizers


@dataclass(frozen=True)
class Read:
    """A get, list or watch. One that selects by `metadata.name` is a named read."""

    # For a type that the sandbox does not serve, its plural stands in for the kind.
    kind: GroupKind
    # None: all namespaces, or a kind that belongs to none.
    namespace: str | None
    name: str | None = None
    labels: str = ""
    # False if the name, or the kind, did not exist. A list of a served kind is always found.
    found: bool = True
    is_forbidden: bool = False
    # False where it asked for metadata alone.
    has_content: bool = True


@dataclass(frozen=True)
class Call:
    """An attempt to reach a Pod or Service that nothing answered."""

    key: Key
    # The IP address; for `dns`, the name asked for. Empty for a pod that has none.
    address: str
    port: int | None
    via: Via
    # For an exec, its words and the digest of its input. Either may give a Secret away.
    command: tuple[str, ...] = field(default=(), repr=False)
    input_digest: str = field(default="", repr=False)


@dataclass(frozen=True)
class Forbidden:
    """A request that an operator's own rights do not allow."""

    operator: Key
    verb: str
    # Such as `statefulsets.apps` or `pods/exec`.
    resource: str
    # Each is empty where the request names none.
    namespace: str
    name: str
    is_write: bool


@dataclass(frozen=True)
class Saved:
    """An object that the rehearsal itself sent through the webhooks."""

    before: Object
    # None for a refusal.
    after: Object | None
    # The server's Status.
    refusal: Object | None = None


class Ending(Enum):
    """How a run ended. Only the first two mean that the operators were done."""

    QUIET = auto()
    EXITED = auto()
    FAILED = auto()
    TIMED_OUT = auto()
    NEVER_CONNECTED = auto()
    # It asked for a lease, and the time ran out before it held one.
    NEVER_LED = auto()


@dataclass(frozen=True)
class Watch:
    """How long a run is watched: until `settle` seconds pass without progress, or `timeout`."""

    settle: float
    timeout: float
    # Once all of these exist again, a shorter quiet will do.
    awaited: frozenset[Key] = frozenset()
    # While one of these has had no write, an operator that keeps dialling may be on its way there.
    resources: frozenset[Key] = frozenset()
    # No quiet before this many seconds counts.
    at_least: float = 0

    @property
    def dialling(self) -> float:
        """The longest wait without progress for an operator that dials. It is a judgment."""
        return 3 * self.settle


@dataclass(frozen=True)
class Run:
    """One start of the operators, and all that followed from it."""

    ending: Ending
    exit_code: int | None
    # In order: the operator's writes, and the controllers' deletes and creates of pods.
    requests: Sequence[AuditedRequest]
    reads: frozenset[Read]
    calls: frozenset[Call]
    # False where connections could not all be seen. Those through the API always are.
    calls_watched: bool
    # At the end: every kind that was copied or written, and pods and revisions.
    state: Mapping[Key, Object]
    # The last lines of the container that is in trouble, or else of each.
    log: Sequence[str]
    # From its start to its last step.
    seconds: float
    # From its lease, or else its first request, to the end.
    watched: float
    # When each pod that started in it did so, by uid, in the seconds of its requests.
    became_ready: Mapping[str, float] = field(default_factory=dict)
    forbidden: frozenset[Forbidden] = frozenset()
    # Which container kept exiting, or why a pod was not ready at the end.
    trouble: str = ""
    # All that its containers printed, which may quote a Secret.
    whole_log: Sequence[str] = field(default=(), repr=False)
    # The addresses of the operators' pods.
    addresses: frozenset[str] = frozenset()
    # It was still dialling at the end, and had not come to these.
    unreached: frozenset[Key] = frozenset()
    # Each kind that it read or wrote, with each API version that it used for that.
    versions: frozenset[tuple[GroupKind, str]] = frozenset()
    # Only from `save`.
    saved: Mapping[Key, Saved] = field(default_factory=dict)

    @property
    def complete(self) -> bool:
        return self.ending in (Ending.QUIET, Ending.EXITED)


@dataclass(frozen=True)
class Loaded:
    """A copy in the sandbox, before any operator has run."""

    # As the API server serves it before any controller runs, so with that version's defaults.
    served: Mapping[Key, Object]
    # What the controllers did to it unprompted: their deletes, and creates of pods.
    requests: Sequence[AuditedRequest]
    # Once they are quiet.
    state: Mapping[Key, Object]
    # The workloads that the real controller has provably reconciled.
    reconciled: frozenset[Key]
    has_controllers: bool


@dataclass(frozen=True)
class Installed:
    """The copy with a release applied to it."""

    # The server's Status for each write that it refused.
    refused: Mapping[Key, Object]
    # What the controllers did about it: their deletes, and creates of pods.
    requests: Sequence[AuditedRequest]
    # Once the controllers are quiet. No operator has run yet.
    state: Mapping[Key, Object]
