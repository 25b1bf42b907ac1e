"""Webhooks and admission policies in one form, and the requests that each is asked about."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import objects, selectors, webhooks
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.resources import Resource

# A whole condition that asks for a group. Service accounts are only in groups under `system:`.
_FOR_A_GROUP = re.compile(
    r"""(has\(request\.userInfo\.groups\) && )?["'](?!system:)[^"']+["'] """
    r"in request\.userInfo\.groups"
)


class Check(NamedTuple):
    """One webhook, or one policy with one of its bindings."""

    # As the server quotes it in a refusal.
    name: str
    # The webhook's configuration, or the policy and then its binding.
    keys: tuple[Key, ...]
    # A request must fit a rule of each of these lists, and the selectors of each scope.
    rules: tuple[Sequence[Object], ...]
    scopes: tuple[Object, ...]
    # All else that its answer depends on.
    terms: Any
    # Set for a webhook.
    hook: Object | None = None
    conditions: Sequence[Object] = ()

    @property
    def spares_controllers(self) -> bool:
        """Whether it is only asked about the requests of some group of people."""
        expressions = (str(each.get("expression")).strip() for each in self.conditions)
        return any(map(_FOR_A_GROUP.fullmatch, expressions))

    @property
    def mutates(self) -> bool:
        return self.keys[0].kind.startswith("Mutating")

    @property
    def service(self) -> Key | None:
        named = objects.dig(self.hook, "clientConfig", "service")
        return named and Key("", "Service", named.get("namespace") or "", named.get("name") or "")

    def covers(self, resource: Resource, *operations: str) -> bool:
        return all(
            any(webhooks.covers(rule, resource, operations) for rule in each) for each in self.rules
        )

    def picks_namespace(self, namespace: Object | None) -> bool:
        return all(_selects(scope["namespaceSelector"], namespace) for scope in self.scopes)

    def picks(self, forms: Sequence[Object | None]) -> bool:
        """Whether its object selectors match any of an object's forms."""
        return any(all(_selects(s["objectSelector"], form) for s in self.scopes) for form in forms)

    def is_like(self, other: "Check") -> bool:
        """Whether both give the same answer to a request that both are asked about."""
        return (self.name, self.terms) == (other.name, other.terms)


def of_webhooks(configuration: Object | None) -> Iterator[Check]:
    for hook in objects.dig(configuration, "webhooks") or ():
        client = objects.without(hook.get("clientConfig") or {}, "caBundle")
        if "service" in client:
            client = {"port": 443, **client["service"]}
        conditions = hook.get("matchConditions") or []
        terms = client, conditions, hook.get("failurePolicy") or "Fail"
        keys, rules = (objects.key(configuration or {}),), (hook.get("rules") or [],)
        name = f'webhook "{hook.get("name")}"'
        yield Check(name, keys, rules, (_scope(hook),), terms, hook, conditions)


def of_policies(policies: Iterable[Object], bindings: Iterable[Object]) -> Iterator[Check]:
    """A check for each bound policy that can change or refuse a request."""
    specs = {objects.name(each): (objects.key(each), each.get("spec") or {}) for each in policies}
    for binding in bindings:
        bound = binding.get("spec") or {}
        if bound.get("policyName") in specs and "Deny" in bound.get("validationActions", ["Deny"]):
            key, spec = specs[bound["policyName"]]
            scopes = spec.get("matchConstraints") or {}, bound.get("matchResources") or {}
            rules = tuple(scope["resourceRules"] for scope in scopes if scope.get("resourceRules"))
            excluded = [scope.get("excludeResourceRules") for scope in scopes]
            terms = objects.without(spec, "matchConstraints"), bound.get("paramRef"), excluded
            name = f"'{key.name}' with binding '{objects.name(binding)}'"
            keys, conditions = (key, objects.key(binding)), spec.get("matchConditions") or []
            yield Check(name, keys, rules, tuple(map(_scope, scopes)), terms, None, conditions)


def _scope(holder: Object) -> Object:
    return {field: holder.get(field) or {} for field in ("namespaceSelector", "objectSelector")}


def _selects(selector: Object, obj: Object | None) -> bool:
    """Whether the selector may match. It may, if either was not seen or cannot be read."""
    with suppress(InputError):
        return not (selector and obj) or selectors.from_spec(selector).matches(objects.labels(obj))
    return True
