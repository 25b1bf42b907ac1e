"""Each start of the operator that counts as evidence must have been seen to its end."""

from dataclasses import replace

import pytest

from kubectl_rollsafe.commands.rehearse.control.comparison import Control
from kubectl_rollsafe.commands.rehearse.gaps import Gaps
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.waits import Waits
from kubectl_rollsafe.files.snapshots import Header
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.operators.profiles.model import Behaviour
from kubectl_rollsafe.sandbox.copy import copying
from kubectl_rollsafe.sandbox.results import Ending, Loaded, Run
from tests.support import sandboxes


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
