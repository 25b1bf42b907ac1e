from random import Random

import pytest

from kubectl_rollsafe.kube import fieldsets, paths

APP = 'k:{"name":"app"}'
POD = {
    "metadata": {
        "labels": {"a.b/c": "1", "team": "x"},
        "finalizers": ["first", "a<b"],
        "managedFields": [
            {
                "manager": "operator",
                "fieldsV1": {
                    "f:metadata": {"f:labels": {"f:a.b/c": {}}},
                    "f:spec": {
                        "f:nodeSelector": {},
                        "f:containers": {
                            APP: {
                                ".": {},
                                "f:args": {},
                                "f:resources": {},
                                "f:ports": {'k:{"containerPort":53,"protocol":"UDP"}': {}},
                            }
                        },
                    },
                },
            },
            {
                "manager": "tuner",
                "fieldsV1": {
                    "f:metadata": {"f:finalizers": {'v:"a\\u003cb"': {}}},
                    "f:spec": {"f:containers": {APP: {"f:resources": {"f:limits": {"f:cpu": {}}}}}},
                },
            },
        ],
    },
    "spec": {
        "nodeSelector": {"zone": "a"},
        "containers": [
            {"name": "injected", "args": ["x"]},
            {
                "name": "app",
                "args": ["x", "y"],
                "ports": [{"containerPort": 53, "protocol": "UDP", "name": "dns"}],
                "resources": {"limits": {"cpu": "1", "memory": "1Gi"}},
            },
        ],
    },
}


@pytest.mark.parametrize(
    ("path", "managers"),
    [
        ('metadata.labels["a.b/c"]', ["operator"]),
        ("metadata.labels.team", []),
        ("metadata.finalizers[0]", []),
        ("metadata.finalizers[1]", ["tuner"]),
        ("spec", ["operator", "tuner"]),
        ("spec.nodeSelector.zone", ["operator"]),
        ("spec.containers[name=injected]", []),
        ("spec.containers[0].args", []),
        ("spec.containers[1].args[1]", ["operator"]),
        ("spec.containers[*].args", ["operator"]),
        ("spec.containers[name=app].ports[name=dns]", ["operator"]),
        ("spec.containers[name=app].ports[containerPort=53].name", []),
        ("spec.containers[name=app].resources.limits.cpu", ["tuner"]),
        ("spec.containers[name=app].resources.limits.memory", []),
    ],
)
def test_managers(path, managers):
    assert fieldsets.managers(POD, paths.parse(path)) == managers


def test_nobody_owns_anything_without_managed_fields():
    assert fieldsets.managers({"spec": {"replicas": 1}}, ("spec", "replicas")) == []


def test_owned_lists_leaves():
    assert [paths.render(path) for path in fieldsets.owned(POD, "operator")] == [
        'metadata.labels["a.b/c"]',
        "spec.containers[name=app].args",
        "spec.containers[name=app].ports[containerPort=53]",
        "spec.containers[name=app].resources",
        "spec.nodeSelector",
    ]
    assert fieldsets.owned(POD, "tuner")[0] == ("metadata", "finalizers", 1)


def test_a_set_survives_encoding():
    elements = ["f:a", "f:.", APP, fieldsets.value_element("<é>"), fieldsets.key_element({"n": 1})]
    for seed in range(200):
        rng = Random(seed)
        fields = {tuple(rng.choices(elements, k=rng.randint(1, 3))) for _ in range(12)}
        assert fieldsets.decode({"fieldsV1": fieldsets.encode(fields)}) == fields
