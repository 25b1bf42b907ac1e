"""`hash` from files. The live objects were written by the real controllers and operators."""

import base64
import json
from itertools import count

import pytest

from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.kube import objects, paths, secrets
from kubectl_rollsafe.operators.hashes import recipes
from kubectl_rollsafe.operators.known.reloader import hashes as reloader
from tests.support import builders, cli, vectors
from tests.support.cli import EXAMPLES

KUBEBLOCKS, OPENSTACK = EXAMPLES / "kubeblocks-legacy-sidecar", EXAMPLES / "openstack-spec-hash"
VECTOR, YDB = EXAMPLES / "vector-volume-order", EXAMPLES / "ydb-missing-hosts"


class Answer(cli.Answer):
    def __init__(self, done):
        super().__init__(done)
        self.hashes = [entry for item in self.items for entry in item["hashes"]]
        self.findings = {pair for item in self.items for pair in cli.findings(item).items()}

    def __getitem__(self, recipe):
        (entry,) = (entry for entry in self.hashes if entry["recipe"] == recipe)
        return entry

    def moved_by(self, recipe):
        return [move["path"] for move in self[recipe]["movedBy"]]


@pytest.fixture
def run(tmp_path):
    """Lists of objects among the arguments are passed as files."""
    files = (tmp_path / f"{serial}.json" for serial in count())
    return lambda *arguments: cli.run(
        "hash", *(cli.save(next(files), *a) if isinstance(a, list) else a for a in arguments)
    )


@pytest.fixture
def ask(run):
    return lambda *arguments: Answer(run(*arguments, "-o", "json"))


def load(example, file="live.yaml"):
    return [document.obj for document in manifests.read([str(example / file)])]


def one(items, kind):
    return next(obj for obj in items if obj["kind"] == kind)


def put(obj, path, value):
    *parent, field = paths.parse(path)
    paths.get(obj, tuple(parent))[field] = value
    return obj


def manifest(obj):
    metadata = {"name": objects.name(obj), "namespace": objects.namespace(obj)}
    return objects.clone({**objects.without(obj, "status"), "metadata": metadata})


@pytest.mark.parametrize(
    ("example", "names"),
    [
        (KUBEBLOCKS, {"kubeblocks"}),
        (OPENSTACK, {"openstack-podspec", "openstack-config-hash"}),
        (VECTOR, {"deployment", "vector-config", "vector-global", "vector-pipeline"}),
    ],
)
def test_what_the_real_code_stored_matches(ask, example, names):
    answer = ask("--live", example / "live.yaml")
    assert {(e["recipe"], e["state"]) for e in answer.hashes} == {(n, "match") for n in names}
    assert all(entry["stored"] == entry["computed"] for entry in answer.hashes)
    assert (answer.code, answer.findings) == (0, set())


@pytest.mark.parametrize(
    ("file", "desired", "outcome", "code"),
    [
        ("broken", "79cdb46484", "restart", 1),
        ("fixed", "867f64455b", "none", 0),
        ("in-place", "867f64455b", "in-place", 1),
        ("with-upgrade", "79cdb46484", "restart", 1),
        ("with-env-change", "7c56466b66", "restart", 1),
        ("recreate-policy-only", "79cdb46484", "restart", 1),
        ("strict-blocked", "79cdb46484", "deferred", 1),
    ],
)
def test_kubeblocks_revisions(ask, file, desired, outcome, code):
    answer = ask("--live", KUBEBLOCKS / "live.yaml", "-f", KUBEBLOCKS / f"desired-{file}.yaml")
    assert answer["kubeblocks"]["desired"] == desired
    assert (answer.items[0]["outcome"], answer.code) == (outcome, code)
    assert not any(path.endswith(".image") for path in answer.moved_by("kubeblocks"))


def test_a_compressed_revision_map_is_read_from_the_pods(ask):
    live = load(KUBEBLOCKS)
    put(one(live, "InstanceSet"), "status.updateRevisions", {"zstd": "KLUv"})
    entry = ask("--live", live)["kubeblocks"]
    assert (entry["state"], entry["location"].split()[0]) == ("match", "pod/orders-mysql-0")


