"""Everything that one sandbox showed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from kubectl_rollsafe.cluster import podowners
from kubectl_rollsafe.cluster.live.local import LocalLive
from kubectl_rollsafe.files.snapshots import Header, Snapshot
from kubectl_rollsafe.impact import configdiff
from kubectl_rollsafe.kube import kinds, objects, owners, paths, podspecs, secrets
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.kube.secretfilter import SecretFilter
from kubectl_rollsafe.sandbox.copy.copying import Copy
from kubectl_rollsafe.sandbox.results import (
    Actor,
    AuditedRequest,
    Installed,
    Loaded,
    Read,
    Run,
    Saved,
)


class Rung(StrEnum):
    """The ways to get a render, in the order in which they are tried. Each adds to the last."""

    WITHOUT_WORKLOAD = "without-workload"
    WITHOUT_PODS = "without-pods"
    STATUS_HELD = "status-held"


@dataclass(frozen=True)
class Probe:
    """A start of the operator after the `asked` workloads and their middle owners were deleted."""

    rung: Rung
    asked: frozenset[Key]
    deleted: frozenset[Key]
    run: Run


@dataclass(frozen=True)
class Recording:
    """The copy, and the result of each step that has been taken on it so far."""

    header: Header
    copy: Copy
    loaded: Loaded
    # The sandbox's version, if the move to it is part of what is rehearsed.
    upgrade_to: str | None = None
    # The copy once the release is in it.
    installed: Installed | None = None
    # The operator's starts that count as evidence, and what followed a save of its resources.
    runs: Sequence[Run] = ()
    resave: Run | None = None
    # Only renders and config are taken from these.
    probes: Sequence[Probe] = ()
    # What the release's webhooks made of each covered workload's next pod.
    next_pods: Mapping[Key, Saved] = field(default_factory=dict)
    # Values that the operator is given beside those in the copy, to keep out of its log.
    secret_values: Sequence[bytes] = field(default=(), repr=False)
    # Whether missing programs were looked for online.
    tried_download: bool = False

    @property
    def way_to_programs(self) -> str:
        """How to get the control plane's programs that this run lacked, as part of a sentence."""
        first = (
            "Set ROLLSAFE_KUBERNETES_REGISTRY to a mirror"
            if self.tried_download
            else "Pass --download"
        )
        return f"{first}, or put that version's programs in KUBEBUILDER_ASSETS"

    @cached_property
    def given(self) -> dict[Key, Object]:
        """The copy as it was in the cluster."""
        return {objects.key(obj): obj for obj in self.copy.objects}

    @cached_property
    def start(self) -> LocalLive:
        """Where the timelines start: before the release is installed, but for what that `wrote`."""
        state = self.loaded.state  # what the sandbox does unasked is not the upgrade's doing
        if self.upgrade_to:
            served = self.loaded.served.items()
            state = {k: paths.graft(o, self.given.get(k, o), ("status",)) for k, o in served}
        return self._live({**state, **self.wrote})

    @cached_property
    def wrote(self) -> dict[Key, Object]:
        """What the install made or changed, other than workloads' pods and revisions.

        The release's own items tell of those writes, as their real writer would make them.
        """
        return {
            key: obj
            for key, obj in (self.installed.state.items() if self.installed else ())
            if obj != self.loaded.state.get(key)
            and not kinds.of(objects.owner_reference(obj) or {})
        }

    @cached_property
    def end(self) -> LocalLive:
        """The state at which the timelines close."""
        return self._live(self.evidence[-1].state if self.evidence else self.loaded.state)

    @cached_property
    def probed(self) -> frozenset[Key]:
        return frozenset().union(*(probe.asked for probe in self.probes))

    @cached_property
    def probe_states(self) -> list[LocalLive]:
        return [self._live(probe.run.state) for probe in self.probes]

    def probe_of(self, workload: Key) -> Probe | None:
        """The last probe that asked for the workload, and so the one that gave its render."""
        return next((probe for probe in reversed(self.probes) if workload in probe.asked), None)

    def after_probe(self, workload: Key) -> LocalLive:
        """The state after that probe, or with none, where the timelines close."""
        states = zip(self.probes[::-1], self.probe_states[::-1], strict=True)
        return next((state for probe, state in states if workload in probe.asked), self.end)

    def resource_of(self, key: Key) -> Key:
        """The topmost of an object and its owners."""
        obj = self.start.index.get(key)
        return owners.keys(self.start, obj)[-1] if obj else key

    @cached_property
    def workloads(self) -> dict[Key, list[Object]]:
        return podowners.workloads(self.start)

    @property
    def evidence(self) -> list[Run]:
        return [*self.runs, *filter(None, [self.resave])]

    @property
    def every_run(self) -> list[Run]:
        return [*self.evidence, *(probe.run for probe in self.probes)]

    @cached_property
    def reads(self) -> frozenset[Read]:
        return frozenset().union(*(run.reads for run in self.every_run))

    @cached_property
    def writes(self) -> dict[Key, list[AuditedRequest]]:
        """The operator's requests for each object, until the timelines close."""
        found: dict[Key, list[AuditedRequest]] = {}
        for request in (request for run in self.evidence for request in run.requests):
            if request.actor == Actor.OPERATOR:
                found.setdefault(request.key, []).append(request)
        return found

    def rewritten_config(self, workload: Key) -> set[Key]:
        """The workload's config that the operator changed in its probe."""
        start, end, last = self.start.index, self.end.index, self.after_probe(workload).index
        used = (k for k in podspecs.config_keys(start[workload]) if k in start)
        return {k for k in used if k in end and k in last and configdiff.between(end[k], last[k])}

    @cached_property
    def known_values(self) -> frozenset[bytes]:
        return secrets.values_in(self._everything()).union(self.secret_values)

    @cached_property
    def secret_filter(self) -> SecretFilter:
        """The filter for text from the operator or the server, which may quote a Secret."""
        return SecretFilter(self.known_values, (key.name for key in self.start.index))

    def _live(self, state: Mapping[Key, Object]) -> LocalLive:
        crds = {key: obj for key, obj in self.given.items() if key.group_kind == CRD}
        return LocalLive.of(Snapshot(self.header, list({**crds, **state}.values())))

    def _everything(self) -> Iterator[Object]:
        yield from self.copy.objects
        yield from self.start.everything
        for run in self.every_run:
            yield from run.state.values()
            for request in run.requests:
                yield from (obj for obj in (request.body, request.result) if isinstance(obj, dict))
