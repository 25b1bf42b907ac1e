"""Replacement pods that admission refuses, each held against what then really happens."""

import random
from collections import Counter

import pytest

from kubectl_rollsafe.kube import limitranges, mergepatch, objects, podsecurity
from tests.support import cli
from tests.support.plane import wait_for
from tests.support.stage import core, database, errors


def test_a_pod_that_breaks_a_limit_range(stage):
    def limit(cpu):
        return core(
            "LimitRange", "cap", spec={"limits": [{"type": "Container", "max": {"cpu": cpu}}]}
        )

    stage.install(limit("500m"), database())

    assert errors(stage.preview(database("200m"))) == {}
    for flags in ["--dry-run", "server"], ["--dry-run", "client"]:
        assert errors(stage.preview(limit("2"), database("1"), flags=flags)) == {}
        assert errors(stage.preview(limit("600m"), database("1"), flags=flags)) == {
            "statefulset/db": "pods-refused"
        }
        for also in [], [database("200m")]:
            assert errors(stage.preview(limit("50m"), *also, flags=flags)) == {
                "limitrange/cap": "pods-refused"
            }
    second = objects.with_value(limit("50m"), ("metadata", "name"), "new")
    assert errors(stage.preview(second, database())) == {"limitrange/new": "pods-refused"}
    answer = stage.preview(database("1"), flags=["--fail-on", "avoidable"])
    assert (answer.code, errors(answer)) == (1, {"statefulset/db": "pods-refused"})
    assert "maximum cpu usage" in cli.message(answer.item(), "pods-refused")
    stage.apply(database("1"))
    assert stage.loses_a_pod_for_good("db")


def test_quota_that_the_old_pod_frees_and_an_account_that_comes_along(stage):
    def quota(cpu):
        return core("ResourceQuota", "cpu", spec={"hard": {"requests.cpu": cpu}})

    stage.install(quota("250m"))
    wait_for(
        lambda: stage.plane.get("quota", "cpu", stage.namespace)["status"].get("used"), "quota"
    )
    stage.install(database())

    assert errors(stage.preview(database("120m"))) == {}
    assert errors(stage.preview(database("200m"))) == {"statefulset/db": "pods-refused"}
    assert errors(stage.preview(quota("1"), database("200m"))) == {}
    assert errors(stage.preview(quota("260m"), database("200m"))) == {
        "statefulset/db": "pods-refused"
    }
    assert errors(stage.preview(quota("200m"))) == {}
    assert errors(stage.preview(quota("150m"))) == {"resourcequota/cpu": "pods-refused"}
    assert errors(stage.preview(quota("150m"), database("50m"))) == {}
    named = database(serviceAccountName="db")
    assert errors(stage.preview(named)) == {"statefulset/db": "pods-refused"}
    assert errors(stage.preview(core("ServiceAccount", "db"), named)) == {}
    stage.install(database("120m"))
    assert stage.plane.get("sts", "db", stage.namespace)["status"]["updatedReplicas"] == 2
    stage.apply(quota("150m"))
    wait_for(
        lambda: (
            stage.plane.get("quota", "cpu", stage.namespace)["status"]["hard"]
            == {"requests.cpu": "150m"}
        ),
        "the lower quota",
    )
    stage.plane.must("DELETE", stage.plane.path("Pod", stage.namespace, "db-0"))
    assert stage.loses_a_pod_for_good("db")


def test_pod_security_from_either_side(stage):
    stage.install(stage.level("baseline"), database())

    for where in "server", "client":
        flags = ["--dry-run", where]
        stricter = stage.preview(stage.level("restricted"), database(), flags=flags)
        assert errors(stricter) == {f"namespace/{stage.namespace}": "pods-refused"}
        assert errors(stage.preview(database(hostPID=True), flags=flags)) == {
            "statefulset/db": "pods-refused"
        }
        assert (
            errors(stage.preview(stage.level("privileged"), database(hostPID=True), flags=flags))
            == {}
        )
    stage.apply(database(hostPID=True))
    assert stage.loses_a_pod_for_good("db")


