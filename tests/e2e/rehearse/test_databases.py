"""Operators that replace pods themselves, and only once a database has answered."""

import pytest

from tests.support.cli import causes
from tests.support.widget_operator import RENDERED
from tests.support.widgets import (
    DEPLOYMENT,
    IMAGE,
    ON_DELETE,
    POD,
    POD_IMAGE,
    POD_SET,
    Widgets,
    becoming,
)

RECORD = {"record": {"path": f'metadata.annotations["{RENDERED}"]'}}
KINDS = {
    "Pod": {"restartsBy": RECORD, "unreadyInProbe": True},
    "PodSet": {"restartsBy": RECORD, "holdsPods": "spec.pods"},
    "StatefulSet": {"restartsBy": "template", "deletesOutdated": True},
    "Deployment": {"restartsBy": {"ownerState": {"path": "status.state", "values": ["Rolling"]}}},
}


@pytest.fixture
def install(plane, namespace, tmp_path):
    return lambda **specs: Widgets(plane, namespace, tmp_path, **specs)


def test_the_profile_says_what_decides_and_no_database_is_needed(install):
    shapes = {"bare": POD, "held": POD_SET, "manual": ON_DELETE}
    widgets = install(
        **{f"{name}-same": becoming("healthy-same", spec) for name, spec in shapes.items()},
        **{f"{name}-new": becoming("healthy-image", spec) for name, spec in shapes.items()},
        follower=becoming("follow", POD, leader="bare-same"),
        silent=becoming("healthy-same", DEPLOYMENT),
        announced=becoming("announce", DEPLOYMENT),
        unrecorded=becoming("legacy", POD),
    )

    answer = widgets.rehearse("assorted", *widgets.profile(kinds=KINDS, cannotSee=["the moon"]))

    rolled = {"bare-new": 1, "held-new": 1, "manual-new": 2, "announced": 2}
    calm = dict.fromkeys(["bare-same", "held-same", "manual-same", "follower", "silent"], "none")
    expected = {**calm, **dict.fromkeys(rolled, "restart"), "unrecorded": "unknown"}
    assert answer.workload_outcomes == expected
    assert {name: answer.workloads[name]["pods"]["replaced"] for name in rolled} == rolled
    assert {name: list(causes(answer.workloads[name])) for name in rolled} == {
        "bare-new": [POD_IMAGE],
        "held-new": [POD_IMAGE],
        "manual-new": [IMAGE],
        "announced": ["status.state"],
    }
    assert RENDERED in answer.workloads["unrecorded"]["findings"][0]["message"]
    assert "With widgets, no rehearsal or preview sees the moon." in answer.report["notes"]

    with widgets.databases() as answering:
        really = widgets.upgrade("assorted", rolled, **answering)
    assert {name: count for name, count in really.items() if count} == rolled
