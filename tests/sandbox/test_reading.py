"""A second read of a large kind fetches only what has changed, and shares the rest."""

import json

from kubectl_rollsafe.kube.objects import GroupKind
from kubectl_rollsafe.sandbox.plane.etcd import Etcd
from kubectl_rollsafe.sandbox.sharing import Parts
from tests.support import builders

KINDS = [GroupKind("", "ConfigMap")]


def test_a_second_read_gives_what_a_first_would(plane, namespace):
    for number in range(20):
        plane.create(builders.config_map({"a": "1"}, f"map-{number}"), namespace)
    store = Etcd(plane.servers)
    first = store.read(KINDS)
    plane.must("PATCH", plane.path("cm", namespace, "map-0"), {"data": {"a": "2"}})
    plane.must("DELETE", plane.path("cm", namespace, "map-1"))
    plane.create(builders.config_map({}, "new"), namespace)

    second, fresh = (
        {key: obj for key, obj in each.read(KINDS).items() if key.namespace == namespace}
        for each in (store, Etcd(plane.servers))
    )

    assert second == fresh
    assert {key.name for key in second if second[key] is not first.get(key)} == {"map-0", "new"}


def test_only_parts_that_are_written_alike_are_shared():
    specs = [{"a": 1}, {"a": True}, {"a": 1.0}, {"a": 1, "b": 2}, {"b": 2, "a": 1}, {"a": 1}]
    parts = Parts()
    shared = [parts.shared({"spec": spec})["spec"] for spec in specs]
    assert json.dumps(shared) == json.dumps(specs)
    assert shared[0] is shared[-1]
