"""Races, webhooks, missing rights and sudden death."""

import base64
import json
import signal
import subprocess
import sys
import threading

import pytest

from kubectl_rollsafe.kube import lastapplied, objects
from tests.support import builders, cli, webhook
from tests.support.builders import config_map, workload

UPDATES = [{"resources": ["configmaps", "deployments"], "operations": ["UPDATE"]}]
# The previews make no dry-runs of their own, so a webhook sees two requests for each object.
COUNTED = ("--dry-run", "client")


def has_record(obj):
    return lastapplied.ANNOTATION in objects.annotations(obj)


def recorded(plane, namespace):
    return [objects.name(obj) for obj in plane.list("cm", namespace) if has_record(obj)]


def on_write(number, action):
    """A webhook that acts on the nth request with a record: 1 is the dry-run, 2 the write."""
    seen = []

    def mutate(obj):
        if has_record(obj):
            seen.append(obj)
            return action(obj) if len(seen) == number else None
        return None

    return mutate


def overtaken(plane, namespace, patch):
    path = plane.path("cm", namespace, "config")
    race = on_write(
        1, lambda _: plane.must("PATCH", f"{path}?fieldManager=kubectl-edit", patch) and None
    )
    return webhook.mutating(plane, namespace, UPDATES, race)


def test_conflict_is_read_again(plane, namespace, backfill):
    path = backfill.create(config_map({"a": "1"}))
    with overtaken(plane, namespace, {"metadata": {"labels": {"team": "db"}}}):
        assert backfill.apply(path, *COUNTED).item()["action"] == "written"
    assert [event["responseStatus"]["code"] for event in backfill.writes()] == [409, 200]
    assert objects.labels(plane.get("cm", "config", namespace)) == {"team": "db"}
    assert len(json.loads(backfill.undo_file.read_text())["entries"]) == 1


def test_conflict_is_judged_again(plane, namespace, backfill):
    path = backfill.create(config_map({"a": "1"}))
    with overtaken(plane, namespace, {"data": {"a": "2"}}):
        answer = backfill.apply(path, *COUNTED)
    assert (answer.code, cli.causes(answer.item())) == (1, {"data.a": "changed"})
    assert not recorded(plane, namespace)


def test_webhook_that_edits_the_template_on_any_update(plane, namespace, backfill):
    path = backfill.create(workload(replicas=1))
    plane.settle(namespace)
    pods = plane.pod_uids(namespace)

    def inject(obj):
        return builders.annotated(obj, {"mesh": "v2"}, "spec", "template")

    with webhook.mutating(plane, namespace, UPDATES, inject):
        for answer in backfill.plan("-f", path), backfill.apply(path, "--force"):
            assert (answer.code, cli.findings(answer.item())) == (1, {"side-effect": "error"})
            assert list(cli.causes(answer.item())) == ["spec.template.metadata.annotations.mesh"]
    assert not backfill.writes() and plane.pod_uids(namespace) == pods


def test_write_that_differs_from_its_dry_run_is_the_last(plane, namespace, backfill):
    path = backfill.create(config_map({"a": "1"}, "first"), config_map({"a": "1"}, "second"))
    two_faced = on_write(2, lambda obj: obj | {"data": {"a": "2"}})
    with webhook.mutating(plane, namespace, UPDATES, two_faced):
        answer = backfill.apply(path, *COUNTED)
    assert (answer.code, answer.report["summary"]) == (1, {"written": 1, "planned": 1})
    assert recorded(plane, namespace) == ["first"]


def test_read_back_finds_a_record_that_did_not_stay(plane, namespace, backfill):
    path = backfill.create(config_map({"a": "1"}))
    strip = on_write(2, lambda obj: objects.without(obj, "metadata", "annotations"))
    with webhook.mutating(plane, namespace, UPDATES, strip):
        assert cli.findings(backfill.apply(path, *COUNTED).item()) == {"record-not-kept": "error"}


def test_nothing_is_written_without_a_dry_run(plane, namespace, backfill):
    path = backfill.create(config_map({"a": "1"}))
    rules = [{"apiGroups": [""], "resources": ["*"], "verbs": ["get", "list"]}]
    reader = ("--kubeconfig", plane.user("reader", rules, namespace))
    planned = backfill.plan("-f", path, *reader)
    assert planned.code == 0 and "No server dry-run" in planned.item()["notes"][0]
    flags = ("-f", path, "--apply", "--undo-file", backfill.undo_file)
    done = cli.run("backfill", *backfill.connection, *reader, *flags)
    assert done.returncode == 2 and "not allowed to write configmaps" in done.stdout
    assert not backfill.writes()


def test_denied_object_does_not_stop_the_others(plane, namespace, backfill):
    path = backfill.create(config_map({}, "first"), config_map({}, "second"))

    def deny(_):
        raise webhook.DeniedError("frozen")

    with webhook.mutating(plane, namespace, UPDATES, on_write(2, deny)):
        answer = backfill.apply(path, *COUNTED)
    assert "frozen" in cli.message(answer.item("configmap/first"), "write-refused")
    entries = json.loads(backfill.undo_file.read_text())["entries"]
    assert [entry["name"] for entry in entries] == recorded(plane, namespace) == ["second"]


