"""From the items of a rehearsal to its report, and its renders."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from kubectl_rollsafe.cluster import concurrency
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.commands.rehearse import coverage, injection, logs, readiness, saving
from kubectl_rollsafe.commands.rehearse.items import Items
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.release import findings
from kubectl_rollsafe.commands.rehearse.steps import RehearsalOptions
from kubectl_rollsafe.commands.rehearse.subjects import Subjects
from kubectl_rollsafe.commands.rehearse.uncopied import Uncopied
from kubectl_rollsafe.commands.rehearse.waves.plan import Plan
from kubectl_rollsafe.errors import Gap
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
    # The release with the settings that avoid restarts, if any do.
    avoiding: Sequence[Object] = ()
    plan: Plan | None = None


def of(
    live: Live,
    source: Snapshot,
    found: Items,
    judged: list[Item],
    uncopied: Uncopied,
    options: RehearsalOptions,
    version: str,
    injectors: frozenset[Key],
) -> Rehearsal:
    """The judge's verdict on the `judged` items and the release's own, with all that is open."""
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
    unseen += _injections(found, injectors)
    unseen += () if control.recording else _declines(found)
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
    unseen += coverage.other_minor(recording, version)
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
        release.versions if release else (),
    ).knowing(recording.known_values, live.secret_values())
    if not options.saves_renders:
        return Rehearsal(report)
    doubtful = {i.key for i in judged if i.timeline.withheld and i.causes and i.undetermined}
    renders = saving.collect(recording, found, doubtful, with_secrets=options.with_secrets)
    withheld = set() if options.with_secrets else saving.with_new_secrets(recording, renders)
    kept = [render for render in renders if objects.key(render) not in withheld]
    return Rehearsal(report, kept, sorted(withheld))


def _injections(found: Items, injectors: frozenset[Key]) -> Iterator[Gap]:
    """What is left open about the release's webhooks on pods."""
    recording, control = found.recording, found.control
    gaps: list[Gap] = []
    if control.recording:
        gaps += injection.uncompared(recording, control.recording)
    elif covered := wording.listed(sorted(recording.next_pods), 3):
        gaps.append(control.missing(f"it covers the next pods of {covered}"))
    for gap in gaps:
        yield from (gap._replace(what=f"what {k} changes", subject=k) for k in sorted(injectors))


def _declines(found: Items) -> Iterator[Gap]:
    """The resources without workloads that got less ready, which only a control could explain."""
    recording, control = found.recording, found.control
    told = set(map(recording.resource_of, recording.workloads))
    for key, sign in sorted(readiness.declines(recording).items()):
        if recording.resource_of(key) not in told:
            gap = control.missing(f"the operator left it less ready ({sign})")
            yield gap._replace(what=f"whether {key} is broken", subject=key)


def _emptiness(recording: Recording, subjects: Subjects, options: RehearsalOptions) -> list[Gap]:
    """A gap if no workload is in scope, unless the release plainly has none to manage."""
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
