"""Outages that look like ordinary writes, each held against what then really happens."""

import json
import random
from collections import Counter

import pytest
import yaml

from kubectl_rollsafe.kube import limitranges, mergepatch, objects, podsecurity
from tests.support import builders, cli
from tests.support.charts import Chart
from tests.support.plane import wait_for

LABELS = ("spec", "template", "metadata", "labels")


class Stage:
    def __init__(self, plane, namespace, folder):
        self.plane, self.namespace, self.folder = plane, namespace, folder

    def apply(self, *manifests):
        listed = {"apiVersion": "v1", "kind": "List", "items": manifests}
        self.plane.kubectl("apply", "-n", self.namespace, "-f", "-", stdin=listed)

    def install(self, *manifests):
        self.apply(*manifests)
        self.plane.settle(self.namespace)

    def preview(self, *manifests, previous=(), flags=()):
        flags = [*flags, "-f", cli.save(self.folder / "new.json", *manifests)]
        flags += ["--previous", cli.save(self.folder / "old.json", *previous)] if previous else []
        return cli.Answer(
            self.plane.rollsafe("preview", "-n", self.namespace, "-o", "json", *flags)
        )

    def level(self, level):
        metadata = {"name": self.namespace, "labels": {podsecurity.ENFORCE: level}}
        return {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}

    def loses_a_pod_for_good(self, name):
        def is_refused():
            events = self.plane.list("Event", self.namespace)
            return any(
                e["reason"] == "FailedCreate" and e["involvedObject"]["name"] == name
                for e in events
            )

        return wait_for(is_refused, "a refused pod")


@pytest.fixture
def stage(plane, namespace, tmp_path):
    return Stage(plane, namespace, tmp_path)


def core(kind, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}


def service(name="web", cluster_ip=None, **selector):
    spec = {"selector": selector, "ports": [{"port": 80}]}
    return core("Service", name, spec=spec | ({"clusterIP": cluster_ip} if cluster_ip else {}))


def database(cpu="100m", **fields):
    resources = {"requests": {"cpu": cpu}, "limits": {"cpu": cpu}}
    return builders.workload("StatefulSet", "db", container={"resources": resources}, **fields)


def errors(answer):
    found = {n: cli.findings(answer.item(n)) for n in answer.outcomes}
    return {
        n: code for n, each in found.items() for code, level in each.items() if level == "error"
    }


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
    shrunk = stage.preview(quota("150m"), database("50m"))
    assert errors(shrunk) == {}
    assert cli.findings(shrunk.item("resourcequota")) == {"rollout-may-stall": "warning"}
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
            found = limitranges.violations([stored], spec)
            assert (code != 201) == bool(found), (stored["spec"], spec, said, found)
            answers[code] += 1
    assert answers[201] > 40 and answers[403] > 40


def test_a_service_that_loses_its_pods(stage):
    def web(tier):
        return objects.with_value(builders.workload(), (*LABELS, "tier"), tier)

    old = [web("old"), service(tier="old")]
    stage.install(*old)
    lost = "service-loses-pods"

    assert errors(stage.preview(web("old"), service(app="web"))) == {}
    assert errors(stage.preview(web("new"))) == {"deployment/web": lost}
    assert errors(stage.preview(web("new"), service(tier="new"))) == {"service/web": lost}
    assert errors(stage.preview(web("old"), previous=old)) == {"service/web": lost}
    anew = stage.preview(service(cluster_ip="None", tier="old"), flags=["--recreate-on-refusal"])
    assert (anew.code, errors(anew)) == (1, {"service/web": lost})
    stage.install(web("new"))
    assert stage.plane.kubectl("get", "pods", "-n", stage.namespace, "-l", "tier=old").stdout == ""


