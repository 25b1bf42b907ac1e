"""Whose edit a change undoes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from kubectl_rollsafe.kube import differences, gojson, objects, paths, podspecs
from kubectl_rollsafe.kube.causes import Cause, Reason, RefusedError
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.server import storage
from kubectl_rollsafe.operators import authorship

ADMISSION = "admission"

_EDITS = (Reason.CHANGED, Reason.REMOVED, Reason.ADDED)
# The API server gives a Service these, and takes them back with its type.
_ALLOCATED = (
    *("nodePort", "healthCheckNodePort", "clusterIP", "clusterIPs"),
    *("externalTrafficPolicy", "allocateLoadBalancerNodePorts"),
)


@dataclass(frozen=True)
class Intent:
    """What a writer asks for now and, where known, what it asked for last time."""

    wanted: Object
    recorded: Object | None = None
    minor: int | None = None

    def decoded(self, live: Object) -> tuple[Object | None, Object]:
        """The recorded and the wanted manifest with defaults, so that they compare by meaning."""
        return self._decoded(self.recorded, live), self._decoded(self.wanted, live) or self.wanted

    def _decoded(self, manifest: Object | None, live: Object) -> Object | None:
        if manifest is None:
            return None
        typed = {**manifest, "apiVersion": live["apiVersion"], "kind": live["kind"]}
        try:
            return storage.defaulted({"metadata": {}, **typed}, minor=self.minor)
        except RefusedError:
            return None


def attribute(causes: Iterable[Cause], live: Object, intent: Intent) -> tuple[Cause, ...]:
    """The same causes, with those that only undo someone else's edit marked as foreign."""
    recorded, wanted = intent.decoded(live)
    principals = authorship.principals(live)
    return tuple(
        _attributed(cause, live, principals, recorded, wanted) if cause.reason in _EDITS else cause
        for cause in causes
    )


def _attributed(
    cause: Cause, live: Object, principals: list[Object], recorded: Object | None, wanted: Object
) -> Cause:
    path = cause.path
    others = authorship.editors(live, path) if principals else []
    before, after = (paths.get(obj, path) for obj in (recorded, wanted))
    unmoved = recorded is not None and objects.same(before, after)
    # Setting a new value of its own is the writer's change, whoever held the field.
    if others and (unmoved or recorded is None or cause.reason == Reason.REMOVED):
        return _foreign(cause, others[0])
    if path[-1] in _ALLOCATED and objects.group_kind(live) == ("", "Service"):
        return cause
    if cause.reason == Reason.REMOVED and before is None and authorship.is_injected(live, path):
        return _foreign(cause, ADMISSION)
    if unmoved and (after is not None or cause.reason == Reason.REMOVED):
        # Admission edits what it is sent, and the sender stays the owner.
        is_pod = objects.group_kind(live) == podspecs.POD
        return _foreign(cause, ADMISSION if is_pod and principals else None)
    return cause


def _foreign(cause: Cause, manager: str | None) -> Cause:
    return replace(cause, reason=Reason.FOREIGN, manager=manager, note=_atomic_list_note(cause))


def _atomic_list_note(cause: Cause) -> str | None:
    if not (isinstance(cause.before, list) and isinstance(cause.after, list)):
        return None
    own = set(map(differences.identity, cause.after))
    injected = [entry for entry in cause.before if differences.identity(entry) not in own]
    if not injected:
        return None
    entries = ", ".join(map(gojson.dumps, injected))
    return f"this list has no merge key, so it is compared and written whole; injected: {entries}"
