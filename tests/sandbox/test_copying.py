from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.sandbox.copy import copying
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
