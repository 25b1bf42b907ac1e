"""The incidents' missing records, stored and taken back on a real control plane."""

import stat

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.operators import records
from tests.support import cli, incidents

INTENT = ("--profile", "koperator-intent")


def unversioned(obj):
    return objects.without(
        objects.without(obj, "metadata", "resourceVersion"), "metadata", "managedFields"
    )


def test_broker_without_a_record(plane, namespace, tmp_path, backfill):
    with incidents.koperator(plane, namespace, tmp_path) as stage:
        pods, desired = plane.list("Pod", namespace), stage.desired("desired.yaml")
        edited = backfill.apply(stage.desired("desired-cr-edit.yaml"), *INTENT)
        assert (edited.code, edited.item("pod/kafka-2")["action"]) == (1, "refused")
        planned = backfill.plan("-f", desired, *INTENT).item("pod/kafka-2")
        assert (planned["preview"]["without"], planned["preview"]["with"]) == ("restart", "none")
        assert not backfill.writes() and not backfill.undo_file.exists()

        done = backfill.apply(desired, *INTENT)
        assert (done.code, done.report["summary"]) == (0, {"kept": 4, "written": 1})
        assert stat.S_IMODE(backfill.undo_file.stat().st_mode) == 0o600
        assert stage.preview("desired.yaml", *INTENT).report["summary"] == {"none": 5}
        assert backfill.apply(desired, *INTENT, "--overwrite", f"pod/{planned['name']}").code == 0
        assert len(backfill.writes()) == 1

        assert backfill.undo().report["summary"] == {"restored": 1}
        assert stage.preview("desired.yaml", *INTENT).item("pod/kafka-2")["outcome"] == "restart"
        assert list(map(unversioned, plane.list("Pod", namespace))) == list(map(unversioned, pods))


def test_what_admission_rewrote_needs_force(plane, namespace, tmp_path, backfill):
    with incidents.koperator(plane, namespace, tmp_path) as stage:
        originals = {objects.name(pod): pod for pod in plane.list("Pod", namespace)}
        for name in originals:
            plane.must(
                "PATCH", plane.path("Pod", namespace, name), {"metadata": {"annotations": None}}
            )
        desired = stage.desired("desired.yaml")
        careful = backfill.apply(desired, *INTENT)
        actions = [careful.item(f"pod/kafka-{broker}")["action"] for broker in range(5)]
        assert actions == ["refused", "refused", "written", "written", "written"]
        assert "Admission may" in cli.message(careful.item("pod/kafka-1"), "change-hidden")

        assert backfill.apply(desired, *INTENT, "--force").code == 0
        assert stage.preview("desired.yaml", *INTENT).report["summary"] == {"none": 5}
        for pod in plane.list("Pod", namespace):
            was = objects.annotations(originals[objects.name(pod)]).get(incidents.KOPERATOR_RECORD)
            now = objects.annotations(pod)[incidents.KOPERATOR_RECORD]
            assert was is None or records.decoded_text(now) == records.decoded_text(was)


def test_hash_in_the_owners_status(plane, namespace, tmp_path, backfill):
    with incidents.openstack(plane, namespace, tmp_path) as stage:
        owner = plane.get("OpenStackClient", "openstackclient", namespace)
        pods = plane.list("Pod", namespace)
        assert backfill.apply(stage.desired("desired-new-image.yaml")).code == 1
        assert backfill.apply(stage.desired("desired.yaml")).item()["action"] == "written"
        real = incidents.read(incidents.OPENSTACK / "live.yaml")[0]["status"]["hash"]
        assert plane.get("OpenStackClient", "openstackclient", namespace)["status"]["hash"] == real
        assert stage.preview("desired.yaml").item()["outcome"] == "none"

        assert backfill.undo().item()["action"] == "restored"
        assert stage.preview("desired.yaml").item()["outcome"] == "restart"
        restored = plane.get("OpenStackClient", "openstackclient", namespace)
        assert unversioned(restored) == unversioned(owner)
        assert plane.list("Pod", namespace) == pods


def test_old_crd_prunes_the_hash(plane, namespace, tmp_path, backfill):
    rules = [{"apiGroups": ["", "client.openstack.org"], "resources": ["*"], "verbs": ["*"]}]
    blind_to_crds = plane.user("tenant", rules, namespace)
    with incidents.openstack(plane, namespace, tmp_path, old_crd=True) as stage:
        for flags in (), ("--kubeconfig", blind_to_crds):
            answer = backfill.apply(stage.desired("desired.yaml"), *flags)
            assert (answer.code, cli.findings(answer.item())) == (1, {"hash-pruned": "error"})
    assert not backfill.writes()