def test_a_missing_hash_that_restarts_pods_is_an_error(ask):
    answer = ask("--live", OPENSTACK / "live-no-hash.yaml")
    real = one(load(OPENSTACK), "OpenStackClient")["status"]["hash"]["podSpec"]
    entry = answer["openstack-podspec"]
    assert (entry["state"], entry["computed"]) == ("missing", real)
    assert (answer.code, answer.findings) == (1, {("hash-missing", "error")})


def test_a_render_names_the_field_that_moves_its_hash(ask):
    answer = ask("--live", OPENSTACK / "live.yaml", "-f", OPENSTACK / "desired-new-image.yaml")
    assert answer.moved_by("openstack-podspec") == ["spec.containers[name=openstackclient].image"]


def test_naming_a_custom_resource_covers_what_it_owns(ask):
    answer = ask("storage/storage", "--live", YDB / "live.yaml")
    assert [(item["kind"], item["name"]) for item in answer.items] == [("StatefulSet", "storage")]
    rendered = one(load(YDB, "desired-fixed.yaml"), "StatefulSet")
    assert answer["ydb"]["computed"] in objects.annotations(rendered).values()


@pytest.mark.parametrize(
    ("example", "kind", "path", "value", "recipe"),
    [
        (OPENSTACK, "ConfigMap", "data.new", "1", "openstack-config-hash"),
        (OPENSTACK, "OpenStackClient", "spec.containerImage", "new", "openstack-podspec"),
        (OPENSTACK, "OpenStackClient", "spec.nodeSelector", {"a": "b"}, "openstack-podspec"),
        (KUBEBLOCKS, "InstanceSet", "spec.template.spec.hostPID", True, "kubeblocks"),
        (VECTOR, "VectorAggregator", "spec.expireMetricsSecs", 5, "vector-global"),
        (VECTOR, "VectorPipeline", "metadata.labels", {"a": "b"}, "vector-pipeline"),
        (VECTOR, "Deployment", "spec.template.spec.hostPID", True, "deployment"),
    ],
)
def test_a_moved_input_makes_just_its_hash_stale(ask, example, kind, path, value, recipe):
    live = load(example)
    put(one(live, kind), path, value)
    answer = ask("--live", live)
    assert [e["recipe"] for e in answer.hashes if e["state"] != "match"] == [recipe]
    assert (answer.code, answer.findings) == (0, {("hash-stale", "warning")})
    (message,) = (f["message"] for item in answer.items for f in item["findings"])
    assert ("pods restart" in message) == answer[recipe]["decidesRestart"]


def test_admission_that_cannot_be_undone_is_opaque_not_stale(ask):
    live = load(OPENSTACK)
    put(one(live, "Pod"), "spec.containers[0].securityContext.runAsUser", 1000650000)
    answer = ask("--live", live)
    assert answer["openstack-podspec"]["state"] == "opaque"
    assert (answer.code, answer.findings) == (0, {("hash-opaque", "info")})


@pytest.mark.parametrize(
    ("path", "value"), [("spec", 1), ("spec.env", [1]), ("spec.openStackConfigSecret", [1])]
)
def test_a_malformed_owner_is_opaque_and_stops_nothing(ask, path, value):
    live = load(OPENSTACK)
    put(one(live, "OpenStackClient"), path, value)
    assert "opaque" in [entry["state"] for entry in ask("--live", live).hashes]


def test_live_client_pods_match_even_where_the_metric_storage_is_not_seen(ask):
    live = []
    for vector in vectors.load("hash-openstack-client"):
        client = {**vector["client"], "status": {"hash": vector["expected"]}}
        live += [client, vector["pod"], *(o for o in vector["objects"] if "data" in o)]
    assert [entry["state"] for entry in ask("--live", live).hashes] == ["match"] * 80


