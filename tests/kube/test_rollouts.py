"""Rules that tests/e2e/test_rollouts.py cannot show: other kinds, stalls, and unseen pods."""

import pytest

from kubectl_rollsafe.impact.rules.course import edits
from kubectl_rollsafe.impact.verdicts import Outcome, Pods
from kubectl_rollsafe.kube import differences, gotypes, mergepatch, rollouts
from kubectl_rollsafe.kube.server import storage


def pods_of(*containers, **spec):
    return {"metadata": {"labels": {"app": "a"}}, "spec": {"containers": list(containers), **spec}}


APP = {"name": "app", "image": "app:1"}
NEW = {"template": pods_of(APP | {"image": "app:2"})}
UNMOUNTABLE = {"template": pods_of(APP | {"volumeMounts": [{"name": "v", "mountPath": "/v"}]})}
SETTLED = {"observedGeneration": 1, "replicas": 3, "updatedReplicas": 3, "updateRevision": "r1"}


def workload(kind, status=None, api_version="apps/v1", **spec):
    spec = {"selector": {"matchLabels": {"app": "a"}}, "template": pods_of(APP)} | spec
    header = {"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}}
    return header | {"spec": spec, "status": status or {}}


def roll(live, spec, **owned):
    live, stored = storage.defaulted(live), mergepatch.apply(live, {"spec": spec})
    stored = storage.defaulted(stored)
    causes = differences.between(live, stored, gotypes.of(live))
    rollout = rollouts.rule(live)(rollouts.Change(live, stored, causes, **owned))
    found = edits.of_rollout(rollout, causes)
    return found.outcome, found.pods, [finding.code for finding in found.findings]


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
@pytest.mark.parametrize("status", [SETTLED, None])
def test_without_pods_the_status_or_the_spec_counts_them(kind, status):
    assert roll(workload(kind, status, replicas=3), NEW) == (Outcome.RESTART, Pods(3, 3), [])


def test_a_daemon_set_that_cannot_count_its_pods_still_restarts():
    assert roll(workload("DaemonSet"), NEW) == (Outcome.RESTART, None, [])


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (SETTLED | {"updatedReplicas": 1}, (Outcome.RESTART, Pods(3, 2), [])),
        (SETTLED, (Outcome.IN_PLACE, Pods(3), [])),
        (None, (Outcome.IN_PLACE, Pods(3), [])),
    ],
)
def test_a_new_strategy_sets_only_a_stalled_rollout_going(status, expected):
    live = workload("Deployment", status, replicas=3)
    assert roll(live, {"strategy": {"type": "Recreate"}}) == expected


def test_undoing_a_paused_rollout_drops_its_surge_pod():
    """As observed on a Deployment that was paused just after its template changed."""
    live = workload("Deployment", SETTLED | {"updatedReplicas": 1}, replicas=2, paused=True, **NEW)

    def labelled(obj, revision):
        return obj | {"metadata": {"labels": {"pod-template-hash": revision}}}

    revisions = [labelled(storage.defaulted(workload("ReplicaSet")), "old")]
    pods = [labelled({}, revision) for revision in ("old", "old", "new")]
    undone = roll(live, {"template": pods_of(APP)}, pods=pods, revisions=revisions)
    assert undone == (Outcome.IN_PLACE, Pods(3), ["pods-deleted"])


def test_a_stateful_set_stalls_on_the_first_pod_that_cannot_be_created():
    """As observed on Kubernetes 1.31, which stores such a template."""
    live = workload("StatefulSet", SETTLED, replicas=3)
    assert roll(live, UNMOUNTABLE) == (Outcome.RESTART, Pods(3, 1), ["pods-refused"])
    grown = UNMOUNTABLE | {"replicas": 4}
    assert roll(live, grown) == (Outcome.DEFERRED, Pods(3, 0), ["pods-refused"])


def test_what_running_pods_already_have_is_no_obstacle():
    live = workload("StatefulSet", SETTLED, replicas=3, **UNMOUNTABLE)
    edit = {"template": {"spec": {"hostname": "b"}}}
    assert roll(live, edit) == (Outcome.RESTART, Pods(3, 3), [])


def test_a_replica_set_never_replaces_a_pod():
    live = workload("ReplicaSet", SETTLED, replicas=3)
    assert roll(live, NEW) == (Outcome.DEFERRED, Pods(3), [])
    assert roll(live, {"replicas": 1}) == (Outcome.IN_PLACE, Pods(3), ["pods-deleted"])


@pytest.mark.parametrize(
    ("edit", "codes"),
    [
        ({"parallelism": 3}, []),
        ({"parallelism": 1}, ["pods-deleted"]),
        ({"suspend": True}, ["pods-deleted"]),
        ({"activeDeadlineSeconds": 60}, ["pods-deleted"]),
    ],
)
def test_a_job_can_lose_pods(edit, codes):
    live = workload("Job", {"active": 2}, "batch/v1", parallelism=2)
    assert roll(live, edit) == (Outcome.IN_PLACE, Pods(2), codes)


def test_a_cron_job_leaves_running_jobs_alone():
    live = workload("CronJob", {"active": [{"name": "a-1"}]}, "batch/v1")
    live["spec"] = {"schedule": "@daily", "jobTemplate": {"spec": {"template": pods_of(APP)}}}
    assert roll(live, {"jobTemplate": {"spec": NEW}}) == (Outcome.IN_PLACE, Pods(1), [])


@pytest.mark.parametrize(
    ("policy", "codes"), [({}, []), ({"restartPolicy": "Always"}, ["container-restart"])]
)
def test_of_init_containers_only_a_sidecar_restarts_for_a_new_image(policy, codes):
    init = {"name": "init", "image": "init:1"} | policy
    live = {"apiVersion": "v1", "kind": "Pod"} | pods_of(APP, initContainers=[init])
    edit = {"initContainers": [init | {"image": "init:2"}]}
    assert roll(live, edit) == (Outcome.IN_PLACE, Pods(1), codes)


@pytest.mark.parametrize(("written", "minor", "replaced"), [(33, 34, 3), (34, 34, 0), (33, 33, 0)])
def test_a_revision_from_before_1_34_is_not_gone_back_to(written, minor, replaced):
    """A new image is staged behind the partition, and then taken back."""
    status = SETTLED | {"updatedReplicas": 0, "updateRevision": "r2"}
    staged = NEW | {"updateStrategy": {"rollingUpdate": {"partition": 3}}}
    first, live = (workload("StatefulSet", status, replicas=3, **spec) for spec in ({}, staged))
    revisions = [
        {"metadata": {"name": f"r{n}"}, "revision": n, "data": storage.defaulted(obj, minor=of)}
        for n, obj, of in ((1, first, written), (2, live, minor))
    ]
    labels = {"controller-revision-hash": "r1"}
    pods = [{"metadata": {"name": f"a-{n}", "labels": labels}} for n in range(3)]
    live, stored = (storage.defaulted(obj, minor=minor) for obj in (live, first))
    causes = differences.between(live, stored, gotypes.of(live))
    change = rollouts.Change(live, stored, causes, pods, revisions)
    assert rollouts.rule(live)(change).replaced == replaced