def test_what_goes_from_under_pods(stage):
    variable = {"name": "A", "valueFrom": {"configMapKeyRef": {"name": "config", "key": "a"}}}
    user = builders.workload(
        "StatefulSet", "db", container={"env": [variable]}, serviceAccountName="db"
    )
    account, config = core("ServiceAccount", "db"), builders.config_map({"a": "1", "b": "2"})
    old = [account, config, user]
    stage.install(*old)

    assert errors(stage.preview(builders.config_map({"a": "1"}))) == {}
    assert errors(stage.preview(builders.config_map({"b": "2"}))) == {
        "configmap/config": "dependency-lost"
    }
    assert errors(stage.preview(config, user, previous=old)) == {
        "serviceaccount/db": "dependency-lost"
    }
    free = builders.workload("StatefulSet", "db", serviceAccountName="default")
    assert errors(stage.preview(free, previous=old)) == {}
    stage.plane.must("DELETE", stage.plane.path("sa", stage.namespace, "db"))
    stage.plane.must("DELETE", stage.plane.path("Pod", stage.namespace, "db-0"))
    assert stage.loses_a_pod_for_good("db")


@pytest.mark.parametrize("helm", ["helm3", "helm4"])
def test_a_hook_that_makes_an_account_anew(stage, helm):
    plane, namespace = stage.plane, stage.namespace
    (stage.folder / "chart").mkdir()
    chart = Chart(plane, namespace, stage.folder / "chart", helm)
    hook = {"helm.sh/hook": "pre-install,pre-upgrade"}
    chart.write(
        builders.annotated(core("ServiceAccount", "db"), hook), database(serviceAccountName="db")
    )
    chart.install()
    pods = plane.pod_uids(namespace)
    bound = ("--bound-object-kind", "Pod", "--bound-object-name", "db-0")
    token = plane.kubectl("create", "token", "db", "-n", namespace, *bound).stdout.strip()

    def is_accepted():
        reviews = "/apis/authentication.k8s.io/v1/tokenreviews"
        return plane.must("POST", reviews, {"spec": {"token": token}})["status"].get(
            "authenticated"
        )

    assert is_accepted()
    answer = chart.preview(chart.dry_run("-o", "json"))

    assert (answer.code, errors(answer)) == (1, {"serviceaccount/db": "dependency-lost"})
    chart.install()
    wait_for(lambda: not is_accepted(), "the refusal of the old token")
    assert plane.pod_uids(namespace) == pods


def test_an_outage_that_cannot_be_checked_is_not_called_safe(stage):
    def web(tier):
        return objects.with_value(builders.workload(), (*LABELS, "tier"), tier)

    def as_user(*resources):
        rule = {"apiGroups": ["", "apps"], "resources": resources, "verbs": ["get", "list"]}
        name = f"{stage.namespace}-{len(resources)}"
        return ["--kubeconfig", stage.plane.user(name, [rule], stage.namespace)]

    account = core("ServiceAccount", "db")
    stage.install(web("old"), service(tier="old"), account)
    blind = as_user("services", "serviceaccounts")
    workloads = ("pods", "deployments", "replicasets", "statefulsets", "daemonsets")
    lenient = ["--fail-on", "avoidable,downtime"]

    assert stage.preview(service(tier="old"), flags=blind).code == 0
    for answer, name in (
        (stage.preview(service(tier="new"), flags=blind), "service/web"),
        (stage.preview(service(tier="old"), previous=[account], flags=blind), "serviceaccount/db"),
        (stage.preview(account, core("ServiceAccount", "new"), flags=blind), "serviceaccount/new"),
    ):
        assert (answer.code, answer.outcomes[name]) == (3, "unknown")
        assert "not allowed to list" in cli.message(answer.item(name), "not-seen")
    answer = stage.preview(web("new"), flags=[*as_user(*workloads), *lenient])
    assert (answer.code, answer.item()["accepted"]) == (1, False)
    assert "not allowed to list services" in " ".join(answer.item()["notes"])

    stage.install(service(app="web"))
    answer = stage.preview(web("new"), flags=[*as_user(*workloads, "services"), *lenient])
    assert answer.code == 0
    assert "not tried against admission" in " ".join(answer.item()["notes"])


