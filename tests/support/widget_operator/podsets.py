"""A second loop, like Strimzi's: it makes the pods that a PodSet holds, and reads no Widget."""

import threading
import time
from functools import cache

from . import renders
from .api import Api, path


@cache
def start(namespace):
    threading.Thread(target=_run, args=(Api(), namespace), daemon=True).start()


def _run(api, namespace):
    while True:
        for pod_set in api.call("GET", path("PodSet", namespace))[1]["items"]:
            owners = renders.head(pod_set, "v1", "Pod")["metadata"]["ownerReferences"]
            for pod in pod_set["spec"]["pods"]:
                if api.call("GET", path("Pod", namespace, pod["metadata"]["name"]))[0] == 404:
                    pod["metadata"]["ownerReferences"] = owners
                    api.call("POST", path("Pod", namespace), pod)
        time.sleep(0.1)
