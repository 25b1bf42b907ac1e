"""Holding one of an operator's settings, and naming the chart's value for it."""

import json

import pytest

from kubectl_rollsafe.commands.rehearse.avoid import charts, settings
from kubectl_rollsafe.files.manifests.documents import Document, HelmOutput
from kubectl_rollsafe.kube import objects
from tests.support import builders, releases

IMAGE = "registry.example/acme/operator:2.0"


def operator(**container):
    return builders.placed(builders.workload(image=IMAGE, container=container))


def container_of(workload):
    return workload["spec"]["template"]["spec"]["containers"][0]


def differences(installed, shipped):
    pair = container_of(installed), container_of(shipped)
    return list(settings.differences(*pair, objects.key(shipped)))


def held(release, found):
    return [each.obj for each in settings.applied([Document(o, "") for o in release], found)]


@pytest.mark.parametrize(
    ("section", "installed", "shipped", "names"),
    [
        ("args", ["run", "--a=1", "--b=1"], ["run", "--a=2", "--b=1"], ["--a"]),
        ("args", ["--a", "1", "--b"], ["--a", "2", "--b"], ["--a"]),
        ("args", ["--a=1", "--a=2", "--b"], ["--a=1", "--b"], ["--a"]),
        ("args", ["--a"], ["--a", "--new"], ["--new"]),
        ("command", ["/manager", "--a", "--gone=1"], ["/manager", "--a"], ["--gone"]),
        ("env", [{"name": "A", "value": "1"}], [releases.field("A", "spec.nodeName")], ["A"]),
    ],
)
def test_holding_every_difference_gives_the_installed_settings(section, installed, shipped, names):
    old, new = operator(**{section: installed}), operator(**{section: shipped})
    found = differences(old, new)
    assert [each.name for each in found] == names
    assert held([new], found) == [old]


def test_another_spelling_or_another_program_is_no_setting():
    written = releases.field("HOME", "metadata.namespace")
    stored = objects.with_value(written, ("valueFrom", "fieldRef", "apiVersion"), "v1")
    old = operator(command=["/old"], args=["--a", "1"], env=[stored, {"name": "B"}])
    new = operator(command=["/new"], args=["--a=1"], env=[written, {"name": "B", "value": ""}])
    assert differences(old, new) == []


def test_only_the_operators_own_container_is_edited():
    new = operator(args=["--a=2"])
    twin = objects.with_value(new, ("metadata", "name"), "twin")
    assert held([new, twin], differences(operator(args=["--a=1"]), new))[1] == twin


def test_a_bundle_is_edited_where_it_embeds_the_operator():
    old, new = operator(args=["--a=1"]), operator(args=["--a=2"])
    before, after = (json.loads(releases.bundle(o)["manifests/version.yaml"]) for o in (old, new))
    assert held([after], differences(old, new)) == [before]


def test_a_pin_takes_the_place_of_a_shipped_value_or_is_added():
    new = operator(command=["/manager", "--a", "2"])
    pins = (
        settings.pinned(container_of(new), objects.key(new), n, "1") for n in ("--a", "--b", "C")
    )
    variable = {"name": "C", "value": "1"}
    assert held([new], pins) == [
        operator(command=["/manager", "--a=1"], args=["--b=1"], env=[variable])
    ]


OWN = {"repository": "acme/operator", "tag": "2.0"}
SIDECAR = {"repository": "acme/sidecar", "tag": ""}


@pytest.mark.parametrize(
    ("argument", "values", "expected"),
    [
        ("--image=quay.io/acme/sidecar:2", {"image": OWN, "side": SIDECAR}, "side.tag"),
        ("--image=acme/sidecar:2", {"side": SIDECAR | {"tag": "3"}}, None),
        ("--image=acme/sidecar:2", {"images": {"side": "acme/sidecar:2"}}, "images.side"),
        ("--image=acme/sidecar:2", {"args": ["-v", "--image=acme/sidecar:2"]}, "args[1]"),
        ("--image=acme/sidecar:2", {"a": "acme/sidecar:2", "b": "acme/sidecar:2"}, None),
        ("--strict-mode=true", {"rbac": True, "strictMode": True}, "strictMode"),
        ("--workers=2", {"replicaCount": 2}, None),
        # To hold the operator's own tag is not to upgrade.
        ("--agent-version=2.0", {"image": OWN}, None),
        ("--image=acme/operator:reloader-2.0", {"image": OWN | {"tag": ""}}, None),
    ],
)
def test_a_charts_value_is_named_only_where_one_fits(argument, values, expected):
    new = operator(args=[argument])
    (setting,) = differences(operator(), new)
    release = HelmOutput("acme", "prod", 2, "pending-upgrade", None, values=values)
    assert charts.value_of(setting, [Document(new, "", release=release)]) == expected
