import pytest

from kubectl_rollsafe.kube import objects
from tests.support import cli, clusters, incidents
from tests.support.builders import annotated, applied, custom, owned, placed, workload
from tests.support.incidents import KOPERATOR, KUBEBLOCKS, OPENSTACK, VECTOR, YDB

TEMPLATE = ("spec", "template")
LONE = {"downtime": "warning"}


def hazards(answer):
    found = {
        item["name"]: {code: level for code, level in cli.findings(item).items() if level != "info"}
        for item in answer.items
        if item["pods"]
    }
    return {name: codes for name, codes in found.items() if codes}


@pytest.fixture
def inspect(tmp_path):
    def run(live, *flags):
        return cli.answer("inspect", "--live", cli.save(tmp_path / "live.json", *live), *flags)

    return run


@pytest.mark.parametrize(
    ("live", "expected", "code"),
    [
        (
            KOPERATOR / "live.yaml",
            {
                "kafka-0-67d96": {"admission-fight": "error"},
                "kafka-1-qn2k7": {"admission-fight": "error"},
                "kafka-2-wnksj": {"last-applied-missing": "warning"},
            },
            1,
        ),
        (OPENSTACK / "live-no-hash.yaml", {"openstackclient": LONE | {"hash-missing": "error"}}, 1),
        (OPENSTACK / "live.yaml", {"openstackclient": LONE}, 0),
        (KUBEBLOCKS / "live.yaml", {"orders-mysql": {"legacy-container": "warning"}}, 0),
        (YDB / "live.yaml", {}, 0),
        (VECTOR / "live.yaml", {}, 0),
    ],
)
def test_the_incidents(live, expected, code):
    answer = cli.answer("inspect", "--live", live)
    assert (hazards(answer), answer.code) == (expected, code)


def test_under_intent_only_the_missing_record_matters():
    answer = cli.answer(
        "inspect", "--live", KOPERATOR / "live.yaml", "--profile", "koperator-intent"
    )
    assert hazards(answer) == {"kafka-2-wnksj": {"last-applied-missing": "error"}}


@pytest.mark.parametrize("words", [["storage/storage"], ["storages.ydb.tech"], ["sts/storage"]])
def test_a_named_resource_covers_what_it_owns(words):
    answer = cli.answer("inspect", "--live", YDB / "live.yaml", *words)
    assert set(answer.outcomes) == {"storage/storage", "statefulset/storage"}
    assert "operatorSync" in answer.item("storage/storage")["pause"]
    assert cli.findings(answer.item("storage/storage")) == {"defaults-not-checked": "info"}


def test_ownership_is_followed_to_the_top():
    answer = cli.answer("inspect", "--live", KUBEBLOCKS / "live.yaml", "cluster/orders")
    item = answer.item("instanceset")
    assert (item["owner"], item["pods"]["total"]) == ("Cluster/orders", 3)


@pytest.mark.parametrize("word", ["storage/other", "deploy/other", "gadgets", "sts/"])
def test_what_does_not_exist_is_an_error(word):
    done = cli.run("inspect", "--live", YDB / "live.yaml", word)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)


def test_a_namespace_that_the_files_lack_is_not_healthy():
    assert cli.answer("inspect", "--live", YDB / "live.yaml", "-n", "ybd").code == 3


def test_wide_tells_declared_defaulted_and_injected_apart():
    text = cli.run(
        "inspect", "--live", KOPERATOR / "live.yaml", "pod/kafka-4-qfh5v", "-o", "wide"
    ).stdout
    assert "declared   spec.hostname: kafka-4" in text
    assert "defaulted  spec.dnsPolicy: ClusterFirst" in text
    assert "injected   spec.affinity.nodeAffinity" in text


def ydb_with(kind, edit):
    live = incidents.read(YDB / "live.yaml")
    edit(next(obj for obj in live if (obj["kind"], objects.name(obj)) == (kind, "storage")))
    return live


def test_an_edit_to_a_declared_field_of_a_workload_is_a_fight(inspect):
    live = ydb_with(
        "StatefulSet", lambda s: s["spec"]["template"]["spec"]["containers"][0].update(image="x")
    )
    assert hazards(inspect(live)) == {"storage": {"admission-fight": "error"}}


