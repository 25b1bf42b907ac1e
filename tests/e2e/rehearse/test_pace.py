"""How many pods stay up, where the operator deletes them itself."""

from tests.support.cli import findings
from tests.support.widgets import STATEFUL_SET, Widgets, becoming


def test_only_an_operator_that_really_waits_keeps_pods_up(plane, namespace, tmp_path):
    def in_turn(until, **more):
        return becoming("in-turn", STATEFUL_SET, until=until, **more)

    # The widget, and how many of its two pods stay up when pods are slow.
    cases = {
        "careful": (in_turn("replaced"), 1),
        "together": (becoming("recreate", STATEFUL_SET), 0),
        "pausing": (in_turn("paused"), 0),
        "blind-to-ending": (in_turn("ready"), 0),
        # Nothing shows how it would go on, or what it would do if the database answered.
        "halfway": (in_turn("never"), None),
        "calling": (in_turn("replaced", calls=True), None),
    }
    widgets = Widgets(plane, namespace, tmp_path, **{n: spec for n, (spec, _) in cases.items()})

    answer = widgets.rehearse("assorted", settle="2s")

    assert answer.workload_outcomes == dict.fromkeys(cases, "restart")
    found = {name: item["availability"] for name, item in answer.workloads.items()}
    assert {n: a and a["lowest"] for n, a in found.items()} == {n: c[1] for n, c in cases.items()}
    assert found["careful"] == {"desired": 2, "lowest": 1, "steps": 2}
    down = {name for name, item in answer.workloads.items() if "downtime" in findings(item)}
    assert down == {"together", "pausing", "blind-to-ending"}
