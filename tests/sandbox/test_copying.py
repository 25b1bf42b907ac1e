import pytest

from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.files.snapshots import Header
from kubectl_rollsafe.kube import objects, resources
from kubectl_rollsafe.kube.resources import Resource
from kubectl_rollsafe.sandbox.copy import copying
from tests.support.plane import definition
from tests.support.sandboxes import made, owned_by, pod, workload

ADMISSION = "admissionregistration.k8s.io"


def cluster_wide(group, kind, name):
    return {"apiVersion": f"{group}/v1".lstrip("/"), "kind": kind, "metadata": {"name": name}}


def test_what_would_rule_the_sandboxes_own_server_stays_out():
    kinds = "MutatingWebhookConfiguration", "ValidatingAdmissionPolicy"
    live = [*(cluster_wide(ADMISSION, kind, "a") for kind in kinds), made("ConfigMap", "b")]
    copied = {obj["kind"] for obj in copying.prepare(live).objects}
    assert copied == {"ConfigMap", "Namespace", "Node", "ServiceAccount"}


def test_a_missing_node_suits_every_daemon_set_that_has_a_pod_on_it():
    def daemon(name, *terms):
        fields = ("key", "operator", "values")
        terms = [{"matchExpressions": [dict(zip(fields, t, strict=False))]} for t in terms]
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
        owner = workload("DaemonSet", name, affinity={"nodeAffinity": required})
        return [owner, pod(name, "10.0.0.1", owned_by(owner))]

    live = [
        cluster_wide("", "Node", "node-b"),
        pod("plain", "10.0.0.2", nodeSelector={"kubernetes.io/os": "windows"}),
        *daemon("a", ("zone", "In", ["x", "y"])),
        *daemon("b", ("zone", "NotIn", ["x"])),
        *daemon("c", ("zone", "DoesNotExist"), ("cores", "Gt", ["8"])),
    ]
    nodes = [obj for obj in copying.prepare(live).objects if obj["kind"] == "Node"]
    made_up = {"kubernetes.io/hostname": "node-a", "kubernetes.io/os": "windows"}
    assert {objects.name(node): objects.labels(node) for node in nodes} == {
        "node-b": {},
        "node-a": {**made_up, "zone": "y", "cores": "9"},
    }


def test_each_api_without_a_crd_gets_one():
    served = (
        Resource("template.example", "v1", "Template", "processedtemplates", True),
        Resource("template.example", "v1", "Template", "templates", True),
        *(Resource("project.example", v, "Project", "projects", False) for v in ("v2", "v1")),
        Resource("metrics.k8s.io", "v1beta1", "PodMetrics", "pods", True),
        Resource("example.com", "v1", "Thing", "things", True),
        Resource(
            "authorization.k8s.io", "v1", "SubjectAccessReview", "subjectaccessreviews", False
        ),
    )
    kinds = ("Policy.listed.example", "Deployment.apps", "Pod")
    header = Header(kinds=kinds, served=served, unseen=(Gap("stale.example/v3", "no answer"),))
    services = ("v1.", "v1.apps", "v1beta2.listed.example", "v1beta1.custom.metrics.k8s.io")
    live = [
        definition("example.com", "Thing"),
        cluster_wide("files.example", "User", "a"),
        *(cluster_wide("apiregistration.k8s.io", "APIService", name) for name in services),
    ]
    copy = copying.prepare(live, header=header)
    found = {
        objects.name(crd): (crd["spec"]["scope"], *(v["name"] for v in crd["spec"]["versions"]))
        for crd in copy.objects
        if crd["kind"] == resources.CRD.kind and resources.from_crd(crd).group_kind in copy.made_up
    }
    assert found == {
        "templates.template.example": ("Namespaced", "v1"),
        "projects.project.example": ("Cluster", "v2", "v1"),
        "pods.metrics.k8s.io": ("Namespaced", "v1beta1"),
        "policies.listed.example": ("Namespaced", "v1beta2"),
        "users.files.example": ("Cluster", "v1"),
        "placeholders.stale.example": ("Namespaced", "v3"),
        "placeholders.custom.metrics.k8s.io": ("Namespaced", "v1beta1"),
    }
    assert "User" in {obj["kind"] for obj in copy.objects}


@pytest.mark.parametrize(
    ("service", "pods", "address", "ranges", "families"),
    [
        (None, [], "10.96.0.1", "10.96.0.0/16", (4,)),
        ("34.118.224.1", [["10.8.0.4"]], "34.118.224.1", "34.118.224.0/19", (4,)),
        ("10.0.0.7", [], "10.96.0.1", "10.96.0.0/16", (4,)),
        ("fd02::1", [], "fd02::1", "fd02::/112", (6,)),
        (None, [["10.0.0.1"], ["fd01::1"], ["fd01::2"]], "fd00:10:96::1", "fd00:10:96::/112", (6,)),
        (
            "172.30.0.1",
            [["10.8.0.4", "fd01::1"]],
            "172.30.0.1",
            "172.30.0.0/16,fd00:10:96::/112",
            (4, 6),
        ),
    ],
)
def test_the_network_is_the_clusters(service, pods, address, ranges, families):
    live = [pod(str(n), each[0]) for n, each in enumerate(pods)]
    for obj, each in zip(live, pods, strict=True):
        obj["status"]["podIPs"] = [{"ip": ip} for ip in each]
    live += [made("Service", "kubernetes", {"namespace": "default"}, spec={"clusterIP": service})]
    found = copying.prepare(live).traits
    assert (found.api_address, found.service_ranges, found.families) == (address, ranges, families)


@pytest.mark.parametrize(
    ("namespace", "data", "domain"),
    [
        (
            "kube-system",
            {"Corefile": ".:53 {\n  kubernetes a.example in-addr.arpa {\n"},
            "a.example",
        ),
        ("openshift-dns", {"Corefile": "\tkubernetes in-addr.arpa ip6.arpa b.local. {"}, "b.local"),
        ("kube-system", {"kubelet": "clusterDNS:\n- 10.96.0.10\nclusterDomain: c\n"}, "c"),
        ("kube-system", {"Corefile": "# kubernetes old.example\nkubernetes in-addr.arpa {"}, None),
        ("tenant", {"Corefile": "kubernetes theirs.example {"}, None),
    ],
)
def test_the_domain_is_that_of_the_clusters_own_dns(namespace, data, domain):
    settings = made("ConfigMap", "dns", {"namespace": namespace}, data=data)
    assert copying.prepare([settings]).traits.known_domain == domain


def test_every_version_of_another_partys_kind_is_served_in_the_copied_form():
    crd = definition("example.com", "Thing")
    (v1,) = versions = crd["spec"]["versions"]
    versions[:] = [v1 | {"storage": False}, v1 | {"name": "v2", "schema": {"openAPIV3Schema": {}}}]
    crd["spec"]["conversion"] = {"strategy": "Webhook"}
    copied, *_ = copying.prepare([crd, made("Thing", "a")]).objects
    assert copied["spec"]["versions"] == [v1, v1 | {"name": "v2", "storage": False}]
