"""The webhooks and admission policies that the writes change, as far as they decide on new pods.

Only an API server can run them, and its dry-run goes by those that it has today.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from kubectl_rollsafe.errors import InputError, UndecidedError
from kubectl_rollsafe.impact.changeset import Aftermath
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.fleets import Fleet
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.kube import objects, resources, selectors, webhooks
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.predict.writes import newpods


class _Check(NamedTuple):
    """One webhook, or one policy with one of its bindings."""

    # As the server quotes it in a refusal.
    name: str
    keys: tuple[Key, ...]
    # Each has selectors that a pod must match.
    scopes: tuple[Object, ...]
    # All else that its answer depends on.
    terms: Any


class Policies:
    def __init__(self, aftermath: Aftermath) -> None:
        self._aftermath = aftermath

    def checked(self, item: Item) -> Item:
        """Warns of a check that is new, and doubts the new pods that will meet one."""
        is_own, rolls = item.key.group == webhooks.MUTATING.group, newpods.gets_new_pods(item)
        # A rehearsal has run them.
        if item.evidence == Evidence.REHEARSAL or not (is_own or rolls):
            return item
        first, final = self._checks
        if rolls and final:
            fleet = self._aftermath.fleet(item)
            known = [(check.name, check.terms) for check in self._met(first, fleet)]
            for check in self._met(final, fleet):
                if (check.name, check.terms) not in known:
                    key = self._written(check)
                    step = f"Apply {key} on its own first, and preview the rest again."
                    raise UndecidedError(f"no dry-run can try them against the new {key}", step)
        if any(check not in first and self._written(check) == item.key for check in final):
            message = "It may refuse new pods, and no dry-run can show that until it is applied."
            step = "Let it only warn at first, or check that your workloads' pods pass it."
            return item.finding(Code.PODS_NOT_TRIED(message, step))
        return item

    def mender(self, fleet: Fleet, refusal: str) -> Key | None:
        """The write that changes or removes the very check that has refused the fleet's pod."""
        first, final = (self._met(checks, fleet) for checks in self._checks)
        staying = [(check.name, check.terms) for check in final]
        gone = (c for c in first if c.name in refusal and (c.name, c.terms) not in staying)
        return next(map(self._written, gone), None)

    @cached_property
    def _checks(self) -> tuple[list[_Check], list[_Check]]:
        """Those that a write touches, as they are now and as they will be."""
        first: list[_Check] = []
        final: list[_Check] = []
        for kind in webhooks.CONFIGURATIONS:
            for item in self._aftermath.written(kind.kind, ""):
                first += _of_webhooks(item.timeline.before or {})
                final += _of_webhooks(item.timeline.after or {})
        for kind in webhooks.POLICIES:
            family = (kind, kind._replace(kind=f"{kind.kind}Binding"))
            if any(self._edited(each) for each in family):
                policies, bindings = map(self._states, family)
                first += _of_policies(policies[0], bindings[0])
                final += _of_policies(policies[1], bindings[1])
        return first, final

    def _edited(self, kind: GroupKind) -> list[Item]:
        return [
            item
            for item in self._aftermath.written(kind.kind, "")
            if objects.dig(item.timeline.before, "spec") != objects.dig(item.timeline.after, "spec")
        ]

    def _states(self, kind: GroupKind) -> tuple[list[Object], list[Object]]:
        """A kind's objects before and after the writes. Raises `UndecidedError` if unreadable."""
        edited, listed = self._edited(kind), self._aftermath.live.every(kind.kind, None)
        others = [obj for obj in listed if all(objects.key(obj) != item.key for item in edited)]
        return (
            [*others, *filter(None, (item.timeline.before for item in edited))],
            [*others, *filter(None, (item.timeline.after for item in edited))],
        )

    def _written(self, check: _Check) -> Key:
        edited = (key for key in check.keys if key in {i.key for i in self._edited(key.group_kind)})
        return next(edited, check.keys[0])

    def _met(self, checks: Sequence[_Check], fleet: Fleet) -> list[_Check]:
        home = self._aftermath.final(Key("", "Namespace", "", fleet.key.namespace))
        return [
            check
            for check in checks
            if all(_selects(scope.get("namespaceSelector"), home) for scope in check.scopes)
            and all(_may_select(scope.get("objectSelector"), fleet) for scope in check.scopes)
        ]


def _of_webhooks(configuration: Object) -> Iterator[_Check]:
    for hook in configuration.get("webhooks") or ():
        if _covers_pods(hook.get("rules")):
            client = objects.without(hook.get("clientConfig") or {}, "caBundle")
            terms = client, hook.get("matchConditions"), hook.get("failurePolicy") or "Fail"
            scope = {
                field: hook.get(field) or {} for field in ("namespaceSelector", "objectSelector")
            }
            name = f'webhook "{hook.get("name")}"'
            yield _Check(name, (objects.key(configuration),), (scope,), terms)


def _of_policies(policies: Sequence[Object], bindings: Sequence[Object]) -> Iterator[_Check]:
    specs = {objects.name(each): (objects.key(each), each.get("spec") or {}) for each in policies}
    for binding in bindings:
        bound = binding.get("spec") or {}
        if bound.get("policyName") not in specs:
            continue
        key, spec = specs[bound["policyName"]]
        scopes = spec.get("matchConstraints") or {}, bound.get("matchResources") or {}
        narrowed = (scope["resourceRules"] for scope in scopes if scope.get("resourceRules"))
        if "Deny" in bound.get("validationActions", ["Deny"]) and all(map(_covers_pods, narrowed)):
            name = f"'{key.name}' with binding '{objects.name(binding)}'"
            excluded = [scope.get("excludeResourceRules") for scope in scopes]
            terms = objects.without(spec, "matchConstraints"), bound.get("paramRef"), excluded
            yield _Check(name, (key, objects.key(binding)), scopes, terms)


def _covers_pods(rules: Sequence[Object] | None) -> bool:
    pods = resources.builtin_named("Pod")
    return any(webhooks.covers(rule, pods, ("CREATE",)) for rule in rules or ())


def _may_select(selector: Object | None, fleet: Fleet) -> bool:
    """Its controller labels a pod too, so the new template and a running pod both count."""
    return not selector or any(_selects(selector, pod) for pod in (fleet.template, *fleet.after))


def _selects(selector: Object | None, obj: Object | None) -> bool:
    """What was not seen, or cannot be read, may match."""
    with suppress(InputError):
        return not (selector and obj) or selectors.from_spec(selector).matches(objects.labels(obj))
    return True
