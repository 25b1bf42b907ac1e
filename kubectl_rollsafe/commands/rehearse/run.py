"""A rehearsal from a snapshot to a report."""

import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kubectl_rollsafe.cluster import concurrency
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.commands.rehearse import coverage, items, saving, steps
from kubectl_rollsafe.commands.rehearse.items import Items
from kubectl_rollsafe.commands.rehearse.outside import Outside
from kubectl_rollsafe.commands.rehearse.pace import Paces
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.release import findings
from kubectl_rollsafe.commands.rehearse.steps import RehearsalOptions, Steps
from kubectl_rollsafe.commands.rehearse.subjects import Subjects
from kubectl_rollsafe.errors import Gap, SandboxError
from kubectl_rollsafe.files.snapshots import Snapshot
from kubectl_rollsafe.impact import judge, wording
from kubectl_rollsafe.impact.case import Case, Rehearsed
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators import authorship
from kubectl_rollsafe.sandbox.copy import copying
from kubectl_rollsafe.sandbox.copy.copying import Copy
from kubectl_rollsafe.sandbox.plane import binaries
from kubectl_rollsafe.sandbox.plane.binaries import Binaries
from kubectl_rollsafe.sandbox.results import Ending, Run
from kubectl_rollsafe.sandbox.worker import Workers

Progress = Callable[[str], None]

# What the operator reads can lead it to read more, but seldom twice.
_ATTEMPTS = 3
_LONGEST_QUOTE = 300
_MANIFEST_SUFFIXES = (".json", ".yaml", ".yml")


@dataclass(frozen=True)
class Rehearsal:
    """What `rehearse` gives. It has renders only if the options ask for them."""

    report: Report
    renders: Sequence[Object] = ()
    # The renders that hold a Secret's value, and are left out.
    withheld: Sequence[Key] = ()


def require_program(word: str, path: str | None) -> None:
    """Refuses a command that cannot be started with this PATH, before any work is done."""
    if shutil.which(word, path=path):
        return
    problem = "is not executable" if Path(word).exists() else "was not found"
    step = "give the path of the operator's binary after --"
    if Path(word).is_dir() or Path(word).suffix in _MANIFEST_SUFFIXES:
        step = f"if it is the release, write -f {word}"
    elif os.sep not in word and Path(word).exists():
        problem = "is not on PATH"
    raise SandboxError(f"cannot start {word}: it {problem}; {step}")


def rehearse(
    live: Live, source: Snapshot, options: RehearsalOptions, workers: Workers, progress: Progress
) -> Rehearsal:
    """Runs the operator on a copy of `source`. `live` supplies what it reads beyond that."""
    if options.kubernetes:
        servers = binaries.exact(options.kubernetes, download=options.download, progress=progress)
    else:
        version = source.header.server_version
        servers = binaries.find(version, download=options.download, progress=progress)
    sandboxes = _Sandboxes(workers, servers, options, progress)
    outside = Outside(live, source, options.release)
    for remaining in reversed(range(_ATTEMPTS)):
        recording, missed = sandboxes.attempt(source, outside, may_repeat=remaining > 0)
        if not (missed and remaining):
            break
        progress(f"it reads beyond the copy, so it runs again with {wording.listed(missed, 3)}")
    outside.give_up(missed)
    _refuse_early_failure(recording, options)
    found = steps.items_of(recording, options)
    judged = found.all({} if options.allow_new else outside.unchecked)
    paces = Paces(recording, judged, found.gaps)
    if paces.unproved:
        paces.learn(sandboxes.with_slow_pods(recording.copy, paces))
    judged = list(map(paces.applied, judged))
    return _concluded(live, source, recording, found, judged, outside, options, servers.dotted)


@dataclass(frozen=True)
class _Sandboxes:
    workers: Workers
    servers: Binaries
    options: RehearsalOptions
    progress: Progress

    def attempt(
        self, source: Snapshot, outside: Outside, *, may_repeat: bool
    ) -> tuple[Recording, list[Key]]:
        """What one sandbox showed, and the objects that the operator missed in it."""
        options, release = self.options, self.options.release
        crds, fetched = release.crds if release else options.crds, list(outside.fetched.values())
        copy = copying.prepare(
            source.objects, crds, options.namespace, fetched, release=bool(release)
        )
        for note in () if release else coverage.conversion_notes(copy):
            self.progress(note)
        with self.workers.opened(self.servers, options.wrapper, self.progress) as sandbox:
            recording = Recording(
                source.header,
                copy,
                sandbox.load(copy),
                is_isolated=bool(options.wrapper),
                upgrade_to=self.servers.dotted if options.kubernetes else None,
                secret_values=[*options.secret_values, *(release.secret_values if release else ())],
            )
            if options.operator is None:
                return recording, []
            taken = Steps(sandbox, options, self.progress)
            recording = taken.upgrade(recording)
            if (missed := outside.fetch(recording)) and may_repeat:
                return recording, missed
            recording = taken.prove(recording)
        return recording, missed + outside.fetch(recording)

    def with_slow_pods(self, copy: Copy, paces: Paces) -> Run:
        options = self.options
        self.progress("it deletes pods itself, so it runs again with slow pods, to see if it waits")
        with self.workers.opened(self.servers, options.wrapper, self.progress) as sandbox:
            sandbox.load(copy)
            if options.release:
                sandbox.install(options.release.installation)
            sandbox.slow_down(paces.unproved, paces.slow_seconds)
            settle = options.settle + paces.slow_seconds
            return sandbox.run(options.program, settle=settle, timeout=options.timeout)


