"""Pods that serve HTTP, and ways to see what happens to them."""

import http.client
import json
import threading
import time
from contextlib import closing, contextmanager

from kubectl_rollsafe.kube import objects
from tests.support import builders
from tests.support.plane import wait_for

GATE = ("--fail-on", "downtime")
# In seconds, on a busy machine.
_LONGEST_ROLL, _LONGEST_TRAFFIC = 300, 450


def server(port=8080, port_name="http", script=None, **fields):
    """A container that answers two seconds after its start, and for a moment after its stop."""
    script = script or f"trap exit TERM; sleep 2; httpd -f -p {port} -h /www & wait"
    # A busy machine must not make a pod unready.
    patience = {"timeoutSeconds": 10, "failureThreshold": 10}
    return {
        "command": ["/bin/sh", "-c", script],
        "ports": [{"name": port_name, "containerPort": port}],
        "readinessProbe": {"httpGet": {"port": port}, "periodSeconds": 1, **patience},
        # kube-proxy needs that long to hear that the pod is going.
        "lifecycle": {"preStop": {"sleep": {"seconds": 3}}},
    } | fields


def workload(kind="Deployment", name="web", *, container=None, spec=None, **fields):
    made = builders.workload(kind, name, container=container or server(), **fields)
    return builders.patched(made, spec=spec or {})


def install(stage, *manifests):
    """Applies them, and waits until every workload has rolled and every pod is ready."""
    stage.apply(*manifests)
    stage.plane.settle(stage.namespace, _LONGEST_ROLL)
    wait_for(lambda: all(map(is_up, pods(stage))), "the pods")


def pods(stage, app=None):
    found = stage.plane.list("Pod", stage.namespace)
    return [pod for pod in found if app in (None, objects.labels(pod).get("app"))]


def is_up(pod):
    conditions = pod["status"].get("conditions", ())
    is_ready = any((c["type"], c["status"]) == ("Ready", "True") for c in conditions)
    return is_ready and "deletionTimestamp" not in pod["metadata"]


def restarts(pod):
    """For each container that has been restarted, how often."""
    statuses = (
        *pod["status"].get("initContainerStatuses", ()),
        *pod["status"]["containerStatuses"],
    )
    return {each["name"]: each["restartCount"] for each in statuses if each["restartCount"]}


@contextmanager
def history(stage):
    """Yields a list that, after the block, has the pods as they were after each change in it."""
    path = stage.plane.path("Pod", stage.namespace)
    listed = stage.plane.must("GET", path)
    now = {objects.uid(pod): pod for pod in listed["items"]}
    yield (states := [list(now.values())])
    query = f"watch=1&timeoutSeconds=3&resourceVersion={listed['metadata']['resourceVersion']}"
    for line in stage.plane.kubectl("get", "--raw", f"{path}?{query}").stdout.splitlines():
        event = json.loads(line)
        assert event["type"] != "ERROR", event
        now[uid := objects.uid(event["object"])] = event["object"]
        if event["type"] == "DELETED":
            del now[uid]
        states.append(list(now.values()))


def answers(address, port=80):
    with closing(http.client.HTTPConnection(address, port, timeout=3)) as connection:
        try:
            connection.request("GET", "/")
            return connection.getresponse().read() == b"ok"
        except (OSError, http.client.HTTPException):
            return False


@contextmanager
def requests(address):
    """Sends five requests a second during the block. Yields a list of whether each was answered."""
    wait_for(lambda: answers(address), f"an answer from {address}")
    results, done, deadline = [], threading.Event(), time.monotonic() + _LONGEST_TRAFFIC

    def send():
        while not done.wait(0.2) and time.monotonic() < deadline:
            results.append(answers(address))

    (thread := threading.Thread(target=send)).start()
    try:
        yield results
    finally:
        done.set()
        thread.join()
