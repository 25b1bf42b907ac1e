"""What goes with a deleted owner, held against the real garbage collector."""

import pytest

from kubectl_rollsafe.kube import mergepatch, objects
from tests.support import builders, cli
from tests.support.plane import wait_for
from tests.support.stage import core, database, errors

KEPT = builders.config_map({"a": "1"}, "kept")
RBAC = "rbac.authorization.k8s.io/v1"


def installed(stage, manifest):
    stage.install(KEPT, manifest)
    return stage.plane.get(manifest["kind"], objects.name(manifest), stage.namespace)


def delete(stage, obj):
    stage.plane.must("DELETE", stage.plane.path(obj["kind"], stage.namespace, objects.name(obj)))


def exists(stage, kind, name):
    return stage.plane.request("GET", stage.plane.path(kind, stage.namespace, name))[0] == 200


@pytest.mark.parametrize(("kind", "version"), [("ConfigMap", "v1"), ("ClusterRole", RBAC)])
def test_a_workload_goes_with_the_owner_of_its_owner(stage, kind, version):
    anchor = core(kind, stage.namespace, apiVersion=version)
    middle = builders.owned(core("ServiceAccount", "middle"), installed(stage, anchor))
    stage.install(owned := builders.owned(database(), installed(stage, middle)))
    stage.plane.rollsafe("snapshot", "-A", "--to", saved := stage.folder / "snapshot.json")

    for source in [], ["--live", saved]:
        answer = stage.preview(KEPT, previous=[KEPT, anchor], flags=source)
        assert (answer.code, answer.outcomes["statefulset/db"]) == (1, "delete")
        assert "its owner, serviceaccount/middle" in " ".join(answer.item("statefulset")["notes"])
    freed = objects.without(owned, "metadata", "ownerReferences")
    assert stage.preview(freed, previous=[anchor]).code == 0
    delete(stage, anchor)
    wait_for(lambda: not stage.plane.pod_uids(stage.namespace), "the pods to go")


def test_a_secret_stays_until_its_last_owner_goes(stage):
    owners = [builders.workload(name=name, replicas=0) for name in ("first", "second")]
    secret = builders.secret({"password": "correct-horse-battery"})
    references = [
        builders.owned(secret, installed(stage, each))["metadata"]["ownerReferences"][0]
        | {"controller": False}
        for each in owners
    ]
    stage.install(
        objects.with_value(secret, ("metadata", "ownerReferences"), references),
        builders.mounting(secret),
    )

    assert stage.preview(KEPT, previous=[KEPT, owners[0]]).code == 0
    answer = stage.preview(KEPT, previous=[KEPT, *owners])
    assert (answer.code, errors(answer)) == (1, {"secret/config": "dependency-lost"})
    assert secret["data"]["password"] not in answer.stdout
    for owner in owners:
        assert exists(stage, "Secret", "config")
        delete(stage, owner)
    wait_for(lambda: not exists(stage, "Secret", "config"), "the Secret to go")


def test_claims_go_with_a_statefulset_that_is_made_anew(stage):
    size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    spec = {
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": size}],
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"},
    }
    stage.install(old := mergepatch.apply(database(replicas=1), {"spec": spec}))
    wait_for(
        lambda: objects.owner_uids(stage.plane.get("pvc", "data-db-0", stage.namespace)), "an owner"
    )
    new = mergepatch.apply(old, {"spec": {"serviceName": "other"}})

    answer = stage.preview(new, flags=["--recreate-on-refusal", "--fail-on", "avoidable"])

    assert (answer.code, answer.outcomes["persistentvolumeclaim/data-db-0"]) == (1, "delete")
    delete(stage, old)
    wait_for(lambda: not exists(stage, "pvc", "data-db-0"), "the claim to go")


def test_an_owner_is_unknown_if_not_all_that_it_owns_was_seen(stage):
    role = installed(stage, core("Role", "old", apiVersion=RBAC))
    rule = {"apiGroups": ["*"], "resources": ["roles", "configmaps"], "verbs": ["get", "list"]}
    user = stage.plane.user(stage.namespace, [rule], stage.namespace)

    answer = stage.preview(KEPT, previous=[KEPT, role], flags=["--kubeconfig", user])

    assert (answer.code, answer.item("role")["outcome"]) == (3, "unknown")
    assert "not allowed to list" in cli.message(answer.item("role"), "not-seen")

    saved = stage.folder / "snapshot.json"
    stage.plane.rollsafe("snapshot", "-n", stage.namespace, "--to", saved, "--kubeconfig", user)
    answer = stage.preview(KEPT, previous=[KEPT, role], flags=["--live", saved])
    assert (answer.code, answer.item("role")["outcome"]) == (3, "unknown")


def test_an_owner_is_unknown_if_it_may_own_objects_in_other_namespaces(stage):
    role = installed(stage, core("ClusterRole", stage.namespace, apiVersion=RBAC))
    stage.install(builders.owned(database(), role))
    saved = stage.folder / "snapshot.json"
    stage.plane.rollsafe("snapshot", "-n", stage.namespace, "--to", saved)

    answer = stage.preview(KEPT, previous=[KEPT, role], flags=["--live", saved])

    assert answer.outcomes["statefulset/db"] == "delete"
    assert "of other namespaces" in cli.message(answer.item("clusterrole"), "not-seen")
