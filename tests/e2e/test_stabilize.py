"""Stabilized manifests, really applied: by kubectl, and by Helm through its post-renderer."""

import json

import pytest

from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.kube import objects
from tests.support import builders, cli, incidents
from tests.support.builders import workload
from tests.support.charts import Chart

PLUGIN = cli.EXAMPLES / "helm-plugin"
OWN = {"key": "own", "operator": "Exists"}
INJECTED = {"key": "spot", "operator": "Exists"}


def database(step=1, memory="1Gi", image="app:1", **pod):
    container = {
        "env": [{"name": name, "value": "1"} for name in "AB"][::step],
        "ports": [{"containerPort": port} for port in (80, 81)][::step],
        "volumeMounts": [{"name": name, "mountPath": f"/{name}"} for name in "ab"][::step],
        "resources": {"limits": {"memory": memory}},
    }
    volumes = [{"name": name, "emptyDir": {}} for name in "ab"][::step]
    return workload(
        "StatefulSet", replicas=1, image=image, container=container, volumes=volumes, **pod
    )


def stabilized(plane, namespace, text, *flags):
    connection = ("--kubeconfig", plane.kubeconfig, "-n", namespace)
    done = cli.run("stabilize", *connection, "-f", "-", *flags, stdin=text)
    assert done.returncode == 0, done.stderr
    return done.stdout


def inject(plane, namespace, *tolerations):
    patch = {"spec": {"template": {"spec": {"tolerations": tolerations}}}}
    plane.must("PATCH", plane.path("sts", namespace, "web") + "?fieldManager=placer", patch)


@pytest.mark.parametrize("helm", ["helm3", "helm4"])
def test_helm_upgrade_rolls_nothing(plane, namespace, tmp_path, monkeypatch, helm):
    monkeypatch.setenv("ROLLSAFE_LOG", str(tmp_path / "log"))
    (tmp_path / "chart").mkdir()
    chart = Chart(plane, namespace, tmp_path / "chart", helm)
    if helm == "helm4":
        chart.run("plugin", "install", PLUGIN)
    renderer = "rollsafe-stabilize" if helm == "helm4" else PLUGIN / "stabilize.sh"
    context = json.loads(plane.kubeconfig.read_text())["current-context"]
    named = (f"--post-renderer-args={word}" for word in (namespace, context))
    command = ("upgrade", "--install", "web", chart.folder, "--post-renderer", renderer, *named)
    hook = builders.annotated(builders.config_map({}, "hook"), {"helm.sh/hook": "pre-upgrade"})

    def upgrade(*rendered):
        chart.render(*rendered)
        chart.run(*command)
        plane.settle(namespace)
        return plane.pod_uids(namespace)

    assert not upgrade()
    upgrade(database(tolerations=[OWN]), hook)
    inject(plane, namespace, OWN, INJECTED)
    plane.settle(namespace)
    pods = plane.pod_uids(namespace)
    reordered = database(-1, "1073741824", tolerations=[OWN])
    # The second time, Helm's record of the release has the injected entry too.
    assert upgrade(reordered, hook) == upgrade(reordered, hook) == pods
    assert "volumes: restored the live order" in (tmp_path / "log").read_text()
    assert plane.get("cm", "hook", namespace)
    assert "postrenderer" not in json.dumps(plane.get("sts", "web", namespace))
    assert upgrade(database(-1, image="app:2", tolerations=[OWN])).isdisjoint(pods)
    label = ("spec", "template", "metadata", "labels", "helm.sh/chart")
    old, new = (
        objects.with_value(database(-1, image="app:2", tolerations=[OWN]), label, f"web-{n}")
        for n in (1, 2)
    )
    assert upgrade(old) == upgrade(new)


def test_replace_keeps_what_others_added_and_drops_what_the_writer_did(plane, namespace):
    old = {"key": "old", "operator": "Exists"}
    plane.kubectl("create", "-n", namespace, "-f", "-", stdin=database(tolerations=[old, OWN]))
    plane.settle(namespace)
    inject(plane, namespace, old, INJECTED, OWN)
    plane.kubectl("rollout", "restart", "sts/web", "-n", namespace)
    plane.settle(namespace)
    pods = plane.pod_uids(namespace)

    text = stabilized(plane, namespace, json.dumps(database(-1, tolerations=[OWN, old])))
    assert stabilized(plane, namespace, text) == text
    plane.kubectl("replace", "-n", namespace, "-f", "-", stdin=text)
    plane.settle(namespace)
    assert plane.pod_uids(namespace) == pods

    (printed,) = manifests.load_yaml(
        stabilized(plane, namespace, json.dumps(database(tolerations=[OWN]))), ""
    )
    assert printed["spec"]["template"]["spec"]["tolerations"] == [INJECTED, OWN]


def test_vector_volumes(plane, namespace, tmp_path):
    stage = incidents.Sandbox(plane, namespace, incidents.VECTOR, tmp_path)
    for obj in incidents.read(incidents.VECTOR / "live.yaml"):
        if obj["kind"] == "VectorAggregator":
            stage.install(obj)
            stage.create(obj)
    (running,) = incidents.read(incidents.VECTOR / "desired-fixed.yaml")
    account = running["spec"]["template"]["spec"]["serviceAccountName"]
    plane.must("POST", plane.path("sa", namespace), {"metadata": {"name": account}})
    stage.create(running)
    plane.settle(namespace)
    pods = plane.pod_uids(namespace)
    assert stage.preview("desired-broken.yaml").item()["outcome"] == "restart"

    text = plane.rollsafe("stabilize", "-f", stage.desired("desired-broken.yaml")).stdout
    previewed = cli.Answer(plane.rollsafe("preview", "-f", "-", "-o", "json", stdin=text))
    assert previewed.item()["outcome"] == "none"
    plane.kubectl("replace", "-f", "-", stdin=text)
    plane.settle(namespace)
    assert pods and plane.pod_uids(namespace) == pods


def test_kubeblocks_sidecar(plane, namespace, tmp_path):
    stage = incidents.Sandbox(plane, namespace, incidents.KUBEBLOCKS, tmp_path)
    live = {obj["kind"]: obj for obj in incidents.read(incidents.KUBEBLOCKS / "live.yaml")}
    for kind in "Cluster", "Component", "InstanceSet":
        stage.install(live[kind])
        stage.create(live[kind])
    assert stage.preview("desired-broken.yaml").item()["outcome"] == "restart"
    text = stabilized(plane, namespace, stage.desired("desired-broken.yaml").read_text())
    previewed = cli.Answer(plane.rollsafe("preview", "-f", "-", "-o", "json", stdin=text))
    assert previewed.item()["outcome"] == "none"
    upgrade = stage.desired("desired-with-upgrade.yaml").read_text()
    assert "config-manager" not in stabilized(plane, namespace, upgrade)


def test_ydb_hosts(plane, namespace, tmp_path):
    stage = incidents.ydb(plane, namespace, tmp_path)
    text = stabilized(plane, namespace, stage.desired("desired-broken.yaml").read_text())
    previewed = cli.Answer(plane.rollsafe("preview", "-f", "-", "-o", "json", stdin=text))
    assert not any("config-section-lost" in cli.findings(item) for item in previewed.items)
    for obj in manifests.load_yaml(text, ""):
        if obj["kind"] == "ConfigMap":
            running = plane.get("cm", objects.name(obj), namespace)
            files = (
                manifests.load_yaml(one["data"]["config.yaml"], "")[0] for one in (obj, running)
            )
            assert next(files)["hosts"] == next(files)["hosts"]
