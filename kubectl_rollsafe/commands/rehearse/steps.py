"""What is done in one sandbox: the upgrade, and once its timeline is closed, the probes."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kubectl_rollsafe.cluster.scope import Scope
from kubectl_rollsafe.commands.rehearse import ownaddress, probe, subjects
from kubectl_rollsafe.commands.rehearse.calls import Calls
from kubectl_rollsafe.commands.rehearse.control.comparison import Control
from kubectl_rollsafe.commands.rehearse.items import Items
from kubectl_rollsafe.commands.rehearse.recording import Probe, Recording, Rung
from kubectl_rollsafe.commands.rehearse.release.plan import Release
from kubectl_rollsafe.commands.rehearse.release.reading import ImageSources
from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import gotypes, objects, owners
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.operators.profiles.model import Profile
from kubectl_rollsafe.sandbox.results import Actor, Ending, Run, Saved, Watch
from kubectl_rollsafe.sandbox.worker import Worker

# A judgment: a second start only has to show whether the operator does the same again.
_SECOND_SETTLE = 3
_DOING = {
    Rung.WITHOUT_WORKLOAD: "deleting {} in the copy, to see what it makes afresh",
    Rung.WITHOUT_PODS: "it did not make {} again, so trying without the pods",
    Rung.STATUS_HELD: "it did not make {} again, so trying with the owner's status as it was",
}


@dataclass(frozen=True)
class RehearsalOptions:
    """What to rehearse on one cluster, and how."""

    scope: Scope
    settle: float
    timeout: float
    # With none, only the move to `kubernetes` is rehearsed.
    release: Release | None = None
    images: ImageSources | None = None
    kubernetes: str | None = None
    cluster_domain: str | None = None
    # They define the copied kinds whose CRDs the cluster did not show.
    crds: Sequence[Object] = ()
    profile: Profile | None = None
    download: bool = False
    allow_new: bool = False
    saves_renders: bool = False
    with_secrets: bool = False
    log_file: Path | None = None
    avoids: bool = False
    # With it, the holds are proved, and there is a plan.
    wave_size: int | None = None
    measures_pace: bool = True


@dataclass
class Steps:
    """Takes one release through a sandbox. `recording` has all that the steps have shown so far."""

    sandbox: Worker
    recording: Recording
    release: Release
    options: RehearsalOptions
    progress: Callable[[str], None]

    def upgrade(self, next_pods: Mapping[Key, Object], settle: float | None = None) -> None:
        """Applies the release, runs its operators, and puts these pods through its webhooks."""
        self.progress("applying the release to the copy")
        self._add(installed=self.sandbox.install(self.release.installation))
        _require_certificates(self.recording, self.release)
        self.progress(f"running {self.release.title} on the copy")
        watch = Watch(settle or self.options.settle, self.options.timeout)
        self._add(runs=[run := self._run(replace(watch, resources=self._resources))])
        if next_pods and run.complete:
            self._add(next_pods=self.sandbox.admit(next_pods))

    def repeat(self) -> None:
        """Tells a loop from a single roll."""
        observed, first = items_of(self.recording, self.options).observed(), self.recording.runs[0]
        rolled = [key for key, outcome in observed.items() if outcome == Outcome.RESTART]
        if not (rolled and first.complete):
            return
        self.progress("starting it again, to see if it restarts the pods once more")
        # It has to get as far as it did then, which a slow operator takes long to do.
        touched = {r.key: r.seconds for r in first.requests[::-1] if r.actor == Actor.OPERATOR}
        pods = (objects.key(pod) for key in rolled for pod in self.recording.workloads[key])
        reached = max(touched.get(key, 0) for key in (*rolled, *pods))
        settle = min(self.options.settle, _SECOND_SETTLE)
        again = self._run(replace(self._watch, settle=settle, at_least=reached + settle))
        self._add(runs=[first, again])

    def resave(self) -> None:
        """Saves each resource again, since only a save shows it to a new webhook."""
        if self.release.webhooks and self.recording.runs[-1].complete:
            keys = sorted(k for k in self.recording.end.index if k.group_kind in self.release.kinds)
            count = wording.counted(len(keys), "resource")
            self.progress(f"saving {count} again, through its webhooks")
            self._add(
                resave=self._as_installed(self.sandbox.save({key: {} for key in keys}, self._watch))
            )

    def edit(self, patches: Mapping[Key, Object]) -> Mapping[Key, Saved]:
        """What became of each merge patch. The operators' answer to them is one more run."""
        run = self.sandbox.save(patches, replace(self._watch, resources=frozenset(patches)))
        self._add(runs=[*self.recording.runs, self._as_installed(run)])
        return run.saved

    def quiet(self) -> frozenset[Key]:
        """The workloads that are asked about, and that nothing has disturbed so far."""
        observed, end = items_of(self.recording, self.options).observed(), self.recording.end.index
        return frozenset(key for key, outcome in observed.items() if not outcome and key in end)

    def render(self, workloads: frozenset[Key]) -> None:
        """Goes up the ladder for each of these workloads, until the operator makes it afresh."""
        for rung in Rung if self.recording.runs[0].complete else ():
            recording = self.recording
            workloads -= probe.renders(recording).keys()
            if rung == Rung.STATUS_HELD:
                # With no call to blame, a status that got worse may be the truth.
                workloads = frozenset(filter(Calls(recording).ever, workloads))
            if not workloads or any(p.run.ending == Ending.TIMED_OUT for p in recording.probes):
                return
            self.progress(_DOING[rung].format(wording.counted(len(workloads), "workload")))
            deleted = probe.deletions(recording, workloads)
            self._prepare(rung, workloads, deleted)
            run = self._run(replace(self._watch, awaited=frozenset(deleted)))
            self._add(probes=[*recording.probes, Probe(rung, workloads, frozenset(deleted), run)])

    def _prepare(self, rung: Rung, workloads: Collection[Key], deleted: Sequence[Key]) -> None:
        recording, end = self.recording, self.recording.end
        if rung == Rung.WITHOUT_WORKLOAD:
            profiles = items_of(recording, self.options).profiles
            waiting = (k for k in workloads if profiles.behaviour(end.index[k]).unready_in_probe)
            self.sandbox.remove(deleted, [p for key in waiting for p in recording.workloads[key]])
            return
        below = (
            obj
            for workload in (end.index[key] for key in workloads)
            for obj in (*owners.revisions(end, workload), *owners.pods(end, workload))
        )
        self.sandbox.keep_pending()
        self.sandbox.remove(list(dict.fromkeys((*deleted, *map(objects.key, below)))))
        if rung == Rung.STATUS_HELD:
            # It may also wait for a resource beside the workload, such as a database user.
            tops, start = set(map(recording.resource_of, workloads)), recording.start.index
            custom = (k for k in start.keys() - {*deleted} if not gotypes.of(start[k]))
            self.sandbox.hold_status([start[k] for k in custom if recording.resource_of(k) in tops])

    @property
    def _watch(self) -> Watch:
        return Watch(self.options.settle, self.options.timeout)

    @property
    def _resources(self) -> frozenset[Key]:
        """The custom resources that have workloads."""
        tops = set(map(self.recording.resource_of, self.recording.workloads))
        return frozenset(key for key in tops if key.group_kind in self.release.kinds)

    def _run(self, watch: Watch) -> Run:
        return self._as_installed(self.sandbox.run(watch))

    def _as_installed(self, run: Run) -> Run:
        return ownaddress.as_installed(run, self.recording.given, self.release.replaces)

    def _add(self, **shown: Any) -> None:
        self.recording = replace(self.recording, **shown)


def _require_certificates(recording: Recording, release: Release) -> None:
    """Raises if a webhook's certificate could not be stored, as nothing would come up."""
    refused = recording.installed.refused if recording.installed else {}
    for key in sorted(release.certificates & refused.keys()):
        said = recording.secret_filter.text(refused[key]["message"]).partition("\n")[0]
        raise SandboxError(
            f"the API server refuses {key} in namespace {key.namespace}, where the rehearsal puts "
            f"the certificate of the release's webhooks: {said}; correct that Secret's name or "
            "type, in the release or in the cluster"
        )


def items_of(
    recording: Recording, options: RehearsalOptions, control: Control | None = None
) -> Items:
    """The workloads that are asked about, ready to be judged on the recording so far."""
    workloads = (recording.start.index[key] for key in recording.workloads)
    profiles = ProfileResolver.among(workloads, options.profile)
    chosen = subjects.choose(recording, options.scope, profiles, options.release)
    return Items(recording, chosen, profiles, options.release, control or Control())
