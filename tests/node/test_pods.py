"""What the kubelet does to a running pod whose spec is edited."""

import pytest

from kubectl_rollsafe.kube import objects, rollouts
from tests.node import apps
from tests.support import builders, cli
from tests.support.plane import wait_for

IDLE = {"command": ["/bin/sh", "-c", "trap exit TERM; sleep inf & wait"]}


def pod(name, app="app:1", sidecar="app:1", init="app:1", container=None, **spec):
    initial = [
        {"name": "init", "image": init, "command": ["/bin/sleep", "0"]},
        {"name": "sidecar", "image": sidecar, "restartPolicy": "Always", **IDLE},
    ]
    containers = [{"name": "app", "image": app, **IDLE, **(container or {})}]
    return builders.built_in(
        "Pod", name, spec={"initContainers": initial, "containers": containers, **spec}
    )


def sized(cpu="100m", memory="64Mi"):
    amounts = {"cpu": cpu, "memory": memory}
    policy = [{"resourceName": "memory", "restartPolicy": "RestartContainer"}]
    return {"resources": {"requests": amounts, "limits": amounts}, "resizePolicy": policy}


def test_a_new_image_restarts_only_a_container_that_runs(stage, figure):
    never = {"restartPolicy": "Never"}
    edits = {
        "init": (pod("init"), pod("init", init="app:2")),
        "label": (pod("label"), builders.labelled(pod("label"), {"team": "a"})),
        "app": (pod("app"), pod("app", app="app:2")),
        "never": (pod("never", **never), pod("never", app="app:2", **never)),
        "sidecar": (pod("sidecar"), pod("sidecar", sidecar="app:2")),
    }
    old, new = zip(*edits.values(), strict=True)
    apps.install(stage, *old)
    uids = stage.plane.pod_uids(stage.namespace)

    answer = stage.preview(*new)
    stage.apply(*new)

    def restarted():
        found = {objects.name(each): apps.restarts(each) for each in apps.pods(stage)}
        return {name: counts for name, counts in found.items() if counts}

    wait_for(lambda: len(restarted()) >= 3, "three restarts")
    apps.install(stage, *new)
    assert restarted() == {"app": {"app": 1}, "never": {"app": 1}, "sidecar": {"sidecar": 1}}
    assert stage.plane.pod_uids(stage.namespace) == uids
    warned = {item["name"] for item in answer.items if "container-restart" in cli.findings(item)}
    assert warned == restarted().keys()
    figure(f"pod edits: {len(warned)} of {len(edits)} restart one container, in the same pod")


def test_an_applied_resize_is_refused(stage):
    apps.install(stage, pod("db", container=sized()))

    answer = stage.preview(larger := pod("db", container=sized(cpu="200m")))

    assert answer.outcomes == {"pod/db": "rejected"}
    with pytest.raises(AssertionError, match="Forbidden"):
        stage.apply(larger)


def resize(stage, name, **amounts):
    """Resizes a pod's container `app`, and returns the pod once the kubelet has done that."""
    resources = sized(**amounts)["resources"]
    patch = {"spec": {"containers": [{"name": "app", "resources": resources}]}}
    path = stage.plane.path("Pod", stage.namespace, name)
    stage.plane.must("PATCH", f"{path}/resize", patch, "application/strategic-merge-patch+json")

    def resized():
        found = stage.plane.must("GET", path)
        is_done = found["status"]["containerStatuses"][0].get("resources") == resources
        return is_done and apps.is_up(found) and found

    return wait_for(resized, "the resize")


@pytest.mark.parametrize("amounts", [{"cpu": "200m"}, {"memory": "128Mi"}], ids=["cpu", "memory"])
def test_a_resize_restarts_the_container_if_its_policy_says_so(stage, figure, amounts):
    """Only an operator resizes, so this asks the rule by which a rehearsal judges it."""
    apps.install(stage, pod("db", container=sized()))
    (before,) = apps.pods(stage)

    after = resize(stage, "db", **amounts)

    predicted = rollouts.rule(after)(rollouts.Change(before, after, ())).restarted
    assert list(predicted) == list(apps.restarts(after)) == ["app"] * ("memory" in amounts)
    figure(f"resize of {next(iter(amounts))}: {len(predicted)} containers restart")


def test_a_template_that_catches_up_with_a_resize_still_replaces_the_pod(stage, figure):
    def db(**amounts):
        return apps.workload("StatefulSet", "db", replicas=1, container=IDLE | sized(**amounts))

    apps.install(stage, db())
    uid = objects.uid(resize(stage, "db-0", cpu="200m"))

    assert stage.preview(db()).outcomes == {"statefulset/db": "none"}
    apps.install(stage, db())
    assert stage.plane.pod_uids(stage.namespace) == {uid}

    assert stage.preview(db(cpu="200m")).replaced == {"db": 1}
    apps.install(stage, db(cpu="200m"))
    assert uid not in stage.plane.pod_uids(stage.namespace)
    figure("a resized pod: kept under its old template, replaced under one with its new size")
