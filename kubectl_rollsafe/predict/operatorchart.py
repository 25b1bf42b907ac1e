"""An operator's chart holds the operator, and none of the workloads that it will rewrite."""

import re
from collections.abc import Sequence

from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact import changes, config, hazards
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import kinds, objects, podspecs, rbac, resources
from kubectl_rollsafe.kube.causes import under
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.operators import watchers

_POD_SPEC = ("spec", "template", "spec")
_WORKLOADS = tuple(map(resources.guess_plural, kinds.ROLLING))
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
    rights = {key: obj for obj in among if (key := objects.key(obj)).group == rbac.GROUP}
    workloads = _unowned(among)
    accounts = set(map(rbac.account_of, workloads))
    writers = {each for each in accounts if _may_write_workloads(rbac.rules_of(each, rights))}
    return [obj for obj in workloads if _is_named_so(obj) or rbac.account_of(obj) in writers]


def _unowned(among: Sequence[Object]) -> list[Object]:
    rows = ((obj, kinds.of(obj)) for obj in among if not objects.owner_reference(obj))
    return [obj for obj, row in rows if row and row.revisions and row.replicas]


def _changed_operators(desired: Sequence[Object], items: Sequence[Item]) -> list[Gap]:
    found = operators(desired)
    if not found and any(objects.group_kind(obj) == CRD for obj in desired):
        found = _unowned(desired)
    judged = {item.key: item for item in items}
    edited = [item.key for item in items if config.edit_of(item)]
    configured = watchers.readers(edited, found, desired)
    found = [obj for obj in found if obj in configured or _acts_anew(judged.get(objects.key(obj)))]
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


def _may_write_workloads(rules: Sequence[Object]) -> bool:
    """A right in any API group counts, and so does one to a few named objects."""
    widened = [rule | {"apiGroups": ["*"], "resourceNames": None} for rule in rules]
    named = (str(resource) for rule in rules for resource in rule.get("resources") or ())
    # Only a resource's own controller sets its finalizers.
    telling = (*_WORKLOADS, *(resource for resource in named if resource.endswith("/finalizers")))
    # Many databases label their own pods, so patching those says nothing.
    makes_pods = rbac.allows(widened, ("create", "delete"), "", "pods")
    return makes_pods or any(rbac.allows(widened, rbac.WRITES, "", each) for each in telling)
