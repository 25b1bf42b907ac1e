"""A claim's data that pods mount today, and that their successors will not find there."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.rule import APPROVE, Answer, Rule, doubt
from kubectl_rollsafe.kube import objects, paths, podspecs
from kubectl_rollsafe.kube.objects import Object

_CLAIM_TEMPLATES = paths.parse("spec.volumeClaimTemplates[*].metadata.name")


class _Mount(NamedTuple):
    claim: str
    # The folder of the claim, and where the container sees it. Both are absolute.
    source: str
    target: str
    is_read_only: bool

    def shows(self, other: "_Mount") -> bool:
        """Whether a container with this mount finds the other's files at the same path."""
        below = posixpath.relpath(other.target, self.target)
        found = posixpath.normpath(posixpath.join(self.source, below))
        return self.claim == other.claim and not below.startswith("..") and found == other.source

    def __str__(self) -> str:
        part = f"{self.source[1:]} of " if self.source != "/" else ""
        return f"{part}{self.claim} at {self.target}"


def _check(change: ChangeSet, item: Item) -> Iterator[Answer]:
    before, after = item.timeline.before, item.timeline.after
    if not (
        before
        and after
        and podspecs.runs_pods(before)
        and (podset := change.podset(item)).is_renewed
    ):
        return
    old, new = _mounts(before, podset.former), _mounts(after, podset.template or {})
    everywhere = [mount for mounts in new.values() for mount in mounts]
    lost, frozen = set(), set()
    for container, mounts in old.items():
        for mount in mounts:
            kept = [each for each in new.get(container, everywhere) if each.shows(mount)]
            # A container that goes takes nothing away from those that stay and have the data.
            stays = (m for name in old.keys() & new.keys() for m in old[name])
            is_spare = container not in new and any(m.claim == mount.claim for m in stays)
            if not (kept or is_spare):
                lost.add(str(mount))
            elif kept and not mount.is_read_only and all(each.is_read_only for each in kept):
                frozen.add(str(mount))
    if lost:
        yield Code.DATA_UNMOUNTED(
            f"Its new pods no longer mount {wording.listed(sorted(lost))}.",
            "Keep the claim, its subPath and its mountPath, or move the data first.",
        )
    if frozen:
        reason = f"its new pods can no longer write to {wording.listed(sorted(frozen))}"
        yield doubt(reason, f"If they only read there, {APPROVE}.")


def _mounts(workload: Object, template: Object) -> dict[str, list[_Mount]]:
    """For each container that keeps running, its mounts of claims."""
    spec = template.get("spec") or {}
    claims = {
        volume.get("name"): f"the claim {name}"
        for volume in spec.get("volumes") or ()
        if (name := objects.dig(volume, "persistentVolumeClaim", "claimName"))
    }
    templates = paths.find(workload, _CLAIM_TEMPLATES)
    claims |= {str(name): f"the claims {name}-{objects.name(workload)}-*" for name in templates}
    return {
        container["name"]: [
            _Mount(
                claims[each["name"]],
                _absolute(each.get("subPath") or each.get("subPathExpr")),
                _absolute(each.get("mountPath") or each.get("devicePath")),
                bool(each.get("readOnly")),
            )
            for field in ("volumeMounts", "volumeDevices")
            for each in container.get(field) or ()
            if each.get("name") in claims
        ]
        for container in podspecs.lasting_containers(spec)
    }


def _absolute(path: str | None) -> str:
    return posixpath.normpath(f"/{(path or '').strip('/')}")


RULE = Rule(
    "whether its data stays mounted",
    _check,
    # They change only if the StatefulSet is made anew, and then its claims stay.
    claims={"StatefulSet": ("spec.volumeClaimTemplates",)},
)