def test_a_deleted_crd_or_namespace_names_what_goes_with_it(stage):
    group = f"{stage.namespace}.example.com"
    stage.plane.install_crd(group=group, kind="Herd")
    herd = stage.plane.create(builders.custom({}, "Herd", group=group), stage.namespace)
    stage.install(builders.owned(database(), herd), config := builders.config_map({"a": "1"}))
    crd = stage.plane.get("crd", f"herds.{group}")

    answer = stage.preview(config, previous=[config, crd, stage.level("privileged")])

    notes = {kind: " ".join(answer.item(kind)["notes"]) for kind in ("custom", "namespace")}
    assert "With it go herd/main, statefulset/db, and so 2 pods." in notes["custom"]
    assert "With it go statefulset/db, and so 2 pods." in notes["namespace"]


def test_what_may_stall_a_roll_and_what_does_not(stage):
    storage = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    budget = core(
        "PodDisruptionBudget",
        "db",
        spec={"minAvailable": 2, "selector": {"matchLabels": {"app": "db"}}},
    )
    claim = core("PersistentVolumeClaim", "data", spec=storage)
    stage.install(
        claim, builders.workload(volumes=volumes), database(), budget | {"apiVersion": "policy/v1"}
    )
    before = stage.plane.pod_uids(stage.namespace)

    answer = stage.preview(builders.workload(image="app:2", volumes=volumes), database("200m"))

    assert cli.findings(answer.item("deployment")) == {"rollout-may-stall": "warning"}
    assert answer.item("statefulset")["availability"] == {"desired": 2, "lowest": 1, "steps": 2}
    assert "does not hold this back" in " ".join(answer.item("statefulset")["notes"])
    stage.install(database("200m"))
    assert len(set(before) - set(stage.plane.pod_uids(stage.namespace))) == 2


def test_several_contexts_give_one_report(stage):
    plane, second = stage.plane, stage.plane.namespace()
    for namespace in stage.namespace, second:
        Stage(plane, namespace, stage.folder).install(database())
    config = yaml.safe_load(plane.kubeconfig.read_text())
    context, cluster = config["contexts"][0]["context"], config["clusters"][0]["cluster"]
    config["clusters"].append(
        {"name": "down", "cluster": cluster | {"server": "https://127.0.0.1:1"}}
    )
    config["contexts"] = [
        {"name": "prod-a", "context": context | {"namespace": stage.namespace}},
        {"name": "prod-b", "context": context | {"namespace": second}},
        {"name": "lab", "context": context | {"cluster": "down"}},
    ]
    (kubeconfig := stage.folder / "kubeconfig").write_text(json.dumps(config))
    approval = {
        "object": "statefulset/db",
        "namespace": second,
        "paths": ["spec"],
        "context": "*-b",
    }
    items = [approval, approval | {"namespace": stage.namespace}]
    (accept := stage.folder / "accept.json").write_text(
        json.dumps({"apiVersion": "rollsafe/v1", "kind": "Acceptance", "items": items})
    )
    new = ("-f", cli.save(stage.folder / "new.json", database(image="app:2")))

    def run(*words):
        return cli.run(*words, "--kubeconfig", kubeconfig)

    answer = cli.Answer(
        run("preview", *new, "--contexts", "prod-*,lab", "--accept", accept, "-o", "json")
    )
    assert {i["context"]: i["accepted"] for i in answer.items} == {"prod-a": False, "prod-b": True}
    assert [gap["what"] for gap in answer.report["unseen"]] == ["context lab"]
    assert run("preview", *new, "--contexts", "prod-*").stdout.count("+ app:2") == 1
    for command in "inspect", "hash":
        assert f"prod-b/{second}" in run(command, "--contexts", "prod-*", "-o", "wide").stdout
        assert run(command, "--contexts", "*").returncode == 3
    for words in ["staging-*"], ["*", "--context", "lab"], ["*", "--live", new[1]], ["lab"]:
        assert run("preview", *new, "--contexts", *words).returncode == 2
