import random
from pathlib import Path

import pytest

from kubectl_rollsafe.errors import UndecidedError
from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.impact.rules.course.edits import of_rollout
from kubectl_rollsafe.impact.verdicts import Outcome, Pods
from kubectl_rollsafe.kube import differences, objects, paths
from kubectl_rollsafe.kube.causes import RefusedError
from kubectl_rollsafe.kube.rollouts import Change
from kubectl_rollsafe.operators.known.kubeblocks import hashes as kubeblocks
from kubectl_rollsafe.operators.known.kubeblocks import instanceset
from kubectl_rollsafe.operators.known.kubeblocks.instanceset import instances

EXAMPLE = Path(__file__).parents[2] / "examples" / "kubeblocks-legacy-sidecar"
OBJECTS = [document.obj for document in manifests.read([str(EXAMPLE / "live.yaml")])]
LIVE = next(obj for obj in OBJECTS if obj["kind"] == "InstanceSet")
PODS = [obj for obj in OBJECTS if obj["kind"] == "Pod"]

MYSQL = "spec.template.spec.containers[name=mysql]"
NEW_ARGS = {f"{MYSQL}.args": ["--fast"]}
NEW_IMAGE = {f"{MYSQL}.image": "docker.io/apecloud/mysql:8.4"}
NEW_ANNOTATION = {"spec.template.metadata.annotations": {"team": "db"}}
ON_DELETE = {"spec.instanceUpdateStrategy": {"type": "OnDelete"}}


def edited(obj, edits):
    obj = objects.clone(obj)
    for text, value in edits.items():
        *parent, field = paths.parse(text)
        paths.get(obj, tuple(parent))[field] = value
    return obj


def roll(edits, live=LIVE, pods=PODS):
    stored = edited(live, edits)
    change = Change(live, stored, differences.between(live, stored, None), pods)
    return of_rollout(instanceset.roll(change), change.causes)


def summary(rollout):
    return rollout.outcome, rollout.pods.replaced, [finding.code for finding in rollout.findings]


def cause_paths(rollout):
    return [paths.render(cause.path) for cause in rollout.causes]


RECREATED = (Outcome.RESTART, 3, [])
WAITING = (Outcome.DEFERRED, 0, [])
QUIET = (Outcome.IN_PLACE, 0, [])
RESTARTED_IN_PLACE = (Outcome.IN_PLACE, 0, ["container-restart"])


@pytest.mark.parametrize("pods", [PODS, []], ids=["pods seen", "pods unseen"])
@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        (NEW_ARGS, RECREATED),
        (NEW_ARGS | {"spec.podUpdatePolicy": "StrictInPlace"}, WAITING),
        (NEW_ARGS | {"spec.podUpgradePolicy": "StrictInPlace"}, RECREATED),
        (NEW_ARGS | NEW_IMAGE | {"spec.podUpgradePolicy": "StrictInPlace"}, WAITING),
        (NEW_ARGS | ON_DELETE, WAITING),
        (NEW_ARGS | {"spec.paused": True}, WAITING),
        (NEW_IMAGE, RESTARTED_IN_PLACE),
        (NEW_IMAGE | {"spec.podUpgradePolicy": "StrictInPlace"}, RESTARTED_IN_PLACE),
        (NEW_IMAGE | {"spec.podUpdatePolicy": "ReCreate"}, RESTARTED_IN_PLACE),
        (NEW_IMAGE | {"spec.podUpgradePolicy": "ReCreate"}, RECREATED),
        (NEW_IMAGE | ON_DELETE, WAITING),
        ({"spec.template.spec.initContainers[0].image": "tools:2"}, QUIET),
        (NEW_ANNOTATION, QUIET),
        (NEW_ANNOTATION | {"spec.podUpdatePolicy": "ReCreate"}, RECREATED),
        (NEW_ANNOTATION | {"spec.podUpgradePolicy": "ReCreate"}, QUIET),
        ({"spec.template.metadata.annotations": {"kubeblocks.io/restart": "now"}}, RECREATED),
        ({"spec.template.metadata.labels": {}, "spec.podUpdatePolicy": "ReCreate"}, QUIET),
        ({"spec.template.spec.tolerations": [{}], "spec.podUpdatePolicy": "ReCreate"}, QUIET),
        ({f"{MYSQL}.resources.limits.cpu": "2"}, RECREATED),
        ({f"{MYSQL}.resources.limits.memory": "1073741824"}, QUIET),
        ({f"{MYSQL}.resources.requests": None}, QUIET),
        ({f"{MYSQL}.resources.requests": {"cpu": "1"}}, (Outcome.LOOP, 3, [])),
        ({"spec.configs": [{"name": "a", "configHash": "1"}]}, QUIET),
        ({"spec.configs": [{"name": "a", "configHash": "1", "restart": True}]}, RECREATED),
        ({"spec.podUpdatePolicy": "ReCreate", "spec.podUpgradePolicy": "ReCreate"}, QUIET),
        ({"spec.replicas": 5}, QUIET),
        ({"spec.replicas": 2}, (Outcome.IN_PLACE, 0, ["pods-deleted"])),
        (NEW_ARGS | {"spec.replicas": 2}, (Outcome.RESTART, 2, ["pods-deleted"])),
        (NEW_ARGS | {"spec.stop": True}, (Outcome.IN_PLACE, 0, ["pods-deleted"])),
        ({"spec.offlineInstances": ["orders-mysql-1"]}, (Outcome.IN_PLACE, 0, ["pods-deleted"])),
        ({"spec.instances": [{"name": "big"}]}, (Outcome.IN_PLACE, 0, ["pods-deleted"])),
    ],
)
def test_needs_under_each_policy(edits, expected, pods):
    assert summary(roll(edits, pods=pods)) == expected


