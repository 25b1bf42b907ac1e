"""How a stand-in watches objects, and writes their status."""

import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from kubectl_rollsafe.cluster.api import Client
from kubectl_rollsafe.errors import ClusterError
from kubectl_rollsafe.kube import objects, resources
from kubectl_rollsafe.kube.objects import GroupKind, Object


def follow(api: Client, kind: GroupKind, react: Callable[[Object], None]) -> threading.Thread:
    """Calls `react` with each state of each object of a built-in kind, until `api` is closed."""

    def run() -> None:
        for change, obj in api.watch(resources.builtin_by_kind()[kind]):
            # A write that loses a race is redone on the event of the write that won.
            with suppress(ClusterError):
                if change != "DELETED":
                    react(obj)

    thread = threading.Thread(target=run, name=f"stand-in for {kind.kind}s", daemon=True)
    thread.start()
    return thread


def report(api: Client, obj: Object, status: Object, *, guard: str = "uid") -> None:
    """Sets status fields, provided that the metadata field `guard` is still the same."""
    api.patch(
        resources.builtin_by_kind()[objects.group_kind(obj)],
        objects.namespace(obj),
        objects.name(obj),
        {"metadata": {guard: obj["metadata"][guard]}, "status": status},
        patch_type="merge",
        subresource="status",
        dry_run=False,
    )


def condition(name: str, *, age: float = 0) -> Object:
    return {"type": name, "status": "True", "lastTransitionTime": timestamp(age)}


def timestamp(age: float = 0) -> str:
    return (datetime.now(UTC) - timedelta(seconds=age)).strftime("%Y-%m-%dT%H:%M:%SZ")
