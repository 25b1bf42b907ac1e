"""The loop shared by everything that stands in for a missing part of Kubernetes."""

import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from kubectl_rollsafe.cluster.sandbox import session
from kubectl_rollsafe.cluster.sandbox.session import Session
from kubectl_rollsafe.kube.objects import Object


def follow(api: Session, path: str, react: Callable[[Object], None]) -> threading.Thread:
    """Calls `react` with each state of each object under `path`, until `api` is closed."""

    def run() -> None:
        for change, obj in api.watch(path):
            if change != "DELETED":
                with suppress(*session.DISCONNECTED):
                    react(obj)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
