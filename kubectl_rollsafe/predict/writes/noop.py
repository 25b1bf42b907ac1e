"""When a server dry-run could only confirm that nothing changes.

A server-side apply is sent even for an unchanged object, and so is a patch that only restates a
list. A fleet would cost a request for each.
"""

from collections.abc import Sequence
from functools import cached_property

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import objects, sight, webhooks
from kubectl_rollsafe.kube.objects import GroupKind, Object
from kubectl_rollsafe.kube.resources import Resource
from kubectl_rollsafe.kube.server import apply, noop
from kubectl_rollsafe.operators.requests import Request

# A judgment: with fewer objects, reading the admission rules saves nothing.
WORTHWHILE = 50

# The admission built into the server, which cannot be listed, leaves these alone when unchanged.
_PLAIN = {
    *(GroupKind("apps", kind) for kind in ("DaemonSet", "Deployment", "StatefulSet")),
    *(GroupKind("", kind) for kind in ("ConfigMap", "Secret", "Service")),
}
_EVERYTHING = {"operations": ["*"], "apiGroups": ["*"], "resources": ["*"]}


class NoopCheck:
    def __init__(self, live: Live) -> None:
        self._live = live

    def fits(self, resource: Resource, current: Object, request: Request) -> bool:
        """Whether the request is proven to change nothing, and no admission could see it."""
        is_provable = request.patch_type in ("apply", "strategic") and not request.takeover
        if not is_provable or resource.group_kind not in _PLAIN:
            return False
        if any(webhooks.covers(rule, resource) for rule in self._rules):
            return False
        if request.patch_type == "strategic":
            return noop.restates(current, request.body, self._live.minor)
        manager = request.manager or apply.KUBECTL
        return noop.is_proven(current, request.body, manager=manager, minor=self._live.minor)

    @cached_property
    def _rules(self) -> Sequence[Object]:
        """The match rules of every webhook and policy. What cannot be read matches anything."""
        client, group = self._live.client, webhooks.MUTATING.group
        if client is None or any(name.startswith(group) for name in client.undiscovered):
            return [_EVERYTHING]
        try:
            with sight.glancing():
                configured = self._all(webhooks.CONFIGURATIONS)
                policies = self._all(webhooks.POLICIES)
        except UndecidedError:
            return [_EVERYTHING]
        hooks = [hook for obj in configured for hook in obj.get("webhooks") or ()]
        matches = [objects.dig(policy, "spec", "matchConstraints") for policy in policies]
        return [
            *(rule for hook in hooks for rule in hook.get("rules") or ()),
            *(rule for m in matches for rule in objects.dig(m, "resourceRules") or [_EVERYTHING]),
        ]

    def _all(self, kinds: Sequence[GroupKind]) -> list[Object]:
        served = map(self._live.resource_for, kinds)
        return [obj for resource in served if resource for obj in self._live.list(resource, None)]
