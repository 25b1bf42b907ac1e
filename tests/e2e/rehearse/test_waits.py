"""Operators that wait before they roll. The real runs are the same, with shorter waits."""

from tests.support.widgets import DEPLOYMENT, STATEFUL_SET, Widgets, becoming


def test_the_default_watch_outlasts_the_usual_waits(plane, namespace, tmp_path):
    specs = {
        "requeued": becoming("requeue", STATEFUL_SET, after=10),
        "resynced": becoming("resync", DEPLOYMENT, after=15),
        "busy": becoming("work", DEPLOYMENT, after=5),
    }
    specs |= {f"turn-{n}": becoming("take-turns", DEPLOYMENT, after=10 * n) for n in range(4)}
    widgets = Widgets(plane, namespace, tmp_path, **specs)

    answer = widgets.rehearse("assorted", settle=None)

    gone = dict.fromkeys(specs, 2)
    assert widgets.upgrade("assorted", gone, TIME_SCALE="0.05") == gone
    assert (answer.code, answer.workload_outcomes) == (1, dict.fromkeys(specs, "restart"))
    assert answer.replaced == gone
    assert answer.report["operator"]["watched"] >= 30
