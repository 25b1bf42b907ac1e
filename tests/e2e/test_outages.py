"""Outages that look like ordinary writes, each held against what then really happens."""

import itertools
import json

import pytest
import yaml

from kubectl_rollsafe.kube import objects, podspecs
from tests.support import builders, cli
from tests.support.charts import Chart
from tests.support.plane import NODES, wait_for
from tests.support.stage import Stage, core, database, errors

LABELS = ("spec", "template", "metadata", "labels")


def service(name="web", cluster_ip=None, **selector):
    spec = {"selector": selector, "ports": [{"port": 80}]}
    return core("Service", name, spec=spec | ({"clusterIP": cluster_ip} if cluster_ip else {}))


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


@pytest.mark.parametrize(
    ("strategy", "is_needed"),
    [({}, False), ({"rollingUpdate": {"partition": 1}}, True), ({"type": "OnDelete"}, True)],
)
def test_an_account_that_goes_before_the_last_old_pod(stage, strategy, is_needed):
    def release(name):
        workload = objects.with_value(
            database(serviceAccountName=name), ("spec", "updateStrategy"), strategy
        )
        return [core("ServiceAccount", name), workload]

    stage.install(*release("old"))

    answer = stage.preview(*release("new"), previous=release("old"))

    assert errors(answer) == ({"serviceaccount/old": "dependency-lost"} if is_needed else {})
    stage.install(*release("new"))
    pods = stage.plane.list("Pod", stage.namespace)
    assert any(pod["spec"]["serviceAccountName"] == "old" for pod in pods) == is_needed


def test_a_class_that_goes_from_under_the_pods_of_another_namespace(stage):
    plane, name = stage.plane, stage.namespace
    other = Stage(plane, plane.namespace(), stage.folder)
    classes = [
        core("PriorityClass", name, value=10, apiVersion="scheduling.k8s.io/v1"),
        core("RuntimeClass", name, handler="other", apiVersion="node.k8s.io/v1"),
    ]
    old = [*classes, config := builders.config_map({"a": "1"})]
    stage.install(*old)
    assert stage.preview(config, previous=old).code == 0

    other.install(database(priorityClassName=name, runtimeClassName=name))
    answer = stage.preview(config, previous=old)
    assert errors(answer) == {
        f"{kind}class/{name}": "dependency-lost" for kind in ("priority", "runtime")
    }
    assert f"statefulset/db in {other.namespace}" in cli.message(
        answer.item("priority"), "dependency-lost"
    )
    assert errors(other.preview(database(), previous=classes)) == {}
    plane.rollsafe("snapshot", "-n", name, "--to", saved := stage.folder / "snapshot.json")
    assert stage.preview(config, previous=old, flags=["--live", saved]).code == 3
    plane.must("DELETE", plane.path("PriorityClass", name=name))
    pod = core("Pod", "trial", spec=podspecs.template(database(priorityClassName=name))["spec"])
    url = plane.path("Pod", other.namespace) + "?dryRun=All"
    wait_for(lambda: plane.request("POST", url, pod)[0] == 403, "the class to go")
    plane.must("DELETE", plane.path("Pod", other.namespace, "db-0"))
    assert other.loses_a_pod_for_good("db")


def test_what_a_new_template_needs_and_will_not_find(stage):
    def reading(key):
        variable = {"name": "A", "valueFrom": {"configMapKeyRef": {"name": "config", "key": key}}}
        return builders.workload("StatefulSet", "db", container={"env": [variable]})

    def findings(*manifests):
        answer = stage.preview(*manifests, flags=["--dry-run", "client"])
        return cli.findings(answer.item("statefulset"))

    stage.install(database())
    stalls, refused = {"rollout-may-stall": "warning"}, {"pods-refused": "error"}
    config, claim = builders.config_map({"a": "1"}), {"persistentVolumeClaim": {"claimName": "a"}}

    assert findings(reading("a")) == findings(config, reading("b")) == stalls
    assert findings(config, reading("a")) == {}
    assert findings(database(volumes=[{"name": "data", **claim}])) == stalls
    assert (
        findings(database(volumes=[{"name": "a", "secret": {"secretName": "a", "optional": True}}]))
        == {}
    )
    assert findings(database(nodeSelector={"disk": "none"})) == stalls
    assert findings(database(nodeSelector={"kubernetes.io/hostname": "node-a"})) == {}
    assert findings(database(serviceAccountName="db")) == refused
    assert findings(database(priorityClassName="none")) == refused
    assert findings(core("ServiceAccount", "db"), database(serviceAccountName="db")) == {}
    stage.apply(database(priorityClassName="none"))
    assert stage.loses_a_pod_for_good("db")