SOUND = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}
OF_CONTAINER = [
    *({key: None} for key in SOUND),
    *({"runAsUser": uid} for uid in (0, 1000)),
    *({"capabilities": {"add": [name]}} for name in ("NET_BIND_SERVICE", "CHOWN", "SYS_ADMIN")),
    *({field: {"type": "Unconfined"}} for field in ("seccompProfile", "appArmorProfile")),
    *(
        {"seLinuxOptions": each}
        for each in ({"type": "container_t"}, {"type": "spc_t"}, {"user": "u"})
    ),
    {"privileged": True, "allowPrivilegeEscalation": None},
]
OF_POD = [
    *({field: True} for field in ("hostPID", "hostIPC", "hostNetwork")),
    *({"securityContext": {key: SOUND[key]}} for key in ("runAsNonRoot", "seccompProfile")),
    *({"securityContext": each} for each in ({"runAsNonRoot": False}, {"runAsUser": 0})),
    *(
        {"securityContext": {"sysctls": [{"name": name, "value": "1"}]}}
        for name in ("net.ipv4.tcp_syncookies", "net.core.somaxconn")
    ),
    *(
        {"volumes": [{"name": "v", **source}]}
        for source in (
            {"emptyDir": {}},
            {"hostPath": {"path": "/x"}},
            {"nfs": {"server": "s", "path": "/"}},
        )
    ),
]


@pytest.mark.parametrize("level", ["baseline", "restricted"])
def test_the_pod_security_model_refuses_what_the_server_refuses(stage, level):
    stage.apply(stage.level(level))
    rng, url = random.Random(level), stage.plane.path("Pod", stage.namespace) + "?dryRun=All"
    answers = set()
    for _ in range(120):
        context, spec = SOUND, {}
        for edit in rng.sample(OF_CONTAINER, rng.randint(0, 2)):
            context = mergepatch.apply(context, edit)
        for edit in rng.sample(OF_POD, rng.randint(0, 2)):
            spec = mergepatch.apply(spec, edit)
        containers = [{"name": "app", "image": "app", "securityContext": context}]
        pod = core("Pod", "trial", spec=spec | {"containers": containers})
        code, said = stage.plane.request("POST", url, pod)
        found = podsecurity.violations(stage.level(level), pod, stage.plane.minor)
        # Some mixes are no valid pod.
        assert code in (403 if found else 201, 422), (pod, said, found)
        answers.add(code)
    assert answers >= {201, 403}


def test_the_limit_range_model_refuses_what_the_server_refuses(plane):
    rng, answers = random.Random(1), Counter()

    def cpu(*choices):
        return {"cpu": amount} if (amount := rng.choice((None, *choices))) else None

    def container(name):
        resources = {"requests": cpu("100m", "300m"), "limits": cpu("300m", "700m", "2")}
        return {"name": name, "image": "app", "resources": resources}

    for _ in range(10):
        namespace = plane.namespace()
        rules = [
            {"type": kind, "min": cpu("200m"), "max": cpu(most), "maxLimitRequestRatio": cpu("4")}
            for kind, most in rng.sample([("Container", "1"), ("Pod", "1500m")], rng.randint(1, 2))
        ]
        for rule in (rule for rule in rules if rule["type"] == "Container"):
            rule["default"] = cpu("250m", "500m")
        stored = plane.create(core("LimitRange", "cap", spec={"limits": rules}), namespace)
        url = plane.path("Pod", namespace) + "?dryRun=All"
        for _ in range(25):
            first = [container("init") | rng.choice([{}, {"restartPolicy": "Always"}])]
            spec = {
                "initContainers": first[: rng.randint(0, 1)],
                "containers": [container(name) for name in "ab"[: rng.randint(1, 2)]],
            }
            code, said = plane.request("POST", url, core("Pod", "trial", spec=spec))
            found = limitranges.violations([stored], limitranges.defaulted([stored], spec))
            assert (code != 201) == bool(found), (stored["spec"], spec, said, found)
            answers[code] += 1
    assert answers[201] > 40 and answers[403] > 40
