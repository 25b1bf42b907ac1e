"""A rehearsal from a snapshot to a report."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from kubectl_rollsafe.cluster import capture
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.commands.rehearse import coverage, items, saving, steps
from kubectl_rollsafe.commands.rehearse.outside import Outside
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.release import findings
from kubectl_rollsafe.commands.rehearse.steps import Options, Steps
from kubectl_rollsafe.commands.rehearse.subjects import Subjects
from kubectl_rollsafe.errors import Gap, SandboxError
from kubectl_rollsafe.files.snapshots import Snapshot
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Report
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators import authorship
from kubectl_rollsafe.predict import consumers, outages
from kubectl_rollsafe.sandbox import binaries, copying, worker
from kubectl_rollsafe.sandbox.binaries import Binaries
from kubectl_rollsafe.sandbox.results import Ending
from kubectl_rollsafe.sandbox.sharing import Parts

Progress = Callable[[str], None]

# What the operator reads can lead it to read more, but seldom twice.
_ATTEMPTS = 3
_LONGEST_QUOTE = 300


@dataclass(frozen=True)
class Rehearsal:
    report: Report
    renders: list[Object]
    # The renders that hold a Secret's value, and are left out.
    withheld: list[Key]


def require_program(word: str, path: str | None) -> None:
    if not shutil.which(word, path=path):
        problem = "is not executable" if os.sep in word and Path(word).exists() else "was not found"
        raise SandboxError(
            f"cannot start {word}: it {problem}; give the path of the operator's binary after --"
        )


def copy_of(live: Live, namespace: str | None) -> Snapshot:
    """What a rehearsal copies from one namespace, or for None, from all."""
    taken, parts = capture.of(live, namespace), Parts()
    return replace(taken, objects=list(map(parts.shared, taken.objects)))


def rehearse(live: Live, source: Snapshot, options: Options, progress: Progress) -> Rehearsal:
    """`source` is what is copied. `live` supplies what the operator reads beyond that."""
    if options.kubernetes:
        servers = binaries.exact(options.kubernetes, download=options.download, progress=progress)
    else:
        version = source.header.server_version
        servers = binaries.find(version, download=options.download, progress=progress)
    outside = Outside(live, source, options.release)
    for remaining in reversed(range(_ATTEMPTS)):
        recording, missed = _attempt(servers, source, outside, options, progress, remaining > 0)
        if not (missed and remaining):
            break
        progress(f"it reads beyond the copy, so it runs again with {wording.listed(missed, 3)}")
    outside.give_up(missed)
    _refuse_early_failure(recording, options)
    return _concluded(source, recording, outside, options, _dotted(servers))


def _attempt(
    servers: Binaries,
    source: Snapshot,
    outside: Outside,
    options: Options,
    progress: Progress,
    may_repeat: bool,
) -> tuple[Recording, list[Key]]:
    """One sandbox, and the objects that the operator missed in it."""
    fetched, release = list(outside.fetched.values()), options.release
    crds = release.crds if release else options.crds
    copy = copying.prepare(source.objects, crds, options.namespace, fetched, release=bool(release))
    for note in coverage.conversion_notes(copy, release):
        progress(note)
    with worker.opened(servers, options.wrapper, progress) as sandbox:
        recording = Recording(
            source.header,
            copy,
            sandbox.load(copy),
            is_isolated=bool(options.wrapper),
            upgrade_to=_dotted(servers) if options.kubernetes else None,
            secret_values=options.secret_values,
        )
        if options.operator is None:
            return recording, []
        taken = Steps(sandbox, options, progress)
        recording = taken.upgrade(recording)
        if (missed := outside.fetch(recording)) and may_repeat:
            return recording, missed
        recording = taken.prove(recording)
    return recording, missed + outside.fetch(recording)


def _concluded(
    source: Snapshot, recording: Recording, outside: Outside, options: Options, version: str
) -> Rehearsal:
    found, release = steps.items_of(recording, options), options.release
    unchecked = {} if options.allow_new else outside.unchecked
    judged = found.all(unchecked)
    elsewhere = [i for i in judged if items.is_elsewhere(recording, i, options.scope.namespace)]
    hidden = {item.key for item in elsewhere}
    own = [item for item in judged if item.key not in hidden]
    shown, blind = consumers.follow(recording.start, own, found.profiles)
    shown = outages.follow(recording.start, shown, found.profiles)
    told = {item.key for item in judged}
    unseen = [*found.gaps.unseen(), *(g for k, g in unchecked.items() if k not in told), *blind]
    unseen += [*options.gaps, *_emptiness(recording, found.subjects, options)]
    notes = [*coverage.notes(recording, found.subjects, shown, version, release), *outside.notes()]
    if harmed := sorted(f"{i.key} in {i.key.namespace}" for i in elsewhere if i.disruptive):
        notes.append(f"Other namespaces are disturbed too, as -A shows: {wording.listed(harmed)}.")
    doubted = unseen or any(i.undetermined or i.has(Code.RENDER_DIFFERS) for i in shown)
    details = coverage.details(
        recording, found.subjects, shown, version, release, clear=not doubted
    )
    if release:
        shown, unseen = findings.merged(release, recording, shown), [*unseen, *release.unseen]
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
    ).knowing(recording.known_values)
    doubtful = {i.key for i in judged if i.timeline.withheld and i.causes and i.undetermined}
    renders = saving.collect(recording, found, hidden | doubtful, with_secrets=options.with_secrets)
    known = recording.secret_filter
    holding = [] if options.with_secrets else [r for r in renders if known.value(r) != r]
    kept = [render for render in renders if render not in holding]
    return Rehearsal(report, kept, list(map(objects.key, holding)))


def _emptiness(recording: Recording, subjects: Subjects, options: Options) -> list[Gap]:
    """No workload is no answer, unless it is plain that the release has none to manage."""
    release, live = options.release, recording.start
    if subjects.asked:
        return []
    step = "Check -n and -l, or pass -A."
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


def _refuse_early_failure(recording: Recording, options: Options) -> None:
    if not recording.runs or recording.runs[0].ending != Ending.FAILED:
        return
    first = recording.runs[0]
    if any(r.subresource != "status" for each in recording.writes.values() for r in each):
        return
    if any(each.is_write for each in first.forbidden):
        return  # that is a finding
    last = coverage.log(recording)[-3:]
    said = " | ".join(last if sum(map(len, last)) < _LONGEST_QUOTE else last[-1:])
    if options.release:
        lacking = wording.listed(sorted({f"{f.verb} {f.resource}" for f in first.forbidden}))
        hints = [f"its rights do not let it {lacking}"] if lacking else []
        hints.append("check that -f has all of the release, and that -n names its namespace")
    else:
        undefined = sorted(recording.copy.undefined)[:1]
        hints = [f"pass the CRD of {kind} with --crds" for kind in undefined]
        hints += coverage.conversion_notes(recording.copy, None)
        hints = hints or ["pass its release with -f, or check its flags and --env"]
    ended = f"{options.operator} exited with status {first.exit_code} before it wrote anything"
    raise SandboxError(
        f"{first.trouble or ended}: {said or 'it printed nothing'}; {'; '.join(hints)}"
    )


def _dotted(servers: Binaries) -> str:
    return ".".join(map(str, servers.version))
