"""What the operator reads or changes beyond what -n and -l cover."""

import json

from tests.support import builders
from tests.support.cli import Answer, causes
from tests.support.plane import wait_for
from tests.support.widgets import DEPLOYMENT, IMAGE, Widgets, becoming


def settings(plane, tag):
    """A new namespace, with the ConfigMap from which the operator takes its image's tag."""
    namespace = plane.namespace()
    plane.create(builders.config_map({"tag": tag}, "settings"), namespace)
    return namespace


def test_a_bare_command_sees_other_namespaces_and_its_harm_there_counts(own_plane, tmp_path):
    plane, namespace = own_plane, own_plane.namespace()
    pinned, newer, next_door = settings(plane, "7"), settings(plane, "2"), plane.namespace()
    host = builders.config_map({}, "far-away")
    host["metadata"]["labels"] = {"hosts": namespace}
    plane.create(host, pinned)
    neighbours = Widgets(
        plane, next_door, tmp_path, theirs=becoming("image", DEPLOYMENT), idle=DEPLOYMENT
    )
    neighbours.edit("widget", "theirs", {"metadata": {"labels": {"operator": namespace}}})
    specs = {
        # With only this namespace, the first two would seem to change and the third to stay.
        "pinned": becoming("v1", DEPLOYMENT, tagFrom=pinned),
        "routed": becoming("v1", DEPLOYMENT, hostsFrom=namespace),
        "moved": becoming("centralise", DEPLOYMENT, settings=newer),
    }
    widgets = Widgets(plane, namespace, tmp_path, **specs)
    flags = ("-n", namespace, "-o", "json", "--settle", "2s", "--env", "EVERYWHERE=1")

    answer = Answer(plane.rollsafe("rehearse", *flags, "--", *widgets.command("assorted")))

    before = neighbours.pods()
    gone = {"pinned": 0, "routed": 0, "moved": 2}
    assert widgets.upgrade("assorted", gone, EVERYWHERE="1") == gone
    plane.settle(next_door)
    assert neighbours.replaced_since(before) == {"theirs": 2, "idle": 0}
    changed = {name: outcome for name, outcome in answer.outcomes.items() if outcome != "none"}
    assert changed == {"deployment/moved": "restart", "deployment/theirs": "restart"}
    assert answer.workloads.keys() == {*specs, "theirs"}
    assert causes(answer.workloads["moved"]) == {IMAGE: "changed"}
    assert (answer.code, answer.report["unseen"]) == (1, [])


def test_what_a_snapshot_lacks_is_not_seen(plane, namespace, tmp_path):
    newer = settings(plane, "2")
    widgets = Widgets(plane, namespace, tmp_path, moved={**DEPLOYMENT, "settings": newer})
    widgets.env |= {"EVERYWHERE": "1", "LEASE_NAMESPACE": newer}

    answer = widgets.rehearse("centralise", "--live", widgets.snapshot())

    assert widgets.upgrade("centralise", {"moved": 2}) == {"moved": 2}
    assert answer.code == 3
    # Its lease is not among them.
    listed, named = sorted(answer.report["unseen"], key=lambda gap: "settings" in gap["what"])
    assert "settings" in named["what"] and newer in json.dumps(named)
    assert "widgets.widgets.example.com everywhere" in listed["reason"]


def test_a_resource_that_a_second_operator_acts_on_is_unknown(plane, namespace, tmp_path):
    widgets = Widgets(plane, namespace, tmp_path, web={**DEPLOYMENT, "gadget": True})
    with widgets.running("gadgets"):
        wait_for(lambda: "web-gadget" in widgets.pods(), "the gadget's pods")

    answer = widgets.rehearse("annotate-gadget", "-l", "widget")

    assert widgets.upgrade("annotate-gadget") == {"web": 0, "web-gadget": 0}
    assert widgets.upgrade("gadgets") == {"web": 0, "web-gadget": 2}
    found = answer.outcomes
    assert (answer.code, found["deployment/web"], found["gadget/web-gadget"]) == (
        3,
        "none",
        "unknown",
    )
