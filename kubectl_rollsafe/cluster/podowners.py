"""Who answers for each running pod, and which new pod takes the place of an old one."""

from collections.abc import Iterable, Mapping, Sequence

from kubectl_rollsafe.commands import snapshot
from kubectl_rollsafe.kube import objects, podspecs, rollouts
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.selectors import Selector

Index = Mapping[Key, Object]

_TASKS = ("Job", "CronJob")


def workloads(index: Index) -> dict[Key, list[Object]]:
    """Each topmost built-in workload or bare pod that serves, with its running pods."""
    found: dict[Key, list[Object]] = {}
    for key, obj in index.items():
        is_pod = key.group_kind == podspecs.POD
        if key.group_kind not in rollouts.RULES or (is_pod and not podspecs.is_active(obj)):
            continue
        top = topmost(obj, index)
        if top and top.kind not in _TASKS:
            found.setdefault(top, []).extend([obj] if is_pod else [])
    return found


def topmost(obj: Object, index: Index) -> Key | None:
    """The last of the object and its built-in owners. None for a node's own pods and for tasks."""
    top, *owners = snapshot.lineage(obj, index)
    for owner in owners:
        if owner.group_kind == ("", "Node") or (owner.group == "batch" and owner not in index):
            return None
        if owner.group_kind not in rollouts.RULES or owner not in index:
            break
        top = owner
    return top


def is_selected(key: Key, index: Index, selector: Selector | None) -> bool:
    """By its own labels, its pods' or its owners'."""
    if selector is None:
        return True
    related = [index[owner] for owner in snapshot.lineage(index[key], index) if owner in index]
    return any(
        selector.matches(objects.labels(o)) for o in (podspecs.template(index[key]), *related)
    )


def predecessor(pod: Object, candidates: Iterable[Object]) -> Key | None:
    """The candidate that a new bare pod most resembles, if it could be the replacement of any."""
    able = [old for old in candidates if _could_replace(pod, old)]
    best = max(able, key=lambda old: _resemblance(pod, old), default=None)
    return objects.key(best) if best else None


def successors(old: Sequence[Object], new: Iterable[Object]) -> dict[Key, Object]:
    """A replacement for as many old pods as have one, each used once."""
    places: dict[tuple[str, ...], list[Object]] = {}
    for pod in old:
        places.setdefault(place(pod), []).append(pod)
    pairs = [(o, n) for n in new for o in places.get(place(n), ()) if _could_replace(n, o)]
    found: dict[Key, Object] = {}
    taken: set[str] = set()
    for before, after in sorted(pairs, key=lambda p: _resemblance(*p), reverse=True):
        if objects.key(before) not in found and objects.uid(after) not in taken:
            found[objects.key(before)] = after
            taken.add(objects.uid(after))
    return found


def place(pod: Object) -> tuple[str, ...]:
    owner = objects.owner_reference(pod) or {}
    return (objects.namespace(pod), owner.get("kind", ""), owner.get("name", ""))


def _could_replace(new: Object, old: Object) -> bool:
    if objects.key(new) == objects.key(old):
        return True
    same_stem = _stem(new) == _stem(old)
    return place(new) == place(old) and same_stem and _first_container(new) == _first_container(old)


def _resemblance(one: Object, other: Object) -> tuple[bool, int]:
    shared = objects.labels(one).items() & objects.labels(other).items()
    return (objects.name(one) == objects.name(other), len(shared))


def _stem(pod: Object) -> str:
    return objects.dig(pod, "metadata", "generateName") or objects.name(pod).rpartition("-")[0]


def _first_container(pod: Object) -> str | None:
    return next((c.get("name") for c in objects.dig(pod, "spec", "containers") or ()), None)
