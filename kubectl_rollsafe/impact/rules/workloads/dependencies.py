"""What goes from under pods that need it, and the pods that a deletion takes along."""

from collections.abc import Iterator, Mapping, Sequence

from kubectl_rollsafe.impact import wording
from kubectl_rollsafe.impact.changeset import ChangeSet
from kubectl_rollsafe.impact.findings import Code, Finding
from kubectl_rollsafe.impact.podsets import PodSet
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.rule import DELETION, Answer, Lost, Rule
from kubectl_rollsafe.impact.timeline import Deleted
from kubectl_rollsafe.kube import (
    gotypes,
    needs,
    objects,
    owners,
    paths,
    podspecs,
    rbac,
    resources,
    sight,
)
from kubectl_rollsafe.kube.needs import Need
from kubectl_rollsafe.kube.objects import Key, Object

_CLASS_ANNOTATION = 'metadata.annotations["kubernetes.io/ingress.class"]'
# The classes that no pod names, and where the objects of each kind name one.
_CLASSES: Mapping[str, Mapping[str, Sequence[str]]] = {
    "IngressClass": {"Ingress": ("spec.ingressClassName", _CLASS_ANNOTATION)},
    "StorageClass": {
        needs.CLAIM: ("spec.storageClassName",),
        "StatefulSet": ("spec.volumeClaimTemplates[*].spec.storageClassName",),
    },
}


def _check(change: ChangeSet, item: Item) -> Iterator[Answer]:
    before, after = item.timeline.before, item.timeline.after
    if before is None:
        return
    if item.key.group_kind in needs.KINDS:
        yield from _of_need(change, item, before, after)
    elif item.key.kind in _CLASSES and gotypes.of(before):
        yield from () if after else _of_class(change, before)
    elif any(not each.orphans for each in item.timeline.each(Deleted)) and item.verdict.destructive:
        with sight.glancing():  # it fails the run, whatever goes with it
            yield from list(_taken_along(change, item.key, before))


def _of_need(
    change: ChangeSet, item: Item, before: Object, after: Object | None
) -> Iterator[Finding]:
    key, gone = item.key, needs.entries(before) - needs.entries(after or {})
    if after and key.kind == needs.ACCOUNT and any(item.timeline.each(Deleted)):
        with sight.taking_files_as_whole():  # only pods that run have a token
            running = [podset for podset, _ in _users(change, key)]
        users = {f.key for f in running if any(_has_token(pod, key, after) for pod in f.kept)}
        harm = "It is deleted and created again, which voids the API tokens in the pods of"
        step = "Keep the account out of hooks, or restart those pods right after the upgrade."
    elif gone or not after:
        users = {f.key for f, need in _users(change, key) if not after or need.entries & gone}
        what = f"It loses {wording.listed(sorted(gone))}" if after else "It is deleted"
        harm = f"{what}, which breaks the pods of"
        step = "Keep it until all of those pods run a template that does not refer to it."
    else:
        return
    if users:
        names = (each if key.namespace else f"{each} in {each.namespace}" for each in sorted(users))
        yield Code.DEPENDENCY_LOST(f"{harm} {wording.listed(names)}.", step)


def _users(change: ChangeSet, key: Key) -> Sequence[tuple[PodSet, Need]]:
    """The workloads whose pods will need the object, in whichever namespace."""
    homes = [key.namespace]
    if not key.namespace:
        naming = (
            o for o in change.all_runners() if Need(key) in needs.of(podspecs.template(o), "")
        )
        homes = change.namespaces_with(naming)
    return [user for home in homes for user in _by_need(change, home).get(key, ())]


@sight.cached
def _by_need(change: ChangeSet, namespace: str) -> Mapping[Key, list[tuple[PodSet, Need]]]:
    found: dict[Key, list[tuple[PodSet, Need]]] = {}
    for podset in change.podsets(namespace):
        for need in {need for each in podset.templates for need in needs.of(each, namespace)}:
            found.setdefault(need.key, []).append((podset, need))
    return found


def _has_token(pod: Object, key: Key, account: Object) -> bool:
    spec = pod.get("spec") or {}
    return rbac.account_in(spec) == key.name and rbac.has_token(spec, account)


def _of_class(change: ChangeSet, gone: Object) -> Iterator[Finding]:
    name, controller = objects.name(gone), objects.dig(gone, "spec", "controller")
    users = [
        obj
        for kind, places in _CLASSES[gone["kind"]].items()
        for obj in change.after(kind, None)
        if any(name in paths.find(obj, paths.parse(place)) for place in places)
    ]
    # An ingress controller is told its own name, and serves nothing without a class that has it.
    others = (objects.dig(each, "spec", "controller") for each in change.after(gone["kind"], None))
    if controller and controller not in others:
        with sight.taking_files_as_whole():
            workloads = [
                o for kind in ("Deployment", "DaemonSet") for o in change.after(kind, None)
            ]
        users += (
            o
            for o in workloads
            if any(controller in word for word in podspecs.arguments_and_values(o))
        )
    if users:
        names = sorted(f"{objects.key(obj)} in {objects.namespace(obj)}" for obj in users)
        message = f"It is deleted, and {wording.listed(names)} will still name it."
        yield Code.DEPENDENCY_LOST(message, "Keep it until nothing names it.")


def _taken_along(change: ChangeSet, key: Key, gone: Object) -> Iterator[Answer]:
    found: list[Key] = []
    if key.group_kind == ("", "Namespace"):
        found += map(objects.key, change.before(needs.CLAIM, key.name))
        podsets = [podset for podset in change.podsets(key.name) if podset.workload]
    else:
        if key.group_kind == resources.CRD:
            found += map(objects.key, change.before(resources.from_crd(gone).group_kind, None))
        going = found if key.group_kind == resources.CRD else [] if gotypes.of(gone) else [key]
        anywhere = not all(each.namespace for each in going)
        homes = change.namespaces_with(change.all_runners()) if anywhere else ()
        below = (
            podset
            for each in going
            for home in ([each.namespace] if each.namespace else homes)
            for podset in _by_owner(change, home).get(each, ())
        )
        podsets = list({podset.key: podset for podset in below if podset.key != key}.values())
    if names := dict.fromkeys([*found, *(podset.key for podset in podsets)]):
        pods = wording.counted(sum(podset.size for podset in podsets), "pod")
        yield f"With it go {wording.listed(names)}, and so {pods}."
        yield from (Lost(podset.key, podset.size, podset.size) for podset in podsets)


@sight.cached
def _by_owner(change: ChangeSet, namespace: str) -> Mapping[Key, list[PodSet]]:
    """Each workload under itself, and under each of its owners."""
    found: dict[Key, list[PodSet]] = {}
    for podset in change.podsets(namespace):
        for key in owners.keys(change.live, podset.workload) if podset.workload else ():
            found.setdefault(key, []).append(podset)
    return found


RULE = Rule(
    "whether pods need it",
    _check,
    claims=dict.fromkeys((*needs.NAMED_IN, *_CLASSES), (DELETION,)),
)
