"""Manifests that change the webhooks and policies which decide on new pods."""

import pytest

from kubectl_rollsafe.kube import mergepatch, objects
from tests.support import cli, webhook
from tests.support.plane import wait_for
from tests.support.stage import core, database, errors

API_VERSION = "admissionregistration.k8s.io/v1"
REFUSED = {"statefulset/db": "pods-refused"}
LENIENT = ("--fail-on", "avoidable,downtime")
NEW_CHART = {"metadata": {"labels": {"helm.sh/chart": "db-2"}}}


def policy(name, forbidden="app:2", resource="pods"):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"]}
    spec = {
        "matchConstraints": {"resourceRules": [rule | {"resources": [resource]}]},
        "validations": [{"expression": f"object.spec.containers[0].image != '{forbidden}'"}],
    }
    return core("ValidatingAdmissionPolicy", name, spec=spec, apiVersion=API_VERSION)


def binding(name, action="Deny", namespace=None):
    selector = {"matchLabels": {"kubernetes.io/metadata.name": namespace or name}}
    spec = {
        "policyName": name,
        "validationActions": [action],
        "matchResources": {"namespaceSelector": selector},
    }
    return core("ValidatingAdmissionPolicyBinding", name, spec=spec, apiVersion=API_VERSION)


@pytest.fixture
def enforce(stage):
    """Puts the policy in force, until the end of the test."""
    plane, name = stage.plane, stage.namespace
    pod = core("Pod", "trial", spec={"containers": [{"name": "app", "image": "app:2"}]})

    def start():
        stage.apply(policy(name), binding(name))
        url = plane.path("Pod", name) + "?dryRun=All"
        wait_for(lambda: plane.request("POST", url, pod)[0] != 201, "the policy")

    yield start
    for obj in policy(name), binding(name):
        plane.request("DELETE", plane.path(obj["kind"], name=name))


def is_accepted(answer):
    assert errors(answer) == {}
    return answer.item("statefulset")["accepted"]


def test_only_a_write_to_the_refusing_policy_can_mend_its_refusal(stage, enforce):
    name, new = stage.namespace, database(image="app:2")
    stage.install(database())
    enforce()
    old = [policy(name), binding(name), database()]

    for beside in [], [mergepatch.apply(policy(name), NEW_CHART)], [policy(f"{name}-other")]:
        assert errors(stage.preview(*beside, new, flags=LENIENT)) == REFUSED
    for mended in binding(name, "Audit"), policy(name, resource="podtemplates"):
        assert is_accepted(stage.preview(mended, new, flags=LENIENT))
    assert is_accepted(stage.preview(new, previous=old, flags=LENIENT))
    # Only the server can say what another expression makes of the pod.
    assert not is_accepted(stage.preview(policy(name, "app:3"), new, flags=LENIENT))
    stage.apply(mergepatch.apply(policy(name), NEW_CHART), new)
    assert stage.loses_a_pod_for_good("db")


def test_a_dry_run_proves_nothing_about_a_policy_that_comes_along(stage, enforce):
    name, new = stage.namespace, database(image="app:2")
    stage.install(database())

    answer = stage.preview(policy(name), binding(name), new, flags=LENIENT)
    assert (answer.code, is_accepted(answer)) == (1, False)
    said = cli.message(answer.item("statefulset"), "not-seen")
    assert f"validatingadmissionpolicy/{name}" in said
    alone = stage.preview(policy(name), binding(name), database())
    assert alone.code == 3
    assert "pods-not-tried" in cli.findings(alone.item("validatingadmissionpolicy/"))
    for harmless in [], [binding(name, "Warn")], [binding(name, namespace="other")]:
        assert is_accepted(stage.preview(policy(name), *harmless, new, flags=LENIENT))
    enforce()
    stage.apply(new)
    assert stage.loses_a_pod_for_good("db")


def test_only_a_write_to_the_refusing_webhook_can_mend_its_refusal(stage):
    def deny(pod):
        raise webhook.DeniedError("no new pods")

    stage.install(database())
    with webhook.mutating(stage.plane, stage.namespace, [{"resources": ["pods"]}], deny):
        listed = stage.plane.list("MutatingWebhookConfiguration")
        (live,) = (each for each in listed if stage.namespace in str(each["webhooks"]))
        hooks = live | {"metadata": {"name": objects.name(live)}}
        stage.apply(hooks)
        probe, refuser = hooks["webhooks"]
        elsewhere = refuser | {"objectSelector": {"matchLabels": {"app": "web"}}}

        def preview(patch):
            changed = mergepatch.apply(hooks, patch)
            return stage.preview(changed, database(image="app:2"), flags=LENIENT)

        assert errors(preview(NEW_CHART)) == REFUSED
        assert errors(preview({"webhooks": [refuser]})) == REFUSED
        assert is_accepted(preview({"webhooks": [probe]}))
        assert is_accepted(preview({"webhooks": [probe, elsewhere]}))
