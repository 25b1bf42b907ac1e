"""A rehearsal from a snapshot to a report."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.commands.rehearse import coverage, items, saving, steps
from kubectl_rollsafe.commands.rehearse.outside import Outside
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.steps import Options, Steps
from kubectl_rollsafe.errors import Gap, SandboxError
from kubectl_rollsafe.files.snapshots import Snapshot
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Report
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.predict import consumers
from kubectl_rollsafe.sandbox import binaries, copying, worker
from kubectl_rollsafe.sandbox.binaries import Binaries
from kubectl_rollsafe.sandbox.results import Ending

Progress = Callable[[str], None]

# What the operator reads can lead it to read more, but seldom twice.
_ATTEMPTS = 3


@dataclass(frozen=True)
class Rehearsal:
    report: Report
    renders: list[Object]


def require_program(word: str, path: str | None) -> None:
    if not shutil.which(word, path=path):
        problem = "is not executable" if os.sep in word and Path(word).exists() else "was not found"
        raise SandboxError(
            f"cannot start {word}: it {problem}; give the path of the operator's binary after --"
        )


def rehearse(live: Live, source: Snapshot, options: Options, progress: Progress) -> Rehearsal:
    """`source` is what is copied. `live` supplies what the operator reads beyond that."""
    if options.kubernetes:
        servers = binaries.exact(options.kubernetes, download=options.download, progress=progress)
    else:
        version = source.header.server_version
        servers = binaries.find(version, download=options.download, progress=progress)
    outside = Outside(live, source)
    for remaining in reversed(range(_ATTEMPTS)):
        recording, missed = _attempt(servers, source, outside, options, progress, remaining > 0)
        if not (missed and remaining):
            break
        progress(f"it reads beyond the copy, so it runs again with {wording.listed(missed, 3)}")
    outside.give_up(missed)
    _refuse_early_failure(recording, options)
    return _concluded(recording, outside, options, _dotted(servers))


def _attempt(
    servers: Binaries,
    source: Snapshot,
    outside: Outside,
    options: Options,
    progress: Progress,
    may_repeat: bool,
) -> tuple[Recording, list[Key]]:
    """One sandbox, and the objects that the operator missed in it."""
    fetched = list(outside.fetched.values())
    copy = copying.prepare(source.objects, options.crds, options.namespace, fetched)
    for note in coverage.conversion_notes(copy):
        progress(note)
    with worker.opened(servers, options.wrapper, progress) as sandbox:
        recording = Recording(
            source.header,
            copy,
            sandbox.load(copy),
            upgrade_to=_dotted(servers) if options.kubernetes else None,
            secret_values=options.secret_values,
        )
        if options.program is None:
            return recording, []
        taken = Steps(sandbox, options.program, options, progress)
        recording = taken.upgrade(recording)
        if (missed := outside.fetch(recording)) and may_repeat:
            return recording, missed
        recording = taken.prove(recording)
    return recording, missed + outside.fetch(recording)


def _concluded(recording: Recording, outside: Outside, options: Options, version: str) -> Rehearsal:
    found = steps.items_of(recording, options)
    unchecked = {} if options.allow_new else outside.unchecked
    judged = found.all(unchecked)
    elsewhere = [i for i in judged if items.is_elsewhere(recording, i, options.scope.namespace)]
    hidden = {item.key for item in elsewhere}
    own = [item for item in judged if item.key not in hidden]
    shown, blind = consumers.follow(recording.start, own, found.profiles)
    told = {item.key for item in judged}
    unseen = [*found.gaps.unseen(), *(g for k, g in unchecked.items() if k not in told), *blind]
    if not found.subjects.asked:
        step = "Check -n and -l, or pass -A."
        unseen.append(Gap("the operator's workloads", "there is no workload in scope", step))
    notes = [*coverage.notes(recording, found.subjects, shown, version), *outside.notes()]
    if harmed := sorted(f"{i.key} in {i.key.namespace}" for i in elsewhere if i.disruptive):
        notes.append(f"Other namespaces are disturbed too, as -A shows: {wording.listed(harmed)}.")
    doubted = (i.undetermined or i.has(Code.RENDER_DIFFERS) for i in shown)
    clear = not (unseen or any(doubted))
    report = Report(
        "Rehearsal",
        recording.header.source,
        tuple(shown),
        tuple(unseen),
        (*notes, *options.notes),
        coverage.details(recording, found.subjects, shown, version, clear=clear),
    )
    doubtful = {i.key for i in judged if i.timeline.withheld and i.causes and i.undetermined}
    renders = saving.collect(recording, found, hidden | doubtful, with_secrets=options.with_secrets)
    return Rehearsal(report, renders)


def _refuse_early_failure(recording: Recording, options: Options) -> None:
    if not options.program or recording.runs[0].ending != Ending.FAILED:
        return
    if any(r.subresource != "status" for each in recording.writes.values() for r in each):
        return
    hints = [f"pass the CRD of {kind} with --crds" for kind in sorted(recording.copy.undefined)[:1]]
    hints += coverage.conversion_notes(recording.copy)
    hints = hints or ["check its flags, --env, --env-from and --crds, and turn its webhooks off"]
    said = " | ".join(coverage.log(recording)[-3:]) or "it printed nothing"
    raise SandboxError(
        f"{Path(options.program.command[0]).name} exited with status {recording.runs[0].exit_code} "
        f"before it wrote anything ({said}); {'; '.join(hints)}"
    )


def _dotted(servers: Binaries) -> str:
    return ".".join(map(str, servers.version))
