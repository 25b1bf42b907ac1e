"""An operator's chart holds the operator, and none of the workloads that it will rewrite."""

import re
from collections.abc import Iterator, Sequence

from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact import changes, config, hazards
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import kinds, objects, podspecs
from kubectl_rollsafe.kube.causes import under
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.resources import CRD

_POD_SPEC = ("spec", "template", "spec")
_WORKLOADS = {"*", "deployments", "statefulsets", "daemonsets"}
_WRITES = {"*", "create", "update", "patch", "delete"}
# Many databases label their own pods, so patching those says nothing.
_POD_WRITES = {"*", "create", "delete"}
_OPERATOR_NAME = re.compile(r"(^|[-/])(operator|controller-manager)$")


def uncovered(desired: Sequence[Object], items: Sequence[Item]) -> list[Gap]:
    """A chart is covered if its operators, their config and its CRDs all stay as they are."""
    return _changed_operators(desired, items) or [
        Gap(
            f"the resources of {item.key}",
            "a new schema can change what their operator reads, and its workloads were not covered",
            hazards.REHEARSE,
        )
        for item in items
        if item.key.group_kind == CRD and under(item.causes, [("spec",)])
    ]


def operators(among: Sequence[Object]) -> list[Object]:
    """The workloads that are named like an operator, or whose account may write workloads."""
    writers = set(_accounts_that_write(among))
    return [obj for obj in _unowned(among) if _is_named_so(obj) or _account(obj) in writers]


def _unowned(among: Sequence[Object]) -> list[Object]:
    rows = ((obj, kinds.of(obj)) for obj in among if not objects.owner_reference(obj))
    return [obj for obj, row in rows if row and row.revisions and row.replicas]


def _changed_operators(desired: Sequence[Object], items: Sequence[Item]) -> list[Gap]:
    found = operators(desired)
    if not found and any(objects.group_kind(obj) == CRD for obj in desired):
        found = _unowned(desired)
    judged = {item.key: item for item in items}
    # Config that no workload refers to is there to be read through the API.
    referred = {key for obj in desired for key in podspecs.config_keys(obj)}
    edited = {item.key for item in items if config.edit_of(item)}
    found = [
        operator
        for operator in found
        if _acts_anew(judged.get(objects.key(operator)))
        or any(
            key.namespace == objects.namespace(operator)
            and (key not in referred or podspecs.names(operator, key))
            for key in edited
        )
    ]
    if not found:
        return []
    names = ", ".join(str(objects.key(obj)) for obj in found)
    reason = "this looks like an operator, and the workloads it manages were not covered"
    return [Gap(f"what {names} manages", reason, hazards.REHEARSE)]


def _acts_anew(operator: Item | None) -> bool:
    """Labels and annotations may restart it, but the same program then does the same."""
    if operator is None or operator.timeline.before is None or operator.outcome == Outcome.UNKNOWN:
        return True
    before, after = operator.before, operator.after
    if not (before and after):
        return False
    starts = kinds.replicas(before) == 0 < kinds.replicas(after)
    return starts or any(
        not c.avoidable for c in under(changes.between(before, after), [_POD_SPEC])
    )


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
