"""CRDs over their stored resources, custom resources, and the charts of operators."""

from tests.support.builders import built_in, custom, labelled, patched, workload
from tests.support.changes.change import Change, approval
from tests.support.changes.rights import binding
from tests.support.plane import definition

NAME = "customresourcedefinition/widgets.example.com"
BROKEN, UNJUDGED = {NAME: ["resource-broken"]}, {NAME: ["not-judged"]}
SIZE, MODE = {"type": "integer"}, {"type": "string"}


def crd(group="example.com", kind="Widget", spec=None, **fields):
    own = {"type": "object", "properties": fields or {"size": SIZE, "mode": MODE}, **(spec or {})}
    return definition(group, kind, {"type": "object", "properties": {"spec": own}})


def with_versions(*entries):
    only = crd()["spec"]["versions"][0]
    return patched(crd(), spec={"versions": [only | each for each in entries]})


def operator(image="db-operator:1"):
    return workload(name="db-operator", image=image, serviceAccountName="web")


def written_by(manager):
    entry = {
        "manager": manager,
        "operation": "Update",
        "fieldsType": "FieldsV1",
        "fieldsV1": {"f:spec": {}},
    }
    return patched(workload("StatefulSet", "db"), metadata={"managedFields": [entry]})


WIDGET = custom({"size": 3, "mode": "fast"})
STORED = [crd(), WIDGET]
TWO = with_versions({}, {"name": "v1beta1", "storage": False})
RIGHTS = [
    built_in("ServiceAccount"),
    built_in(
        "ClusterRole",
        rules=[{"apiGroups": ["apps", "example.com"], "resources": ["*"], "verbs": ["*"]}],
    ),
    binding("ClusterRoleBinding", "ClusterRole"),
]
CERTIFICATES = crd("cert-manager.io", "Certificate")
POOL = custom({"addresses": ["192.0.2.0/24"]}, "IPAddressPool", group="metallb.io")
MONITORING = custom({"replicas": 1}, "Prometheus", group="monitoring.coreos.com")

CHANGES = {
    "a stored field goes": Change(
        STORED, [crd(size=SIZE)], 1, BROKEN, says="widget/main in prod loses spec.mode"
    ),
    "a field that nothing stores goes": Change([crd(), custom({"size": 3})], [crd(size=SIZE)], 0),
    "a field goes from a kind with no resources": Change([crd()], [crd(size=SIZE)], 0),
    "a field is added": Change(STORED, [crd(size=SIZE, mode=MODE, zone=MODE)], 0),
    "a description changes": Change(
        STORED, [crd(size=SIZE | {"description": "How many"}, mode=MODE)], 0
    ),
    "a field that a resource lacks is required": Change(
        STORED,
        [crd(spec={"required": ["zone"]}, size=SIZE, mode=MODE, zone=MODE)],
        1,
        BROKEN,
        says="spec.zone is required",
    ),
    "an enum leaves a stored value out": Change(
        STORED, [crd(size=SIZE, mode=MODE | {"enum": ["safe"]})], 1, BROKEN
    ),
    "an enum has the stored value": Change(
        STORED, [crd(size=SIZE, mode=MODE | {"enum": ["safe", "fast"]})], 0
    ),
    "a pattern leaves a stored value out": Change(
        STORED, [crd(size=SIZE, mode=MODE | {"pattern": "^s"})], 1, BROKEN
    ),
    "a type changes": Change(STORED, [crd(size=MODE, mode=MODE)], 1, BROKEN),
    "the resource drops the field in the same change": Change(
        STORED, [crd(size=SIZE), custom({"size": 3})], 1, BROKEN
    ),
    "a rule that only a server can run covers a stored value": Change(
        STORED,
        [crd(size=SIZE | {"x-kubernetes-validations": [{"rule": "self < 3"}]}, mode=MODE)],
        3,
        UNJUDGED,
    ),
    "such a rule covers no stored value": Change(
        [crd(), custom({"mode": "fast"})],
        [crd(size=SIZE | {"x-kubernetes-validations": [{"rule": "self < 3"}]}, mode=MODE)],
        0,
    ),
    "a new default reaches a resource": Change(
        STORED, [crd(size=SIZE, mode=MODE, zone=MODE | {"default": "a"})], 3, UNJUDGED
    ),
    "that is approved as in earlier releases": Change(
        STORED,
        [crd(size=SIZE, mode=MODE, zone=MODE | {"default": "a"})],
        0,
        UNJUDGED,
        approvals=[approval(NAME, None, outcomes=["unknown"])],
    ),
    "a version is added": Change(STORED, [TWO], 0),
    "a version is no longer served": Change([TWO, WIDGET], [crd()], 3, UNJUDGED),
    "a stored version goes": Change(
        [TWO | {"status": {"storedVersions": ["v1beta1", "v1"]}}], [crd()], 1, says="rejected"
    ),
    "a resource of an unknown kind is new": Change(
        [crd("example.com", "OpsRequest", type=MODE)],
        [custom({"type": "Restart"}, "OpsRequest")],
        3,
        {"opsrequest/main": ["not-judged"]},
    ),
    "a resource of a kind without pods is new": Change(
        [CERTIFICATES], [custom({}, "Certificate", group="cert-manager.io")], 0
    ),
    "a resource of an unknown kind gets a label": Change(
        STORED, [labelled(WIDGET, {"a": "b"})], 3, {"widget/main": ["not-judged"]}
    ),
    "a resource gets a label that its profile calls inert": Change(
        [MONITORING], [labelled(MONITORING, {"a": "b"})], 0
    ),
    "an address pool changes": Change(
        [POOL],
        [patched(POOL, spec={"addresses": ["192.0.2.0/25"]})],
        3,
        {"ipaddresspool/main": ["not-judged"]},
        says="spec.addresses",
    ),
    "an operator with resources gets a new image": Change(
        [*STORED, *RIGHTS, operator()],
        [crd(), *RIGHTS, operator("db-operator:2")],
        3,
        says="it manages widget/main",
    ),
    "its CRDs are in another chart": Change(
        [*STORED, *RIGHTS, operator()], [*RIGHTS, operator("db-operator:2")], 3
    ),
    "an operator with no resources gets a new image": Change(
        [crd(), *RIGHTS, operator(), written_by("helm")],
        [crd(), *RIGHTS, operator("db-operator:2")],
        0,
    ),
    "an operator has written a workload with no owner": Change(
        [crd(), *RIGHTS, operator(), written_by("db-operator")],
        [crd(), *RIGHTS, operator("db-operator:2")],
        3,
        says="it manages statefulset/db",
        assumable=("StatefulSet",),
    ),
    "an add-on whose resources have no pods gets a new image": Change(
        [CERTIFICATES, custom({}, "Certificate", group="cert-manager.io"), *RIGHTS, operator()],
        [CERTIFICATES, *RIGHTS, operator("db-operator:2")],
        0,
    ),
}
