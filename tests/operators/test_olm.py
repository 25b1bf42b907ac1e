"""From a bundle to the objects that OLM would make."""

import pytest

from kubectl_rollsafe.errors import InputError
from kubectl_rollsafe.kube import objects, rbac, webhooks
from kubectl_rollsafe.operators.known import olm
from tests.support import builders, plane

GROUP = "operators.coreos.com"
RULE = {"apiGroups": ["apps"], "resources": ["statefulsets"], "verbs": ["update"]}
CRD = plane.definition("example.com", "Widget")


def version(**spec):
    variables = [{"name": "LEVEL", "value": "info"}, {"name": "MODE", "value": "a"}]
    workload = builders.workload(container={"env": variables}, serviceAccountName="op")
    strategy = {
        "deployments": [{"name": "op", "spec": workload["spec"]}],
        "permissions": [{"serviceAccountName": "op", "rules": [RULE]}],
    }
    spec = {"install": {"spec": strategy}, **spec}
    return builders.custom(spec, "ClusterServiceVersion", "widgets.v2.0.0", GROUP)


def installed(namespace="ops", targets=None, **config):
    subscription = builders.custom(
        {"name": "widgets", "config": config}, "Subscription", "s", GROUP
    )
    subscription["status"] = {"installedCSV": "widgets.v1.0.0"}
    group = builders.custom({"targetNamespaces": targets}, "OperatorGroup", "g", GROUP)
    placed = (builders.placed(obj, namespace) for obj in (subscription, group))
    return {objects.key(obj): obj for obj in placed}


def made(bundle, kind):
    return [obj for obj in bundle.objects if obj["kind"] == kind]


def test_the_subscriptions_config_is_kept():
    live = installed(env=[{"name": "LEVEL", "value": "debug"}], nodeSelector={"pool": "ops"})
    bundle = olm.unpack([version()], live, None)
    pod = made(bundle, "Deployment")[0]["spec"]["template"]["spec"]
    assert (bundle.namespace, pod["nodeSelector"]) == ("ops", {"pool": "ops"})
    assert [(each["name"], each["value"]) for each in pod["containers"][0]["env"]] == [
        ("LEVEL", "debug"),
        ("MODE", "a"),
        ("OPERATOR_CONDITION_NAME", "widgets.v2.0.0"),
    ]


@pytest.mark.parametrize(
    ("targets", "watched", "homes"),
    [(None, "", ["", "ops"]), (["b", "a"], "a,b", ["a", "b", "ops"])],
)
def test_rights_reach_as_far_as_the_operator_group(targets, watched, homes):
    bundle = olm.unpack([version()], installed(targets=targets), None)
    (deployment,) = made(bundle, "Deployment")
    marks = objects.annotations(deployment["spec"]["template"])
    roles = made(bundle, "ClusterRole") + made(bundle, "Role")
    assert (marks["olm.targetNamespaces"], list(map(objects.namespace, roles))) == (watched, homes)
    rules_of = rbac.Roles(bundle.objects).rules_of
    assert RULE in rules_of(rbac.account_of(builders.placed(deployment, "ops")))
    assert rules_of(rbac.account_of(builders.placed(deployment, "other"))) == []


def test_webhooks_get_a_service_and_a_certificate():
    common = {"deploymentName": "op", "targetPort": 9443, "admissionReviewVersions": ["v1"]}
    definitions = [
        {**common, "type": "MutatingAdmissionWebhook", "generateName": "m.example.com"},
        {**common, "type": "ConversionWebhook", "conversionCRDs": [objects.name(CRD)]},
    ]
    bundle = olm.unpack([CRD, version(webhookdefinitions=definitions)], installed(), None)
    served = [obj for obj in bundle.objects if list(webhooks.services(obj))]
    (certificate,), (service,) = bundle.certificates, made(bundle, "Service")
    assert set(certificate.trusting) == set(map(objects.key, served)) and len(served) == 2
    assert "op-service.ops.svc" in certificate.names
    assert service["spec"]["ports"] == [{"name": "443", "port": 443, "targetPort": 9443}]
    volumes = made(bundle, "Deployment")[0]["spec"]["template"]["spec"]["volumes"]
    assert {volume["secret"]["secretName"] for volume in volumes} == {certificate.secret.name}


