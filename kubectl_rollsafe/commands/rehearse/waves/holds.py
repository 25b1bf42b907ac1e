"""The resources that would roll, each with the patch that keeps the operator off it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from kubectl_rollsafe.commands.rehearse.items import Items
from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import mergepatch, objects, owners, podspecs, resources
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.operators.profiles import catalog
from kubectl_rollsafe.operators.profiles.model import Profile


@dataclass(frozen=True)
class Hold:
    """One resource to hold."""

    resource: Object
    patch: Object
    workloads: frozenset[Key] = frozenset()
    # Those of them that are known to restart. The others may.
    rolling: frozenset[Key] = frozenset()
    # Resources that it owns, and that have a controller and a hold of their own.
    inner: tuple["Hold", ...] = ()

    @property
    def parts(self) -> tuple["Hold", ...]:
        """Itself and the inner ones. It comes first, or its controller would undo their holds."""
        return self, *self.inner

    @property
    def key(self) -> Key:
        return objects.key(self.resource)

    @property
    def release(self) -> Object:
        """The merge patch that puts back what the resource has today."""
        return mergepatch.undoing(self.patch, self.resource)

    def is_set(self, obj: Object | None) -> bool:
        return obj is not None and objects.same(mergepatch.apply(obj, self.patch), obj)


def check_kinds(profile: Profile | None, known: Iterable[Object]) -> None:
    """Refuses a hold of the user's own for a kind that none of these objects defines."""
    crds = (obj for obj in known if objects.group_kind(obj) == resources.CRD)
    kinds = {str(resources.from_crd(crd).group_kind) for crd in crds}
    kinds |= {kind for each in catalog.builtin().values() for kind in each.holds}
    for kind in sorted(profile.holds.keys() - kinds) if profile else ():
        raise InputError(
            f"--profile has a hold for {kind}, and neither the cluster nor the release has a CRD "
            "of that kind; write it as Kind.group"
        )


def needed(found: Items, judged: Sequence[Item]) -> list[Hold]:
    """One for each resource that has a hold, and a workload that restarts or may restart."""
    start, items = found.recording.start.index, {item.key: item for item in judged}
    defined = (obj for key, obj in start.items() if key.group_kind == resources.CRD)
    kinds = {resources.from_crd(crd).group_kind for crd in defined}
    patches = {
        key: patch
        for key, obj in start.items()
        if key.group_kind in kinds
        for profile in filter(None, (catalog.detect(obj), found.profiles.chosen))
        if (patch := profile.holds.get(str(key.group_kind)))
    }
    under: dict[Key, list[Item]] = {}
    inner: dict[Key, dict[Key, Hold]] = {}
    for key in sorted(found.subjects.asked):
        if chain := _resources(found, key, patches):
            under.setdefault(chain[0], []).append(items[key])
            below = {each: Hold(start[each], patches[each]) for each in chain[1:]}
            inner.setdefault(chain[0], {}).update(below)
    return [
        Hold(
            start[key],
            patches[key],
            frozenset(item.key for item in own),
            frozenset(item.key for item in own if item.restarts),
            tuple(inner[key].values()),
        )
        for key, own in sorted(under.items())
        if any(item.restarts or item.outcome == Outcome.UNKNOWN for item in own)
    ]


def _resources(found: Items, workload: Key, holdable: dict[Key, Object]) -> list[Key]:
    """Its owners with a hold, outermost first, or else the one resource that its labels name."""
    start = found.recording.start
    obj = start.index[workload]
    if above := [key for key in owners.keys(start, obj) if key in holdable]:
        return above[::-1]
    names = {workload.name, *objects.labels(obj).values()}
    names.update(objects.labels(podspecs.template(obj)).values())
    named = [key for key in holdable if key.namespace == workload.namespace and key.name in names]
    return named if len(named) == 1 else []
