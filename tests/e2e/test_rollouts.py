"""The corners of each rollout rule, acted out before the real controllers."""

from tests.differential import runner
from tests.differential.cases import Case, Writer
from tests.differential.judge import Verdict

ON_DELETE = {"updateStrategy": {"type": "OnDelete"}}
PAUSED = {"paused": True}
NEW = {"image": "app:2"}
RESPELLED = {"memory": "1073741824"}


def partition(ordinal):
    return {"updateStrategy": {"rollingUpdate": {"partition": ordinal}}}


def verdict(outcome, replaced=0, disturbed=False):
    return Verdict(outcome, replaced, disturbed)


# The kind, its releases in turn (the last is previewed), and what that one does.
STORIES = {
    "respelled-deployment": ("Deployment", [{}, RESPELLED], verdict("in-place")),
    "respelled-daemonset": ("DaemonSet", [{}, RESPELLED], verdict("in-place")),
    "respelled-statefulset": ("StatefulSet", [{}, RESPELLED], verdict("restart", 2)),
    "paused": ("Deployment", [{}, PAUSED | NEW], verdict("deferred")),
    "resumed": ("Deployment", [{}, PAUSED | NEW, NEW], verdict("restart", 2)),
    "resumed-after-undo": ("Deployment", [{}, PAUSED | NEW, {}], verdict("in-place")),
    "rolled-back": ("Deployment", [{}, NEW, {}], verdict("restart", 2)),
    "no-replicas": ("Deployment", [{"replicas": 0}, {"replicas": 0} | NEW], verdict("in-place")),
    "shrunk-and-new": ("Deployment", [{}, {"replicas": 1} | NEW], verdict("restart", 1, True)),
    "repaced": ("Deployment", [{}, {"strategy": {"type": "Recreate"}}], verdict("in-place")),
    "canary": ("StatefulSet", [{}, partition(1) | NEW], verdict("restart", 1)),
    "all-held": ("StatefulSet", [{}, partition(2) | NEW], verdict("deferred")),
    "canary-promoted": ("StatefulSet", [{}, partition(1) | NEW, NEW], verdict("restart", 1)),
    "canary-undone": ("StatefulSet", [{}, partition(1) | NEW, {}], verdict("restart", 1)),
    "renumbered": ("StatefulSet", [{}, {"ordinals": {"start": 1}}], verdict("in-place", 0, True)),
    "on-delete": ("DaemonSet", [{}, ON_DELETE | NEW], verdict("deferred")),
    "on-delete-lifted": ("DaemonSet", [{}, ON_DELETE | NEW, NEW], verdict("restart", 2)),
    "on-delete-undone": ("DaemonSet", [{}, ON_DELETE | NEW, {}], verdict("in-place")),
    "respelled-after-undo": (
        "DaemonSet",
        [{}, ON_DELETE | NEW, {}, RESPELLED],
        verdict("restart", 2),
    ),
}


def manifest(kind, name, image="app:1", memory="1Gi", **spec):
    container = {"name": "app", "image": image, "resources": {"limits": {"memory": memory}}}
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}}
    usual = {"selector": {"matchLabels": {"app": name}}, "template": template}
    usual |= {} if kind == "DaemonSet" else {"replicas": 2}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": usual | spec}


def case(name):
    kind, releases, _ = STORIES[name]
    first, *between, desired = (manifest(kind, name, **release) for release in releases)
    second, *later = between or [None]
    # Further releases arrive as a patch that replaces the spec.
    late = tuple({"spec": {"$patch": "replace", **release["spec"]}} for release in later)
    return Case(first, Writer("replace"), (), second, late, desired, Writer("replace"))


def test_stories(plane):
    results = runner.run(plane, [case(name) for name in STORIES])
    expected = {name: story[2] for name, story in STORIES.items()}
    assert {result.case.name: result.observed for result in results} == expected
    assert {result.case.name: result.predicted for result in results} == expected
