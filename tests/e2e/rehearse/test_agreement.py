"""One event gets one verdict, whether it is previewed, rehearsed or verified."""

import pytest

from tests.support import cli
from tests.support.widget_operator import renders
from tests.support.widget_operator.versions import VERSIONS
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

# The widget, how many of its pods really go, the outcome, and the paths of the causes.
EVENTS = {
    "image": (becoming("image", DEPLOYMENT), 2, "restart", [IMAGE]),
    "reordered": (becoming("reorder", STATEFUL_SET), 2, "restart", ["spec.template.spec.volumes"]),
    "paused": (becoming("image", DEPLOYMENT), 0, "deferred", [IMAGE]),
    "manual": (becoming("image", ON_DELETE), 0, "deferred", [IMAGE]),
    "labelled": (becoming("label", DEPLOYMENT), 0, "in-place", ["metadata.labels.tier"]),
    "shrunk": (becoming("shrink", STATEFUL_SET), 1, "in-place", ["spec.replicas"]),
    "pod-image": (becoming("image", POD), 1, "restart", [POD_IMAGE]),
    "pod-label": (becoming("label", POD), 1, "restart", ["metadata.labels.tier"]),
    "pod-same": (becoming("recreate", POD), 1, "restart", ["metadata.uid"]),
    "retired": (becoming("retire", DEPLOYMENT), 2, "delete", []),
}


@pytest.fixture
def three_ways(plane, namespace, tmp_path):
    """The answer of each command to the upgrade to `assorted`, which is really made."""

    def manifests(name, version_of):
        found = [(widget, version_of(widget)) for widget in plane.list("Widget", namespace)]
        wanted = [renders.workload(w, VERSIONS[v][1]) for w, v in found if v != "retire"]
        return cli.save(tmp_path / name, *wanted)

    def answers(widgets, gone, *flags):
        snapshot = widgets.snapshot()
        new = manifests("new.json", lambda widget: widget["spec"]["next"])
        old = manifests("old.json", lambda _: "v1")
        profile = widgets.profile(write="replace", kinds={"Pod": {"write": "recreate"}})
        files = ("-n", namespace, "-f", new, "--previous", old, *profile)
        preview = cli.Answer(plane.rollsafe("preview", *files, "-o", "json", *flags))
        rehearsal = widgets.rehearse("assorted", *flags)
        assert widgets.upgrade("assorted", gone) == gone
        return {
            "preview": preview,
            "rehearse": rehearsal,
            "verify": widgets.verify(snapshot, *flags),
        }

    return answers


def test_outcomes_causes_and_approvals_are_the_same(three_ways, plane, namespace, tmp_path):
    widgets = Widgets(plane, namespace, tmp_path, **{name: e[0] for name, e in EVENTS.items()})
    widgets.edit("widget", "paused", {"spec": {"paused": True}})
    widgets.upgrade("v1")
    approval = widgets.accept({"pod/pod-image": {"paths": [POD_IMAGE]}})

    answers = three_ways(widgets, {name: e[1] for name, e in EVENTS.items()}, *approval)

    found = {
        (command, name): (item["outcome"], sorted(cli.causes(item)))
        for command, answer in answers.items()
        for name, item in answer.workloads.items()
    }
    expected = {(command, name): EVENTS[name][2:] for command in answers for name in EVENTS}
    # Only a rehearsal knows that the operator may delete pods, and it then expects that.
    assert found == expected | {("rehearse", "manual"): ("restart", [IMAGE])}
    accepted = {n for a in answers.values() for n, i in a.workloads.items() if i["accepted"]}
    assert accepted == {"pod-image"}
    assert all(answer.item("pod/pod-image")["accepted"] for answer in answers.values())
