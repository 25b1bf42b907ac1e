"""Server dry-runs, with a refusal of the write told apart from a refusal to try it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from kubectl_rollsafe.cluster import refusals, status
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.kube import objects, paths
from kubectl_rollsafe.kube.causes import RefusedError
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.kube.resources import Resource
from kubectl_rollsafe.kube.server import unknown
from kubectl_rollsafe.operators.requests import Request

if TYPE_CHECKING:
    from kubectl_rollsafe.cluster.api import Client, Validation

_RACES = 3
# These are about who asks, and the operator is someone else.
_LACKS_RIGHTS = re.compile(
    r'User ".*" cannot \w+ resource|attempting to grant RBAC permissions'
    r"|cannot set (blockOwnerDeletion|an ownerRef)"
)
# The copy needs room beside the original; a namespace or account may come with the same release.
_CIRCUMSTANCE = re.compile(r"exceeded quota|already (allocated|exists)")
_NOT_THERE_YET = re.compile(r'(namespaces|serviceaccount) "[^"]*" not found')


class UnavailableError(UndecidedError):
    """The server will not try the write. `inherent`: not for any user, nor at any time."""

    def __init__(self, reason: str, next_step: str, *, inherent: bool = False) -> None:
        super().__init__(reason, next_step)
        self.inherent = inherent


def update(
    client: Client,
    resource: Resource,
    current: Object,
    request: Request,
    validation: Validation | None = None,
) -> Object:
    """What the server would store for the request.

    Raises `RefusedError` if it turns the write down, and `UndecidedError` if it cannot say.
    """
    namespace, name = objects.namespace(current), objects.name(current)
    with interpreted(resource):
        if request.patch_type is None:
            return _replace(client, resource, current, request, validation)
        return client.patch(
            resource,
            namespace,
            name,
            request.body,
            patch_type=request.patch_type,
            dry_run=True,
            field_manager=request.manager,
            force=request.force,
            validation=validation,
        )


def _replace(
    client: Client,
    resource: Resource,
    current: Object,
    request: Request,
    validation: Validation | None,
) -> Object:
    """What the server would store for a full update. It tries again if a status overtakes it."""
    for remaining in reversed(range(_RACES)):
        identity = {key: current["metadata"].get(key) for key in ("name", "resourceVersion")}
        body = {**request.body, "metadata": request.body["metadata"] | identity}
        try:
            return client.replace(
                resource, body, dry_run=True, field_manager=request.manager, validation=validation
            )
        except status.ConflictError:
            fresh = client.get(resource, objects.namespace(current), objects.name(current))
            current = fresh or current
            if not (fresh and remaining):
                break
    raise UnavailableError("the object kept changing", "Run again when it has settled.")


def create(
    client: Client,
    resource: Resource,
    body: Object,
    validation: Validation,
    *,
    beside_original: bool,
) -> Object:
    """What the server would store for a new object. It raises as `update` does.

    `beside_original` tries it under a generated name, since the object still exists.
    """
    name = objects.name(body)
    if beside_original and name:
        metadata = objects.without(body["metadata"], "name") | {"generateName": f"{name}-"}
        body = {**body, "metadata": metadata}
    try:
        with interpreted(resource):
            return client.create(resource, body, dry_run=True, validation=validation)
    except RefusedError as refusal:
        obstacle = _CIRCUMSTANCE if beside_original else _NOT_THERE_YET
        if found := obstacle.search(str(refusal)):
            raise UnavailableError(found[0], "", inherent=True) from refusal
        raise


def create_pod(client: Client, resource: Resource, pod: Object) -> Object:
    """The pod as admission leaves it. It raises as `update` does."""
    with interpreted(resource):
        return client.create(resource, pod, dry_run=True)


@contextmanager
def interpreted(resource: Resource) -> Iterator[None]:
    """Turns an `ApiError` into `RefusedError`, or into `UndecidedError` if it is no verdict."""
    try:
        yield
    except status.ApiError as error:
        if error.code == 401:
            raise
        if error.code == 403 and _LACKS_RIGHTS.search(error.message):
            step = f"Run as a user who may write {resource}, or use --dry-run client."
            raise UnavailableError(f"not allowed to write {resource}", step) from error
        if "does not support dry run" in error.message:
            raise UnavailableError(
                "a webhook does not support it", "Use --dry-run client."
            ) from error
        if _NOT_THERE_YET.search(error.message):
            raise RefusedError(error.message) from error
        if "strict decoding error" in error.message and (fields := _unknown_fields(error)):
            # The server's own message repeats the whole patch.
            names = ", ".join(map(paths.render, fields))
            raise RefusedError(f"unknown field {names}", tuple(unknown.causes(fields))) from error
        if not refusals.is_refusal(error):
            step = "Run again once the API server and its webhooks answer."
            raise UndecidedError(f"the server dry-run failed: {error.message}", step) from error
        raise RefusedError(error.message, refusals.causes(error)) from error


def _unknown_fields(error: status.ApiError) -> list[paths.Path]:
    named = re.findall(r'unknown field "([^"]+)"', error.message.rpartition("strict decoding")[2])
    return list(map(refusals.path, named))