@pytest.mark.parametrize(
    ("stop", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 143)]
)
def test_a_signal_half_way(plane, namespace, backfill, stop, status):
    names = [f"config-{number}" for number in range(5)]
    path = backfill.create(*(config_map({"a": "1"}, name) for name in names))
    arrived, killed = threading.Event(), threading.Event()

    def stall(_):
        arrived.set()
        killed.wait(20)

    command = ["backfill", *backfill.connection, "-f", path, "--apply", *COUNTED]
    command += ["--undo-file", backfill.undo_file]
    plugin = [sys.executable, "-c", "from kubectl_rollsafe.cli import main; main.main()"]
    # The third object's real write is in flight when the process dies.
    with (
        webhook.mutating(plane, namespace, UPDATES, on_write(6, stall)),
        subprocess.Popen(
            [*plugin, *map(str, command)], env=plane.env, cwd=cli.ROOT, stderr=subprocess.PIPE
        ) as process,
    ):
        assert arrived.wait(60)
        process.send_signal(stop)
        said = process.communicate()[1].decode()
        killed.set()
    assert process.returncode == status
    assert ("Stopped with 2 of 5 records written" in said) == (stop != signal.SIGKILL)
    assert recorded(plane, namespace) in (names[:2], names[:3])
    assert backfill.plan("--undo", backfill.undo_file).report["summary"]["planned"] >= 2

    assert backfill.apply(path, *COUNTED).code == 0
    assert recorded(plane, namespace) == names
    assert backfill.undo().report["summary"] == {"restored": 5}
    assert not recorded(plane, namespace)


def test_undo_leaves_what_has_changed_since(plane, namespace, backfill):
    old = builders.annotated(config_map({}, "overwritten"), {lastapplied.ANNOTATION: "{broken"})
    backfill.create(old)
    fresh = [config_map({"a": "1"}, name) for name in ("applied", "recreated")]
    backfill.create(*fresh)
    path = cli.save(backfill.folder / "all.json", config_map({}, "overwritten"), *fresh)
    assert backfill.apply(path).report["summary"] == {"kept": 1, "written": 2}
    assert backfill.apply(path, "--overwrite").report["summary"] == {"kept": 2, "written": 1}
    plane.kubectl("apply", "-n", namespace, "-f", "-", stdin=config_map({"a": "2"}, "applied"))
    plane.must("DELETE", plane.path("cm", namespace, "recreated"))
    plane.kubectl("apply", "-n", namespace, "-f", "-", stdin=fresh[1])

    actions = {item["name"]: item["action"] for item in backfill.undo().items}
    assert actions == {"overwritten": "restored", "applied": "kept", "recreated": "skipped"}
    assert objects.annotations(plane.get("cm", "overwritten", namespace)) == objects.annotations(
        old
    )
    assert recorded(plane, namespace) == ["applied", "overwritten", "recreated"]
    assert "restored" not in backfill.undo().report["summary"]


def test_secret_values_reach_neither_the_report_nor_the_undo_file(plane, namespace, backfill):
    secret = {**builders.secret({}), "stringData": {"password": "hunter2-hunter2"}}
    path = backfill.create(secret)
    answers = [backfill.apply(path)]
    assert (
        "hunter2"
        in objects.annotations(plane.get("secret", "config", namespace))[lastapplied.ANNOTATION]
    )
    respelled = cli.save(backfill.folder / "data.json", builders.secret(secret["stringData"]))
    answers.append(backfill.apply(respelled, "--overwrite"))
    assert cli.findings(answers[-1].item()) == {"undo-holds-secret": "error"}
    answers.append(backfill.undo())
    answers.append(
        backfill.plan("-f", cli.save(path, builders.secret({"password": "hunter2-new"})))
    )
    assert [answer.code for answer in answers] == [0, 1, 0, 1]
    seen = json.dumps([answer.report for answer in answers]) + backfill.undo_file.read_text()
    assert "hunter" not in seen and base64.b64encode(b"hunter").decode() not in seen


def test_nothing_is_written_without_a_render(backfill):
    backfill.create(workload(replicas=0))
    listed, applied = backfill.plan(), backfill.plan("--apply")
    assert (listed.code, applied.code, applied.item()["action"]) == (0, 1, "missing")
    assert not backfill.writes()


def test_default_undo_file_is_named(plane, namespace, backfill, tmp_path, monkeypatch):
    path = backfill.create(config_map({"a": "1"}))
    monkeypatch.chdir(tmp_path)
    done = cli.run("backfill", *backfill.connection, "-f", path, "--apply")
    (saved,) = tmp_path.glob("rollsafe-undo-*.json")
    assert saved.name in done.stderr and f"--undo {saved.name} --apply" in done.stdout
