"""Who answers for each running pod, and which new pod takes the place of an old one."""

from collections.abc import Iterable, Sequence

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.cluster.live.local import LocalLive
from kubectl_rollsafe.kube import kinds, objects, owners, podspecs
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.selectors import Selector


def workloads(live: LocalLive) -> dict[Key, list[Object]]:
    """Each topmost built-in workload or bare pod that serves, with its running pods."""
    found: dict[Key, list[Object]] = {}
    for key, obj in live.index.items():
        is_pod = key.group_kind == podspecs.POD
        if key.group_kind not in kinds.WORKLOADS or (is_pod and not podspecs.is_active(obj)):
            continue
        if top := serving(live, obj):
            found.setdefault(top, []).extend([obj] if is_pod else [])
    return found


def serving(live: Live, obj: Object) -> Key | None:
    """The topmost built-in workload above the object, or itself. None for static pods and Jobs."""
    top = owners.runner(live, obj, builtin=True)
    owner = objects.owner_reference(top) or {}
    is_task = any(row and row.is_task for row in map(kinds.of, (top, owner)))
    return None if is_task or objects.group_kind(owner) == ("", "Node") else objects.key(top)


def is_selected(live: Live, obj: Object, selector: Selector | None) -> bool:
    """Whether the selector matches the object, its pod template or one of its owners."""
    if selector is None:
        return True
    above = (link.obj for link in owners.lineage(live, obj) if link.obj)
    return any(selector.matches(objects.labels(o)) for o in (obj, podspecs.template(obj), *above))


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


def role(pod: Object) -> tuple[str, ...]:
    """A value that is equal for the pods of one owner that run the same program."""
    containers = objects.dig(pod, "spec", "containers") or [{}]
    return (*place(pod), containers[0].get("name", ""))


def _could_replace(new: Object, old: Object) -> bool:
    is_alike = role(new) == role(old) and _stem(new) == _stem(old)
    return is_alike or objects.key(new) == objects.key(old)


def _resemblance(one: Object, other: Object) -> tuple[bool, int]:
    shared = objects.labels(one).items() & objects.labels(other).items()
    return (objects.name(one) == objects.name(other), len(shared))


def _stem(pod: Object) -> str:
    return objects.dig(pod, "metadata", "generateName") or objects.name(pod).rpartition("-")[0]