def test_names_only_the_container_whose_image_changes():
    (finding,) = roll(NEW_IMAGE).findings
    assert finding.message.endswith(": mysql.")


def test_causes_leave_out_what_would_change_in_place():
    assert cause_paths(roll(NEW_ARGS | NEW_ANNOTATION | {"spec.minReadySeconds": 5})) == [*NEW_ARGS]


def test_a_pending_pod_is_recreated_whatever_the_policy():
    pods = [edited(PODS[0], {"status.phase": "Pending"}), *PODS[1:]]
    strict = roll(NEW_ARGS | {"spec.podUpdatePolicy": "StrictInPlace"}, pods=pods)
    assert (strict.outcome, strict.pods) == (Outcome.RESTART, Pods(3, 1))
    assert "2 of 3 pods wait" in " ".join(strict.notes)
    assert summary(roll(NEW_ANNOTATION, pods=pods)) == (Outcome.RESTART, 1, [])
    assert summary(roll(NEW_ANNOTATION | ON_DELETE, pods=pods)) == WAITING


def test_a_rollout_under_way_is_not_blamed_on_an_unrelated_write():
    rollout = roll({"spec.minReadySeconds": 5}, rolling())
    assert summary(rollout) == (Outcome.IN_PLACE, 0, ["rollout-pending"])


@pytest.mark.parametrize(
    ("field", "held", "released"),
    [
        ("spec.instanceUpdateStrategy", {"type": "OnDelete"}, None),
        ("spec.podUpdatePolicy", "StrictInPlace", "PreferInPlace"),
        ("spec.paused", True, False),
    ],
)
def test_lifting_a_hold_restarts_the_pods_that_waited(field, held, released):
    rollout = roll({field: released}, edited(rolling(), {field: held}))
    assert summary(rollout) == RECREATED
    assert cause_paths(rollout) == [field]


def rolling():
    live = edited(LIVE, NEW_ARGS)
    revision = kubeblocks.revision(live["spec"]["template"])
    return edited(live, {"status.updateRevisions": {objects.name(p): revision for p in PODS}})


def test_going_back_to_the_revision_that_the_pods_run_restarts_none():
    assert summary(roll({"spec.template": LIVE["spec"]["template"]}, rolling())) == QUIET


def test_an_injected_sidecar_loops_under_recreate():
    pods = objects.clone(PODS)
    for pod in pods:
        pod["spec"]["containers"].append({"name": "mesh", "image": "proxy:1"})
    assert summary(roll({"spec.podUpgradePolicy": "ReCreate"}, pods=pods)) == (Outcome.LOOP, 3, [])
    assert summary(roll(NEW_ARGS, pods=pods)) == RECREATED
    assert summary(roll({"spec.minReadySeconds": 5}, pods=pods)) == QUIET


def test_a_proposed_service_account_forces_nothing():
    proposal = 'metadata.annotations["workloads.kubeblocks.io/proposed-service-account-name"]'
    assert summary(roll({proposal: "new", "spec.minReadySeconds": 5})) == QUIET
    assert summary(roll({"spec.template.spec.serviceAccountName": "new"})) == RECREATED


def relabelled(live, revision):
    status = {"status.updateRevisions": {objects.name(pod): revision for pod in PODS}}
    annotations = objects.annotations(live["spec"]["template"])
    label = {
        "metadata.labels.controller-revision-hash": revision,
        "metadata.annotations": annotations,
    }
    return edited(live, status), [edited(pod, label) for pod in PODS]


