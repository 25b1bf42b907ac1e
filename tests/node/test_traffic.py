"""Whether the gate fails just those changes that lose real requests through kube-proxy."""

import time
from contextlib import ExitStack

from kubectl_rollsafe.kube import objects
from tests.node import apps
from tests.support import builders, cli
from tests.support.changes import traffic

NONE, SOME, ALL = "none", "some", "all from then on"


def app(name, *, to=8080, port=80, selector=None, serves=(8080, "http"), labels=None, **fields):
    """A workload of two pods and its Service."""
    made = apps.workload(name=name, container=apps.server(*serves), **fields)
    made = builders.labelled(made, labels or {}, "spec", "template")
    return made, traffic.service(("http", port, to), name=name, selector=selector or {"app": name})


FIRST = {"kind": "StatefulSet", "selector": {"statefulset.kubernetes.io/pod-name": "first-0"}}
RECREATE = {"spec": {"strategy": {"type": "Recreate"}}}
TIER = {"selector": {"tier": "front"}, "labels": {"tier": "front"}}
# What is installed, what the change sets, the finding, and the requests that fail.
CHANGES = {
    "image": ({}, {"image": "app:2"}, None, NONE),
    "to-a-name": ({}, {"to": "http"}, None, NONE),
    "behind-a-name": ({"to": "http"}, {"serves": (9090, "http")}, None, NONE),
    "recreate": (RECREATE, {"image": "app:2"}, "downtime", SOME),
    "first": (FIRST, {"image": "app:2"}, "downtime", SOME),
    "both-move": ({}, {"to": 9090, "serves": (9090, "http")}, "traffic-lost", SOME),
    "both-renamed": (
        {"to": "http"},
        {"to": "www", "serves": (8080, "www")},
        "service-loses-pods",
        SOME,
    ),
    "new-label": ({}, TIER, "service-loses-pods", SOME),
    "target-moves": ({}, {"to": 9090}, "traffic-lost", ALL),
    "pods-move": ({}, {"serves": (9090, "http")}, "traffic-lost", ALL),
    "port-moves": ({}, {"port": 81}, "traffic-lost", ALL),
    "unknown-name": ({}, {"to": "www"}, "service-loses-pods", ALL),
    "selector": ({}, {"selector": {"app": "none"}}, "service-loses-pods", ALL),
}


def test_the_gate_passes_just_the_changes_that_lose_no_request(stage, figure):
    old = [obj for name, (was, *_) in CHANGES.items() for obj in app(name, **was)]
    new = [obj for name, (was, now, *_) in CHANGES.items() for obj in app(name, **was | now)]
    apps.install(stage, *old)
    services = stage.plane.list("Service", stage.namespace)

    answer = stage.preview(*new, flags=apps.GATE)
    with ExitStack() as stack:
        results = {
            objects.name(each): stack.enter_context(apps.requests(each["spec"]["clusterIP"]))
            for each in services
        }
        apps.install(stage, *new)
        time.sleep(8)

    real, predicted = {}, {}
    for name, answered in results.items():
        real[name] = NONE if all(answered) else SOME if answered[-1] else ALL
        items = [item for item in answer.items if item["name"] == name]
        blocking = [item for item in items if item["disruptive"] and not item["accepted"]]
        predicted[name] = {code for item in blocking for code in cli.findings(item)}, bool(blocking)
        figure(f"traffic {name}: {answered.count(False)} of {len(answered)} requests failed")
    assert real == {name: lost for name, (*_, lost) in CHANGES.items()}
    assert predicted == {
        name: ({code} - {None}, lost != NONE) for name, (*_, code, lost) in CHANGES.items()
    }
