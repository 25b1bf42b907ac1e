"""What a report says about the rehearsal itself: what it covered, assumed and watched."""

from collections import Counter
from collections.abc import Iterator, Sequence

from kubectl_rollsafe.commands.rehearse.control.comparison import Control
from kubectl_rollsafe.commands.rehearse.recording import Recording, Rung
from kubectl_rollsafe.commands.rehearse.release.plan import Release
from kubectl_rollsafe.commands.rehearse.subjects import Subjects
from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.details import OperatorDetails, Reached, ReportDetails
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.sandbox.plane.traits import USUAL_DOMAIN, Traits

_RUNGS = {
    Rung.WITHOUT_PODS: "without their pods",
    Rung.STATUS_HELD: "without their pods, and with their owner's status held",
}


def notes(
    recording: Recording,
    subjects: Subjects,
    items: Sequence[Item],
    version: str,
    release: Release | None,
    control: Control,
) -> Iterator[str]:
    proofs, asked = _proofs(items), len(subjects.asked)
    reached = asked - proofs[Reached.NONE]
    source = recording.header.server_version
    differs = source and f"v{version}" != source.partition("-")[0].partition("+")[0]
    ran = f"Ran on Kubernetes {version}{f' (the cluster runs {source})' if differs else ''}"
    if not recording.runs:
        workloads = wording.counted(asked, "workload")
        yield f"{ran}, with no operator. Its controllers reconciled {reached} of {workloads}."
    else:
        yield f"Watched the operator for {recording.runs[0].watched:.0f}s.{_reach(proofs)}"
        yield from _of_waits(recording, items)
        yield f"{ran}. {_conditions(release)}"
    for each in release.installation.operators if release else ():
        for image in each.images.values():
            origin = f" from {image.source}" if image.source else ""
            yield f"{each.key} ran {image.reference}{origin}, {image.digest}."
    if control.images:
        names = wording.listed(dict.fromkeys(image["reference"] for image in control.images))
        yield f"For comparison, the installed {names} ran on a second copy."
    elif control.lack and not (release and release.scaffold):
        yield f"The installed release was not rehearsed for comparison: {control.lack.reason}."
    if subjects.left_out:
        yield f"Not asked about, as no operator owns them: {wording.listed(subjects.left_out)}."
    if not recording.loaded.has_controllers:
        yield (
            f"There is no kube-controller-manager {version} here, so no pod was replaced in the "
            f"sandbox. {recording.way_to_programs}."
        )
    if release:
        yield from _of_domain(recording.copy.traits, items)


def details(
    recording: Recording,
    subjects: Subjects,
    items: Sequence[Item],
    version: str,
    release: Release | None,
    log: list[str],
) -> ReportDetails:
    """The JSON keys of a rehearsal. `log` has the lines of the operator's log to show."""
    proofs = _proofs(items)
    return {
        "coverage": {
            "workloads": len(subjects.asked),
            "reached": len(subjects.asked) - proofs[Reached.NONE],
            "written": proofs[Reached.WRITTEN],
            "restored": proofs[Reached.RESTORED],
            "leftOut": [f"{key.namespace}/{key}" for key in subjects.left_out],
        },
        "operator": _operator(recording, release, log) if recording.runs else None,
        "sandbox": {"version": version, "controllers": recording.loaded.has_controllers},
    }


def other_minor(recording: Recording, version: str) -> list[Gap]:
    """A gap if the sandbox's Kubernetes, `version`, is of another minor than was asked for."""
    theirs, ours = f"1.{recording.header.minor}", version.rpartition(".")[0]
    if recording.upgrade_to or recording.header.minor is None or theirs == ours:
        return []
    subject = Key("", "Kubernetes", "", f"{theirs}-on-{ours}")
    reason = f"the cluster runs {theirs} and the sandbox {ours}, whose defaults and APIs differ"
    step = f"{recording.way_to_programs}. Or approve {subject} as unknown, with --accept."
    return [Gap(f"what Kubernetes {theirs} does", reason, step, subject)]


def _of_domain(found: Traits, items: Sequence[Item]) -> Iterator[str]:
    if found.domain != USUAL_DOMAIN:
        yield f"The cluster's domain was taken to be {found.domain}."
    elif found.known_domain is None and any(
        USUAL_DOMAIN in str(cause.after) and USUAL_DOMAIN not in str(cause.before)
        for item in items
        for cause in item.causes
    ):
        yield f"If the cluster's domain is not {USUAL_DOMAIN}, pass --cluster-domain."


def _of_waits(recording: Recording, items: Sequence[Item]) -> Iterator[str]:
    for rung, how in _RUNGS.items():
        if keys := sorted(item.key for item in items if item.details.get("probe") == rung):
            yield f"It made these afresh only {how}: {wording.listed(keys)}."
    if unreached := recording.runs[0].unreached:
        yield (
            "It was still dialling when the wait for that ran out (three times --settle, within "
            f"half of --timeout), and had not written {wording.listed(sorted(unreached))}."
        )


def _proofs(items: Sequence[Item]) -> Counter[Reached]:
    return Counter(item.details["reached"] for item in items if "reached" in item.details)


def _reach(proofs: Counter[Reached]) -> str:
    sentences = {
        Reached.WRITTEN: " It acted on {}.",
        Reached.RESTORED: " It made {} afresh, for comparison with the copy.",
        Reached.NONE: " There is no proof for {}.",
    }
    return "".join(
        sentence.format(wording.counted(proofs[proof], "workload"))
        for proof, sentence in sentences.items()
        if proofs[proof]
    )


def _conditions(release: Release | None) -> str:
    if release and release.scaffold:
        return "The command ran in a pod of its own, with every right and no webhook."
    return "The operator ran as its pod would, with the release's rights and webhooks."


def images(release: Release | None) -> list[Object]:
    return [
        {
            "workload": str(each.key),
            "container": name,
            "reference": image.reference,
            "digest": image.digest,
        }
        for each in (release.installation.operators if release else ())
        for name, image in each.images.items()
    ]


def _operator(recording: Recording, release: Release | None, log: list[str]) -> OperatorDetails:
    first = recording.runs[0]
    return {
        "ending": first.ending.name.lower().replace("_", "-"),
        "exitCode": first.exit_code,
        "seconds": round(sum(run.seconds for run in recording.every_run), 1),
        "watched": round(first.watched, 1),
        "images": images(release),
        "log": log,
    }
