"""Each start of the operator that counts as evidence must have been seen to its end."""

from dataclasses import replace

import pytest

from kubectl_rollsafe.commands.rehearse import coverage, injection
from kubectl_rollsafe.commands.rehearse.control.comparison import Control
from kubectl_rollsafe.commands.rehearse.gaps import Gaps
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.waits import Waits
from kubectl_rollsafe.files.snapshots import Header
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.operators.profiles.model import Behaviour
from kubectl_rollsafe.sandbox.copy import copying
from kubectl_rollsafe.sandbox.results import Actor, AuditedRequest, Ending, Loaded, Run, Saved
from tests.support import sandboxes
from tests.support.plane import definition


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ({}, []),
        ({"ending": Ending.FAILED}, ["failed before it was done"]),
        ({"calls_watched": False}, ["could not all be watched"]),
    ],
)
def test_the_second_start_counts_like_the_first(second, words):
    workload = sandboxes.workload("Deployment", "web")
    state = {objects.key(workload): workload}
    run = Run(Ending.QUIET, None, [], frozenset(), frozenset(), True, state, [], 1, 1)
    recording = Recording(
        Header(server_version=None, source="", taken="", namespaces=None, kinds=(), unseen=()),
        copying.prepare([workload]),
        Loaded(state, [], state, frozenset(), has_controllers=True),
        runs=[run, replace(run, **second)],
    )

    key = objects.key(workload)
    found = Gaps(recording, (), Control()).of_subject(key)
    found += Waits(recording, Control()).without_profile(key, Behaviour())

    assert len(found) == len(words)
    assert all(word in gap.reason for gap, word in zip(found, words, strict=True))


@pytest.mark.parametrize(("in_control", "count"), [(False, 1), (True, 0)])
def test_a_field_that_an_old_crd_drops_is_not_seen(in_control, count):
    crd, thing = definition("example.com", "Thing"), sandboxes.made("Thing", "one", spec={"a": 1})
    sent = thing | {"spec": {"a": 1, "new": {"b": 2}, "empty": {"c": ""}}}
    state = {objects.key(obj): obj for obj in (crd, thing)}
    request = AuditedRequest(
        Actor.OPERATOR, 0, objects.key(thing), "update", body=sent, result=thing
    )
    recording = Recording(
        Header(server_version=None, source="", taken="", namespaces=None, kinds=(), unseen=()),
        copying.prepare([crd, thing]),
        Loaded(state, [], state, frozenset(), has_controllers=True),
        runs=[Run(Ending.QUIET, None, [request], frozenset(), frozenset(), True, state, [], 1, 1)],
    )

    found = Gaps(recording, (), Control(recording if in_control else None)).unseen()

    assert [gap.reason for gap in found] == [
        "it writes spec.new, which the installed CRD drops"
    ] * count


@pytest.mark.parametrize(
    ("cluster", "fields", "advice"),
    [
        ("v1.34.1-gke.1", {}, None),
        (None, {}, None),
        ("v1.36.2-eks-1", {"upgrade_to": "1.34.3"}, None),
        ("v1.36.2-eks-1", {}, "Pass --download"),
        ("v1.31.0", {"tried_download": True}, "Set ROLLSAFE_KUBERNETES_REGISTRY"),
    ],
)
def test_a_sandbox_of_another_minor_is_a_gap(cluster, fields, advice):
    recording = Recording(Header(cluster), copying.prepare([]), None, **fields)
    found = coverage.other_minor(recording, "1.34.3")
    assert [gap.next.startswith(advice) for gap in found] == ([True] if advice else [])


@pytest.mark.parametrize(("managers", "count"), [([{"fieldsV1": {"f:spec": {}}}], 0), ([], 1)])
def test_a_bare_pod_proves_nothing_about_an_injector_without_its_managers(managers, count):
    pod = sandboxes.pod("db", "10.0.0.1", {"managedFields": managers})
    state = {objects.key(pod): pod}
    recording = Recording(
        Header(server_version=None, source="", taken="", namespaces=None, kinds=(), unseen=()),
        copying.prepare([pod]),
        Loaded(state, [], state, frozenset(), has_controllers=True),
        next_pods={objects.key(pod): Saved(pod, pod)},
    )

    gaps = injection.uncompared(recording, replace(recording))

    assert ["managedFields" in gap.reason for gap in gaps] == [True] * count
    assert list(injection.uncompared(recording, recording)) == [], "its own control"
