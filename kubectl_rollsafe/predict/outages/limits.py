"""New pods that a LimitRange or a quota refuses, once the manifests have changed those."""

import re
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact import hazards, wording
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.verdicts import ROLLED
from kubectl_rollsafe.kube import limitranges, objects, podspecs, quantity
from kubectl_rollsafe.kube.causes import RefusedError
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.server import storage
from kubectl_rollsafe.predict.outages.aftermath import Aftermath

RANGE, QUOTA = "LimitRange", "ResourceQuota"

_EXCEEDED = re.compile(r"exceeded quota: (\S+), requested: (\S+), used: (\S+), limited: (\S+)")
_OF_PODS = re.compile(r"(count/)?pods|(requests\.|limits\.)?(cpu|memory|ephemeral-storage)")
_STEP = "Their running pods stay until they are deleted. Loosen it, or resize those pods first."


def of_range(aftermath: Aftermath, item: Item) -> Iterator[Finding]:
    """For a LimitRange that is written: the workloads that only its new form refuses."""
    namespace = item.key.namespace
    _, final = _ranges(aftermath, namespace)
    others = [each for each in final if objects.name(each) != item.key.name]
    otherwise = [*others, *filter(None, [item.timeline.before])]
    refused = {
        fleet.key: found
        for fleet in aftermath.fleets(namespace)
        if fleet.template
        and fleet.now
        and (found := limitranges.violations(final, fleet.template["spec"]))
        and not limitranges.violations(otherwise, fleet.template["spec"])
    }
    if not refused:
        aftermath.require_sight(namespace)
        return
    first = min(refused)
    message = f"It refuses every new pod of {wording.listed(sorted(refused))}"
    yield Code.PODS_REFUSED(f"{message}. In {first}, {refused[first][0]}.", _STEP)


def by_ranges(aftermath: Aftermath, workload: Object) -> Iterator[Finding]:
    """For a workload that rolls. What only a changed LimitRange refuses is that write's doing."""
    spec = podspecs.template(workload)["spec"]
    with suppress(UndecidedError):  # the item says that its pod was not dry-run
        first, final = _ranges(aftermath, objects.namespace(workload))
        if (found := limitranges.violations(final, spec)) and limitranges.violations(first, spec):
            yield hazards.pods_refused(f"by a LimitRange, {found[0]}")


def of_quota(aftermath: Aftermath, item: Item) -> Iterator[Finding]:
    """For a quota that is lowered below what is in use, so that a pod that goes cannot return."""
    before, after = item.timeline.before or {}, item.timeline.after or {}
    used, was = _amounts(before, "status", "used"), _amounts(before, "spec", "hard")
    short = [
        name
        for name, hard in _amounts(after, "spec", "hard").items()
        if _OF_PODS.fullmatch(name) and hard < used.get(name, 0) <= was.get(name, 0)
    ]
    if not short:
        return
    said = f"Its new {wording.listed(short)} is below what the running pods use"
    step = "Shrink the workloads first, and lower the quota afterwards."
    beside = (i for i in aftermath.items.values() if i.key.namespace == item.key.namespace)
    if any(map(_may_shrink, beside)):
        yield Code.ROLLOUT_MAY_STALL(f"{said}, so no pod starts until enough have gone.", step)
    else:
        yield Code.PODS_REFUSED(f"{said}, so a deleted pod cannot be created again.", step)


def _may_shrink(item: Item) -> bool:
    is_resized = any("resources" in cause.path for cause in item.causes)
    return bool(item.verdict.lost) or (item.outcome in ROLLED and is_resized)


class Excess(NamedTuple):
    """What the server says in refusing a pod for a quota."""

    requested: dict[str, Fraction]
    used: dict[str, Fraction]
    limited: dict[str, Fraction]

    @classmethod
    def of(cls, aftermath: Aftermath, refusal: str, namespace: str) -> "Excess | None":
        """With the limits that the quota has after the writes. None for any other refusal."""
        if not (said := _EXCEEDED.search(refusal)):
            return None
        requested, used, limited = (
            _amounts(dict(re.findall("([^,=]+)=([^,]+)", group))) for group in said.groups()[1:]
        )
        if written := aftermath.items.get(Key("", QUOTA, namespace, said[1])):
            limited = _amounts(written.timeline.after or {}, "spec", "hard")
        return cls(requested, used, limited)

    def fits(self, freed: Object | None = None) -> bool:
        """Whether the new pod has room, once the pod with the spec `freed` has gone."""
        return all(
            self.used[name] + amount - (_usage(freed, name, amount) if freed else 0)
            <= self.limited[name]
            for name, amount in self.requested.items()
            if name in self.limited
        )


def _ranges(aftermath: Aftermath, namespace: str) -> tuple[list[Object], list[Object]]:
    """The namespace's LimitRanges as they are now, and as they will be."""
    first = {objects.key(each): each for each in aftermath.live.every(RANGE, namespace)}
    written = {item.key: item.timeline.after for item in aftermath.written(RANGE, namespace)}
    final = []
    for each in filter(None, (first | written).values()):
        with suppress(RefusedError):  # then it is not stored
            final.append(storage.defaulted(each))
    return list(first.values()), final


def _amounts(holder: Object, *at: str) -> dict[str, Fraction]:
    return quantity.amounts(objects.dig(holder, *at))


def _usage(spec: Object, name: str, otherwise: Fraction) -> Fraction:
    """What the template leaves to a LimitRange, or to a count, is taken to stay the same."""
    bound, _, resource = name.partition(".") if "." in name else ("requests", "", name)
    amounts = [objects.dig(each, "resources", bound, resource) for each in spec["containers"]]
    if None in amounts:
        return otherwise
    return sum((quantity.parse(amount).value for amount in amounts), Fraction())
