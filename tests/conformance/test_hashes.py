from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.operators import records
from kubectl_rollsafe.operators.hashes import recipes
from kubectl_rollsafe.operators.known.openstack import hashes as openstack
from kubectl_rollsafe.operators.known.openstack import renders
from kubectl_rollsafe.operators.known.reloader import hashes as reloader
from tests.support import vectors


def minor(version):
    return int(version.split(".")[1])


@vectors.each("hash-statefulset", "hash-deployment", "hash-daemonset", "hash-workload-versions")
def test_workload_revision(vector):
    workload = vector["object"]
    version = minor(vector.get("kubernetes", "1.34"))
    assert recipes.compute(workload["kind"].lower(), workload, minor=version) == vector["expected"]


@vectors.each("hash-openstack-podspec", "hash-openstack-podspec-versions")
def test_openstack_pod_spec(vector):
    pod = {"apiVersion": "v1", "kind": "Pod", "spec": vector["podSpec"]}
    version = minor(vector.get("apiTypes", "1.34"))
    assert recipes.compute("openstack-podspec", pod, minor=version) == vector["expected"]


@vectors.each("hash-openstack-configmap-secret")
def test_openstack_configmap_and_secret(vector):
    obj = vector["object"]
    assert recipes.compute(f"openstack-{obj['kind'].lower()}", obj) == vector["expected"]


@vectors.each("hash-openstack-input-hashes")
def test_openstack_input_hashes(vector):
    assert openstack.inputs_hash(vector["inputs"]) == vector["expected"]


@vectors.each("hash-openstack-client")
def test_openstack_client(vector):
    manifests = {"kind": "List", "items": [vector["client"], *vector["objects"]]}
    assert recipes.compute("openstack-config-hash", manifests) == vector["expected"]["CONFIG_HASH"]
    likeliest = next(renders.rendered_specs(vector["pod"], vector["client"]))
    assert openstack.pod_spec_hash(likeliest) == vector["expected"]["podSpec"]


@vectors.each("hash-ydb-configuration")
def test_ydb_configuration(vector):
    storage = {"kind": "Storage", "spec": {"configuration": vector["configuration"]}}
    assert recipes.compute("ydb", storage) == vector["expected"]


@vectors.each("hash-kubeblocks")
def test_kubeblocks(vector):
    assert recipes.compute("kubeblocks", vector["object"]) == vector["expected"]


@vectors.each("hash-vector-config")
def test_vector_config(vector):
    secret = {"apiVersion": "v1", "kind": "Secret", "stringData": {"agent.json": vector["config"]}}
    assert recipes.compute("vector-config", secret) == str(vector["expected"])


@vectors.each("hash-vector-global")
def test_vector_global(vector):
    options = {"expireMetricsSecs": vector["expireMetricsSecs"]}
    agent = {"kind": "Vector", "spec": {"agent": options}}
    aggregator = {"kind": "VectorAggregator", "spec": options}
    assert recipes.compute("vector-global", agent) == str(vector["expected"])
    assert recipes.compute("vector-global", aggregator) == str(vector["expected"])


@vectors.each("hash-vector-pipeline")
def test_vector_pipeline(vector):
    assert recipes.compute("vector-pipeline", vector["object"]) == str(vector["expected"])


@vectors.each("hash-kustomize")
def test_kustomize(vector):
    assert recipes.compute("kustomize", vector["object"]) == vector["expected"]


@vectors.each("hash-reloader")
def test_reloader(vector):
    obj = vector["object"]
    assert recipes.compute("reloader", obj) == vector["expected"]
    assert reloader.variable(obj["kind"], objects.name(obj)) == vector["envName"]


@vectors.each("hash-ydb-last-applied")
def test_ydb_last_applied(vector):
    assert records.decoded_text(vector["annotation"]) == vector["expected"]
