"""An equal render is not enough where the operator may be waiting, and each doubt has a way out."""

import json

import pytest

from tests.support.cli import causes
from tests.support.widget_operator import MANAGER, STAMP
from tests.support.widgets import (
    DEPLOYMENT,
    IMAGE,
    ON_DELETE,
    POD,
    POD_IMAGE,
    STATEFUL_SET,
    Widgets,
    becoming,
)

STAMP_PATH = f'spec.template.metadata.annotations["{STAMP}"]'
CALLERS = {
    "by-pod": becoming("ping", STATEFUL_SET, call="pod"),
    "by-service": becoming("ping", STATEFUL_SET, call="service"),
    "by-name": becoming("ping", STATEFUL_SET, call="dns"),
    "by-exec": becoming("ping", STATEFUL_SET, call="exec"),
}
OTHERS = {
    "other-port": becoming("ping", STATEFUL_SET, call="pod", port=8008),
    "unready": becoming("unready", STATEFUL_SET),
    "stamped": becoming("v1", STATEFUL_SET),
    "steady": becoming("v1", STATEFUL_SET),
}


@pytest.fixture
def install(plane, namespace, tmp_path):
    def installed(**more):
        widgets = Widgets(plane, namespace, tmp_path, **CALLERS, **OTHERS, **more)
        for name in "by-service", "by-name":
            spec = {"selector": {"widget": name}, "ports": [{"port": 5432}]}
            service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}}
            plane.create({**service, "spec": spec}, namespace)
        stamp = {"spec": {"template": {"metadata": {"annotations": {STAMP: "last year"}}}}}
        widgets.edit("sts", "stamped", stamp, manager=MANAGER)
        return widgets

    return installed


def test_what_nothing_answers_is_unknown_and_is_named(install):
    widgets = install()

    answer = widgets.rehearse("assorted")

    expected = dict.fromkeys([*CALLERS, "other-port", "unready"], "unknown")
    assert answer.workload_outcomes == {**expected, "stamped": "deferred", "steady": "none"}
    assert list(causes(answer.workloads["stamped"])) == [STAMP_PATH]

    words = {
        **dict.fromkeys(["by-pod", "by-service", "by-name"], ("port 5432",)),
        "other-port": ("port 8008",),
        "by-exec": ("exec of true",),
        "unready": ("Ready",),
    }
    said = {name: json.dumps(answer.workloads[name]["findings"]) for name in words}
    assert {name: tuple(w for w in words[name] if w in said[name]) for name in words} == words
    assert "cannot reach the database" in " ".join(answer.report["operator"]["log"])


def test_a_profile_and_approvals_clear_every_doubt(install):
    held = {
        "web": becoming("gated", DEPLOYMENT),
        "manual": becoming("gated", ON_DELETE),
        "bare": becoming("gated", POD),
    }
    widgets = install(**held)
    profile = widgets.profile(harmlessCalls=[5432, "exec"], restartStamps=[STAMP])
    known = {"outcomes": ["unknown"], "reason": "It only reports this"}
    approvals = {
        "statefulset/other-port": known,
        "statefulset/unready": known,
        "deployment/web": {"paths": [IMAGE]},
        "statefulset/manual": {"paths": [IMAGE]},
        "pod/bare": {"paths": [POD_IMAGE]},
    }

    answer = widgets.rehearse("assorted", *profile, *widgets.accept(approvals))

    # Outside the sandbox, a Service's address or name would lead off this machine.
    for name in "by-service", "by-name":
        widgets.edit("widget", name, {"spec": {"call": "pod"}})
    with widgets.databases() as env:
        assert set(widgets.upgrade("assorted", **env).values()) == {0}
    assert answer.workload_outcomes == {
        **dict.fromkeys([*CALLERS, "stamped", "steady"], "none"),
        **dict.fromkeys(["other-port", "unready"], "unknown"),
        **dict.fromkeys(held, "deferred"),
    }
    accepted = {f"{i['kind'].lower()}/{i['name']}" for i in answer.items if i["accepted"]}
    assert (answer.code, accepted) == (0, set(approvals))
