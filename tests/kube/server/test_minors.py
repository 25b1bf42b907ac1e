"""Edits whose fate depends on the server's version. TEST_MINOR picks the server that is asked."""

import pytest

from kubectl_rollsafe.kube import mergepatch, objects
from kubectl_rollsafe.kube.causes import RefusedError
from kubectl_rollsafe.kube.server import storage, unknown
from tests.support.builders import custom, workload

WEB, SET = workload(), workload("StatefulSet")
SERVICE = custom({"ports": [{"port": 80}]}, "Service") | {"apiVersion": "v1"}
TARGET = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
SCALER = custom({"maxReplicas": 2, "scaleTargetRef": TARGET}, "HorizontalPodAutoscaler") | {
    "apiVersion": "autoscaling/v2"
}
IMAGE = workload(
    container={"volumeMounts": [{"name": "data", "mountPath": "/data"}]},
    volumes=[{"name": "data", "image": {"reference": "data:1"}}],
)


def edit(obj, **spec):
    return obj, mergepatch.apply(obj, {"spec": spec})


EDITS = {
    "history limit": edit(SET, revisionHistoryLimit=3),
    "max unavailable": edit(SET, updateStrategy={"rollingUpdate": {"maxUnavailable": 2}}),
    "same node": edit(SERVICE, trafficDistribution="PreferSameNode"),
    "tolerance": edit(SCALER, behavior={"scaleUp": {"tolerance": "50m"}}),
    "image volume": (WEB, IMAGE),
    "stop signal": (WEB, workload(container={"lifecycle": {"stopSignal": "SIGINT"}})),
    "zero sleep": (WEB, workload(container={"lifecycle": {"preStop": {"sleep": {"seconds": 0}}}})),
    "search": (WEB, workload(dnsConfig={"searches": ["_a.example.com"]})),
    "restart policy": (WEB, workload(container={"restartPolicy": "Always"})),
    "mount option": (WEB, workload(securityContext={"seLinuxChangePolicy": "MountOption"})),
    "misplaced": (WEB, workload(container={"imagePullSecrets": []})),
}


@pytest.mark.parametrize("name", EDITS)
def test_the_model_agrees_with_the_server(oracle, name):
    first, body = EDITS[name]
    live, minor = oracle.create(first), oracle.plane.minor
    found = unknown.fields(body, live, minor, None)
    _, _, strict = oracle.dry_run("PUT", "&fieldValidation=Strict", body, None)
    assert ("unknown field" in strict.get("message", "")) == bool(found)
    _, status, real = oracle.dry_run("PUT", "", body, None)
    oracle.agree(
        status, real, lambda: storage.update(live, unknown.dropped(body, found), minor=minor), ()
    )


@pytest.mark.parametrize(
    ("name", "refused", "accepted"),
    [
        ("history limit", 32, 33),
        ("same node", 33, 34),
        ("zero sleep", 32, 33),
        ("search", 32, 33),
        ("restart policy", 33, 34),
    ],
)
def test_the_minor_from_which_real_servers_accept_it(name, refused, accepted):
    first, body = EDITS[name]
    with pytest.raises(RefusedError):
        storage.update(storage.create(first, minor=refused), body, minor=refused)
    assert objects.name(storage.update(storage.create(first, minor=accepted), body, minor=accepted))


@pytest.mark.parametrize(("minor", "count"), [(34, 1), (None, 0), (28, 0), (99, 0)])
def test_a_field_is_unknown_only_where_the_table_covers_the_server(minor, count):
    assert len(unknown.fields(EDITS["misplaced"][1], None, minor, None)) == count