@pytest.mark.parametrize("example", [OPENSTACK, VECTOR])
@pytest.mark.parametrize("withheld", [True, False], ids=["withheld", "absent"])
def test_a_secret_that_is_not_at_hand_gives_opaque(ask, example, withheld):
    live = [obj for obj in load(example) if withheld or obj["kind"] != "Secret"]
    live = [secrets.withhold(obj, "salt") if obj["kind"] == "Secret" else obj for obj in live]
    answer = ask("--live", live)
    (entry,) = (entry for entry in answer.hashes if entry["state"] != "match")
    assert (entry["state"], entry["computed"]) == ("opaque", None)
    assert ("withheld" if withheld else "no secrets") in entry["notes"][0]
    assert (answer.code, answer.findings) == (0, {("hash-opaque", "info")})


@pytest.mark.parametrize("form", ["table", "wide", "json", "yaml", "markdown"])
def test_a_changed_secret_moves_its_users_hash_and_shows_no_value(run, ask, form):
    secret = manifest(one(load(OPENSTACK), "Secret")) | {"stringData": {"cloudrc": "hunter2"}}
    arguments = "--live", OPENSTACK / "live.yaml", "-f", [secret], "--write", "replace"
    answer = ask(*arguments)
    assert (answer.moved_by("openstack-config-hash"), answer.code) == (["data.cloudrc"], 1)
    done = run(*arguments, "-o", form)
    text = done.stdout + done.stderr
    assert "cloudrc" in text
    for value in b"hunter2", b"placeholder":
        assert value.decode() not in text
        assert base64.b64encode(value).decode() not in text


def test_an_edited_resource_moves_the_hash_on_what_it_owns(ask):
    live = load(YDB)
    storage = one(live, "Storage")
    annotations = {"ydb.tech/configuration-checksum": recipes.compute("ydb", storage)}
    (owned,) = (o for o in live if (o["kind"], objects.name(o)) == ("StatefulSet", "storage"))
    put(owned, "spec.template.metadata.annotations", annotations)
    answer = ask("--live", live, "-f", [put(manifest(storage), "spec.configuration", "a: 1")])
    assert answer.moved_by("ydb") == ["spec.configuration"]
    assert ("hash-moves", "error") in answer.findings


def test_a_hash_from_an_older_kubernetes_matches_and_names_it(ask, run):
    older = [
        v for v in vectors.load("hash-workload-versions") if v["object"]["kind"] != "DaemonSet"
    ]
    live = [vector["object"] for vector in older]
    made_by = {objects.name(v["object"]): (v["expected"], v["kubernetes"]) for v in older}
    answer = ask("--live", live)
    assert len(answer.items) == len(older)
    for item in answer.items:
        (entry,), (stored, version) = item["hashes"], made_by[item["name"]]
        assert (entry["state"], entry["stored"]) == ("match", stored)
        assert version in entry["kubernetes"]
        assert "1.34" not in entry["kubernetes"]
    assert "match (1.31)" in run("--live", live).stdout


def test_a_revision_by_unknown_types_is_opaque(ask):
    live = load(VECTOR)
    put(one(live, "ReplicaSet"), "metadata.labels.pod-template-hash", "5555555555")
    assert ask("--live", live)["deployment"]["state"] == "opaque"