def _concluded(
    live: Live,
    source: Snapshot,
    recording: Recording,
    found: Items,
    judged: list[Item],
    outside: Outside,
    options: RehearsalOptions,
    version: str,
) -> Rehearsal:
    release = options.release
    unchecked = {} if options.allow_new else outside.unchecked
    elsewhere = [i for i in judged if items.is_elsewhere(recording, i, options.scope.namespace)]
    hidden = {item.key for item in elsewhere}
    own = [item for item in judged if item.key not in hidden]
    own = findings.merged(release, recording, own) if release else own
    rehearsed = Rehearsed(found.groups(release), frozenset(release.webhooks if release else ()))
    each = partial(concurrency.each, live)
    verdicts = judge.decide(Case(live, own, found.profiles, rehearsed=rehearsed, each=each))
    shown, told = list(verdicts.items), {item.key for item in judged}
    unseen = [*found.gaps.unseen(), *(g for k, g in unchecked.items() if k not in told)]
    unseen += [*verdicts.unseen, *options.gaps, *_emptiness(recording, found.subjects, options)]
    if harmed := sorted(f"{i.key} in {i.key.namespace}" for i in elsewhere if i.disruptive):
        reason = f"the operator also disturbs {wording.listed(harmed)}"
        unseen.append(Gap("other namespaces", reason, "Pass -A to judge those too."))
    seen = [item for item in shown if item.key in told and not item.is_operator]
    notes = [*coverage.notes(recording, found.subjects, seen, version, release), *outside.notes()]
    doubted = unseen or any(i.undetermined or i.has(Code.RENDER_DIFFERS) for i in seen)
    details = coverage.details(recording, found.subjects, seen, version, release, clear=not doubted)
    if release:
        unseen += release.unseen
        notes += findings.notes(release, recording, source.objects, found.subjects.asked)
    notes += found.profiles.limits(item.profile for item in shown)
    if suggested := found.suggested_profile(shown):
        details["suggestedProfile"] = suggested
    report = Report(
        "Rehearsal",
        source.header.source,
        tuple(shown),
        tuple(unseen),
        (*notes, *options.notes),
        details,
    ).knowing(recording.known_values, live.secret_values())
    if not options.saves_renders:
        return Rehearsal(report)
    doubtful = {i.key for i in judged if i.timeline.withheld and i.causes and i.undetermined}
    renders = saving.collect(recording, found, hidden | doubtful, with_secrets=options.with_secrets)
    known = recording.secret_filter
    withheld = {objects.key(r) for r in renders if not options.with_secrets and known.value(r) != r}
    kept = [render for render in renders if objects.key(render) not in withheld]
    return Rehearsal(report, kept, sorted(withheld))


def _emptiness(recording: Recording, subjects: Subjects, options: RehearsalOptions) -> list[Gap]:
    """No workload is no answer, unless it is plain that the release has none to manage."""
    release, live = options.release, recording.start
    if subjects.asked:
        return []
    if options.scope.selector:
        step = "Check -l." if options.scope.namespace is None else "Check -n and -l, or pass -A."
    elif options.scope.namespace:
        step = "Check -n, or pass -A."
    else:
        step = "Check that this is the right cluster, or the right --live files."
    if release and not options.scope.selector:
        homes = {key.namespace for key in live.index if key.group_kind in release.kinds}
        unowned = (
            live.index[key] for key in recording.workloads if key.namespace in homes or "" in homes
        )
        unclear = [
            o for o in unowned if not (objects.owner_reference(o) or authorship.is_deployed(o))
        ]
        if release.kinds and not unclear:
            return []
        step = "If its workloads have no owner, give a --profile that matches them and its kinds."
    return [Gap("the operator's workloads", "there is no workload in scope", step)]


def _refuse_early_failure(recording: Recording, options: RehearsalOptions) -> None:
    if not recording.runs or recording.runs[0].ending != Ending.FAILED:
        return
    first = recording.runs[0]
    if any(r.subresource != "status" for each in recording.writes.values() for r in each):
        return
    if any(each.is_write for each in first.forbidden):
        return  # that is a finding
    last = coverage.log(recording, 3)
    said = " | ".join(last if sum(map(len, last)) < _LONGEST_QUOTE else coverage.log(recording, 1))
    if options.release:
        lacking = wording.listed(sorted({f"{f.verb} {f.resource}" for f in first.forbidden}))
        hints = [f"its rights do not let it {lacking}"] if lacking else []
        hints.append(
            "if that does not explain it, check that -f has all of the release, and that -n "
            "names its namespace"
        )
    else:
        undefined = sorted(recording.copy.undefined)[:1]
        hints = [f"pass the CRD of {kind} with --crds" for kind in undefined]
        hints += coverage.conversion_notes(recording.copy)
        hints = hints or ["pass its release with -f, or check its flags and --env"]
    ended = f"{options.operator} exited with status {first.exit_code} before it wrote anything"
    raise SandboxError(
        f"{first.trouble or ended}: {said or 'it printed nothing'}; {'; '.join(hints)}"
    )
