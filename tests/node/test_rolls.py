"""Which pods a roll replaces, how many stay ready, and whether it ends."""

import time

from kubectl_rollsafe.kube import objects
from tests.node import apps
from tests.support import cli
from tests.support.plane import wait_for


def rolling(**bounds):
    return {"strategy": {"rollingUpdate": bounds}}


def updating(**fields):
    return {"updateStrategy": {"rollingUpdate": fields}}


PARALLEL = {"podManagementPolicy": "Parallel"}
# The kind, and its spec beside three replicas.
ROLLS = {
    "default": ("Deployment", {}),
    "four": ("Deployment", {"replicas": 4}),
    "no-surge": ("Deployment", rolling(maxSurge=0, maxUnavailable=2)),
    "percent": ("Deployment", rolling(maxSurge="50%", maxUnavailable="50%")),
    "single": ("Deployment", rolling(maxSurge=0, maxUnavailable=1) | {"replicas": 1}),
    "recreate": ("Deployment", {"strategy": {"type": "Recreate"}}),
    "ordered": ("StatefulSet", {}),
    "parallel": ("StatefulSet", PARALLEL),
    "partition": ("StatefulSet", PARALLEL | updating(partition=2)),
    "lone": ("StatefulSet", {"replicas": 1}),
    "daemon": ("DaemonSet", {}),
    "surging-daemon": ("DaemonSet", updating(maxSurge=1, maxUnavailable=0)),
}


def release(image):
    return [
        apps.workload(kind, name, image=image, replicas=3, spec=spec)
        for name, (kind, spec) in ROLLS.items()
    ]


def test_the_pods_replaced_and_the_fewest_ready(stage, figure):
    apps.install(stage, *release("app:1"))

    answer = stage.preview(*release("app:2"))
    with apps.history(stage) as states:
        apps.install(stage, *release("app:2"))

    predicted, real = {}, {}
    for name, item in answer.workloads.items():
        own = [[pod for pod in state if objects.labels(pod)["app"] == name] for state in states]
        gone = set(map(objects.uid, own[0])) - set(map(objects.uid, own[-1]))
        fewest = min(sum(map(apps.is_up, state)) for state in own)
        real[name] = len(gone), fewest, fewest == 0
        is_down = "downtime" in cli.findings(item)
        predicted[name] = item["pods"]["replaced"], item["availability"]["lowest"], is_down
        figure(f"roll {name}: {len(gone)} of {len(own[0])} replaced, fewest ready {fewest}")
    assert predicted == real
    assert real.keys() == ROLLS.keys()


def test_a_roll_that_is_said_to_stall_does(stage, figure):
    probe = {"readinessProbe": {"httpGet": {"port": "www"}, "periodSeconds": 1}}
    lost = {"envFrom": [{"secretRef": {"name": "missing"}}]}
    changes = {
        "probe": {"container": apps.server(**probe)},
        "root": {"securityContext": {"runAsNonRoot": True, "runAsUser": 0}},
        "large": {"container": apps.server(resources={"requests": {"cpu": "4096"}})},
        "elsewhere": {"nodeSelector": {"pool": "none"}},
        "secret": {"container": apps.server(**lost)},
        "sound": {"image": "app:2"},
    }
    old = [apps.workload("StatefulSet", name, replicas=2, spec=PARALLEL) for name in changes]
    new = [
        apps.workload("StatefulSet", name, replicas=2, spec=PARALLEL, **change)
        for name, change in changes.items()
    ]
    apps.install(stage, *old)

    answer = stage.preview(*new, flags=apps.GATE)
    stage.apply(*new)

    def ended():
        found = stage.plane.list("StatefulSet", stage.namespace)
        done = ("observedGeneration", "updatedReplicas", "readyReplicas")
        return {objects.name(s) for s in found if all(s["status"].get(key) == 2 for key in done)}

    wait_for(lambda: "sound" in ended(), "the sound roll")
    time.sleep(5)
    stalled = {n for n, i in answer.workloads.items() if "rollout-may-stall" in cli.findings(i)}
    assert stalled == changes.keys() - ended() == changes.keys() - {"sound"}
    assert {name for name, item in answer.workloads.items() if item["accepted"]} == {"sound"}
    figure(f"stalls: {len(stalled)} predicted and seen, and the sound roll ended")


def test_without_a_readiness_probe_the_report_promises_no_working_pod(stage, figure):
    def web(script):
        container = objects.without(apps.server(script=script), "readinessProbe")
        return apps.workload(container=objects.without(container, "lifecycle"))

    apps.install(stage, web(None))

    item = stage.preview(silent := web("trap exit TERM; sleep inf & wait")).item()
    apps.install(stage, silent)

    assert "readiness probe" in " ".join(item["notes"])
    assert [apps.answers(pod["status"]["podIP"], 8080) for pod in apps.pods(stage)] == [False] * 2
    figure("no readiness probe: the roll ended with 2 of 2 ready, and 0 answering")
