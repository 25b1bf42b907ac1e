"""A rehearsal from a snapshot to a report."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.commands.rehearse import (
    conclusion,
    conversions,
    injection,
    logs,
    steps,
    unseensecrets,
)
from kubectl_rollsafe.commands.rehearse.avoid import leads
from kubectl_rollsafe.commands.rehearse.avoid.search import Search
from kubectl_rollsafe.commands.rehearse.conclusion import Rehearsal
from kubectl_rollsafe.commands.rehearse.control.comparison import Control
from kubectl_rollsafe.commands.rehearse.controlrun import ControlRun
from kubectl_rollsafe.commands.rehearse.pace import Paces
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.release import plan
from kubectl_rollsafe.commands.rehearse.release.plan import Release
from kubectl_rollsafe.commands.rehearse.steps import RehearsalOptions, Steps
from kubectl_rollsafe.commands.rehearse.uncopied import Uncopied
from kubectl_rollsafe.commands.rehearse.waves import holds
from kubectl_rollsafe.commands.rehearse.waves import plan as waves
from kubectl_rollsafe.commands.rehearse.waves.proof import Proof
from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.files import atomic
from kubectl_rollsafe.files.manifests import Document
from kubectl_rollsafe.files.snapshots import Snapshot
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.results import Report
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.sandbox.copy import copying
from kubectl_rollsafe.sandbox.copy.copying import Copy
from kubectl_rollsafe.sandbox.plane import binaries, traits
from kubectl_rollsafe.sandbox.results import Ending, StartError, Watch
from kubectl_rollsafe.sandbox.worker import Worker, Workers

Progress = Callable[[str], None]

_LONGEST_QUOTE = 300


def rehearse(
    live: Live, source: Snapshot, options: RehearsalOptions, workers: Workers, progress: Progress
) -> Rehearsal:
    """The report on a copy of `source`. `live` shows what that copy lacks."""
    release = options.release
    if options.wave_size and release:
        holds.check_kinds(options.profile, (*source.objects, *release.crds))
    done = _settled(live, source, options, workers, progress)
    if not (release and release.shipped):
        return done
    report, cluster = done.report, {objects.key(obj): obj for obj in source.objects}
    likely = leads.of(release, cluster, report.items, options.profile)
    if not options.avoids:
        return replace(done, report=replace(report, notes=(*report.notes, *leads.hint(likely))))
    plain = replace(
        options, saves_renders=False, log_file=None, wave_size=None, measures_pace=False
    )

    def trial(documents: Sequence[Document]) -> Report:
        edited = replace(plain, release=plan.again(release, live, source, documents))
        return _settled(live, source, edited, workers, lambda _: None).report

    found, documents = Search(report, release.shipped.documents, likely, trial, progress).run()
    report = replace(report, details=report.details | {"avoid": found})
    return replace(done, report=report, avoiding=[document.obj for document in documents])


def _settled(
    live: Live, source: Snapshot, options: RehearsalOptions, workers: Workers, progress: Progress
) -> Rehearsal:
    """One rehearsal, which starts over once if the copy has the wrong API versions."""
    try:
        check = partial(conversions.fetch_again, live, source)
        return _rehearse(live, source, options, workers, progress, check)
    except conversions.StartOver as again:
        progress("starting over, with the API versions that the operator asks for")
        return _rehearse(live, again.source, options, workers, progress, lambda _: None)


def _rehearse(
    live: Live,
    source: Snapshot,
    options: RehearsalOptions,
    workers: Workers,
    progress: Progress,
    check: Callable[[Recording], None],
) -> Rehearsal:
    """One rehearsal. `check` is given the recording as soon as the operator has run once."""
    if options.kubernetes:
        servers = binaries.exact(options.kubernetes, download=options.download, progress=progress)
    else:
        version = source.header.server_version
        servers = binaries.find(version, download=options.download, progress=progress)
    release = options.release
    copy = _copy(source, options, servers.dotted)

    @contextmanager
    def opened(
        say: Progress = lambda _: None, *, other: Snapshot | None = None
    ) -> Iterator[tuple[Worker, Recording]]:
        with workers.opened(servers, say) as sandbox:
            own = _copy(other, options, servers.dotted) if other else copy
            version = servers.dotted if options.kubernetes else None
            values = list(release.secret_values) if release else ()
            loaded = Recording(source.header, own, sandbox.load(own), version)
            yield sandbox, replace(loaded, secret_values=values, tried_download=options.download)

    hooks = injection.checks(release, source.objects) if release else []
    with opened(progress) as (sandbox, recording):
        if release:
            next_pods = injection.next_pods(recording, release, hooks)
            cluster = {objects.key(obj): obj for obj in source.objects}
            beside = ControlRun(release, cluster, next_pods, options, opened, progress)
            taken = Steps(sandbox, recording, release, options, progress)
            control = _upgraded(taken, beside, check)
            recording = taken.recording
    uncopied = Uncopied(live, source, release, recording)
    found = steps.items_of(recording, options, control if release else None)
    unchecked = {} if options.allow_new else uncopied.unchecked
    judged = found.all(unchecked)
    paces = Paces(recording, judged)
    if release and paces.unproved and options.measures_pace:
        progress(paces.outlook(found.subjects.asked, options.timeout))
        with opened(progress) as (sandbox, _):
            sandbox.install(release.installation)
            sandbox.slow_down(paces.unproved, paces.slow_seconds)
            paces.learn(sandbox.run(Watch(options.settle + paces.slow_seconds, options.timeout)))
    needed = holds.needed(found, judged) if options.wave_size else []
    proof = Proof(needed, found, live, source, options, lambda s: opened(other=s), progress)
    failures, untried = proof.result()
    for key, failure in failures.items():
        found.events.setdefault(key, []).append(failure)
    judged = list(map(paces.applied, found.all(unchecked) if failures else judged))
    injectors = frozenset(hook.keys[0] for hook in hooks)
    done = conclusion.of(live, source, found, judged, uncopied, options, servers.dotted, injectors)
    if not (release and options.wave_size):
        return done
    made = waves.of(done.report, live, recording, release, needed, options.wave_size)
    kept = None if failures or untried else made
    details = done.report.details | {"plan": kept.details if kept else None}
    report = replace(done.report, unseen=(*done.report.unseen, *untried), details=details)
    return replace(done, report=report, plan=kept)


def _copy(source: Snapshot, options: RehearsalOptions, version: str) -> Copy:
    """The copy to load into a sandbox of Kubernetes `version`."""
    crds = options.release.crds if options.release else options.crds
    copy = copying.prepare(source.objects, crds, source.header)
    found = replace(copy.traits, known_domain=options.cluster_domain or copy.traits.known_domain)
    if options.kubernetes:
        # The provider's suffix outlasts an upgrade, and operators look for it.
        suffix = re.sub(r"^[^-+]*", "", source.header.server_version or "")
        found = replace(found, version=traits.version(f"v{version}{suffix}"))
    return replace(copy, traits=found)


def _upgraded(taken: Steps, beside: ControlRun, check: Callable[[Recording], None]) -> Control:
    """The control, once the new release has been through all its steps."""
    options = taken.options
    unfinished: Sequence[str] = ()
    try:
        taken.upgrade(beside.next_pods)
        check(taken.recording)
        _refuse_early_failure(taken.recording, taken.release)
        if steps.items_of(taken.recording, options).needs_control():
            beside.start()
        taken.repeat()
        taken.resave()
        taken.render(taken.quiet())
        if steps.items_of(taken.recording, options).needs_control():
            beside.start()
        return beside.result(taken.recording)
    except StartError as error:
        unfinished, (missing, *_) = error.log, str(error).partition("; ")
        if unseensecrets.are_unreadable(taken.recording.header) and missing.startswith("secret/"):
            step = "no Secret could be copied, so rehearse as a user who may list them"
            raise SandboxError(f"{missing}; {step}") from error
        raise
    finally:
        beside.close()
        if options.log_file:
            lines = [*logs.whole(taken.recording, "the new release", unfinished)]
            lines += (
                logs.whole(beside.steps.recording, "the installed release") if beside.steps else ()
            )
            atomic.write_private(options.log_file, "".join(f"{line}\n" for line in lines))


def _refuse_early_failure(recording: Recording, release: Release) -> None:
    first = recording.runs[0]
    if first.ending != Ending.FAILED:
        return
    if any(r.subresource != "status" for each in recording.writes.values() for r in each):
        return
    if any(each.is_write for each in first.forbidden):
        return  # that is a finding
    last = logs.tail(recording, 3)
    said = " | ".join(last if sum(map(len, last)) < _LONGEST_QUOTE else logs.tail(recording, 1))
    lacking = wording.listed(sorted({f"{f.verb} {f.resource}" for f in first.forbidden}))
    hints = [f"its rights do not let it {lacking}"] if lacking else []
    doubts = (*conversions.gaps(recording), *unseensecrets.gaps(recording, release))
    hints += (f"{gap.reason} ({gap.next.partition('. ')[0]})" for gap in doubts)
    if release.scaffold:
        ended = f"{release.title} exited with status {first.exit_code} before it wrote anything"
        hints = hints or ["pass its release with -f, or check its flags and --env"]
    else:
        ended = first.trouble
        hints.append(
            "if that does not explain it, check that -f has all of the release, and that -n "
            "names its namespace"
        )
    raise SandboxError(f"{ended}: {said or 'it printed nothing'}; {'; '.join(hints)}")
