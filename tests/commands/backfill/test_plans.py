"""Plans from files: what would be stored, and what is refused."""

import json

import pytest

from kubectl_rollsafe.kube import bookkeeping, lastapplied, objects
from kubectl_rollsafe.kube.server import storage
from kubectl_rollsafe.operators import records, renders
from tests.support import builders, cli
from tests.support.builders import CONTAINER, config_map, workload
from tests.support.incidents import KOPERATOR, KOPERATOR_RECORD, OPENSTACK, YDB, read, recorded

BROKERS = read(KOPERATOR / "live.yaml")
BROKER_2 = read(KOPERATOR / "desired.yaml")[2]
CLIENT = read(OPENSTACK / "desired.yaml")[0]


@pytest.fixture
def plan(tmp_path):
    def run(live, desired, *flags):
        given = ("-f", cli.save(tmp_path / "desired.json", *desired)) if desired else ()
        live = cli.save(tmp_path / "live.json", *live)
        return cli.answer("backfill", "--live", live, *given, *flags)

    return run


def created(obj):
    return storage.create(builders.placed(obj))


def unrecorded(obj, annotation):
    return objects.without(obj, "metadata", "annotations", annotation)


@pytest.mark.parametrize("flags", [(), ("--profile", "koperator-intent")])
def test_only_the_broker_without_a_record_is_planned(plan, flags):
    answer = plan(BROKERS, read(KOPERATOR / "desired.yaml"), *flags)
    assert (answer.code, answer.report["summary"]) == (0, {"kept": 4, "planned": 1})
    assert answer.item("pod/kafka-2")["preview"]["with"] == "none"
    edited = plan(BROKERS, read(KOPERATOR / "desired-cr-edit.yaml"), *flags)
    assert edited.code == 1
    assert cli.causes(edited.item("pod/kafka-2")) == {
        "spec.containers[name=kafka].resources.limits.memory": "changed"
    }


@pytest.mark.parametrize(
    ("folder", "annotation"), [(KOPERATOR, KOPERATOR_RECORD), (YDB, "ydb.tech/last-applied")]
)
def test_record_is_the_one_that_the_real_operator_stored(plan, folder, annotation):
    live = read(folder / "live.yaml")
    written = [o for o in live if annotation in objects.annotations(o) and "revision" not in o]
    manifests = [
        {key: obj[key] for key in ("apiVersion", "kind")}
        | records.decode(objects.annotations(obj)[annotation])
        for obj in written
    ]
    answer = plan([unrecorded(obj, annotation) for obj in live], manifests, "--force")
    for obj in written:
        item = answer.item(str(objects.key(obj)))
        assert item["record"]["text"] == records.decoded_text(objects.annotations(obj)[annotation])
    forced = {item["name"][:7] for item in answer.items if item["causes"]}
    assert forced == ({"kafka-0", "kafka-1"} if folder == KOPERATOR else set())


@pytest.mark.parametrize(
    ("keys", "hidden"),
    [
        (("spec", "affinity"), "spec.affinity"),
        (("spec", "restartPolicy"), "spec.restartPolicy"),
        (("metadata", "labels", "isBrokerNode"), "metadata.labels.isBrokerNode"),
        (("spec", "dnsPolicy"), None),
    ],
)
def test_omitted_field_is_hidden_unless_it_has_its_default(plan, keys, hidden):
    item = plan(BROKERS, [objects.without(BROKER_2, *keys)]).item()
    assert list(cli.causes(item)) == ([hidden] if hidden else [])
    assert item["action"] == ("refused" if hidden else "planned")


def test_what_admission_put_into_an_empty_struct_is_not_the_writers(plan):
    live = read(OPENSTACK / "live-no-hash.yaml")
    pod = next(obj for obj in live if obj["kind"] == "Pod")
    pod["spec"]["containers"][0]["resources"] = {"requests": {"cpu": "100m"}}
    assert plan(live, [CLIENT]).item()["action"] == "planned"
    del pod["metadata"]["managedFields"]
    blind = plan(live, [CLIENT]).item()
    assert "--show-managed-fields" in cli.message(blind, "change-hidden")


def test_another_managers_field_is_not_the_writers(plan):
    folder = cli.ROOT / "tests/data/reports/hpa-replicas-removed"
    live = [unrecorded(obj, lastapplied.ANNOTATION) for obj in read(folder / "live.yaml")]
    assert plan(live, read(folder / "desired.yaml")).code == 0


def test_copy_of_the_live_object_is_refused_even_with_force(plan):
    pod = next(obj for obj in BROKERS if objects.name(obj).startswith("kafka-2-w"))
    for copy in pod, bookkeeping.without_server_fields(pod):
        assert cli.findings(plan(BROKERS, [copy], "--force").item()) == {"copy-of-live": "error"}


