"""The stand-ins and the ledger, driven by kubectl as an operator that waits on each of them."""

import os

import pytest

from kubectl_rollsafe.commands.rehearse import copying
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.sandbox.plan import Ending, Plan
from kubectl_rollsafe.sandbox.stage import Sandbox
from tests.support import plane, tools

TEMPLATE = {
    "metadata": {"labels": {"app": "db"}},
    "spec": {"containers": [{"name": "app", "image": "db:1"}]},
}
SCRIPT = """
kubectl set image statefulset/db app=db:2
kubectl rollout status statefulset/db --timeout=30s
kubectl create deployment web --image=web:1
kubectl rollout status deployment/web --timeout=30s
kubectl scale deployment/web --replicas=3
kubectl create job migrate --image=db:2
kubectl wait job/migrate --for=condition=Complete --timeout=30s
kubectl run check --image=db:2 --restart=Never
kubectl wait pod/check --for=jsonpath={.status.phase}=Succeeded --timeout=30s
kubectl delete statefulset/db --dry-run=server
kubectl patch thing/a --type=merge -p '{"spec": {"size": 2}}'
kubectl label service/db tier=gold
"""


def named(api_version, kind, name, **fields):
    metadata = {"name": name, "namespace": "db", "generation": 1}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    spec = {"replicas": 2, "selector": {"matchLabels": {"app": "db"}}, "template": TEMPLATE}
    address = {"clusterIP": "fd12::9", "ipFamilies": ["IPv6"], "ports": [{"port": 1}]}
    old = plane.definition("example.com", "Thing", {"type": "object"})
    unserved = plane.definition("example.com", "Relic")
    unserved["spec"]["versions"][0]["served"] = False
    live = [old, unserved, named("example.com/v1", "Thing", "a")]
    live += [
        named("apps/v1", "StatefulSet", "db", spec=spec),
        named("v1", "Service", "db", spec=address),
    ]
    copy = copying.prepare(live, [plane.definition("example.com", "Thing")], "db")
    env = {"PATH": f"{tools.path('kubectl').parent}{os.pathsep}{os.defpath}"}
    command = ["sh", "-ec", SCRIPT]
    plan = Plan(
        tools.servers(), copy.objects, copy.crds, command, env, "db", [], frozenset(), 60, 120
    )
    found = Sandbox(plan, tmp_path_factory.mktemp("stage"), lambda _: None).rehearse().upgrade
    assert found.ending == Ending.EXITED, found.log
    return found


def test_a_statefulset_gets_pods_of_its_new_template(run):
    pods = {k.name: o for k, o in run.state.items() if k.kind == "Pod" and k.name != "check"}
    images = {name: pod["spec"]["containers"][0]["image"] for name, pod in pods.items()}
    assert images == {"db-0": "db:2", "db-1": "db:2"}


def test_only_the_operators_real_writes_are_recorded(run):
    verbs = {str(key): [w.verb for w in history.changes] for key, history in run.histories.items()}
    assert verbs == {
        "statefulset/db": ["patch"],
        "deployment/web": ["create", "patch"],
        "job/migrate": ["create"],
        "pod/check": ["create"],
        "thing/a": ["patch"],
        "service/db": ["patch"],
    }
    scaled = run.histories[objects.Key("apps", "Deployment", "db", "web")].changes[-1].result
    assert (scaled["kind"], scaled["spec"]["replicas"]) == ("Deployment", 3)


def test_the_new_crd_is_in_force(run):
    assert run.state[objects.Key("example.com", "Thing", "db", "a")]["spec"] == {"size": 2}
