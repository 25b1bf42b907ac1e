"""A rehearsal from a snapshot to a report."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import cast

from kubectl_rollsafe.cluster import concurrency
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.commands.rehearse import coverage, injection, logs, saving, steps
from kubectl_rollsafe.commands.rehearse.control.comparison import Control
from kubectl_rollsafe.commands.rehearse.controlrun import ControlRun
from kubectl_rollsafe.commands.rehearse.items import Items
from kubectl_rollsafe.commands.rehearse.pace import Paces
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.release import findings
from kubectl_rollsafe.commands.rehearse.release.plan import Release
from kubectl_rollsafe.commands.rehearse.steps import RehearsalOptions, Steps
from kubectl_rollsafe.commands.rehearse.subjects import Subjects
from kubectl_rollsafe.commands.rehearse.uncopied import Uncopied
from kubectl_rollsafe.errors import Gap, SandboxError
from kubectl_rollsafe.files import atomic
from kubectl_rollsafe.files.snapshots import Snapshot
from kubectl_rollsafe.impact import judge, wording
from kubectl_rollsafe.impact.case import Case, Rehearsed
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators import authorship
from kubectl_rollsafe.operators.profiles import catalog
from kubectl_rollsafe.sandbox.copy import copying
from kubectl_rollsafe.sandbox.plane import binaries
from kubectl_rollsafe.sandbox.results import Ending, StartError, Watch
from kubectl_rollsafe.sandbox.worker import Worker, Workers

Progress = Callable[[str], None]

_LONGEST_QUOTE = 300
_SUGGESTED = (
    f"apiVersion: rollsafe/v1\nkind: Profile\nname: my-operator\nextends: {catalog.GENERIC}\n"
)


@dataclass(frozen=True)
class Rehearsal:
    """What `rehearse` gives. It has renders only if the options ask for them."""

    report: Report
    renders: Sequence[Object] = ()
    # The renders that hold a Secret's value, and are left out.
    withheld: Sequence[Key] = ()


def rehearse(
    live: Live, source: Snapshot, options: RehearsalOptions, workers: Workers, progress: Progress
) -> Rehearsal:
    """The report on a copy of `source`. `live` shows what that copy lacks."""
    if options.kubernetes:
        servers = binaries.exact(options.kubernetes, download=options.download, progress=progress)
    else:
        version = source.header.server_version
        servers = binaries.find(version, download=options.download, progress=progress)
    release = options.release
    copy = copying.prepare(source.objects, release.crds if release else options.crds)

    @contextmanager
    def opened(say: Progress = lambda _: None) -> Iterator[tuple[Worker, Recording]]:
        with workers.opened(servers, say) as sandbox:
            version = servers.dotted if options.kubernetes else None
            values = list(release.secret_values) if release else ()
            yield (
                sandbox,
                Recording(source.header, copy, sandbox.load(copy), version, secret_values=values),
            )

    hooks = injection.checks(release, source.objects) if release else []
    with opened(progress) as (sandbox, recording):
        if release:
            next_pods = injection.next_pods(recording, release, hooks)
            cluster = {objects.key(obj): obj for obj in source.objects}
            beside = ControlRun(release, cluster, next_pods, options, opened, progress)
            taken = Steps(sandbox, recording, release, options, progress)
            control = _upgraded(taken, beside)
            recording = taken.recording
    uncopied = Uncopied(live, source, release, recording)
    found = steps.items_of(recording, options, control if release else None)
    judged = found.all({} if options.allow_new else uncopied.unchecked)
    paces = Paces(recording, judged)
    if release and paces.unproved:
        own = (item for item in judged if item.key in found.subjects.asked)
        pods = wording.counted(sum(item.pods.replaced for item in own if item.pods), "pod")
        progress(
            f"so far: it replaces {pods}. All that is left is to see if it waits for each, with "
            f"slow pods, which may take {min(paces.duration, options.timeout):.0f}s"
        )
        with opened(progress) as (sandbox, _):
            sandbox.install(release.installation)
            sandbox.slow_down(paces.unproved, paces.slow_seconds)
            paces.learn(sandbox.run(Watch(options.settle + paces.slow_seconds, options.timeout)))
    judged = list(map(paces.applied, judged))
    injectors = frozenset(hook.keys[0] for hook in hooks)
    return _concluded(live, source, found, judged, uncopied, options, servers.dotted, injectors)


def _upgraded(taken: Steps, beside: ControlRun) -> Control:
    """The control, once the new release has been through all its steps."""
    options, unfinished = taken.options, cast(Sequence[str], ())
    try:
        taken.upgrade(beside.next_pods)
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
        unfinished = error.log
        raise
    finally:
        beside.close()
        if options.log_file:
            lines = [*logs.whole(taken.recording, "the new release", unfinished)]
            lines += (
                logs.whole(beside.steps.recording, "the installed release") if beside.steps else ()
            )
            atomic.write_private(options.log_file, "".join(f"{line}\n" for line in lines))


def _concluded(
    live: Live,
    source: Snapshot,
    found: Items,
    judged: list[Item],
    uncopied: Uncopied,
    options: RehearsalOptions,
    version: str,
    injectors: frozenset[Key],
) -> Rehearsal:
    release, recording, control = options.release, found.recording, found.control
    unchecked = {} if options.allow_new else uncopied.unchecked
    own = findings.merged(release, recording, judged, found.events, control) if release else judged
    ran, hooks = (release.operators, release.webhooks) if release else ((), ())
    rehearsed = Rehearsed(found.groups(), frozenset(ran), frozenset(hooks), injectors)
    each = partial(concurrency.each, live)
    verdicts = judge.decide(Case(live, own, found.profiles, rehearsed=rehearsed, each=each))
    shown, told = list(verdicts.items), {item.key for item in judged}
    unseen = [*found.gaps.unseen(), *(g for k, g in unchecked.items() if k not in told)]
    unseen += [
        *uncopied.missed.values(),
        *verdicts.unseen,
        *_emptiness(recording, found.subjects, options),
    ]
    if recording.next_pods and not control.recording:
        gap = control.missing(
            f"it covers the next pods of {wording.listed(sorted(recording.next_pods), 3)}"
        )
        unseen += (
            gap._replace(what=f"what {key} changes", subject=key) for key in sorted(injectors)
        )
    seen = [item for item in shown if item.key in told and not item.is_operator]
    notes = [*coverage.notes(recording, found.subjects, seen, version, release, control)]
    notes += uncopied.notes()
    asked = (item for item in seen if item.key in found.subjects.asked)
    doubted = [i.key for i in asked if i.outcome == Outcome.UNKNOWN or i.has(Code.RENDER_DIFFERS)]
    asked_about = {recording.resource_of(key) for key in doubted if key not in found.settleable}
    log = logs.excerpt(recording, asked_about) if recording.runs and (unseen or asked_about) else []
    details = coverage.details(recording, found.subjects, seen, version, release, log)
    if release:
        unseen += release.unseen
        notes += findings.notes(release, recording, source.objects, found.subjects.asked)
    notes += found.profiles.limits(item.profile for item in shown)
    if found.settleable:
        details["suggestedProfile"] = _SUGGESTED
    report = Report(
        "Rehearsal",
        source.header.source,
        tuple(shown),
        tuple(unseen),
        tuple(notes),
        details,
    ).knowing(recording.known_values, live.secret_values())
    if not options.saves_renders:
        return Rehearsal(report)
    doubtful = {i.key for i in judged if i.timeline.withheld and i.causes and i.undetermined}
    renders = saving.collect(recording, found, doubtful, with_secrets=options.with_secrets)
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
    if release and not (release.scaffold or options.scope.selector):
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
    hints += coverage.conversion_notes(recording.copy, release)
    if release.scaffold:
        ended = f"{release.title} exited with status {first.exit_code} before it wrote anything"
        hints += [f"pass the CRD of {k} with --crds" for k in sorted(recording.copy.undefined)[:1]]
        hints = hints or ["pass its release with -f, or check its flags and --env"]
    else:
        ended = first.trouble
        hints.append(
            "if that does not explain it, check that -f has all of the release, and that -n "
            "names its namespace"
        )
    raise SandboxError(f"{ended}: {said or 'it printed nothing'}; {'; '.join(hints)}")
