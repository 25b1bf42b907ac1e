"""A rehearsal from a snapshot to a report."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kubectl_rollsafe.cluster import podowners
from kubectl_rollsafe.cluster.live.local import LocalLive
from kubectl_rollsafe.commands.rehearse import copying, saving, subjects
from kubectl_rollsafe.commands.rehearse.copying import Copy
from kubectl_rollsafe.commands.rehearse.coverage import Coverage, Proof
from kubectl_rollsafe.commands.rehearse.gaps import Gaps
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.subjects import Subjects
from kubectl_rollsafe.commands.rehearse.verdicts import Verdicts
from kubectl_rollsafe.errors import SandboxError
from kubectl_rollsafe.files.snapshots import Snapshot
from kubectl_rollsafe.impact.results import Report, Unseen
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.kube.selectors import Selector
from kubectl_rollsafe.kube.verdicts import Outcome
from kubectl_rollsafe.operators.profiles.catalog import ProfileResolver
from kubectl_rollsafe.operators.profiles.model import Profile
from kubectl_rollsafe.predict import config
from kubectl_rollsafe.sandbox import binaries, worker
from kubectl_rollsafe.sandbox.plan import Ending, Plan

_NAMED = 5
_LINE = 400


@dataclass(frozen=True)
class Settings:
    command: Sequence[str]
    env: Mapping[str, str]
    # From `isolation.wrapper`; empty to leave the operator on the network.
    wrapper: Sequence[str]
    namespace: str
    settle: float
    timeout: float
    crds: Sequence[Object] = ()
    selector: Selector | None = None
    profile: Profile | None = None
    download: bool = False
    allow_new: bool = False
    with_secrets: bool = False
    # Values that the operator is given beside those in the copy, to keep out of its log.
    secret_values: Sequence[bytes] = field(default=(), repr=False)
    notes: Sequence[str] = ()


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


def rehearse(source: Snapshot, settings: Settings, progress: Callable[[str], None]) -> Rehearsal:
    copy = copying.prepare(source.objects, settings.crds, settings.namespace)
    for note in _conversion_notes(copy):
        progress(note)
    given = {objects.key(obj): obj for obj in copy.objects}
    workloads = (given[key] for key in podowners.workloads(given))
    profiles = ProfileResolver.among(workloads, settings.profile)
    chosen = subjects.choose(given, settings.selector, profiles)
    plan = Plan(
        binaries.find(source.header.minor, download=settings.download, progress=progress),
        copy.objects,
        copy.crds,
        settings.command,
        settings.env,
        settings.namespace,
        chosen.asked,
        frozenset(key for key in chosen.asked if subjects.is_held_back(given[key])),
        settings.settle,
        settings.timeout,
    )
    record = worker.run(plan, settings.wrapper, progress)
    crds = [obj for obj in copy.objects if objects.group_kind(obj) == CRD]
    live = LocalLive.of(Snapshot(source.header, [*crds, *record.copy.values()]))
    recording = Recording(record, live, profiles, settings.secret_values)
    _refuse_early_failure(recording, copy, settings)

    reach, doubts = Coverage(recording), Gaps(recording, source.header, given)
    verdicts = Verdicts(recording, chosen.asked, reach)
    judged = [*verdicts.existing(), *verdicts.new(source.header, allow_new=settings.allow_new)]
    judged += verdicts.dormant()
    items, blind = config.follow(live, [doubts.weigh(item) for item in judged], profiles)
    doubtful = {item.key for item in judged if doubts.may_come_from_secrets(item)}
    unseen = (*doubts.unseen(copy.undefined), *blind, *_unfinished(recording, chosen))
    is_clear = not unseen and all(item.outcome != Outcome.UNKNOWN for item in items)
    log = [] if is_clear else _log(recording)
    proofs = Counter(item.details["reached"] for item in judged if "reached" in item.details)
    notes = (
        _coverage(proofs, chosen),
        *_assumptions(source, plan, settings),
        *_conversion_notes(copy),
        *settings.notes,
    )
    report = Report(
        "Rehearsal",
        source.header.source,
        tuple(items),
        unseen,
        notes,
        _details(recording, plan, proofs, chosen, log),
    )
    renders = saving.collect(
        recording, reach.restorations, doubtful, with_secrets=settings.with_secrets
    )
    return Rehearsal(report, renders)


def _refuse_early_failure(recording: Recording, copy: Copy, settings: Settings) -> None:
    first = recording.upgrade
    acted = any(history.written or history.refused for history in first.histories.values())
    if first.ending != Ending.FAILED or acted:
        return
    hints = [f"pass the CRD of {kind} with --crds" for kind in sorted(copy.undefined)[:1]]
    hints += _conversion_notes(copy)
    hints = hints or ["check its flags, --env, --env-from and --crds, and turn its webhooks off"]
    said = " | ".join(_log(recording)[-3:]) or "it printed nothing"
    raise SandboxError(
        f"{Path(settings.command[0]).name} exited with status {first.exit_code} before it wrote "
        f"anything ({said}); {'; '.join(hints)}"
    )


def _log(recording: Recording) -> list[str]:
    run = next((run for run in recording.runs if not run.complete), recording.runs[-1])
    lines = (recording.scrubbed(line).expandtabs(2) for line in run.log)
    return ["".join(c if c.isprintable() else " " for c in line)[:_LINE] for line in lines]


def _unfinished(recording: Recording, chosen: Subjects) -> list[Unseen]:
    if not chosen.asked:
        step = "Check -n and -l, or pass -A."
        return [Unseen("the operator's workloads", "there is no workload in scope", step)]
    if not recording.upgrade.complete:
        what = "whatever the operator had left to do"
        return [Unseen(what, "it did not run to the end", "Read the end of its log.")]
    return []


def _coverage(proofs: Counter[str], chosen: Subjects) -> str:
    reached = proofs[Proof.WRITTEN] + proofs[Proof.RESTORED]
    text = (
        f"The operator reached {reached} of {len(chosen.asked)} workloads: "
        f"{proofs[Proof.WRITTEN]} written, {proofs[Proof.RESTORED]} restored after a deletion."
    )
    if not chosen.left_out:
        return text
    more = f" and {len(chosen.left_out) - _NAMED} more" if len(chosen.left_out) > _NAMED else ""
    names = ", ".join(map(str, chosen.left_out[:_NAMED])) + more
    return f"{text} Not asked about, as no operator owns them: {names}."


def _assumptions(source: Snapshot, plan: Plan, settings: Settings) -> list[str]:
    version = ".".join(map(str, plan.binaries.version))
    skewed = source.header.minor not in (None, plan.binaries.minor)
    skew = f" (the cluster runs {source.header.server_version})" if skewed else ""
    network = "had no network" if settings.wrapper else "was on the network"
    return [
        f"Ran on Kubernetes {version}{skew}, without admission webhooks. The operator {network}; "
        "files and Unix sockets were not isolated."
    ]


def _conversion_notes(copy: Copy) -> list[str]:
    return [
        f"{kind} needs a conversion webhook, so the sandbox serves it only as {version}: "
        f"{copying.conversion_advice(kind)}"
        for kind, version in sorted(copy.pinned.items())
    ]


def _details(
    recording: Recording, plan: Plan, proofs: Counter[str], chosen: Subjects, log: list[str]
) -> Object:
    return {
        "coverage": {
            "workloads": len(chosen.asked),
            "reached": proofs[Proof.WRITTEN] + proofs[Proof.RESTORED],
            "written": proofs[Proof.WRITTEN],
            "restored": proofs[Proof.RESTORED],
            "leftOut": [f"{key.namespace}/{key}" for key in chosen.left_out],
        },
        "operator": {
            "ending": recording.upgrade.ending.name.lower().replace("_", "-"),
            "exitCode": recording.upgrade.exit_code,
            "seconds": round(sum(run.seconds for run in recording.runs), 1),
            "log": log,
        },
        "sandbox": {"version": ".".join(map(str, plan.binaries.version))},
    }
