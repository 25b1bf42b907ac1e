"""What is done in one sandbox: the upgrade, and once its timeline is closed, the probe."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kubectl_rollsafe.cluster.scope import Scope
from kubectl_rollsafe.commands.rehearse import probe, subjects
from kubectl_rollsafe.commands.rehearse.items import Items
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.operators.profiles.model import Profile
from kubectl_rollsafe.sandbox.results import Program
from kubectl_rollsafe.sandbox.worker import Worker

# A judgment: a second start only has to show whether the operator does the same again.
_SECOND_SETTLE = 3


@dataclass(frozen=True)
class Options:
    scope: Scope
    # Where the operator runs.
    namespace: str
    # None rehearses only the move to `kubernetes`.
    program: Program | None
    # From `isolation.wrapper`; empty to leave the operator on the network.
    wrapper: Sequence[str]
    settle: float
    timeout: float
    kubernetes: str | None = None
    crds: Sequence[Object] = ()
    profile: Profile | None = None
    download: bool = False
    allow_new: bool = False
    with_secrets: bool = False
    secret_values: Sequence[bytes] = field(default=(), repr=False)
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Steps:
    sandbox: Worker
    program: Program
    options: Options
    progress: Callable[[str], None]

    def upgrade(self, recording: Recording) -> Recording:
        options = self.options
        self.progress(f"running {Path(self.program.command[0]).name} on the copy")
        run = self.sandbox.run(self.program, settle=options.settle, timeout=options.timeout)
        return recording.then(run)

    def prove(self, recording: Recording) -> Recording:
        """Tells a loop from a single roll, and then gets a render of all that is not disturbed."""
        options = self.options
        if not recording.runs[0].complete:
            return recording
        observed = items_of(recording, options).observed()
        if Outcome.RESTART in observed.values():
            self.progress("starting it again, to see if its render stays the same")
            settle = min(options.settle, _SECOND_SETTLE)
            recording = recording.then(
                self.sandbox.run(self.program, settle=settle, timeout=options.timeout)
            )
            observed = items_of(recording, options).observed()
        end = recording.end.index
        quiet = frozenset(key for key, outcome in observed.items() if not outcome and key in end)
        if not quiet:
            return recording
        self.progress(f"deleting {len(quiet)} workloads in the copy, to see how it makes them anew")
        deleted = probe.deletions(recording, quiet)
        self.sandbox.remove(deleted)
        run = self.sandbox.run(
            self.program, settle=options.settle, timeout=options.timeout, awaited=frozenset(deleted)
        )
        return replace(recording, probe=run, probed=quiet)


def items_of(recording: Recording, options: Options) -> Items:
    workloads = (recording.start.index[key] for key in recording.workloads)
    profiles = ProfileResolver.among(workloads, options.profile)
    return Items(recording, subjects.choose(recording, options.scope, profiles), profiles)
