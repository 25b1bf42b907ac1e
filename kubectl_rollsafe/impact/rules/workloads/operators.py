"""An operator's chart holds the operator, and none of the workloads that it will rewrite."""

import re
from collections.abc import Sequence

from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.impact import changes, hazards
from kubectl_rollsafe.impact.results import Item
from kubectl_rollsafe.impact.rules.config import files
from kubectl_rollsafe.impact.verdicts import Outcome
from kubectl_rollsafe.kube import kinds, objects, podspecs, rbac, resources
from kubectl_rollsafe.kube.causes import under
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.operators import watchers
from kubectl_rollsafe.operators.profiles import catalog
from kubectl_rollsafe.operators.profiles.model import PLAIN

_POD_SPEC = ("spec", "template", "spec")
_WORKLOADS = tuple(map(resources.guess_plural, kinds.ROLLING))
_OPERATOR_NAME = re.compile(r"(^|[-/])(operator|controller-manager)$")


def uncovered(desired: Sequence[Object], items: Sequence[Item]) -> list[Gap]:
    """A gap for each operator among the manifests that changes, or else for each such CRD.

    `items` are the verdicts on `desired`.
    """
    reason = "it looks like an operator, and the workloads that it writes are not in -f"
    if changed := list(map(objects.key, _changed_operators(desired, items))):
        return [_gap(f"what {key} manages", reason, key) for key in changed]
    reason = "a new schema can change what their operator writes, and its workloads are not in -f"
    return [
        _gap(f"the resources of {item.key}", reason, item.key)
        for item in items
        if item.key.group_kind == CRD and under(item.causes, [("spec",)]) and _may_have_pods(item)
    ]


def _gap(what: str, reason: str, subject: Key) -> Gap:
    approve = f"Or approve {subject} in an --accept file, with `outcomes: [unknown]` and a reason."
    return Gap(what, reason, f"{hazards.REHEARSE} {approve}", subject)


def _may_have_pods(crd: Item) -> bool:
    if crd.before is None:
        return True
    resource = resources.from_crd(crd.before)
    example = {"apiVersion": resource.api_version, "kind": resource.kind}
    return not catalog.has_no_pods(example, PLAIN)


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


def _changed_operators(desired: Sequence[Object], items: Sequence[Item]) -> list[Object]:
    judged = {item.key: item for item in items}
    edited = [item.key for item in items if files.edit_of(item)]
    still = set() if edited else {item.key for item in items if item.outcome == Outcome.NONE}
    if any(objects.group_kind(obj) == CRD for obj in desired):
        # Something acts on those, whatever it is called.
        found = operators(desired) or _unowned(desired)
    else:
        found = operators([o for o in desired if not (kinds.of(o) and objects.key(o) in still)])
    configured = set(map(objects.key, watchers.readers(edited, found, desired)))
    keyed = ((objects.key(obj), obj) for obj in found)
    return [obj for key, obj in keyed if key in configured or _acts_anew(judged.get(key))]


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
