"""When changed config reaches a running pod, with the kubelet's default periods."""

import time

from kubectl_rollsafe.kube import objects
from tests.node import apps
from tests.support import builders, cli
from tests.support.plane import wait_for
from tests.support.stage import errors

AT_ONCE, LATER = "as the mounted file changes", "when their containers next start"
# It ends, and so is restarted, once the file /dev/shm/stop exists.
SCRIPT = "trap exit TERM; until [ -e /dev/shm/stop ]; do sleep 1; done; busybox rm /dev/shm/stop"


def reader(name, *, kind="configMap", mount=None, variable=False):
    """A workload that reads the key `a` of the config of the same name."""
    container = {"command": ["/bin/sh", "-c", SCRIPT]}
    if variable:
        container["env"] = [
            {"name": "A", "valueFrom": {f"{kind}KeyRef": {"name": name, "key": "a"}}}
        ]
        return apps.workload(name=name, replicas=1, container=container)
    container["volumeMounts"] = [{"name": "config", "mountPath": "/config", **(mount or {})}]
    source = {"secretName" if kind == "secret" else "name": name}
    volumes = [{"name": "config", kind: source}]
    return apps.workload(name=name, replicas=1, container=container, volumes=volumes)


READERS = {
    "file": reader("file"),
    "secret": reader("secret", kind="secret"),
    "subpath": reader("subpath", mount={"mountPath": "/config/a", "subPath": "a"}),
    "variable": reader("variable", variable=True),
}


def configs(value):
    return [
        (builders.secret if name == "secret" else builders.config_map)({"a": value}, name)
        for name in READERS
    ]


def run(stage, name, script):
    words = "exec", "-n", stage.namespace, f"deployment/{name}", "--", "/bin/sh", "-c", script
    return stage.plane.kubectl(*words, check=False).stdout.strip()


def value(stage, name):
    return run(stage, name, 'echo "${A:-$(cat /config/a)}"')


def test_a_mounted_file_changes_at_once_and_the_rest_at_a_container_restart(stage, figure):
    apps.install(stage, *configs("old"), *READERS.values())
    uids = stage.plane.pod_uids(stage.namespace)

    answer = stage.preview(*configs("new"))
    stage.apply(*configs("new"))

    said = {item["name"]: cli.message(item, "config-changed") for item in answer.items}
    began, arrived = time.monotonic(), {}
    # The kubelet looks at a pod every 60 to 90 seconds.
    while (seconds := time.monotonic() - began) < 100:
        arrived |= {n: seconds for n in READERS.keys() - arrived if value(stage, n) == "new"}
        time.sleep(2)
    assert {name for name in said if AT_ONCE in said[name]} == arrived.keys() == {"file", "secret"}
    waiting = READERS.keys() - arrived
    assert {name for name in said if LATER in said[name]} == waiting
    assert not any(map(apps.restarts, apps.pods(stage)))
    for name in waiting:
        assert value(stage, name) == "old"
        run(stage, name, ": >/dev/shm/stop")
        wait_for(lambda name=name: value(stage, name) == "new", f"the new {name}")
    assert stage.plane.pod_uids(stage.namespace) == uids
    for name in READERS:
        when = f"after {arrived[name]:.0f} s" if name in arrived else "at a container restart"
        figure(f"config as a {name}: arrives {when}")


def test_a_lost_key_stops_no_pod_until_its_container_restarts(stage, figure):
    apps.install(stage, builders.config_map({"a": "old"}, "variable"), READERS["variable"])

    answer = stage.preview(emptied := builders.config_map({"b": "new"}, "variable"))
    apps.install(stage, emptied)

    assert "dependency-lost" in cli.findings(answer.item())
    assert errors(answer).keys() == {"configmap/variable"}
    assert value(stage, "variable") == "old"
    run(stage, "variable", ": >/dev/shm/stop")

    def is_stuck():
        (status,) = apps.pods(stage)[0]["status"]["containerStatuses"]
        return objects.dig(status, "state", "waiting", "reason") == "CreateContainerConfigError"

    wait_for(is_stuck, "the container to fail")
    figure("a lost key: the pod runs on, and its container cannot restart")