def test_a_reconfiguration_stamp_from_an_older_release_moves_the_revision():
    stamp = "config.kubeblocks.io/restart-mysql"
    live = edited(LIVE, {"spec.template.metadata.annotations": {stamp: "abc"}})
    live, pods = relabelled(live, kubeblocks.former_revision(live["spec"]["template"]))
    rollout = roll({"spec.minReadySeconds": 5}, live, pods)
    assert summary(rollout) == RECREATED
    assert [cause.path[-1] for cause in rollout.causes] == [stamp]


def test_a_revision_by_an_unknown_recipe_is_never_called_safe():
    live, pods = relabelled(LIVE, "5f5f5f5f5f")
    with pytest.raises(UndecidedError, match="known recipe"):
        roll({"spec.minReadySeconds": 5}, live, pods)
    assert summary(roll(NEW_ARGS, live, pods)) == RECREATED


@pytest.mark.parametrize(
    "edits",
    [
        {"spec.enableInstanceAPI": True},
        {"spec.instances": [{"name": "a", "replicas": 4}]},
        {'metadata.annotations["kubeblocks.io/template-ref"]': "{}", "spec.replicas": 4},
    ],
)
def test_what_cannot_be_judged_is_undecided(edits):
    with pytest.raises(UndecidedError):
        roll(edits)


@pytest.mark.parametrize(
    ("field", "value"),
    [("spec.replicas", "3"), ("spec.configs", {}), (f"{MYSQL}.env", "A=1"), ("spec.roles", [None])],
)
def test_a_wrongly_typed_field_is_refused(field, value):
    with pytest.raises(RefusedError, match="expected"):
        roll({field: value})


def test_an_instance_template_restarts_only_its_own_pods():
    live = edited(LIVE, {"spec.instances": [{"name": "big"}]})
    pods = [*PODS[:2], edited(PODS[2], {"metadata.name": "orders-mysql-big-0"})]
    override = roll({"spec.instances[0].env": [{"name": "A", "value": "1"}]}, live, pods)
    assert summary(override) == (Outcome.RESTART, 1, [])
    assert cause_paths(override) == ["spec.instances[name=big].env"]
    image = roll({"spec.instances[0].images": {"mysql": "mysql:9"}}, live, pods)
    assert summary(image) == RESTARTED_IN_PLACE


def names(spec, assigned=None):
    held = {name: {"discrete": ordinals} for name, ordinals in (assigned or {}).items()}
    obj = {"metadata": {"name": "s"}, "spec": spec, "status": {"assignedOrdinals": held}}
    return {pod: group.name for pod, group in instances.wanted(obj).items()}


def test_nested_names_count_within_each_group():
    group = {"name": "a", "replicas": 2, "ordinals": {"ranges": [{"start": 5, "end": 2**31 - 1}]}}
    spec = {"replicas": 4, "instances": [group], "offlineInstances": ["s-0", "s-a-6"]}
    assert names(spec) == {"s-1": "", "s-2": "", "s-a-5": "a", "s-a-7": "a"}


def test_flat_names_keep_their_ordinals_unless_a_group_lists_them():
    spec = {"replicas": 3, "flatInstanceOrdinal": True, "instances": [{"name": "a"}]}
    assert names(spec) == {"s-0": "", "s-1": "", "s-2": "a"}
    assert names(spec, {"": [0, 1, 2]}) == {"s-0": "", "s-1": "", "s-3": "a"}
    spec["instances"][0]["ordinals"] = {"discrete": [1]}
    assert names(spec, {"": [0, 1, 2]}) == {"s-0": "", "s-2": "", "s-1": "a"}


@pytest.mark.parametrize("seed", range(20))
def test_every_replica_gets_a_name_of_its_own(seed):
    rng = random.Random(seed)
    groups = [{"name": name, "replicas": rng.randrange(3)} for name in "abc"[: rng.randrange(4)]]
    offline = [f"s-{ordinal}" for ordinal in rng.sample(range(6), 2)]
    spec = {
        "replicas": sum(group["replicas"] for group in groups) + rng.randrange(4),
        "instances": groups,
        "offlineInstances": offline,
        "flatInstanceOrdinal": rng.random() < 0.5,
    }
    wanted = names(spec, {"": rng.sample(range(6), 3)})
    assert len(wanted) == spec["replicas"]
    assert not wanted.keys() & offline


def test_its_arguments_stay_as_they_are():
    live, pods = objects.clone(LIVE), objects.clone(PODS)
    roll(NEW_IMAGE | NEW_ARGS, live, pods)
    roll(NEW_IMAGE, live, [])
    assert (live, pods) == (LIVE, PODS)
