"""What everything that stands in for a missing part of Kubernetes needs."""

import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from kubectl_rollsafe.kube import objects, resources
from kubectl_rollsafe.kube.objects import Object
from kubectl_rollsafe.sandbox import session
from kubectl_rollsafe.sandbox.session import Session

Reaction = Callable[[Object], None]


def follow(api: Session, path: str, react: Reaction, gone: Reaction = lambda _: None) -> None:
    """Calls `react` with each state of each object under `path`, until `api` is closed."""

    def run() -> None:
        for change, obj in api.watch(path):
            with suppress(*session.DISCONNECTED):
                (gone if change == "DELETED" else react)(obj)

    threading.Thread(target=run, daemon=True).start()


def report(api: Session, obj: Object, status: Object) -> None:
    """Sets status fields for the generation at hand. The server drops those that the kind lacks."""
    root = "/apis" if "/" in obj["apiVersion"] else "/api"
    place = f"{objects.namespace(obj)}/{resources.guess_plural(obj['kind'])}/{objects.name(obj)}"
    observed = {"observedGeneration": obj["metadata"].get("generation")}
    patch = {"metadata": {"uid": objects.uid(obj)}, "status": status | observed}
    api.request("PATCH", f"{root}/{obj['apiVersion']}/namespaces/{place}/status", patch)


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
