from pathlib import Path

import pytest

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.sandbox.images.fetching import Image
from kubectl_rollsafe.sandbox.pods import environment, volumes
from kubectl_rollsafe.sandbox.pods.environment import MissingError
from kubectl_rollsafe.sandbox.pods.volumes import File
from tests.support.sandboxes import made, pod

POD = pod("op-1", "10.0.0.7", {"labels": {"b": "2", "a": 'say "1"'}})
HELD = [
    made("ConfigMap", "settings", data={"A": "1", "B": "$(A)"}, binaryData={"raw": "AP8="}),
    made("Secret", "login", data={"password": "aHVudGVyMg=="}),
]
LOOKUP = {objects.key(obj): obj for obj in HELD}.get


def taken(name, **source):
    return {"name": name, "valueFrom": source}


def test_variables_are_resolved_in_the_kubelets_order():
    container = {
        "resources": {"limits": {"cpu": "1500m", "memory": "1Gi"}},
        "envFrom": [
            {"configMapRef": {"name": "settings"}, "prefix": "S_"},
            {"secretRef": {"name": "absent", "optional": True}},
        ],
        "env": [
            {"name": "S_A", "value": "$(S_A)+$(LATER)+$$(S_A)"},
            taken("LATER", secretKeyRef={"name": "login", "key": "password"}),
            taken("UNSET", configMapKeyRef={"name": "settings", "key": "C", "optional": True}),
            taken("IP", fieldRef={"fieldPath": "status.podIP"}),
            taken("LABEL", fieldRef={"fieldPath": "metadata.labels['b']"}),
            taken("CORES", resourceFieldRef={"resource": "limits.cpu", "divisor": "0"}),
            taken("MIB", resourceFieldRef={"resource": "requests.memory", "divisor": "1Mi"}),
        ],
    }
    assert environment.variables(POD, container, LOOKUP, {}) == {
        "S_A": "1+$(LATER)+$(S_A)",
        "S_B": "$(A)",
        "LATER": "hunter2",
        "IP": "10.0.0.7",
        "LABEL": "2",
        "CORES": "2",
        "MIB": "1024",
    }


@pytest.mark.parametrize(
    ("name", "key", "named"),
    [
        ("absent", "password", "^secret/absent$"),
        ("login", "user", "^the key user of secret/login$"),
    ],
)
def test_what_is_missing_is_named(name, key, named):
    container = {"env": [taken("X", secretKeyRef={"name": name, "key": key})]}
    with pytest.raises(MissingError, match=named):
        environment.variables(POD, container, LOOKUP, {})


@pytest.mark.parametrize(
    ("container", "entrypoint", "local", "expected"),
    [
        ({}, ["/op"], [], "/op --default"),
        ({"args": ["--x=$(X)"]}, ["/op"], [], "/op --x=1"),
        ({"command": ["/other"]}, ["/op"], [], "/other"),
        ({"command": ["/op", "run"], "args": ["-v"]}, [], ["py", "op.py"], "py op.py run -v"),
        ({"args": ["-v"]}, ["/tini", "/op"], ["./op"], "./op -v"),
        ({"args": ["/op", "-v"]}, [], ["./op"], "./op -v"),
    ],
)
def test_the_command(container, entrypoint, local, expected):
    image = Image("op", "", Path(), entrypoint, cmd=["--default"])
    assert environment.command(container, image, local, {"X": "1"}) == expected.split()


def test_a_projected_volume():
    sources = [
        {
            "configMap": {
                "name": "settings",
                "items": [{"key": "raw", "path": "a/b", "mode": 0o755}],
            }
        },
        {"secret": {"name": "login"}},
        {"secret": {"name": "absent", "optional": True, "items": [{"key": "k", "path": "k"}]}},
        {"downwardAPI": {"items": [{"path": "l", "fieldRef": {"fieldPath": "metadata.labels"}}]}},
        {"serviceAccountToken": {"path": "token", "audience": "vault"}},
    ]
    volume = {"projected": {"defaultMode": 0o440, "sources": sources}}
    assert volumes.files(POD, volume, LOOKUP, "for {}".format) == {
        "a/b": File(b"\x00\xff", 0o755),
        "password": File(b"hunter2", 0o440),
        "l": File(b'a="say \\"1\\""\nb="2"', 0o440),
        "token": File(b"for vault", 0o440),
    }


def test_a_folder_follows_its_source_and_keeps_files_inside(tmp_path):
    folder = volumes.Folder(tmp_path / "volume")
    folder.hold({"kept": File(b"1", 0o644), "dropped": File(b"1", 0o644)})
    folder.hold({"kept": File(b"2", 0o644), "a/../../../out": File(b"2", 0o644)})
    assert {p.name: p.read_text() for p in folder.path.glob("[!.]*")} == {"kept": "2"}
    assert list(tmp_path.iterdir()) == [folder.path]