def test_a_section_that_is_already_gone_is_found(inspect):
    live = ydb_with("ConfigMap", lambda config: config["data"].update({"config.yaml": "a: 1\n"}))
    assert hazards(inspect(live)) == {"storage": {"config-section-lost": "error"}}


def labelled(name, value, image="app:1"):
    return objects.with_value(workload(image=image), (*TEMPLATE, "metadata", "labels", name), value)


@pytest.mark.parametrize(
    ("live", "code"),
    [
        (
            annotated(workload(), {"kubectl.kubernetes.io/restartedAt": "x"}, *TEMPLATE),
            "restart-stamp",
        ),
        (labelled("helm.sh/chart", "web-1.2.3"), "version-in-template"),
        (labelled("app.kubernetes.io/version", "9.9"), "version-in-template"),
        (labelled("app.kubernetes.io/version", "v9.9", "app:9.9-slim"), None),
        (owned(workload(image="example.com/db-operator:2"), custom({})), "version-in-template"),
        (workload(image="example.com/db-operator:2"), None),
    ],
)
def test_hazards_in_a_template(inspect, live, code):
    assert hazards(inspect([applied(live)])) == ({"web": {code: "warning"}} if code else {})


def test_a_corrupt_record_is_an_error_on_that_object_alone(inspect):
    broken = annotated(
        applied(workload()), {"kubectl.kubernetes.io/last-applied-configuration": "{"}
    )
    answer = inspect([broken, applied(workload(name="api"))])
    assert (hazards(answer), len(answer.items)) == ({"web": {"last-applied-corrupt": "error"}}, 2)


def test_an_owner_cycle_does_not_stop_the_run(inspect):
    one, other = custom({}, name="one"), custom({}, name="other")
    live = [owned(one, other), owned(other, one), owned(workload(), one)]
    assert inspect(map(placed, live)).item("deployment/web")["owner"] == "Widget/other"


def rolled(kind, replicas, strategy=None, name="web", image="app:1"):
    field = "strategy" if kind == "Deployment" else "updateStrategy"
    found = workload(kind, name, replicas=replicas, image=image)
    return objects.with_value(found, ("spec", field), strategy) if strategy else found


@pytest.mark.parametrize(
    ("shape", "is_down"),
    [
        (("Deployment", 1), False),
        (("Deployment", 3, {"type": "Recreate"}), True),
        (("Deployment", 0, {"type": "Recreate"}), False),
        (("Deployment", 1, {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}), True),
        (("Deployment", 3, {"rollingUpdate": {"maxUnavailable": "100%"}}), True),
        (("StatefulSet", 1), True),
        (("StatefulSet", 2), False),
    ],
)
def test_who_is_down_at_the_next_roll_is_who_a_preview_says(inspect, on_cluster, shape, is_down):
    live = clusters.running(rolled(*shape))
    previewed = on_cluster(live, [placed(rolled(*shape, image="app:2"))])
    found = ["downtime" in cli.findings(answer.item()) for answer in (inspect(live), previewed)]
    assert found == [is_down, is_down]


def test_statefulsets_of_one_pod_each_stay_up_together(inspect):
    def shard(name):
        return clusters.running(owned(rolled("StatefulSet", 1, name=name), custom({})))

    assert hazards(inspect(shard("a"))) == {"a": {"downtime": "warning"}}
    assert hazards(inspect([*shard("a"), *shard("b")])) == {}
    assert hazards(inspect([*shard("a"), *shard("b")], "sts/a")) == {}


def test_it_leads_with_downtime_and_folds_a_repeated_warning(tmp_path):
    def stamped(number):
        return annotated(workload(name=f"app-{number}"), {"chart": f"app-{number}.0"}, *TEMPLATE)

    every = [*map(stamped, range(20)), rolled("StatefulSet", 1, name="zoo")]
    live = cli.save(tmp_path / "live.json", *(o for w in every for o in clusters.running(w)))

    verdict, table, first, second = cli.run("inspect", "--live", live).stdout.split("\n\n")

    assert verdict.startswith("Down at the next roll: statefulset/zoo.")
    assert "statefulset/zoo" in table.splitlines()[1] and first.startswith("warning downtime")
    assert "17 more objects" in second and len(second.splitlines()) <= 10
