"""The order in which a plan releases its resources, and what each wave should do."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from kubectl_rollsafe.cluster import capture
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.cluster.live.local import LocalLive
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.release.plan import Release
from kubectl_rollsafe.commands.rehearse.waves.holds import Hold
from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.details import PlanDetails
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Report
from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.operators import known


@dataclass(frozen=True)
class Plan:
    """An upgrade in waves. Wave 0 is the upgrade itself, and releases nothing."""

    # None where the live objects came from a file that names none.
    context: str | None
    # The uid of kube-system, which tells one cluster from another. Empty if it was not seen.
    cluster: str
    # The images of each operator's containers, once it is upgraded.
    operators: Mapping[Key, Sequence[str]]
    waves: Sequence[Sequence[Hold]]
    # The wave in which each object changes, unless that is the upgrade itself.
    wave_of: Mapping[Key, int]
    # Every resource of the kinds that are held. One that is made later would roll unheld.
    rehearsed: Sequence[Key]
    warnings: Sequence[str]

    @property
    def details(self) -> PlanDetails:
        waves = [[f"{h.key.namespace}/{h.key}".lstrip("/") for h in wave] for wave in self.waves]
        return PlanDetails(waves=waves, warnings=list(self.warnings))


def of(
    report: Report,
    live: Live,
    recording: Recording,
    release: Release,
    holds: Sequence[Hold],
    size: int,
) -> Plan:
    """Those without downtime go first, and last those whose outcome is not known."""
    items = {item.key: item for item in report.items}

    def risk(hold: Hold) -> tuple[bool, bool, bool]:
        rolling = [items[key] for key in hold.rolling]
        is_down = any(item.has(Code.DOWNTIME) for item in rolling)
        return not rolling, is_down, any(item.availability is None for item in rolling)

    ordered = sorted(holds, key=risk)
    waves = [ordered[first : first + size] for first in range(0, len(ordered), size)]
    numbered = [(hold, number) for number, wave in enumerate(waves, 1) for hold in wave]
    wave_of = {key: number for hold, number in numbered for key in (hold.key, *hold.workloads)}
    wave_of = {k: wave_of.get(k) or wave_of.get(recording.resource_of(k), 0) for k in items}
    unheld = sorted(key for key, item in items.items() if item.restarts and not wave_of[key])
    held_kinds = {hold.key.group_kind for hold in holds}
    shipped = {objects.key(obj): obj for obj in release.installation.stored}
    pods = {key: podspecs.template(shipped[key])["spec"] for key in release.operators}
    # A snapshot says where it was taken.
    taken = live.headers[0] if isinstance(live, LocalLive) and live.headers else live
    where, _, name = taken.source.partition(" ")
    return Plan(
        name if where == "context" else None,
        objects.uid(recording.given.get(Key(*capture.NAMESPACE, "", "kube-system"), {})),
        {key: [each["image"] for each in spec["containers"]] for key, spec in pods.items()},
        waves,
        wave_of,
        sorted(key for key in recording.start.index if key.group_kind in held_kinds),
        [*_of_unheld(unheld, bool(holds)), *_of_gitops(ordered)],
    )


def _of_unheld(workloads: Sequence[Key], has_holds: bool) -> Iterator[str]:
    if workloads:
        yield (
            f"No profile has a hold for {wording.listed(workloads)}, so "
            + ("that restart comes with the upgrade." if has_holds else "the upgrade is one wave.")
        )


def _of_gitops(holds: Sequence[Hold]) -> Iterator[str]:
    deployed: dict[str, list[Key]] = {}
    for hold in holds:
        for tool in known.APPS:
            if name := tool.named_on(hold.resource):
                deployed.setdefault(str(tool(name, {})), []).append(hold.key)
    for app, keys in deployed.items():
        yield (
            f"{app} deploys {wording.listed(keys)}. Its next sync undoes a hold if the manifest "
            "sets that field, or if it replaces the object. Suspend it until the last wave is done."
        )
