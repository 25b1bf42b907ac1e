"""What a report says about the rehearsal itself: what it covered, assumed and watched."""

from collections import Counter
from collections.abc import Iterator, Sequence

from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.subjects import Subjects
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.details import OperatorDetails, Reached, ReportDetails
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.sandbox import copying
from kubectl_rollsafe.sandbox.copying import Copy

_LINE = 400


def notes(
    recording: Recording, subjects: Subjects, items: Sequence[Item], version: str
) -> Iterator[str]:
    proofs, asked = _proofs(items), len(subjects.asked)
    reached = asked - proofs[Reached.NONE]
    source = recording.header.server_version
    differs = source and f"v{version}" != source.partition("-")[0].partition("+")[0]
    ran = f"Ran on Kubernetes {version}{f' (the cluster runs {source})' if differs else ''}"
    if not recording.runs:
        yield f"{ran}, with no operator. Its controllers reconciled {reached} of {asked} workloads."
    else:
        first = recording.runs[0]
        yield (
            f"Watched the operator for {first.watched:.0f}s. It reached {reached} of {asked} "
            f"workloads: {proofs[Reached.WRITTEN]} written, {proofs[Reached.RESTORED]} restored "
            "after a deletion."
        )
        network = (
            "had no network"
            if first.calls_watched
            else "was on the network, so its calls to pods were not watched"
        )
        yield (
            f"{ran}, without admission webhooks. The operator {network}; files and Unix sockets "
            "were not isolated."
        )
    if subjects.left_out:
        yield f"Not asked about, as no operator owns them: {wording.listed(subjects.left_out)}."
    if not recording.loaded.has_controllers:
        yield (
            f"There is no kube-controller-manager {version} here, so no pod was replaced in the "
            "sandbox. --download fetches it."
        )
    yield from conversion_notes(recording.copy)


def details(
    recording: Recording, subjects: Subjects, items: Sequence[Item], version: str, *, clear: bool
) -> ReportDetails:
    """The log is shown unless the answer is `clear`."""
    proofs = _proofs(items)
    return {
        "coverage": {
            "workloads": len(subjects.asked),
            "reached": len(subjects.asked) - proofs[Reached.NONE],
            "written": proofs[Reached.WRITTEN],
            "restored": proofs[Reached.RESTORED],
            "leftOut": [f"{key.namespace}/{key}" for key in subjects.left_out],
        },
        "operator": _operator(recording, clear) if recording.runs else None,
        "sandbox": {"version": version, "controllers": recording.loaded.has_controllers},
    }


def log(recording: Recording) -> list[str]:
    """Of the first run that went wrong, or else of the first. The probe does harm of its own."""
    run = next((run for run in recording.every_run if not run.complete), recording.runs[0])
    lines = (recording.scrubbed(line).expandtabs(2) for line in run.log)
    return ["".join(c if c.isprintable() else " " for c in line)[:_LINE] for line in lines]


def conversion_notes(copy: Copy) -> list[str]:
    return [
        f"{kind} needs a conversion webhook, so the sandbox serves it only as {version}: "
        f"{copying.conversion_advice(kind)}"
        for kind, version in sorted(copy.pinned.items())
    ]


def _proofs(items: Sequence[Item]) -> Counter[Reached]:
    return Counter(item.details["reached"] for item in items if "reached" in item.details)


def _operator(recording: Recording, clear: bool) -> OperatorDetails:
    first = recording.runs[0]
    return {
        "ending": first.ending.name.lower().replace("_", "-"),
        "exitCode": first.exit_code,
        "seconds": round(sum(run.seconds for run in recording.every_run), 1),
        "watched": round(first.watched, 1),
        "log": [] if clear else log(recording),
    }