@pytest.mark.parametrize(
    ("manifests", "live", "said"),
    [
        ([version()], {}, "name it with -n"),
        ([version()], installed("a") | installed("b"), "several namespaces: a, b"),
        ([version(), version()], installed(), "this has 2"),
        ([version(install={})], installed(), "has no pod spec"),
    ],
)
def test_a_bundle_that_cannot_be_placed_is_explained(manifests, live, said):
    with pytest.raises(InputError, match=said):
        olm.unpack(manifests, live, None)


def variables(bundle):
    (deployment,) = made(bundle, "Deployment")
    container = deployment["spec"]["template"]["spec"]["containers"][0]
    return {each["name"]: each["value"] for each in container["env"]}


def indexed(*contents):
    return {objects.key(obj): obj for obj in contents}


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ({}, {"HTTPS_PROXY": "http://proxy", "NO_PROXY": ".svc"}),
        ({"HTTP_PROXY": ""}, {"HTTP_PROXY": ""}),
    ],
)
def test_the_clusters_proxy_is_given_unless_the_subscription_has_one(own, expected):
    proxy = builders.custom(
        {"httpProxy": "http://unchecked"}, "Proxy", "cluster", "config.openshift.io"
    )
    proxy["status"] = {"httpProxy": "", "httpsProxy": "http://proxy", "noProxy": ".svc"}
    live = installed(env=[{"name": k, "value": v} for k, v in own.items()]) | indexed(proxy)
    found = variables(olm.unpack([version()], live, None))
    assert {name: value for name, value in found.items() if "PROXY" in name} == expected


@pytest.mark.parametrize(("targets", "sees"), [(None, True), (["a"], False)])
def test_only_an_operator_for_all_namespaces_may_list_them(targets, sees):
    bundle = olm.unpack([version()], installed(targets=targets), None)
    account = rbac.account_of(builders.placed(made(bundle, "Deployment")[0], "ops"))
    assert (
        rbac.allows(rbac.Roles(bundle.objects).rules_of(account), ["list"], "", "namespaces")
        == sees
    )


def test_a_cluster_extension_gives_its_namespaces_and_its_config():
    given = {"watchNamespace": "db", "deploymentConfig": {"env": [{"name": "MODE", "value": "b"}]}}
    spec = {"namespace": "ops", "source": {"catalog": {"packageName": "widgets"}}}
    spec["config"] = {"configType": "Inline", "inline": given}
    extension = builders.custom(spec, "ClusterExtension", "mine", "olm.operatorframework.io")
    bundle = olm.unpack([version()], indexed(extension), None)
    marks = objects.annotations(made(bundle, "Deployment")[0]["spec"]["template"])
    assert marks == {"olm.operatorNamespace": "ops", "olm.targetNamespaces": "db"}
    assert (bundle.namespace, bundle.records) == ("ops", [])
    assert variables(bundle) == {"LEVEL": "info", "MODE": "b"}


@pytest.mark.parametrize(("own_namespace", "refused"), [(False, []), (True, ["op"])])
def test_a_conversion_webhook_needs_all_namespaces_as_the_only_mode(own_namespace, refused):
    modes = {"AllNamespaces": True, "OwnNamespace": own_namespace}
    csv = version(
        installModes=[{"type": name, "supported": value} for name, value in modes.items()],
        webhookdefinitions=[{"type": "ConversionWebhook", "deploymentName": "op"}],
    )
    assert [key.name for key in olm.unpack([csv], installed(), None).refusals] == refused


@pytest.mark.parametrize(
    ("spec", "conversion", "said"),
    [
        ({"properties": {"size": {"type": "string"}}}, "None", None),
        ({"properties": {"size": {"type": "integer"}}}, "None", "must be of type integer"),
        ({"properties": {"size": {"type": "integer"}}}, "Webhook", None),
        ({"properties": {"size": {"pattern": "^[0-9]+$"}}}, "None", "does not match"),
        ({"properties": {"mode": {"default": "a"}}, "required": ["mode"]}, "None", "is required"),
    ],
)
def test_a_stored_resource_has_to_fit_the_new_schema(spec, conversion, said):
    new = plane.definition("example.com", "Widget", {"properties": {"spec": spec}})
    new["spec"]["conversion"] = {"strategy": conversion}
    live = installed() | indexed(
        CRD, builders.custom({"size": "big"}, "Widget", "w", "example.com")
    )
    refusals = olm.unpack([new, version()], live, None).refusals
    assert [said in reason for reason in refusals.values()] == ([True] if said else [])
