"""An operator's chart holds the operator, and none of the workloads that it will rewrite."""

import re
from collections.abc import Iterator, Sequence

from kubectl_rollsafe.impact.results import Item, Unseen
from kubectl_rollsafe.kube import objects, podspecs
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.predict import effects

_WORKLOADS = {"*", "deployments", "statefulsets", "daemonsets"}
_WRITES = {"*", "create", "update", "patch", "delete"}
# Many databases label their own pods, so patching those says nothing.
_POD_WRITES = {"*", "create", "delete"}
_OPERATOR_NAME = re.compile(r"(^|[-/])(operator|controller-manager)$")


def uncovered(desired: Sequence[Object], items: Sequence[Item]) -> list[Unseen]:
    return _operators(desired) or [
        Unseen(
            f"the resources of {item.key}",
            "a new schema can change what their operator reads, and its workloads were not covered",
            effects.REHEARSE,
        )
        for item in items
        if item.key.group_kind == CRD and effects.under(item.causes, [("spec",)])
    ]


def _operators(desired: Sequence[Object]) -> list[Unseen]:
    controllers = [
        obj
        for obj in desired
        if obj["kind"] in ("Deployment", "StatefulSet") and not objects.owner_reference(obj)
    ]
    writers = set(_accounts_that_write(desired))
    operators = [obj for obj in controllers if _is_named_so(obj) or _account(obj) in writers]
    if not operators and any(objects.group_kind(obj) == CRD for obj in desired):
        operators = controllers
    if not operators:
        return []
    names = ", ".join(str(objects.key(obj)) for obj in operators)
    reason = "this looks like an operator, and the workloads it manages were not covered"
    return [Unseen(f"what {names} manages", reason, effects.REHEARSE)]


def _is_named_so(workload: Object) -> bool:
    containers = podspecs.containers(podspecs.template(workload).get("spec") or {})
    images = (str(c.get("image")).rpartition("/")[2] for c in containers if isinstance(c, dict))
    names = [objects.name(workload), *(re.split("[:@]", image)[0] for image in images)]
    return any(map(_OPERATOR_NAME.search, names))


def _account(workload: Object) -> str:
    return objects.dig(podspecs.template(workload), "spec", "serviceAccountName") or "default"


def _accounts_that_write(desired: Sequence[Object]) -> Iterator[str]:
    roles = {(obj["kind"], objects.name(obj)) for obj in desired if _writes_workloads(obj)}
    roles |= {("ClusterRole", name) for name in ("cluster-admin", "admin", "edit")}
    for binding in desired:
        if tuple(objects.dig(binding, "roleRef", field) for field in ("kind", "name")) in roles:
            yield from (subject.get("name") for subject in binding.get("subjects") or ())


def _writes_workloads(role: Object) -> bool:
    rules = role.get("rules") or () if role["kind"] in ("Role", "ClusterRole") else ()
    return any(
        _telling_verbs(str(resource)).intersection(rule.get("verbs") or ())
        for rule in rules
        for resource in rule.get("resources") or ()
    )


def _telling_verbs(resource: str) -> set[str]:
    # Only a resource's own controller sets its finalizers.
    if resource in _WORKLOADS or resource.endswith("/finalizers"):
        return _WRITES
    return _POD_WRITES if resource == "pods" else set()
