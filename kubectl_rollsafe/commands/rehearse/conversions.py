"""Kinds that the operator uses at another version than the copy has, with nobody to convert."""

from collections.abc import Iterator
from dataclasses import replace

from kubectl_rollsafe.cluster.api import ApiError
from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.files.snapshots import Snapshot
from kubectl_rollsafe.kube import objects, resources
from kubectl_rollsafe.kube.objects import GroupKind, Key
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.sandbox.copy import copying


class StartOver(Exception):  # noqa: N818
    """The rehearsal has to be done again, on this copy."""

    def __init__(self, source: Snapshot) -> None:
        self.source = source


def fetch_again(live: Live, source: Snapshot, recording: Recording) -> None:
    """Raises `StartOver` if the cluster can give such a kind at the one version that is used."""
    found = source.objects
    for kind, (version, *others) in _unconverted(recording).items() if live.client else ():
        resource = live.resource(f"{kind.group}/{version}", kind.kind)
        if others or not (live.client and resource):
            continue
        try:
            homes = (source.header.namespaces if resource.namespaced else None) or [""]
            again = [obj for home in homes for obj in live.client.list(resource, home or None)]
        except ApiError:
            continue  # its gap stays
        found = [*(obj for obj in found if objects.group_kind(obj) != kind), *again]
    if found is not source.objects:
        raise StartOver(replace(source, objects=found))


def gaps(recording: Recording) -> Iterator[Gap]:
    for kind, versions in _unconverted(recording).items():
        resource, copied = recording.start.resource_for(kind), recording.copy.pinned[kind]
        crd = Key(*CRD, "", str(resource))
        yield Gap(
            f"what the operator finds in {resource}",
            f"it uses {', '.join(versions)}, the copy has {copied}, and what converts them does "
            "not run here",
            "Rehearse on the cluster and not on files, or pass the CRD with -f if the release "
            f"serves its webhook. If those versions are alike, approve {crd} as unknown.",
            crd,
        )


def _unconverted(recording: Recording) -> dict[GroupKind, list[str]]:
    """Each such kind, with all the versions at which it is used."""
    state = recording.installed.state if recording.installed else {}
    # Only a release's CRD has its webhook here.
    crds = (obj for key, obj in state.items() if key.group_kind == CRD)
    converted = {resources.from_crd(crd).group_kind for crd in crds if copying.converts(crd)}
    used = sorted({each for run in recording.every_run for each in run.versions})
    return {
        kind: versions
        for kind, copied in sorted(recording.copy.pinned.items())
        if kind not in converted
        if set(versions := [version for of, version in used if of == kind]) - {copied}
    }
