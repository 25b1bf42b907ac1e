"""From the body of a write to the object that is stored, or to a refusal."""

from collections.abc import Iterator
from typing import Any

from kubectl_rollsafe.kube import bookkeeping, gotypes, objects, roundtrip, wellknown
from kubectl_rollsafe.kube.gotypes import GoType
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.server import (
    admission,
    defaults,
    gates,
    immutability,
    metadata,
    refusals,
    schemas,
    semantic,
    services,
    validation,
)

_SERVER_SET = (
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "selfLink",
)


def defaulted(obj: Object, *, minor: int | None = None, crd: Object | None = None) -> Object:
    """The object as the server decodes it. Raises RefusedError for a value of the wrong type."""
    if gotype := gotypes.of(obj, minor):
        # Ownership is the bulk of an object, and has neither defaults nor a spelling.
        decoded: Object = _decoded(bookkeeping.unmanaged(obj), gotype)
        if owners := objects.dig(obj, "metadata", "managedFields"):
            decoded["metadata"]["managedFields"] = owners
        return decoded
    header = _decoded(obj.get("metadata"), gotypes.named("ObjectMeta", minor), "metadata")
    decoded = obj | {"metadata": header}
    schema = schemas.of(obj, crd)
    return schemas.conform(decoded, schema) if schema else decoded


def defaulted_template(template: Object) -> Object:
    """A pod template with the defaults that the server gives one of its own."""
    decoded: Object = _decoded(template, gotypes.named("PodTemplateSpec"))
    return decoded


def _decoded(value: Any, gotype: GoType, *at: str) -> Any:
    try:
        decoded = roundtrip.through(value, gotype)
        defaults.fill(decoded, gotype)
    except roundtrip.DecodeError as error:
        refusals.refuse(refusals.invalid([((*at, *error.path), error.problem)]))
    return decoded


def keeps_status(obj: Object, *, minor: int | None = None, crd: Object | None = None) -> bool:
    """Whether a write leaves the status alone. Without its CRD, a custom resource's is taken to."""
    if gotypes.of(obj, minor) or not (version := schemas.version(obj, crd)):
        return True
    return objects.dig(version, "subresources", "status") is not None


def create(body: Object, *, minor: int | None = None, crd: Object | None = None) -> Object:
    """What a POST stores, short of what is drawn or allocated: uid, times, addresses, status."""
    new = defaulted(body, minor=minor, crd=crd)
    new["metadata"] = {k: v for k, v in new["metadata"].items() if k not in _SERVER_SET}
    if keeps_status(new, minor=minor, crd=crd):
        new.pop("status", None)
    problems: list[refusals.Problem] = []
    if gotype := gotypes.of(new, minor):
        new = gates.enforced(new, None, minor)
        problems += validation.name_problems(new)
        if new["kind"] == "Pod":
            admission.admit_new(new, gotype.minor)
        elif new["kind"] == "DaemonSet":
            new["metadata"].setdefault("annotations", {}).setdefault(
                wellknown.TEMPLATE_GENERATION, "1"
            )
    refusals.refuse(refusals.invalid([*problems, *_problems(new, gotype, crd)]))
    return new


def update(
    live: Object, body: Object, *, minor: int | None = None, crd: Object | None = None
) -> Object:
    """What a PUT of `body` stores. A patch comes to the same, once it is applied to `live`."""
    gotype = gotypes.of(body, minor)
    old = defaulted(live, minor=minor, crd=crd)
    new = defaulted(body, minor=minor, crd=crd)
    _keep_server_fields(new, old)
    if keeps_status(new, minor=minor, crd=crd):
        new.pop("status", None)
        if "status" in live:
            new["status"] = live["status"]
    if gotype:
        new = gates.enforced(new, old, minor)
        _prepare(new, old, gotype)
    if not objects.same(_content(old), _content(new)) or old["metadata"] != new["metadata"]:
        _check_update(old, new, gotype, crd)
    if "generation" in old["metadata"] and _is_new_generation(old, new, gotype, crd):
        new["metadata"]["generation"] += 1
    return new


def _content(obj: Object) -> Object:
    return {name: value for name, value in obj.items() if name not in ("metadata", "apiVersion")}


def _keep_server_fields(new: Object, old: Object) -> None:
    """Copies the server's own fields from `old`. A manifest's stale ones are ignored."""
    was = old["metadata"]
    inherited = {k: was[k] for k in ("name", "namespace", "managedFields") if k in was}
    declared = {k: v for k, v in new["metadata"].items() if k not in _SERVER_SET}
    new["metadata"] = inherited | declared | {k: was[k] for k in _SERVER_SET if k in was}


def _prepare(new: Object, old: Object, gotype: GoType) -> None:
    match new["kind"]:
        case "Pod":
            admission.admit_update(new, old)
        case "Service":
            services.carry_over(new["spec"], old["spec"])
        case "Namespace":
            new["spec"] = old["spec"]
        case "DaemonSet":
            _count_template(new, old, gotype)
        case "StatefulSet":
            _default_max_unavailable(new, old)


def _count_template(new: Object, old: Object, gotype: GoType) -> None:
    stored = objects.annotations(old).get(wellknown.TEMPLATE_GENERATION, "")
    at = ("spec", "template")
    same = semantic.equal(
        objects.dig(old, *at), objects.dig(new, *at), semantic.member(gotype, *at)
    )
    if stored.isascii() and stored.isdigit():
        count = str(int(stored) + (not same))
        new["metadata"].setdefault("annotations", {})[wellknown.TEMPLATE_GENERATION] = count


def _default_max_unavailable(new: Object, old: Object) -> None:
    """Sets that default if the live object shows that its feature gate is on."""
    at = ("spec", "updateStrategy", "rollingUpdate")
    if objects.dig(old, *at, "maxUnavailable") is not None and objects.dig(new, *at):
        objects.dig(new, *at).setdefault("maxUnavailable", 1)


def _check_update(old: Object, new: Object, gotype: GoType | None, crd: Object | None) -> None:
    causes = []
    if gotype:
        causes += immutability.violations(old, new, gotype)
    elif schema := schemas.of(new, crd):
        for at, before, after in schemas.frozen_changes(old, new, schema):
            causes += refusals.immutable(before, after, None, at)
    if problems := list(_problems(new, gotype, crd)):
        # What the server has stored once it accepts again, whatever our rules say.
        tolerated = set(_problems(old, gotype, crd))
        causes += refusals.invalid(problem for problem in problems if problem not in tolerated)
    refusals.refuse(causes)


def _problems(obj: Object, gotype: GoType | None, crd: Object | None) -> Iterator[refusals.Problem]:
    yield from metadata.problems(obj["metadata"], ("metadata",))
    if gotype:
        yield from validation.problems(obj, gotype.minor)
    elif schema := schemas.of(obj, crd):
        yield from schemas.problems(obj, schema)


def _is_new_generation(old: Object, new: Object, gotype: GoType | None, crd: Object | None) -> bool:
    # A Deployment's annotations are copied to its ReplicaSets, so they count as its spec.
    annotated = objects.annotations(old) != objects.annotations(new)
    if gotype and new["kind"] == "Deployment" and annotated:
        return True
    before, after = _content(old), _content(new)
    if keeps_status(new, crd=crd):
        before, after = objects.without(before, "status"), objects.without(after, "status")
    return not semantic.equal(before, after, gotype)