def reloaded(config, stored, *, annotated):
    name, container = objects.name(config), {"name": "a", "image": "a"}
    container["envFrom"] = [{"configMapRef": {"name": name}}]
    template = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [container]}}
    if annotated:
        last = json.dumps({"type": "CONFIGMAP", "name": name, "hash": stored})
        template["metadata"]["annotations"] = {"reloader.stakater.com/last-reloaded-from": last}
    else:
        container["env"] = [{"name": reloader.variable("ConfigMap", name), "value": stored}]
    metadata = {"name": "web", "annotations": {"reloader.stakater.com/auto": "true"}}
    spec = {"selector": {"matchLabels": {"a": "b"}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}


@pytest.mark.parametrize("annotated", [False, True])
def test_reloader(ask, annotated):
    configs = (v for v in vectors.load("hash-reloader") if v["object"]["kind"] == "ConfigMap")
    vector = next(v for v in configs if v["object"].get("data"))
    config, web = (
        vector["object"],
        reloaded(vector["object"], vector["expected"], annotated=annotated),
    )
    edited = put(objects.clone(config), "data.new", "1")
    assert ask("--live", [config, web])["reloader"]["state"] == "match"
    assert ask("--live", [edited, web])["reloader"]["state"] == "stale"
    assert ask("--live", [web])["reloader"]["state"] == "opaque"
    ahead = ask("--live", [config, web], "-f", [edited], "--write", "replace")
    assert (ahead.moved_by("reloader"), ahead.code) == (["data.new"], 1)


def test_kustomize_suffixes(ask):
    generated = [vector["object"] for vector in vectors.load("hash-kustomize")]
    assert [e["state"] for e in ask("--live", generated).hashes] == ["match"] * len(generated)
    edited = generated[0] | {"data": {"a": "b"}}
    assert ask("--live", [edited])["kustomize"]["state"] == "stale"
    lookalike = put(objects.clone(edited), "metadata.name", "web-789f55645b")
    assert ask("--live", [lookalike])["kustomize"]["state"] == "opaque"


def test_a_hash_with_no_recipe_is_shown_and_opaque(ask):
    metadata = {
        "name": "kafka-0",
        "labels": {"app.kubernetes.io/managed-by": "strimzi-cluster-operator"},
        "annotations": {"strimzi.io/revision": "1a2b3c4d"},
    }
    answer = ask("--live", [{"apiVersion": "v1", "kind": "Pod", "metadata": metadata}])
    assert (answer[None]["stored"], answer[None]["state"], answer.code) == ("1a2b3c4d", "opaque", 0)


def test_a_users_profile_locates_a_hash(ask, tmp_path):
    vector = vectors.load("hash-openstack-configmap-secret")[0]
    config = put(
        objects.clone(vector["object"]), "metadata.annotations", {"sum": vector["expected"]}
    )
    place = {"recipe": "openstack-configmap", "path": "metadata.annotations.sum"}
    profile = {"apiVersion": "rollsafe/v1", "kind": "Profile", "name": "own", "hashes": [place]}
    (tmp_path / "own.yaml").write_text(json.dumps(profile))
    answer = ask("--live", [config], "--profile", tmp_path / "own.yaml")
    assert answer["openstack-configmap"]["state"] == "match"


@pytest.mark.parametrize(
    ("recipe", "example", "file", "flags"),
    [
        ("openstack-podspec", OPENSTACK, "desired.yaml", []),
        ("openstack-config-hash", OPENSTACK, "live.yaml", []),
        ("kubeblocks", KUBEBLOCKS, "desired-fixed.yaml", []),
        ("deployment", VECTOR, "desired-fixed.yaml", ["--kubernetes", "v1.34.3"]),
    ],
)
def test_a_manifest_alone_gets_the_hash_that_the_cluster_holds(ask, recipe, example, file, flags):
    answer = ask("--recipe", recipe, "-f", example / file, *flags)
    stored = ask("--live", example / "live.yaml")[recipe]["stored"]
    assert (answer[recipe]["computed"], answer.code) == (stored, 0)


def test_a_named_object_is_hashed_by_a_recipe_that_it_does_not_store(ask):
    secret = one(load(OPENSTACK), "Secret")
    answer = ask("secrets", "--live", OPENSTACK / "live.yaml", "--recipe", "reloader")
    assert answer["reloader"]["computed"] == reloader.digest(secret)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["--recipe", "md5"], "is not one of: statefulset"),
        (["--recipe", "ydb", "-f", OPENSTACK / "desired.yaml"], "nothing that ydb hashes"),
        (["--recipe", "ydb", "-f", YDB / "live.yaml", "--kubernetes", "1.20"], "from 1.29"),
        (["--live", YDB / "live.yaml", "--kubernetes", "1.34"], "only goes with --recipe"),
        (["--live", YDB / "live.yaml", "sts/nothing"], "was not found"),
    ],
)
def test_bad_input_is_one_line(run, arguments, problem):
    done = run(*arguments)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert problem in done.stderr


def test_many_hashes_that_match_are_only_counted(run):
    live = [builders.placed(obj, f"team-{n}") for n in range(12) for obj in load(KUBEBLOCKS)]
    assert "Not listed: 12 that match." in run("--live", live).stdout
    assert run("--live", live, "-o", "wide").stdout.count(" match ") == 12
