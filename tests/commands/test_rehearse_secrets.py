"""Which Secrets without their values keep a rehearsal from passing, and what settles that."""

import pytest

from kubectl_rollsafe.commands.rehearse import unseensecrets
from kubectl_rollsafe.commands.rehearse.control.comparison import Control
from kubectl_rollsafe.commands.rehearse.gaps import Gaps
from kubectl_rollsafe.commands.rehearse.recording import Recording
from kubectl_rollsafe.commands.rehearse.release import operators
from kubectl_rollsafe.commands.rehearse.release.plan import Release
from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.fields import Field
from kubectl_rollsafe.files import approvals
from kubectl_rollsafe.files.snapshots import Header
from kubectl_rollsafe.impact import gate
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.timeline import Known, Stored, Timeline
from kubectl_rollsafe.kube import objects, secrets
from kubectl_rollsafe.kube.objects import GroupKind
from kubectl_rollsafe.kube.secrets import SECRET
from kubectl_rollsafe.sandbox.copy import copying
from kubectl_rollsafe.sandbox.results import Ending, Installed, Loaded, Read, Run
from tests.support.sandboxes import made, workload

CONFIG_MAP = GroupKind("", "ConfigMap")
DATA = {"key": "c2VjcmV0"}
STAND_IN = secrets.stand_in(b"secret", "salt")
HELD = [
    secrets.withhold(made("Secret", "a", {"labels": {"app": "a"}}, data=DATA), "salt"),
    secrets.withhold(made("Secret", "b", data=DATA), "salt"),
    made("Secret", "of-the-release", data=DATA),
    made("ConfigMap", "url", data={"url": f"db://u:{STAND_IN}@host", "plain": "1"}),
]


def recorded(reads, *, is_refused=False):
    held = HELD[2:] if is_refused else HELD
    state = {objects.key(obj): obj for obj in held}
    return Recording(
        Header(unseen=(Gap("Secret", "not allowed to list them"),) * is_refused),
        copying.prepare(held),
        Loaded(state, [], state, frozenset(), has_controllers=True),
        installed=Installed({}, [], state),
        runs=[Run(Ending.QUIET, None, [], frozenset(reads), frozenset(), True, state, [], 1, 1)],
    )


def subjects(gaps):
    return [f"{gap.subject.namespace}/{gap.subject.name}" for gap in gaps]


@pytest.mark.parametrize(
    ("read", "withheld", "unreadable"),
    [
        (Read(SECRET, "db", "a"), ["db/a"], ["db/a"]),
        (Read(SECRET, "db", "of-the-release"), [], []),
        (Read(SECRET, "db", "absent", found=False), [], ["db/absent"]),
        (Read(SECRET, "db"), ["db/*"], ["db/*"]),
        (Read(SECRET, None), ["/*"], ["/*"]),
        (Read(SECRET, "other"), [], ["other/*"]),
        (Read(SECRET, "db", labels="app=a"), ["db/a"], ["db/*"]),
        (Read(SECRET, "db", labels="app=none"), [], ["db/*"]),
        (Read(SECRET, "db", has_content=False), [], ["db/*"]),
        (Read(SECRET, "db", "a", is_forbidden=True), [], []),
        (Read(CONFIG_MAP, "db"), ["db/url"], ["db/url"]),
        (Read(CONFIG_MAP, "db", "other"), [], []),
    ],
)
def test_a_read_counts_if_the_cluster_would_answer_it_differently(read, withheld, unreadable):
    found = (unseensecrets.gaps(recorded([read], is_refused=each), None) for each in (False, True))
    assert list(map(subjects, found)) == [withheld, unreadable]


def variable(name, key="key", field="secretKeyRef"):
    reference = {"name": name, "key": key, "optional": True}
    return {"env": [{"name": "KEY", "valueFrom": {field: reference}}]}


@pytest.mark.parametrize(
    ("container", "overridden", "withheld", "unreadable"),
    [
        (variable("a"), [], ["db/a"], ["db/a"]),
        (variable("a"), ["KEY"], [], []),
        (variable("a", "absent"), [], [], ["db/a"]),
        (variable("absent"), [], [], ["db/absent"]),
        (variable("of-the-release"), [], [], []),
        (variable("url", "url", "configMapKeyRef"), [], ["db/url"], ["db/url"]),
        (variable("url", "plain", "configMapKeyRef"), [], [], []),
        ({"envFrom": [{"secretRef": {"name": "b"}}]}, [], ["db/b"], ["db/b"]),
    ],
)
def test_what_its_pod_is_given_counts_too(container, overridden, withheld, unreadable):
    operator = workload("Deployment", "op")
    operator["spec"]["template"]["spec"]["containers"][0] |= container
    release = Release((), (), frozenset(), None, given=[*operators.given(operator, overridden)])
    found = (unseensecrets.gaps(recorded([], is_refused=each), release) for each in (False, True))
    assert list(map(subjects, found)) == [withheld, unreadable]


@pytest.mark.parametrize("is_refused", [False, True])
@pytest.mark.parametrize(
    ("read", "entry"),
    [
        (Read(SECRET, "db", "a"), {"object": "secret/a", "namespace": "db"}),
        (Read(SECRET, None), {"object": "secret/*"}),
    ],
)
def test_the_approval_that_it_names_passes_a_workload_but_no_restart(read, entry, is_refused):
    before, gaps = (
        workload("Deployment", "web"),
        Gaps(recorded([read], is_refused=is_refused), (), Control()),
    )
    key = objects.key(before)
    stamped = objects.with_value(
        before, ("spec", "template", "metadata", "annotations"), {"a": "1"}
    )
    entry = {**entry, "outcomes": ["unknown"], "reason": "checked"}
    approved = approvals.parse(Field({"items": [entry]}, "file"))

    def code(given, *events):
        timeline = Timeline(before, events, Known.EFFECTS, withheld=gaps.withheld(before))
        item = Item.about(before).judged(timeline.lacking(*gaps.of_subject(key)))
        report = Report("Rehearsal", "", (item,), tuple(gaps.unseen()))
        return gate.applied(report, given, gate.parse("restart")).exit_code

    assert f"approve {entry['object']} " in gaps.of_subject(key)[0].next
    assert (code(()), code(approved), code(approved, Stored(stamped))) == (3, 0, 3)
