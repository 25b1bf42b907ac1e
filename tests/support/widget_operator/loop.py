"""The main loop: every resource is reconciled in each round."""

import itertools
import os
import sys
import time
from collections import defaultdict

from . import GROUP, lease, settings, webhooks
from .api import Api, path
from .reconcile import Widget
from .versions import VERSIONS


def run(release, namespace):
    if release == "crash":
        sys.exit("fatal: no licence for widgets")
    api, kind = Api(), "Gadget" if release == "gadgets" else "Widget"
    if settings.flags().certificates:
        webhooks.start(api)
    with lease.held(os.environ.get("LEASE_NAMESPACE", namespace), f"{kind.lower()}-operator"):
        started = time.monotonic()
        memories = defaultdict(lambda: {"started": started})
        for number in itertools.count():
            resources = _list(api, kind, namespace)
            print(f"reconciling {len(resources)} {kind.lower()}s", flush=True)
            for resource in resources if release != "idle" else ():
                field = {"assorted": "next", "former": "now"}.get(release)
                version = resource["spec"].get(field, "v1") if field else release
                if _is_held(resource, version):
                    continue
                act, changes = VERSIONS["v1" if version == "die" else version]
                act(Widget(api, resource, changes, memories[resource["metadata"]["uid"]]))
            if release == "die":
                sys.exit("panic: out of widgets")
            print(f"round {number} done", flush=True)
            time.sleep(0.2)


def _is_held(resource, version):
    return resource["spec"].get("held") and version != "heedless"


def _list(api, kind, namespace):
    if settings.flags().read_v2:
        return _list_v2(api, namespace)
    # The label keeps it off the Widgets of other tests.
    everywhere = f"{path(kind)}?labelSelector=operator%3D{namespace}"
    code, found = api.call(
        "GET", everywhere if os.environ.get("EVERYWHERE") else path(kind, namespace)
    )
    if code != 200:
        sys.exit(f"cannot list {kind.lower()}s: {code}")
    return found["items"]


def _list_v2(api, namespace):
    """The server answers only once it has reached the conversion webhook."""
    while (answer := api.call("GET", f"/apis/{GROUP}/v2/namespaces/{namespace}/widgets"))[0] != 200:
        print(f"cannot list widgets at v2: {answer[1]['message']}", flush=True)
        time.sleep(0.5)
    return [{**widget, "spec": widget["spec"]["wrapped"]} for widget in answer[1]["items"]]
