"""Preview against a real API server: rights, admission, and patches that kubectl accepts."""

import json

import pytest

from tests.support import builders, cli, webhook
from tests.support.builders import CONTAINER, workload

READ = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}
DEPLOYMENTS = [{"resources": ["deployments"]}]


@pytest.fixture
def preview(plane, namespace):
    """Previews an object against the Deployment `web`."""
    plane.kubectl("-n", namespace, "apply", "-f", "-", stdin=workload())
    plane.settle(namespace)

    def run(desired, *flags):
        done = plane.rollsafe(
            "preview", "-n", namespace, "-f", "-", "-o", "json", *flags, stdin=desired
        )
        return cli.Answer(done)

    return run


def test_a_reader_gets_an_answer_from_the_client(plane, namespace, preview):
    reader = plane.user("preview-reader", [READ], namespace)
    item = preview(workload(image="app:2"), "--kubeconfig", reader).item()
    assert (item["outcome"], item["evidence"]) == ("restart", "client")
    assert any("not allowed to write" in note for note in item["notes"])
    insisted = preview(workload(image="app:2"), "--kubeconfig", reader, "--dry-run", "server")
    assert (insisted.code, insisted.item()["outcome"]) == (3, "unknown")


def test_a_forbidden_object_is_never_new(plane, namespace, preview):
    rules = [{**READ, "apiGroups": [""], "resources": ["pods"]}]
    blind = plane.user("preview-blind", rules, namespace)
    assert preview(workload(), "--kubeconfig", blind, "--allow-new").code == 3


def test_a_wrong_namespace_is_not_a_first_install(plane, preview):
    assert preview(workload(), "-n", plane.namespace()).code == 3
    assert preview(workload(), "-n", "not-made-yet", "--allow-new").item()["outcome"] == "create"


def test_admission_counts(plane, namespace, preview):
    labelled = builders.annotated(workload(), {"note": "harmless"})
    assert preview(labelled).item()["outcome"] == "in-place"

    def inject(deployment):
        return builders.annotated(deployment, {"sidecar": "on"}, "spec", "template")

    def deny(_):
        raise webhook.DeniedError("change freeze")

    with webhook.mutating(plane, namespace, DEPLOYMENTS, inject):
        assert preview(labelled).item()["outcome"] == "restart"
    with webhook.mutating(plane, namespace, DEPLOYMENTS, deny):
        denied = preview(labelled).item()
    assert denied["outcome"] == "rejected"
    assert any("change freeze" in note for note in denied["notes"])


def test_a_retired_api_version_and_an_unserved_kind_are_rejected(preview):
    assert preview({**workload(), "apiVersion": "apps/v1beta2"}).item()["outcome"] == "rejected"
    assert preview(builders.custom({}, "Nonesuch"), "--allow-new").code == 1


@pytest.mark.parametrize("write", ["client-apply", "merge", "replace"])
def test_the_printed_patch_does_what_was_predicted(plane, namespace, preview, write):
    desired = workload(image="app:2", container={"env": [{"name": "A", "value": "<é>"}]})
    item = preview(desired, "--write", write).item()
    assert set(cli.causes(item)) == {f"{CONTAINER}.image", f"{CONTAINER}.env"}
    flags = ("-n", namespace, "-f", "-", "-o", "patch", "--write", write)
    printed = plane.rollsafe("preview", *flags, stdin=desired).stdout
    assert json.loads(printed) == item["patch"]["body"]

    before = plane.pod_uids(namespace)
    plane.kubectl(
        "-n", namespace, "patch", "deploy/web", "--type", item["patch"]["type"], "-p", printed
    )
    plane.settle(namespace)
    assert len(before - plane.pod_uids(namespace)) == item["pods"]["replaced"] == 2
    assert preview(desired, "--write", write).item()["outcome"] == "none"


def test_many_objects_are_listed_once(plane, namespace, preview):
    fleet = [workload(name=f"web-{number}", replicas=0) for number in range(30)]
    manifests = {"apiVersion": "v1", "kind": "List", "items": fleet}
    plane.kubectl("-n", namespace, "apply", "-f", "-", stdin=manifests)
    logged = len(plane.audit())
    assert preview(manifests).report["summary"] == {"none": 30}
    reads = [e["verb"] for e in plane.audit()[logged:] if "/deployments" in e["requestURI"]]
    assert reads.count("list") == 1
    assert len(reads) < 15


@pytest.mark.parametrize(
    ("flags", "said"),
    [(("--context", "nowhere"), "nowhere"), (("--kubeconfig", "/absent"), "/absent")],
)
def test_a_cluster_that_cannot_be_reached_is_one_line(plane, flags, said):
    done = plane.rollsafe("preview", "-f", "-", *flags, stdin=workload())
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert said in done.stderr


def test_the_right_to_everything_is_no_sign_of_an_operator(plane, namespace, preview):
    """Such a role also covers kinds that cannot be listed, like SelfSubjectReview."""
    rules = [{"apiGroups": ["authentication.k8s.io", "apps"], "resources": ["*"], "verbs": ["*"]}]
    role = builders.built_in("Role", "web", rules=rules)
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "web"}
    account = {"kind": "ServiceAccount", "name": "default", "namespace": namespace}
    binding = builders.built_in("RoleBinding", "web", roleRef=reference, subjects=[account])
    manifests = {
        "apiVersion": "v1",
        "kind": "List",
        "items": [role, binding, workload(image="a:2")],
    }
    assert "selfsubjectreviews" not in str(preview(manifests).report["unseen"])
