"""Changes to the walk-through's cluster that must not pass, even with a kind hidden."""

import json

import pytest

from kubectl_rollsafe.kube import bookkeeping, objects
from tests.support import cli, clusters
from tests.support.builders import applied, built_in, config_map, custom, labelled, owned, patched
from tests.support.changes.change import approval, installed
from tests.support.changes.data import STORAGE
from tests.support.plane import definition

SAVED = json.loads((cli.EXAMPLES / "walkthrough/cluster.json").read_text())["items"]
BY_NAME = {str(objects.key(obj)): obj for obj in SAVED}
ORDERS = {"example.com/database": "orders"}


def live(manifest):
    return installed(patched(manifest, metadata={"namespace": "shop"}))[0]


def service(port=5432, target=5432, selector=ORDERS):
    spec = {"selector": selector, "ports": [{"port": port, "targetPort": target}]}
    return built_in("Service", "orders", spec=spec)


def database(**labels):
    """The saved StatefulSet's manifest, with a declared port."""
    manifest = bookkeeping.without_server_fields(BY_NAME["statefulset/orders"])
    manifest = patched(manifest, metadata={"ownerReferences": None})
    container, _ = manifest["spec"]["template"]["spec"]["containers"]
    spec = {"containers": [container | {"ports": [{"containerPort": 5432}]}]}
    return labelled(
        patched(manifest, spec={"template": {"spec": spec}}), labels, "spec", "template"
    )


@pytest.fixture
def preview(tmp_path):
    def run(extra, *new, gone=(), refused=(), flags=()):
        found = {objects.key(obj): obj for obj in (*SAVED, *extra, *map(live, gone))}
        saved = clusters.snapshot(tmp_path / "live.json", found.values(), refused=refused)
        anchor = built_in("ServiceAccount", "default")
        words = ["-n", "shop", "--live", saved, "-f", cli.save(tmp_path / "new.json", anchor, *new)]
        words += ["--previous", cli.save(tmp_path / "old.json", *gone)] if gone else []
        return cli.answer("preview", *words, *flags)

    return run


@pytest.mark.parametrize("moved", [service(target=9999), service(port=5433)])
def test_a_service_port_moves(preview, moved):
    answer = preview([*clusters.running(database(), namespace="shop"), live(service())], moved)
    assert (answer.code, cli.findings(answer.item("service/orders"))) == (
        1,
        {"traffic-lost": "error"},
    )


def test_a_new_request_for_a_restart(preview):
    group = "operations.kubeblocks.io"
    request = custom({"type": "Restart"}, "OpsRequest", group=group)
    answer = preview([live(definition(group, "OpsRequest"))], request)
    assert (answer.code, answer.outcomes["opsrequest/main"]) == (3, "unknown")


def test_a_taint_on_the_node_of_all_three_pods(preview):
    taints = [{"key": "m", "effect": "NoExecute"}]
    answer = preview([], built_in("Node", "node-a", spec={"taints": taints}))
    assert (answer.code, cli.findings(answer.item("node/node-a"))["pods-deleted"]) == (1, "error")


@pytest.mark.parametrize(("extra", "code"), [([], 3), ([live(service())], 1)])
def test_a_policy_that_admits_nobody(preview, extra, code):
    closed = built_in("NetworkPolicy", spec={"podSelector": {}, "policyTypes": ["Ingress"]})
    assert preview(extra, closed).code == code


@pytest.mark.parametrize(("refused", "codes"), [([], {1}), (["CronJob.batch"], {1, 3})])
def test_the_config_of_a_cron_job_goes(preview, refused, codes):
    container = {"name": "app", "image": "app:1", "envFrom": [{"configMapRef": {"name": "config"}}]}
    job = {"spec": {"template": {"spec": {"containers": [container], "restartPolicy": "Never"}}}}
    cron = built_in("CronJob", spec={"schedule": "0 0 * * *", "jobTemplate": job})
    assert preview([live(cron)], gone=[config_map({"a": "1"})], refused=refused).code in codes


@pytest.mark.parametrize(("refused", "codes"), [([], {1}), (["PersistentVolumeClaim"], {1, 3})])
def test_a_role_that_owns_a_claim_goes(preview, refused, codes):
    role = built_in("Role", rules=[])
    claim = owned(applied(built_in("PersistentVolumeClaim", spec=STORAGE), "shop"), live(role))
    assert preview([claim], gone=[role], refused=refused).code in codes


@pytest.mark.parametrize("refused", [[], ["Service"]])
def test_an_approved_label_is_one_that_a_service_needs(preview, tmp_path, refused):
    entry = approval("statefulset/orders", "shop", paths=["spec.template.metadata.labels"])
    approvals = tmp_path / "ok.json"
    approvals.write_text(
        json.dumps({"apiVersion": "rollsafe/v1", "kind": "Acceptance", "items": [entry]})
    )
    cluster = [
        *clusters.running(database(tier="db"), namespace="shop"),
        live(service(selector={"tier": "db"})),
    ]
    answer = preview(cluster, database(), refused=refused, flags=["--accept", approvals])
    assert (answer.code, answer.item("statefulset/orders").get("accepted", False)) == (1, False)
    assert preview(cluster[:-1], database(), flags=["--accept", approvals]).code == 0
