"""Follows the audit log, to tell what the operator wrote and whether it is still getting on."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, BinaryIO

from kubectl_rollsafe.kube import bookkeeping, objects, podspecs
from kubectl_rollsafe.kube.objects import GroupKind, Key, Object
from kubectl_rollsafe.kube.resources import CRD
from kubectl_rollsafe.sandbox import store
from kubectl_rollsafe.sandbox.controlplane import OPERATOR, STAND_IN
from kubectl_rollsafe.sandbox.plan import AuditedRequest, ObjectLog

_READS = ["get", "list", "watch"]
_CHATTER = [
    {"group": "", "resources": ["events"]},
    {"group": "events.k8s.io"},
    {"group": "authentication.k8s.io"},
    {"group": "authorization.k8s.io"},
]
AUDIT_RULES: list[Object] = [
    {"level": "None", "resources": _CHATTER},
    {"level": "Metadata", "users": [OPERATOR], "resources": [{"group": "coordination.k8s.io"}]},
    {"level": "Metadata", "users": [OPERATOR], "verbs": _READS},
    {"level": "RequestResponse", "users": [OPERATOR]},
    {"level": "Metadata", "users": [STAND_IN], "verbs": ["create", "patch", "delete"]},
    {"level": "None"},
]
LEASE = GroupKind("coordination.k8s.io", "Lease")
_LEADER_ANNOTATION = "control-plane.alpha.kubernetes.io/leader"

# A judgment: an object written more often than this is going round in circles, and waiting for
# it to go quiet would only run into the timeout.
_PATIENCE = 8
_OWN_SUBRESOURCES = ("", "scale", "eviction", "resize", "ephemeralcontainers")
_REFUSALS = (400, 403, 413, 422)


class AuditLog:
    """For one run of the operator."""

    def __init__(self, log: BinaryIO, types: store.Store, state: Mapping[Key, Object]) -> None:
        self.histories: dict[Key, ObjectLog] = {}
        self.read: set[GroupKind] = set()
        self.connected = False
        self._log = log
        self._types = types
        self._initial = state
        self._state = dict(state)
        self._asked: set[tuple[Any, ...]] = set()
        self._steps: Counter[tuple[Any, ...]] = Counter()
        self._circling = False
        self._peers = Counter(map(_family, state.values()))

    def advance(self) -> bool:
        """Takes in what was logged since the last call. True if any of it was progress."""
        return sum(map(self._take, self._events())) > 0

    def _events(self) -> Iterator[Object]:
        while (line := self._log.readline()).endswith(b"\n"):
            yield json.loads(line)
        self._log.seek(-len(line), 1)

    def _take(self, event: Object) -> bool:
        target = event.get("objectRef") or {}
        if event["user"]["username"] == STAND_IN:
            # It gives the operator something to react to, unless it only feeds a loop.
            return not self._circling
        self.connected = True
        kind = self._types.kind_of(target.get("apiGroup", ""), target.get("resource", ""))
        question = (event["verb"], event["requestURI"].partition("?")[0], target.get("name"))
        is_new = question not in self._asked
        self._asked.add(question)
        if kind is None or kind == LEASE:
            return is_new
        if event["verb"] in _READS:
            self.read.add(kind)
            return is_new and self._is_known(kind, target)
        if "dryRun=" in event["requestURI"]:
            return is_new
        progress = sum(self._note(key, write) for key, write in _writes(event, kind))
        return progress > 0 or (is_new and self._is_known(kind, target))

    def _is_known(self, kind: GroupKind, target: Object) -> bool:
        """Asking about objects with ever new names must not keep a run alive."""
        name = target.get("name")
        return not name or Key(*kind, target.get("namespace", ""), name) in self._initial

    def _note(self, key: Key, write: AuditedRequest) -> bool:
        before = self._state.get(key)
        result = _whole(before, write)
        if result and is_lock(result):
            return False
        if write.subresource not in _OWN_SUBRESOURCES:
            if not (write.subresource == "status" and result and before):
                return False
            self._state[key] = result
            return _version(result) != _version(before) and self._step((key, "status"))
        if not write.accepted:
            if _is_refusal(write):
                self.histories.setdefault(key, ObjectLog()).refused = write
            return False
        history = self.histories.setdefault(key, ObjectLog())
        history.written = True
        # A deletion is often the operator's answer to a refusal, which then explains it.
        history.refused = history.refused if write.removes or write.verb == "create" else None
        history.render = write if _carries_render(write, result) else history.render
        if not (write.removes or _differs(before, result)):
            return False
        subject = result or before or {}
        history.changes[_PATIENCE:] = [replace(write, result=subject)]
        self._state.pop(key, None)
        self._state |= {} if write.removes else {key: subject}
        if key.group_kind == CRD and not write.removes:
            self._types.learn(subject)
        return self._step(_family(subject))

    def _step(self, family: tuple[Any, ...]) -> bool:
        self._steps[family] += 1
        self._circling = self._steps[family] > _PATIENCE * max(1, self._peers[family])
        return not self._circling


def is_lock(obj: Object) -> bool:
    """Older operators elect their leader in a ConfigMap or Endpoints."""
    return objects.group_kind(obj) == LEASE or _LEADER_ANNOTATION in objects.annotations(obj)


def _family(obj: Object) -> tuple[Any, ...]:
    """An object and its replacements under generated names."""
    key = objects.key(obj)
    stem = objects.dig(obj, "metadata", "generateName")
    return key._replace(name=stem) if stem else key


def _writes(event: Object, kind: GroupKind) -> Iterator[tuple[Key, AuditedRequest]]:
    target, status = event["objectRef"], event.get("responseStatus") or {}
    body, answer = event.get("requestObject"), event.get("responseObject") or {}
    code, subresource = status.get("code", 500), target.get("subresource", "")
    if event["verb"] == "deletecollection":
        for item in answer.get("items") or ():
            obj = {"apiVersion": answer["apiVersion"], "kind": kind.kind, **item}
            yield objects.key(obj), AuditedRequest("delete", "", code, body, obj)
        return
    result = answer if answer.get("kind") not in ("Status", None) else None
    name = target.get("name") or objects.name(result or {})
    name = name or objects.dig(body, "metadata", "generateName") or ""
    namespace = "" if kind.kind == "Namespace" else target.get("namespace", "")
    verb = "delete" if subresource == "eviction" else event["verb"]
    if verb == "delete" and _is_dry_run(body):
        return
    refusal = {**status, **answer} if code >= 300 else None
    yield (
        Key(*kind, namespace, name),
        AuditedRequest(verb, subresource, code, body, result, refusal),
    )


def _is_refusal(write: AuditedRequest) -> bool:
    """As against a lost race, or the deletion of what is not there."""
    if write.code == 409:
        return bool(objects.dig(write.refusal, "details", "causes"))  # fields that others own
    return write.code in _REFUSALS or (write.subresource, write.code) == ("eviction", 429)


def _is_dry_run(options: Any) -> bool:
    return bool(objects.dig(options, "dryRun") or objects.dig(options, "deleteOptions", "dryRun"))


def _whole(before: Object | None, write: AuditedRequest) -> Object | None:
    """The object after a write whose answer may be only a part of it."""
    answer = write.result
    if not (answer and before):
        return answer
    if write.subresource == "scale":
        return objects.with_value(before, ("spec", "replicas"), answer["spec"].get("replicas", 0))
    if answer["kind"] == "PartialObjectMetadata":
        return {**before, "metadata": answer["metadata"]}
    return answer


def _version(obj: Object) -> str:
    return str(obj["metadata"].get("resourceVersion"))


def _differs(before: Object | None, after: Object | None) -> bool:
    if before is None or after is None:
        return after is not None
    old, new = (
        objects.without(bookkeeping.without_server_fields(o), "apiVersion") for o in (before, after)
    )
    return objects.uid(before) != objects.uid(after) or not objects.same(old, new)


def _carries_render(write: AuditedRequest, result: Object | None) -> bool:
    if write.subresource or write.removes or not result:
        return False
    if write.verb != "patch":
        return True
    is_applied = isinstance(write.body, dict) and "kind" in write.body
    return is_applied and (not podspecs.template(result) or bool(podspecs.template(write.body)))
