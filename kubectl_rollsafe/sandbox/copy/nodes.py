"""Makes the Nodes that a copy's pods run on, where it lacks them."""

import ipaddress
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from kubectl_rollsafe.kube import objects, placement, podspecs
from kubectl_rollsafe.kube.objects import GroupKind, Object
from kubectl_rollsafe.kube.selectors import Requirement, Selector

NODE = GroupKind("", "Node")
_DAEMON_SET = GroupKind("apps", "DaemonSet")
_FIRST_ADDRESS = ipaddress.IPv4Address("198.19.0.1")


def missing(contents: Sequence[Object]) -> Iterator[Object]:
    """The Nodes to add, labelled to suit their pods so that no DaemonSet deletes those."""
    present = {objects.name(obj) for obj in contents if objects.group_kind(obj) == NODE}
    daemon_sets = {objects.uid(o): o for o in contents if objects.group_kind(o) == _DAEMON_SET}
    residents: defaultdict[str, list[Object]] = defaultdict(list)
    for obj in contents:
        if objects.group_kind(obj) == podspecs.POD and objects.dig(obj, "spec", "nodeName"):
            residents[obj["spec"]["nodeName"]].append(obj)
    names = sorted(residents.keys() - present) if residents or present else ["sandbox"]
    for number, name in enumerate(names):
        pods = residents[name]
        # A DaemonSet's pod does not keep its template's node affinity.
        owners = (daemon_sets.get((objects.owner_reference(p) or {}).get("uid", "")) for p in pods)
        specs = [podspecs.template(obj).get("spec") or {} for obj in [*filter(None, owners), *pods]]
        usual = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}
        known = filter(None, (objects.dig(pod, "status", "hostIP") for pod in pods))
        address = next(known, str(_FIRST_ADDRESS + number))
        yield {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": _suiting(specs, usual)},
            "status": {
                "conditions": [{"type": "Ready", "status": "True"}],
                "addresses": [{"type": "InternalIP", "address": address}],
            },
        }


def _suiting(specs: Sequence[Object], usual: dict[str, str]) -> dict[str, str]:
    """Node labels that meet each spec's demands, as far as those agree with earlier ones."""
    demands = [
        [[Requirement(key, "In", (value,))]]
        for spec in specs
        for key, value in (spec.get("nodeSelector") or {}).items()
    ]
    demands += ([_requirements(term) for term in placement.required_terms(spec)] for spec in specs)
    met: list[Requirement] = []
    labels = usual
    for alternatives in demands:
        for wanted in alternatives:
            together = list(dict.fromkeys([*met, *wanted]))
            if (solved := _solve(together, usual)) is not None:
                met, labels = together, solved
                break
    return labels


def _requirements(term: Object) -> list[Requirement]:
    return [
        Requirement(each["key"], each["operator"], tuple(each.get("values") or ()))
        for each in term.get("matchExpressions") or ()
    ]


def _solve(requirements: Sequence[Requirement], usual: dict[str, str]) -> dict[str, str] | None:
    labels = dict(usual)
    for key in dict.fromkeys(requirement.key for requirement in requirements):
        selector = Selector(tuple(r for r in requirements if r.key == key))
        values = [usual.get(key), *_candidates(selector.requirements), None]
        options = ({} if value is None else {key: value} for value in values)
        if (chosen := next(filter(selector.matches, options), None)) is None:
            return None
        labels.pop(key, None)
        labels |= chosen
    return labels


def _candidates(requirements: Iterable[Requirement]) -> Iterator[str]:
    for requirement in requirements:
        if step := {"Gt": 1, "Lt": -1}.get(requirement.operator):
            yield str(int(requirement.values[0]) + step)
        else:
            yield from requirement.values
    yield "true"