def test_rehearsals_render_gives_the_operators_own_record_or_nothing(plan):
    own = recorded(BROKER_2, KOPERATOR_RECORD)
    text = records.decoded_text(objects.annotations(own)[KOPERATOR_RECORD])
    assert plan(BROKERS, [renders.mark(storage.defaulted(own))]).item()["record"]["text"] == text
    hashless, client = read(OPENSTACK / "live-no-hash.yaml"), storage.defaulted(CLIENT)
    assert plan(hashless, [renders.mark(client, "n5q")]).item()["record"]["text"] == "n5q"
    for live, render in (BROKERS, storage.defaulted(BROKER_2)), (hashless, client):
        answer = plan(live, [renders.mark(render)], "--force")
        assert (answer.code, cli.findings(answer.item())) == (1, {"no-own-record": "error"})


def test_record_that_would_cause_a_restart_is_refused(plan, tmp_path):
    profile = tmp_path / "profile.yaml"
    fields = {
        "compare": "intent",
        "annotation": "a/b",
        "write": "recreate",
        "keep": ["spec.replicas"],
    }
    profile.write_text(
        json.dumps({"apiVersion": "rollsafe/v1", "kind": "Profile", "name": "p", **fields})
    )
    live = storage.create(recorded(builders.placed(workload(replicas=3)), "a/b"))
    answer = plan([live], [workload(replicas=1)], "--profile", profile, "--overwrite", "--force")
    assert cli.findings(answer.item()) == {"restart-caused": "error"}


def test_annotation_flag_picks_the_record(plan):
    live, desired = [created(workload())], [workload()]
    kubectls = lastapplied.text(builders.placed(workload()))
    assert plan(live, desired).item()["record"]["text"] == kubectls
    record = plan(live, desired, "--annotation", "example.com/applied").item()["record"]
    assert record["location"] == 'metadata.annotations["example.com/applied"]'
    assert record["format"] == "objectmatcher" and '"kind"' not in record["text"]


def test_objects_that_need_no_record_or_whose_writer_is_unknown(plan):
    helms = builders.annotated(workload(name="helms"), {"meta.helm.sh/release-name": "db"})
    operated = builders.owned(workload(name="operated"), builders.custom({}))
    answer = plan([created(helms), created(operated)], [helms, operated, workload(name="new")])
    actions = {item["name"]: item["action"] for item in answer.items}
    assert actions == {"helms": "skipped", "operated": "unknown", "new": "skipped"}
    assert answer.code == 3


def test_reorder_is_a_difference_and_a_respelling_is_not(plan):
    def app(names, memory):
        env = [{"name": name} for name in names]
        return workload(container={"env": env, "resources": {"limits": {"memory": memory}}})

    live = [created(app("AB", "1Gi"))]
    assert plan(live, [app("AB", "1073741824")]).code == 0
    assert cli.causes(plan(live, [app("BA", "1Gi")]).item()) == {f"{CONTAINER}.env": "reordered"}


def test_record_past_the_size_limit(plan):
    large = config_map({"dashboard": "x" * 2**18})
    answer = plan([created(large)], [large], "--force")
    assert (answer.code, cli.findings(answer.item())) == (1, {"record-too-large": "error"})


def test_wrongly_typed_manifest(plan):
    answer = plan([created(workload())], [workload(replicas="two")])
    assert "spec.replicas" in cli.message(answer.item(), "manifest-invalid")
    mislabelled = objects.with_value(workload(), ("spec", "template", "metadata", "labels"), 3)
    assert "labels" in cli.message(
        plan([created(workload())], [mislabelled]).item(), "manifest-invalid"
    )


def test_secrets_record_is_shown_only_on_request(plan):
    secret = builders.secret({"password": "hunter2"})
    value = secret["data"]["password"]
    assert value not in json.dumps(plan([created(secret)], [secret]).report)
    assert value in plan([created(secret)], [secret], "--show-secrets").item()["record"]["text"]


def test_without_a_render_it_lists_what_is_missing(plan):
    answer = plan(BROKERS, None)
    missing = [item for item in answer.items if item["action"] == "missing"]
    assert (answer.code, [item["name"] for item in missing]) == (0, ["kafka-2-wnksj"])
    assert "rehearse" in missing[0]["findings"][0]["next"]
    hashless = plan(read(OPENSTACK / "live-no-hash.yaml"), None)
    assert cli.findings(hashless.item("pod/")) == {"hash-missing": "warning"}
    # A StatefulSet's pods carry the operator's labels, and have no record of their own.
    assert {item["action"] for item in plan(read(YDB / "live.yaml"), None).items} == {"kept"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--apply"], "--live contacts none"),
        (["--undo", "x", "--force"], "--undo does not go with"),
        (["--annotation", "not a key"], "not a valid annotation key"),
        (["-f", KOPERATOR / "desired.yaml", "pod/other"], "-f has none of"),
        (["--undo", KOPERATOR / "README.md"], "not a backfill's undo file"),
    ],
)
def test_bad_usage(flags, message):
    done = cli.run("backfill", "--live", KOPERATOR / "live.yaml", *flags)
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr
