"""Leader election, as client-go does it."""

import threading
import time
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime

from .api import MERGE, Api, path

_SECONDS = 15


@contextmanager
def held(namespace, name):
    """Waits for the Lease, and renews it until the block ends. A killed holder leaves it taken."""
    api, holder, over = Api(), uuid.uuid4().hex, threading.Event()
    while not _claim(api, namespace, name, holder):
        time.sleep(0.5)

    def renew():
        while not over.wait(1):
            _claim(api, namespace, name, holder)

    renewing = threading.Thread(target=renew, daemon=True)
    renewing.start()
    try:
        yield
    finally:
        over.set()
        renewing.join()
        api.call("PATCH", path("Lease", namespace, name), {"spec": {"holderIdentity": ""}}, MERGE)


def _claim(api, namespace, name, holder):
    now = datetime.now(UTC)
    renewed = now.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    spec = {"holderIdentity": holder, "leaseDurationSeconds": _SECONDS, "renewTime": renewed}
    code, lease = api.call("GET", path("Lease", namespace, name))
    if code == 404:
        new = {"metadata": {"name": name}, "spec": spec}
        return api.call("POST", path("Lease", namespace), new)[0] == 201
    if lease["spec"].get("holderIdentity") not in (None, "", holder):
        age = now - datetime.fromisoformat(lease["spec"]["renewTime"])
        if age.total_seconds() < _SECONDS:
            return False
    return api.call("PUT", path("Lease", namespace, name), {**lease, "spec": spec})[0] == 200
