"""Which pods an InstanceSet wants, and the template of each once its overrides are merged in."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count, groupby, islice

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import objects, revisions
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators.known.kubeblocks import hashes as kubeblocks
from kubectl_rollsafe.operators.known.kubeblocks.instanceset import shapes

RESIZABLE = ("cpu", "memory")

_TEMPLATE_REFERENCE = "kubeblocks.io/template-ref"
_PROPOSED_ACCOUNT = "workloads.kubeblocks.io/proposed-service-account-name"
_SCHEDULING = (
    "schedulerName",
    "nodeSelector",
    "nodeName",
    "affinity",
    "tolerations",
    "topologySpreadConstraints",
)


@dataclass(frozen=True)
class Group:
    """An entry of `spec.instances`, or under the name "" the pods that no entry claims."""

    name: str
    template: Object
    proposed_account: str | None

    @cached_property
    def revision(self) -> str:
        return kubeblocks.revision(self.template)

    @cached_property
    def accepted_revisions(self) -> frozenset[str]:
        """The revisions that need no update. A proposed account is only for new pods."""
        if self.proposed_account is None:
            return frozenset([self.revision])
        path = ("spec", "serviceAccountName")
        proposed = objects.with_value(self.template, path, self.proposed_account)
        return frozenset([self.revision, kubeblocks.revision(proposed)])


def wanted(instanceset: Object) -> dict[str, Group]:
    """Each wanted pod's group, by name. Flat ordinals also depend on `status.assignedOrdinals`."""
    shapes.check(instanceset)
    annotations = objects.annotations(instanceset)
    if _TEMPLATE_REFERENCE in annotations:
        raise UndecidedError(
            f"some instance templates are compressed in a ConfigMap ({_TEMPLATE_REFERENCE})",
            "List them under spec.instances.",
        )
    spec = instanceset.get("spec") or {}
    entries = _entries(spec)
    named = _flat_names if spec.get("flatInstanceOrdinal") else _nested_names
    names = named(instanceset, entries)
    pods: dict[str, Group] = {}
    for entry in entries:
        template = _merged(revisions.template(instanceset), entry)
        group = Group(entry["name"], template, annotations.get(_PROPOSED_ACCOUNT))
        pods |= dict.fromkeys(names[group.name], group)
    return pods


def split_name(pod_name: str) -> tuple[str, int]:
    parent, _, ordinal = pod_name.rpartition("-")
    return (parent, int(ordinal)) if ordinal.isdecimal() else (pod_name, -1)


def _entries(spec: Object) -> list[Object]:
    entries = [
        {**entry, "name": entry.get("name") or "", "replicas": _replicas(entry)}
        for entry in spec.get("instances") or []
    ]
    rest = _replicas(spec) - sum(entry["replicas"] for entry in entries)
    if rest < 0:
        raise UndecidedError(
            "spec.instances asks for more pods than spec.replicas, so the controller stops",
            "Raise spec.replicas.",
        )
    if rest:
        entries.append({"name": "", "replicas": rest, "ordinals": spec.get("ordinals")})
    return sorted(entries, key=lambda entry: entry["name"])


def _replicas(holder: Object) -> int:
    replicas: int | None = holder.get("replicas")
    return 1 if replicas is None else replicas


def _ranges(entry: Object) -> list[range]:
    ordinals = entry.get("ordinals") or {}
    spans = [range(r.get("start", 0), r.get("end", 0) + 1) for r in ordinals.get("ranges") or []]
    return spans + [range(ordinal, ordinal + 1) for ordinal in ordinals.get("discrete") or []]


def _ascending(ranges: list[range]) -> Iterator[int]:
    """The ranges' ordinals, lazily, since one may span billions. With no range, all."""
    return (ordinal for ordinal, _ in groupby(heapq.merge(*ranges))) if ranges else count()


def _offline(instanceset: Object) -> list[str]:
    return objects.dig(instanceset, "spec", "offlineInstances") or []


def _nested_names(instanceset: Object, entries: list[Object]) -> dict[str, list[str]]:
    """`SET-GROUP-N`: each group counts by itself."""
    offline = set(_offline(instanceset))
    names = {}
    for entry in entries:
        prefix = "-".join(filter(None, [objects.name(instanceset), entry["name"]]))
        candidates = (f"{prefix}-{ordinal}" for ordinal in _ascending(_ranges(entry)))
        online = (name for name in candidates if name not in offline)
        names[entry["name"]] = list(islice(online, max(entry["replicas"], 0)))
    return names


def _flat_names(instanceset: Object, entries: list[Object]) -> dict[str, list[str]]:
    """`SET-N`: the groups share the ordinals, and each keeps those that it holds if it may."""
    assigned = objects.dig(instanceset, "status", "assignedOrdinals") or {}
    held = {name: set(ordinals.get("discrete") or []) for name, ordinals in assigned.items()}
    used: set[int] = set().union(*held.values())
    offline = {split_name(name)[1] for name in _offline(instanceset)}
    reserved = [span for entry in entries for span in _ranges(entry)]

    names = {}
    for entry in entries:
        name, own = entry["name"], _ranges(entry)

        def allowed(ordinal: int, own: list[range] = own) -> bool:
            listed = any(ordinal in span for span in own or reserved)
            return ordinal not in offline and listed == bool(own)

        # By listing an ordinal, a named group takes it from the unnamed one, and the reverse.
        others = [taken for other, taken in held.items() if bool(other) != bool(name)]
        takeable: set[int] = set().union(*others) if own else set()
        kept = sorted(filter(allowed, held.get(name, ())))[: entry["replicas"]]
        free = (
            ordinal
            for ordinal in _ascending(own)
            if allowed(ordinal) and (ordinal not in used or ordinal in takeable)
        )
        ordinals = [*kept, *islice(free, max(entry["replicas"] - len(kept), 0))]
        used.update(ordinals)
        names[name] = [f"{objects.name(instanceset)}-{ordinal}" for ordinal in ordinals]
    return names


def _merged(base: Object, entry: Object) -> Object:
    template: Object = objects.clone(base)
    for field in ("labels", "annotations"):
        if entry.get(field):
            merged = (objects.dig(template, "metadata", field) or {}) | entry[field]
            template = objects.with_value(template, ("metadata", field), merged)
    spec = template["spec"] = template.get("spec") or {}
    containers = spec.get("containers") or []
    if containers:
        containers[0] = _overridden(containers[0], entry)
    images = entry.get("images") or {}
    for container in [*containers, *(spec.get("initContainers") or [])]:
        if container.get("name") in images:
            container["image"] = images[container["name"]]
    # A policy replaces all of these, also the ones that it leaves unset.
    if (policy := entry.get("schedulingPolicy")) is not None:
        for field in _SCHEDULING:
            spec.pop(field, None)
        spec |= {field: policy[field] for field in _SCHEDULING if policy.get(field)}
    return template


def _overridden(container: Object, entry: Object) -> Object:
    for bound in ("limits", "requests"):
        for resource in RESIZABLE:
            if (amount := objects.dig(entry, "resources", bound, resource)) is not None:
                container = objects.with_value(container, ("resources", bound, resource), amount)
    env = list(container.get("env") or [])
    for variable in entry.get("env") or []:
        names = [existing.get("name") for existing in env]
        if variable.get("name") in names:
            env[names.index(variable.get("name"))] = variable
        else:
            env.append(variable)
    return {**container, "env": env} if env else container
