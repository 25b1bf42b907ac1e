"""What webhooks would add to a stored custom resource, which they only see when it is written."""

from dataclasses import replace

from kubectl_rollsafe.cluster.live import Live
from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.impact.findings import Code
from kubectl_rollsafe.impact.results import Evidence, Item
from kubectl_rollsafe.kube import bookkeeping, differences, objects, paths
from kubectl_rollsafe.kube.causes import Cause, RefusedError
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.operators.requests import Request
from kubectl_rollsafe.predict.writes import dryrun

_STEPS = (
    "The operator may rely on those fields. A new webhook's defaults show only once it is "
    "installed. So pause the resource, upgrade, inspect again, save the resource (which can "
    "restart pods), and resume."
)


def check(live: Live, item: Item, obj: Object) -> Item:
    try:
        causes = _missing(live, obj)
    except (UndecidedError, RefusedError) as error:
        message = f"Whether webhooks would change it was not checked: {error}."
        step = "Run against the cluster, as a user who may patch it; it is only a dry-run."
        return item.finding(Code.DEFAULTS_NOT_CHECKED(message, step))
    item = replace(item, evidence=Evidence.SERVER)
    if not causes:
        return item
    fields = ", ".join(paths.render(cause.path) for cause in causes)
    finding = Code.DEFAULTS_NOT_STORED(
        f"A webhook never ran on this resource, and would set: {fields}.",
        _STEPS,
    )
    return item.explained(*causes).finding(finding)


def _missing(live: Live, obj: Object) -> list[Cause]:
    resource = live.resource(obj["apiVersion"], obj["kind"])
    if live.client is None or resource is None:
        raise UndecidedError("that takes a cluster", "")
    saved = dryrun.update(live.client, resource, obj, Request("merge", {}))
    if _version(saved) != _version(obj):
        obj = live.client.get(resource, objects.namespace(obj), objects.name(obj)) or obj
    return differences.between(bookkeeping.stripped(obj), bookkeeping.stripped(saved), None)


def _version(obj: Object) -> str | None:
    version: str | None = objects.dig(obj, "metadata", "resourceVersion")
    return version