@pytest.mark.parametrize("replicas", [1, 2])
def test_a_new_pod_that_needs_a_node_of_its_own(stage, replicas):
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "a"}}}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}

    def release(image):
        port = {"ports": [{"containerPort": 80, "hostPort": 80}]}
        each = {"a": {"affinity": apart}, "b": {"container": port}, "c": {"affinity": apart}}
        return [builders.workload(name=n, image=image, replicas=replicas, **each[n]) for n in each]

    stage.install(*release("app:1"))
    saved = stage.folder / "snapshot.json"
    stage.plane.rollsafe("snapshot", "-n", stage.namespace, "--to", saved)
    # No scheduler runs here, so the pods are spread over the two nodes as it would.
    snapshot = json.loads(saved.read_text())
    pods = sorted((o for o in snapshot["items"] if o["kind"] == "Pod"), key=objects.name)
    for pod, node in zip(pods, itertools.cycle(NODES)):
        pod["spec"]["nodeName"] = node
    saved.write_text(json.dumps(snapshot))

    answer = stage.preview(*release("app:2"), flags=["--live", saved])

    stalling = [i["name"] for i in answer.items if "rollout-may-stall" in cli.findings(i)]
    assert sorted(stalling) == (["a", "b"] if replicas == len(NODES) else [])


def test_a_key_that_is_mounted_alone(stage):
    mount = {"name": "config", "mountPath": "/etc/motd", "subPath": "a"}
    volume = {"name": "config", "configMap": {"name": "config"}}
    user = builders.workload(container={"volumeMounts": [mount]}, volumes=[volume])
    stage.install(builders.config_map({"a": "1", "b": "2"}), user)

    assert errors(stage.preview(builders.config_map({"a": "1"}))) == {}
    assert errors(stage.preview(builders.config_map({"b": "2"}))) == {
        "configmap/config": "dependency-lost"
    }


def test_a_target_port_that_no_pod_has(stage):
    def web(*names):
        ports = [{"name": name, "containerPort": 80 + n} for n, name in enumerate(names)]
        return builders.workload(container={"ports": ports})

    def sending_to(*targets):
        ports = [{"name": f"p{n}", "port": 80 + n, "targetPort": t} for n, t in enumerate(targets)]
        return objects.with_value(service(app="web"), ("spec", "ports"), ports)

    def install(*manifests):
        """No endpoint may be on loopback, where the pods are. Nothing connects to these."""
        stage.install(*manifests)
        for number, pod in enumerate(stage.plane.list("Pod", stage.namespace), 1):
            status = {"podIP": f"192.0.2.{number}", "podIPs": [{"ip": f"192.0.2.{number}"}]}
            path = stage.plane.path("Pod", stage.namespace, objects.name(pod))
            stage.plane.must("PATCH", f"{path}/status", {"status": status})

    def served_ports():
        slices = stage.plane.list("EndpointSlice", stage.namespace)
        return [[p["port"] for p in s["ports"] or ()] for s in slices if s["endpoints"]]

    install(web("http", "admin"), sending_to("http", "admin"))
    wait_for(lambda: any(served_ports()), "the endpoints")
    lost = "service-loses-pods"

    assert errors(stage.preview(web("www", "metrics"))) == {"deployment/web": lost}
    assert errors(stage.preview(sending_to("www"))) == {"service/web": lost}
    assert errors(stage.preview(web("http"))) == {"deployment/web": "traffic-lost"}
    # The old pods have neither name.
    assert errors(stage.preview(web("www", "ops"), sending_to("www", "ops"))) == {
        "service/web": lost
    }
    assert errors(stage.preview(web("www", "ops"), sending_to(80, 81))) == {}
    install(web("www", "metrics"))
    wait_for(lambda: served_ports() == [[]], "endpoints without a port")


def test_an_autoscaler_whose_maximum_is_below_the_pods(stage):
    def autoscaler(most):
        target = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "db"}
        spec = {"scaleTargetRef": target, "minReplicas": 1, "maxReplicas": most}
        return core("HorizontalPodAutoscaler", "db", spec=spec, apiVersion="autoscaling/v2")

    deletes = {"horizontalpodautoscaler/db": "pods-deleted"}
    stage.install(running := database(replicas=3))
    assert errors(stage.preview(running, autoscaler(2))) == deletes
    stage.install(autoscaler(5))

    assert stage.preview(autoscaler(3)).code == 0
    assert errors(stage.preview(autoscaler(2))) == deletes
    stage.apply(autoscaler(2))
    wait_for(lambda: len(stage.plane.pod_uids(stage.namespace)) == 2, "the scale-down")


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
    assert "not allowed to list services" in cli.message(answer.item(), "not-seen")

    stage.install(service(app="web"))
    rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]
    reader = stage.plane.user(f"{stage.namespace}-reader", rules)
    answer = stage.preview(web("new"), flags=["--kubeconfig", reader, *lenient])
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
