from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import GroupKind
from kubectl_rollsafe.sandbox.copy import copying
from tests.support.sandboxes import made, owned_by, pod, workload

ADMISSION = "admissionregistration.k8s.io"


def cluster_wide(group, kind, name):
    return {"apiVersion": f"{group}/v1".lstrip("/"), "kind": kind, "metadata": {"name": name}}


def test_webhook_configurations_come_along_only_when_fetched_later():
    early, late = (cluster_wide(ADMISSION, "MutatingWebhookConfiguration", n) for n in "ab")
    policy = cluster_wide(ADMISSION, "ValidatingAdmissionPolicy", "c")
    first, second = (made("ConfigMap", "d", data={"from": place}) for place in ("live", "also"))
    copy = copying.prepare([early, first], [], "db", also=[late, policy, second])
    assert [objects.name(o) for o in copy.objects if ADMISSION in o["apiVersion"]] == ["b"]
    assert [obj for obj in copy.objects if obj["kind"] == "ConfigMap"] == [first]
    assert copying.can_hold(objects.group_kind(late))
    assert not copying.can_hold(objects.group_kind(policy))
    assert not copying.can_hold(GroupKind("coordination.k8s.io", "Lease"))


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
    nodes = [obj for obj in copying.prepare(live, [], "db").objects if obj["kind"] == "Node"]
    made_up = {"kubernetes.io/hostname": "node-a", "kubernetes.io/os": "windows"}
    assert {objects.name(node): objects.labels(node) for node in nodes} == {
        "node-b": {},
        "node-a": {**made_up, "zone": "y", "cores": "9"},
    }
