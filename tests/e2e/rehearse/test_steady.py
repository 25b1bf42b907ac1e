"""A gate that cannot pass gets turned off: a harmless upgrade exits 0 with no flag at all."""

from kubectl_rollsafe.files import manifests
from tests.support import webhook
from tests.support.widget_operator import MANAGER, RENDERED
from tests.support.widgets import (
    DEPLOYMENT,
    ON_DELETE,
    POD,
    POD_SET,
    STATEFUL_SET,
    Widgets,
    becoming,
)

DEFAULT_SETTLE = 20
SPECS = {
    "web": becoming("v1", DEPLOYMENT),
    "lazy": becoming("v1", STATEFUL_SET, lazy=True),
    "manual": becoming("v1", ON_DELETE),
    "bare": becoming("v1", POD),
    "member": becoming("v1", POD_SET),
    "restarted": becoming("v1", DEPLOYMENT),
    "restarted-by-operator": becoming("v1", STATEFUL_SET),
    "traced": becoming("v1", DEPLOYMENT, lazy=True),
    # A 404, an AlreadyExists and a conflict are no refusal.
    "stumbling": becoming("stumble", DEPLOYMENT),
    # These do harm only because the rehearsal deletes their workloads.
    "startled-delete": becoming("startle", STATEFUL_SET, harm="delete"),
    "startled-exec": becoming("startle", STATEFUL_SET, harm="exec"),
    "startled-unready": becoming("startle", STATEFUL_SET, harm="unready"),
}


def inject(pod):
    pod["spec"]["containers"].append({"name": "mesh", "image": "mesh:1"})
    pod["spec"]["nodeSelector"] = {"kubernetes.io/os": "linux"}
    return pod


def test_a_steady_bare_command_passes_with_the_defaults(plane, namespace, tmp_path):
    rules = [{"resources": ["pods"], "operations": ["CREATE"]}]
    with webhook.mutating(plane, namespace, rules, inject):
        widgets = Widgets(plane, namespace, tmp_path, **SPECS)
    for words in (
        ("create", "deployment", "operator", "--image=operator:1"),
        ("rollout", "restart", "deploy/restarted"),
        ("rollout", "restart", "sts/restarted-by-operator", f"--field-manager={MANAGER}"),
        ("set", "env", "deploy/traced", "TRACING=on", "--field-manager=tracing-injector"),
    ):
        plane.kubectl("-n", namespace, *words)
    plane.settle(namespace)
    desired, bare = tmp_path / "desired.yaml", ("--", *widgets.command("assorted"))

    answer = widgets.rehearse("assorted", "--save-desired", desired, settle=None, words=bare)

    assert widgets.upgrade("assorted") == dict.fromkeys(SPECS, 0)
    assert (answer.code, answer.workload_outcomes) == (0, dict.fromkeys(SPECS, "none"))
    assert {item["name"] for item in answer.items} <= SPECS.keys()
    assert answer.report["operator"]["watched"] >= DEFAULT_SETTLE
    assert answer.report["coverage"] == {
        "workloads": len(SPECS),
        "reached": len(SPECS),
        "written": 0,
        "restored": len(SPECS),
        "leftOut": [f"{namespace}/deployment/operator"],
    }
    saved = [document.obj for document in manifests.read([str(desired)])]
    renders = {r["metadata"]["name"]: r for r in saved if r["kind"] != "ConfigMap"}
    for name in "web", "lazy", "manual", "bare":
        record = plane.get(renders[name]["kind"], name, namespace)["metadata"]["annotations"][
            RENDERED
        ]
        assert renders[name]["metadata"]["annotations"] == {
            "rollsafe/defaulted": "true",
            RENDERED: record,
        }
