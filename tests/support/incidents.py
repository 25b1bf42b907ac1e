"""The incidents in examples/, staged on a real control plane."""

import copy
from contextlib import contextmanager

from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.kube import bookkeeping, gotypes, objects
from kubectl_rollsafe.operators import records
from tests.support import cli, webhook
from tests.support.plane import definition, wait_for

KOPERATOR = cli.EXAMPLES / "koperator-affinity-loop"
OPENSTACK = cli.EXAMPLES / "openstack-spec-hash"
YDB = cli.EXAMPLES / "ydb-missing-hosts"
VECTOR = cli.EXAMPLES / "vector-volume-order"
KUBEBLOCKS = cli.EXAMPLES / "kubeblocks-legacy-sidecar"

KOPERATOR_RECORD = "banzaicloud.com/last-applied"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def read(path):
    return [document.obj for document in manifests.read([str(path)])]


class Sandbox:
    """An incident's objects, moved into a test's namespace and under its owners."""

    def __init__(self, plane, namespace, folder, tmp_path):
        self.plane, self.namespace, self.folder, self.tmp_path = plane, namespace, folder, tmp_path
        self._uids = {}

    def moved(self, obj):
        obj = copy.deepcopy(obj)
        obj["metadata"]["namespace"] = self.namespace
        for reference in obj["metadata"].get("ownerReferences", ()):
            reference["uid"] = self._uids[reference["kind"], reference["name"]]
        return obj

    def desired(self, name):
        """The path of that desired file, moved."""
        return cli.save(self.tmp_path / name, *map(self.moved, read(self.folder / name)))

    def create(self, obj):
        """As the operator would; a custom resource gets its status too."""
        body = bookkeeping.without_server_fields(self.moved(obj))
        group = objects.group_kind(obj).group
        path = self.plane.path(f"{obj['kind']}.{group}", self.namespace)
        made = self.plane.must("POST", f"{path}?fieldManager=manager", body)
        self._uids[made["kind"], objects.name(made)] = objects.uid(made)
        if "status" in obj and not gotypes.of(obj):
            status = {"status": obj["status"]}
            self.plane.must("PATCH", f"{path}/{objects.name(made)}/status", status)
        return made

    def install(self, example, status=_ANYTHING):
        """A small CRD for this resource, whose status has this schema."""
        group, version = example["apiVersion"].split("/")
        schema = {"type": "object", "properties": {"spec": _ANYTHING, "status": status}}
        crd = definition(group, example["kind"], schema)
        crd["spec"]["versions"][0]["name"] = version
        self.plane.install_crd(crd)

    def preview(self, name, *flags):
        done = self.plane.rollsafe("preview", "-f", self.desired(name), "-o", "json", *flags)
        return cli.Answer(done)


def recorded(obj, annotation):
    """With the record that the operator stores for this render."""
    built = {key: value for key, value in obj.items() if key not in ("apiVersion", "kind")}
    value = records.encode(records.text(built, annotation, gotypes.of(obj)))
    return objects.with_value(obj, ("metadata", "annotations", annotation), value)


def _edit_broker(pod):
    spec, broker = pod["spec"], pod["metadata"]["labels"].get("brokerId")
    if broker == "0":
        term = {"labelSelector": {"matchLabels": {"evictable": "true"}}, "topologyKey": "zone"}
        spec["affinity"]["podAntiAffinity"][PREFERRED].append(
            {"weight": 50, "podAffinityTerm": term}
        )
    if broker == "1":
        spec["containers"][0]["resources"]["requests"] = {"cpu": "350m", "memory": "1500Mi"}
    if broker == "4":
        preference = {"matchExpressions": [{"key": "spot", "operator": "DoesNotExist"}]}
        spec["affinity"]["nodeAffinity"] = {PREFERRED: [{"weight": 1, "preference": preference}]}
    return pod


@contextmanager
def koperator(plane, namespace, tmp_path):
    """Five brokers as in the README, behind the webhook that edits brokers 0, 1 and 4."""
    stage = Sandbox(plane, namespace, KOPERATOR, tmp_path)
    cluster = read(KOPERATOR / "live.yaml")[0]
    stage.install(cluster)
    stage.create(cluster)
    rules = [{"resources": ["pods"], "operations": ["CREATE"]}]
    with webhook.mutating(plane, namespace, rules, _edit_broker):
        for pod in map(stage.moved, read(KOPERATOR / "desired.yaml")):
            has_record = pod["metadata"]["labels"]["brokerId"] != "2"
            stage.create(recorded(pod, KOPERATOR_RECORD) if has_record else pod)
        plane.settle(namespace)
        yield stage


def _select_workers(pod):
    pod["spec"]["nodeSelector"] = {"kubernetes.io/os": "linux"}
    return pod


@contextmanager
def openstack(plane, namespace, tmp_path, live="live-no-hash.yaml", *, old_crd=False, inject=True):
    """The client pod, behind a webhook that injects a nodeSelector."""
    stage = Sandbox(plane, namespace, OPENSTACK, tmp_path)
    client, *others = read(OPENSTACK / live)
    hashless = {"type": "object", "properties": {"observedGeneration": {"type": "integer"}}}
    stage.install(client, hashless if old_crd else _ANYTHING)
    name = objects.name(stage.create(objects.without(client, "status")))
    status = plane.path("OpenStackClient", namespace, name) + "/status"

    def keeps_hash():
        probe = plane.must("PATCH", f"{status}?dryRun=All", {"status": {"hash": {"probe": "x"}}})
        return "hash" in probe.get("status", {})

    # Another test may have installed the other CRD, and the server takes a moment to switch.
    wait_for(lambda: keeps_hash() != old_crd, "the CRD")
    plane.must("PATCH", status, {"status": client["status"]})
    for obj in others:
        if obj["kind"] != "Pod" and objects.name(obj) != "default":
            stage.create(obj)
    rules = [{"resources": ["pods"], "operations": ["CREATE"]}]
    with webhook.mutating(plane, namespace, rules, _select_workers if inject else lambda pod: None):
        stage.create(read(OPENSTACK / "desired.yaml")[0])
        plane.settle(namespace)
        yield stage


def ydb(plane, namespace, tmp_path):
    """The resources, ConfigMaps and StatefulSets as 0.4.30 made them."""
    stage = Sandbox(plane, namespace, YDB, tmp_path)
    for obj in read(YDB / "live.yaml"):
        if not gotypes.of(obj):
            stage.install(obj)
            stage.create(obj)
        elif obj["kind"] in ("ConfigMap", "StatefulSet"):
            made = records.decode(objects.annotations(obj)["ydb.tech/last-applied"])
            typed = stage.moved({"apiVersion": obj["apiVersion"], "kind": obj["kind"], **made})
            stage.create(recorded(typed, "ydb.tech/last-applied"))
    plane.settle(namespace)
    return stage
