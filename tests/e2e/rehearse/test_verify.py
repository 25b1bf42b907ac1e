"""`snapshot` and `verify` around changes that the real controllers carry out."""

import base64
import json
import stat

import pytest

from tests.support.cli import Answer, causes, findings
from tests.support.widgets import DEPLOYMENT, POD, STATEFUL_SET, Widgets

PASSWORD = "correct-horse"


@pytest.fixture
def widgets(plane, namespace, tmp_path):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}}
    plane.kubectl("-n", namespace, "apply", "-f-", stdin={**secret, "stringData": {"k": PASSWORD}})
    return Widgets(plane, namespace, tmp_path, web=DEPLOYMENT, db=STATEFUL_SET, bare=POD)


def change(widgets, kind, name, patch, subresource=""):
    path = widgets.plane.path(kind, widgets.namespace, name) + subresource
    widgets.plane.must("PATCH", path, patch, "application/strategic-merge-patch+json")
    widgets.plane.settle(widgets.namespace)


def image(tag):
    return {"template": {"spec": {"containers": [{"name": "app", "image": f"widget:{tag}"}]}}}


def test_a_snapshot_is_a_private_list_without_secret_values(widgets, plane):
    path = widgets.snapshot()

    text = path.read_text()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert PASSWORD not in text and base64.b64encode(PASSWORD.encode()).decode() not in text
    assert json.loads(text)["rollsafe"]["serverVersion"].startswith(f"v1.{plane.minor}.")
    names = plane.kubectl("label", "--local", "-f", path, "a=b", "-o", "name").stdout.split()
    assert set(names) >= {
        "customresourcedefinition.apiextensions.k8s.io/widgets.widgets.example.com",
        "widget.widgets.example.com/web",
        "deployment.apps/web",
        "pod/db-0",
        "secret/key",
        "node/node-a",
    }
    unchanged = widgets.verify(path)
    assert (unchanged.code, set(unchanged.report["summary"])) == (0, {"none"})
    assert (
        base64.b64encode(PASSWORD.encode()).decode()
        in widgets.snapshot("--with-secrets").read_text()
    )


def test_a_named_workload_brings_only_its_own_relatives(widgets):
    items = json.loads(widgets.snapshot("deploy/web").read_text())["items"]

    kinds = ("Deployment", "StatefulSet", "ReplicaSet", "Pod", "ConfigMap", "Secret")
    kept = sorted((o["kind"], o["metadata"]["name"][:3]) for o in items if o["kind"] in kinds)
    own = [(kind, "web") for kind in ("ConfigMap", "Deployment", "Pod", "Pod", "ReplicaSet")]
    assert kept == [("ConfigMap", "kub"), *own]  # every pod mounts kube-root-ca.crt


def test_what_cannot_be_read_is_recorded_and_never_passes(widgets, plane, namespace, tmp_path):
    rules = [
        {"apiGroups": ["apps"], "resources": ["*"], "verbs": ["list"]},
        {"apiGroups": [""], "resources": ["pods", "configmaps"], "verbs": ["list"]},
    ]
    user, path = plane.user(namespace, rules, namespace), tmp_path / "partial.json"

    done = plane.rollsafe("snapshot", "--kubeconfig", user, "--to", path)

    header = json.loads(path.read_text())["rollsafe"]
    assert done.returncode == 3
    assert {"what": "Secret", "reason": "not allowed to list them"} in header["unseen"]
    assert "Secret" not in header["kinds"] and "Pod" in header["kinds"]
    assert widgets.verify(path).code == 3


def test_each_kind_of_disturbance_is_told_apart(widgets, plane, namespace):
    path = widgets.snapshot()
    change(widgets, "deploy", "web", {"spec": {"paused": True, **image(2)}})
    plane.must("DELETE", plane.path("pod", namespace, "db-1"))
    change(widgets, "pod", "bare", {"spec": image(2)["template"]["spec"]})
    change(widgets, "cm", "db", {"data": {"config.yaml": "listen: 80\nhosts:  [a, b]\n"}})
    change(widgets, "secret", "key", {"stringData": {"k": "another-horse"}})

    answer = widgets.verify(path)

    found = answer.workloads
    assert (answer.code, answer.workload_outcomes) == (
        1,
        {"web": "deferred", "db": "restart", "bare": "in-place"},
    )
    assert causes(found["web"]) == {"spec.template.spec.containers[name=app].image": "changed"}
    assert (found["web"]["generation"], found["web"]["podsGone"]) == ({"before": 1, "after": 2}, [])
    assert (found["db"]["pods"], found["db"]["podsGone"]) == ({"total": 2, "replaced": 1}, ["db-1"])
    assert found["bare"]["containerRestarts"] == {"bare/app": 1}
    assert findings(found["bare"]) == {"container-restart": "error"}
    config = ("configmap/web", "configmap/db", "secret/key")
    assert [answer.item(name)["identical"] for name in config] == [True, False, False]
    assert "horse" not in answer.stdout


def test_a_change_that_was_taken_back_still_shows(widgets):
    path = widgets.snapshot()
    change(widgets, "deploy", "web", {"spec": image(2)})
    change(widgets, "deploy", "web", {"spec": image(1)})

    web = widgets.verify(path).workloads["web"]

    assert (web["outcome"], list(findings(web))) == ("restart", ["revision-flapping"])
    assert web["revision"] == {"before": "1", "after": "3"}


def test_a_prediction_is_held_to_account(widgets, plane, namespace, tmp_path):
    path, prediction = widgets.snapshot(), tmp_path / "prediction.json"
    db = {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "db"}}
    flags = ("-n", namespace, "-o", "json", "--write", "server-apply", "--force-conflicts")
    preview = plane.rollsafe("preview", *flags, "-f-", stdin={**db, "spec": image(2)})
    assert Answer(preview).workload_outcomes == {"db": "restart"}
    prediction.write_text(preview.stdout)
    change(widgets, "deploy", "web", {"spec": image(2)})

    answer = widgets.verify(path, "--expect", prediction)

    assert (answer.code, answer.report["asPredicted"]) == (1, False)
    found = {name: list(findings(item)) for name, item in answer.workloads.items()}
    assert found == {"web": ["prediction-missed"], "db": ["prediction-unmet"], "bare": []}


def test_a_snapshot_of_another_cluster_is_refused(widgets):
    path = widgets.snapshot()
    uid = widgets.plane.get("namespace", "kube-system")["metadata"]["uid"]
    path.write_text(path.read_text().replace(uid, "elsewhere"))

    done = widgets.plane.rollsafe("verify", path)

    assert (done.returncode, "another cluster" in done.stderr) == (2, True)
