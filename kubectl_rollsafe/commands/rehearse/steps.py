"""What is done in one sandbox: the upgrade, and once its timeline is closed, the probe."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from kubectl_rollsafe.cluster.scope import Scope
from kubectl_rollsafe.commands.rehearse import probe, subjects
from kubectl_rollsafe.commands.rehearse.items import Items
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.release.plan import Release
from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.operators.profiles.model import Profile
from kubectl_rollsafe.sandbox.worker import Worker

# A judgment: a second start only has to show whether the operator does the same again.
_SECOND_SETTLE = 3


@dataclass(frozen=True)
class RehearsalOptions:
    """What to rehearse on one cluster, and how."""

    scope: Scope
    settle: float
    timeout: float
    # With none, only the move to `kubernetes` is rehearsed.
    release: Release | None = None
    kubernetes: str | None = None
    # They define the copied kinds whose CRDs the cluster did not show.
    crds: Sequence[Object] = ()
    profile: Profile | None = None
    download: bool = False
    allow_new: bool = False
    saves_renders: bool = False
    with_secrets: bool = False


@dataclass(frozen=True)
class Steps:
    """Each step takes the recording so far, and gives it back with what that step showed."""

    sandbox: Worker
    options: RehearsalOptions
    progress: Callable[[str], None]

    def upgrade(self, recording: Recording, release: Release) -> Recording:
        """Applies the release, and runs its operators for the first time."""
        options = self.options
        self.progress("applying the release to the copy")
        recording = replace(recording, installed=self.sandbox.install(release.installation))
        _require_certificates(recording, release)
        self.progress(f"running {release.title} on the copy")
        run = self.sandbox.run(settle=options.settle, timeout=options.timeout)
        return recording.then(run)

    def prove(self, recording: Recording) -> Recording:
        """Tells a loop from a single roll, and then gets a render of all that is not disturbed."""
        options = self.options
        if not recording.runs[0].complete:
            return recording
        observed = items_of(recording, options).observed()
        if Outcome.RESTART in observed.values():
            self.progress("starting it again, to see if it restarts the pods once more")
            settle = min(options.settle, _SECOND_SETTLE)
            recording = recording.then(self.sandbox.run(settle=settle, timeout=options.timeout))
        recording = self._resaved(recording)
        found, end = items_of(recording, options), recording.end.index
        quiet = frozenset(
            key for key, outcome in found.observed().items() if not outcome and key in end
        )
        if not quiet:
            return recording
        count = wording.counted(len(quiet), "workload")
        self.progress(f"deleting {count} in the copy, to see what it makes afresh")
        deleted = probe.deletions(recording, quiet)
        waiting = (key for key in quiet if found.profiles.behaviour(end[key]).unready_in_probe)
        self.sandbox.remove(deleted, [pod for key in waiting for pod in recording.workloads[key]])
        run = self.sandbox.run(
            settle=options.settle, timeout=options.timeout, awaited=frozenset(deleted)
        )
        return replace(recording, probe=run, probed=quiet)

    def _resaved(self, recording: Recording) -> Recording:
        """A stored resource meets a new webhook only at its next save, which anything may cause."""
        options, release = self.options, self.options.release
        if not (release and release.webhooks and recording.runs[-1].complete):
            return recording
        keys = sorted(key for key in recording.end.index if key.group_kind in release.kinds)
        self.progress(
            f"saving {wording.counted(len(keys), 'resource')} again, through its webhooks"
        )
        run = self.sandbox.resave(keys, settle=options.settle, timeout=options.timeout)
        return replace(recording, resave=run)


def _require_certificates(recording: Recording, release: Release) -> None:
    """Without one, the run would only show an operator or a webhook that does not come up."""
    refused = recording.installed.refused if recording.installed else {}
    for key in sorted(release.certificates & refused.keys()):
        said = recording.secret_filter.text(refused[key]["message"]).partition("\n")[0]
        raise SandboxError(
            f"the API server refuses {key} in namespace {key.namespace}, where the rehearsal puts "
            f"the certificate of the release's webhooks: {said}; correct that Secret's name or "
            "type, in the release or in the cluster"
        )


def items_of(recording: Recording, options: RehearsalOptions) -> Items:
    """The workloads that are asked about, ready to be judged on the recording so far."""
    workloads = (recording.start.index[key] for key in recording.workloads)
    profiles = ProfileResolver.among(workloads, options.profile)
    chosen = subjects.choose(recording, options.scope, profiles, options.release)
    return Items(recording, chosen, profiles)
