"""What one pod needs to match its InstanceSet, and what the update policy makes of that."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import gojson, objects, podspecs, quantity
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.wellknown import REVISION_HASH
from kubectl_rollsafe.operators.known.kubeblocks.instanceset.instances import RESIZABLE, Group

_CONFIG_HASHES = "config.kubeblocks.io/config-hash"
# The controller writes these over whatever the template says.
_OWN_LABELS = frozenset(
    {
        REVISION_HASH,
        "app.kubernetes.io/managed-by",
        "apps.kubeblocks.io/instance-template",
        "apps.kubeblocks.io/pod-name",
        "workloads.kubeblocks.io/instance",
        "workloads.kubeblocks.io/managed-by",
        "workloads.kubeblocks.io/template-name",
    }
)


class Aspect(Enum):
    CONFIG = auto()
    REVISION = auto()
    RESOURCES = auto()
    CONTAINERS = auto()
    METADATA = auto()


class PodAction(Enum):
    NOTHING = auto()
    IN_PLACE = auto()
    RECREATE = auto()
    BLOCKED = auto()


class Need(NamedTuple):
    aspect: Aspect
    # What is wanted, so that a new need can be told from one that the pod already had.
    detail: object


@dataclass(frozen=True)
class Plan:
    action: PodAction
    needs: frozenset[Need]
    # The field of the spec whose policy applied.
    policy_field: str

    @property
    def aspects(self) -> set[Aspect]:
        return {need.aspect for need in self.needs}

    @property
    def fits_in_place(self) -> bool:
        return self.aspects <= {Aspect.CONTAINERS, Aspect.METADATA}


def plan(pod: Object, group: Group, spec: Object) -> Plan:
    needs = frozenset(_needs(pod, group, spec))
    aspects = {need.aspect for need in needs}
    upgrade = Aspect.CONTAINERS in aspects and Aspect.CONFIG not in aspects
    field = "podUpgradePolicy" if upgrade else "podUpdatePolicy"
    in_place = Plan(PodAction.IN_PLACE, needs, field)
    if not needs:
        return Plan(PodAction.NOTHING, needs, field)
    if objects.dig(pod, "status", "phase") == "Pending" or spec.get(field) == "ReCreate":
        return Plan(PodAction.RECREATE, needs, field)
    if in_place.fits_in_place:
        return in_place
    strict = spec.get(field) == "StrictInPlace"
    return Plan(PodAction.BLOCKED if strict else PodAction.RECREATE, needs, field)


def new_pod(name: str, group: Group, spec: Object) -> Object:
    """The parts that a plan reads of the pod that the controller creates and the server stores."""
    pod_spec = objects.clone(group.template.get("spec") or {})
    for container in pod_spec.get("containers") or []:
        resources = container.get("resources") or {}
        resources["requests"] = (resources.get("limits") or {}) | (resources.get("requests") or {})
    labels = objects.labels(group.template) | {REVISION_HASH: group.revision}
    metadata = {"name": name, "labels": labels, "annotations": _annotations(group, spec)}
    return {"metadata": metadata, "spec": pod_spec}


def containers(pod: Object, field: str) -> dict[str, Object]:
    return {c.get("name"): c for c in objects.dig(pod, "spec", field) or []}


def _needs(pod: Object, group: Group, spec: Object) -> Iterator[Need]:
    running = _config_hashes(pod)
    for config in spec.get("configs") or []:
        name, wanted = config.get("name"), config.get("configHash") or ""
        if config.get("restart") and running.get(name) != wanted:
            yield Need(Aspect.CONFIG, (name, wanted))
    if objects.labels(pod).get(REVISION_HASH) not in group.accepted_revisions:
        yield Need(Aspect.REVISION, group.revision)
    yield from _container_needs(pod, group.template)
    yield from _resource_needs(pod, group.template)
    yield from _metadata_needs(pod, group, spec)


def _container_needs(pod: Object, template: Object) -> Iterator[Need]:
    for field in podspecs.CONTAINER_LISTS:
        running, wanted = containers(pod, field), containers(template, field)
        for name in running.keys() | wanted.keys():
            image = objects.dig(wanted, name, "image")
            if image != objects.dig(running, name, "image"):
                yield Need(Aspect.CONTAINERS, (name, image))


def _resource_needs(pod: Object, template: Object) -> Iterator[Need]:
    running = containers(pod, "containers")
    for name, container in containers(template, "containers").items():
        limits = objects.dig(container, "resources", "limits")
        # Only a wholly missing `requests` stands for the limits. The server fills in each resource.
        requests = objects.dig(container, "resources", "requests") or limits
        for bound, amounts in ("limits", limits), ("requests", requests):
            for resource in RESIZABLE:
                wanted = objects.dig(amounts, resource) or 0
                actual = objects.dig(running, name, "resources", bound, resource) or 0
                if not quantity.equal(wanted, actual):
                    amount = quantity.parse(wanted).value
                    yield Need(Aspect.RESOURCES, (name, bound, resource, amount))


def _metadata_needs(pod: Object, group: Group, spec: Object) -> Iterator[Need]:
    """The labels and annotations to set. Those that the template drops stay on the pod."""
    labels = {k: v for k, v in objects.labels(group.template).items() if k not in _OWN_LABELS}
    for field, wanted in ("labels", labels), ("annotations", _annotations(group, spec)):
        for key, value in wanted.items():
            if objects.dig(pod, "metadata", field, key) != value:
                yield Need(Aspect.METADATA, (field, key, value))
    deadline = objects.dig(group.template, "spec", "activeDeadlineSeconds")
    if deadline != objects.dig(pod, "spec", "activeDeadlineSeconds"):
        yield Need(Aspect.METADATA, ("activeDeadlineSeconds", deadline))


def _annotations(group: Group, spec: Object) -> dict[str, str]:
    hashes = {c.get("name") or "": c.get("configHash") or "" for c in spec.get("configs") or []}
    own = {_CONFIG_HASHES: gojson.dumps(hashes)} if hashes else {}
    return objects.annotations(group.template) | own


def _config_hashes(pod: Object) -> Object:
    try:
        hashes = json.loads(objects.annotations(pod).get(_CONFIG_HASHES) or "{}")
    except (ValueError, RecursionError):
        hashes = None
    if not isinstance(hashes, dict):
        raise UndecidedError(
            f"the controller stops at pod/{objects.name(pod)}: {_CONFIG_HASHES} is not a JSON map",
            "Repair that annotation.",
        )
    return hashes
