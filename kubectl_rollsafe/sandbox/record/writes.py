"""Turns a logged write into whole objects, though its answer may be a part, list or Status."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

from kubectl_rollsafe.cluster.api import PatchType
from kubectl_rollsafe.kube import bookkeeping, objects
from kubectl_rollsafe.kube.objects import Key, Object
from kubectl_rollsafe.kube.resources import Resource
from kubectl_rollsafe.sandbox.network import relay
from kubectl_rollsafe.sandbox.plane.etcd import Etcd
from kubectl_rollsafe.sandbox.record.auditlog import OPERATOR, Event
from kubectl_rollsafe.sandbox.record.mirror import Mirror
from kubectl_rollsafe.sandbox.results import Actor, AuditedRequest, Verb

_PARTIAL = "PartialObjectMetadata"


@dataclass(frozen=True)
class LoggedWrite:
    request: AuditedRequest
    before: Object | None
    # Whether the object no longer exists.
    ends: bool = False


def of(
    event: Event, resource: Resource, mirror: Mirror, store: Etcd, started: float
) -> Iterator[LoggedWrite]:
    """A write for each object that the request touches; none for a dry run."""
    removes = event.verb.startswith("delete") or event.subresource == "eviction"
    if "dryRun" in event.query or (removes and _is_dry_run(event.body)):
        return
    common: dict[str, Any] = {
        "actor": Actor.OPERATOR if event.user == OPERATOR else Actor.CONTROLLER,
        "seconds": max(0.0, event.time - started),
        "verb": cast(Verb, "delete" if removes else event.verb),
        "subresource": event.subresource,
        "patch_type": cast(PatchType | None, event.query.get(relay.PATCH_TYPE)),
        "code": event.code,
        "body": _delete_options(event) if event.verb.startswith("delete") else event.body,
    }
    if event.code >= 300:
        name = event.name or objects.dig(event.body, "metadata", "generateName") or ""
        key = Key(*resource.group_kind, event.namespace, name)
        refusal = {**event.status, **event.answer}
        yield LoggedWrite(AuditedRequest(key=key, refusal=refusal, changed=False, **common), None)
        return
    is_many = event.verb == "deletecollection"
    for answer in event.answer.get("items") or () if is_many else [event.answer]:
        place = (objects.namespace(answer) or event.namespace) if resource.namespaced else ""
        key = Key(*resource.group_kind, place, objects.name(answer) or event.name)
        before = mirror.before(key, event.began, answer)
        if removes:
            result = _last_held(key, resource, before or mirror.last(key), answer)
            changed = not objects.dig(before, "metadata", "deletionTimestamp")
            ends = event.subresource != "eviction" and not _lingers(answer)
        else:
            result = _whole(event, key, resource, before, store)
            changed = _differs(before, result)
            ends = "deletionTimestamp" in result["metadata"] and not _lingers(result)
        yield LoggedWrite(
            AuditedRequest(key=key, result=result, changed=changed, **common), before, ends
        )


def _is_dry_run(options: Any) -> bool:
    return bool(objects.dig(options, "dryRun") or objects.dig(options, "deleteOptions", "dryRun"))


def _delete_options(event: Event) -> Any:
    """A deletion's options: its body, or else those in its query."""
    if event.body is not None:
        return event.body
    options: Object = {k: v for k, v in event.query.items() if k == "propagationPolicy"}
    if event.query.get("orphanDependents", "false").lower() not in ("false", "0"):
        options["orphanDependents"] = True
    return options


def _lingers(obj: Object) -> bool:
    metadata = obj.get("metadata") or {}
    waits = metadata.get("finalizers") or metadata.get("deletionGracePeriodSeconds")
    return bool(metadata.get("deletionTimestamp") and waits)


def _last_held(key: Key, resource: Resource, known: Object | None, answer: Object) -> Object:
    if objects.uid(answer):
        # The items of a list come without their type.
        rest = known or {} if answer.keys() <= {"apiVersion", "kind", "metadata"} else answer
        return {"apiVersion": resource.api_version, **rest, "kind": key.kind} | {
            "metadata": answer["metadata"]
        }
    uid = objects.dig(answer, "details", "uid")
    if known and uid in (None, objects.uid(known)):
        return known
    return objects.with_value(_named(key, resource), ("metadata", "uid"), uid or "")


def _whole(
    event: Event, key: Key, resource: Resource, before: Object | None, store: Etcd
) -> Object:
    answer = event.answer
    if answer.get("kind") == key.kind:
        return answer
    if before and answer.get("kind") == _PARTIAL and _is_about_metadata(event.body):
        return {**before, "metadata": answer["metadata"]}
    if before and answer.get("kind") == "Scale":
        replicas = objects.dig(answer, "spec", "replicas") or 0
        path = store.replicas_path(key.group_kind)
        metadata = before["metadata"] | {"resourceVersion": answer["metadata"]["resourceVersion"]}
        if objects.dig(before, *path) != replicas:
            metadata["generation"] = metadata.get("generation", 0) + 1
        return objects.with_value({**before, "metadata": metadata}, path, replicas)
    return store.get(key) or before or _named(key, resource)


def _is_about_metadata(patch: Any) -> bool:
    if isinstance(patch, list):
        return all(str(objects.dig(step, "path")).startswith("/metadata/") for step in patch)
    return isinstance(patch, dict) and patch.keys() <= {"metadata"}


def _named(key: Key, resource: Resource) -> Object:
    metadata = {"name": key.name, **({"namespace": key.namespace} if key.namespace else {})}
    return {"apiVersion": resource.api_version, "kind": key.kind, "metadata": metadata}


def _differs(before: Object | None, after: Object) -> bool:
    if before is None or objects.uid(before) != objects.uid(after):
        return True
    old, new = (
        {**bookkeeping.without_server_fields(obj), "apiVersion": "", "status": obj.get("status")}
        for obj in (before, after)
    )
    return not objects.same(old, new)
