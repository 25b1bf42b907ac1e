"""Changed ConfigMaps and Secrets, and the pods that use them."""

import base64
import json

import pytest

from kubectl_rollsafe.kube import objects, secrets
from tests.support import cli
from tests.support.builders import (
    annotated,
    applied,
    config_map,
    custom,
    mounting,
    owned,
    secret,
    workload,
)

FILES = {
    "c.yaml": ("a: {x: 1}\nb: [2]\n", "# tidied\nb:\n- 2\na:\n  x: 1\n", "a: {x: 1}\n"),
    "c.json": ('{"a": {"x": 1}, "b": [2]}', '{\n"b":[2],"a":{"x":1}}', '{"a": {"x": 1}}'),
    "c.toml": ("[a]\nx = 1\n[b]\ny = 2\n", "b.y=2 # why\n[a]\nx=1\n", "[a]\nx = 1\n"),
    "my.cnf": ("[a]\nflag\n[b]\ny=2\n", "; tidied\n[b]\ny = 2\r\n\n[a]\nflag\n", "[a]\nflag\n"),
    "c.properties": ("a=1\nb=x,y\n", "! tidied\nb : x,\\\n   y\na 1\n", "a=1\n"),
    "settings": ("a=x:1\nb=y\n", "b = y\na = x:1\n", "a=x:1\n"),
}


@pytest.mark.parametrize("name", FILES)
def test_formatting_is_no_loss_and_a_vanished_section_is(preview, name):
    before, tidied, reduced = (config_map({name: text}) for text in FILES[name])
    live = [applied(before), applied(mounting(before))]
    cosmetic = preview(live, [tidied])
    assert (cosmetic.code, cosmetic.item()["findings"]) == (0, [])
    assert list(cli.causes(cosmetic.item()).values()) == ["respelled"]
    lost = preview(live, [reduced])
    assert (lost.code, cli.findings(lost.item())["config-section-lost"]) == (0, "warning")
    assert cli.message(lost.item(), "config-section-lost").startswith(f"{name} loses b. ")


def test_a_lost_section_is_an_error_if_an_operator_drops_it_or_a_profile_needs_it(
    preview, tmp_path
):
    before, after = (config_map({"c.yaml": text}) for text in ("a: 1\nb: 2\n", "a: 1\n"))
    user = applied(mounting(before))
    generated = [owned(each, custom({})) for each in (before, after)]
    assert preview([applied(generated[0]), user, applied(custom({}))], generated[1:]).code == 1
    for section, code in ("b", 1), ("a", 0):
        profile = {
            "apiVersion": "rollsafe/v1",
            "kind": "Profile",
            "name": "db",
            "sections": [section],
        }
        (tmp_path / "db.json").write_text(json.dumps(profile))
        assert (
            preview([applied(before), user], [after], "--profile", tmp_path / "db.json").code
            == code
        )


@pytest.mark.parametrize(
    ("mount", "when"),
    [
        ({}, "as the mounted file changes in the running pods"),
        ({"subPath": "a"}, "next start"),
        (None, "next start"),
    ],
)
def test_when_changed_config_arrives(preview, mount, when):
    before = config_map({"a": "1"})
    if mount is None:
        user = workload(container={"envFrom": [{"configMapRef": {"name": "config"}}]})
    else:
        user = mounting(before)
        user["spec"]["template"]["spec"]["containers"][0]["volumeMounts"][0] |= mount
    item = preview([applied(before), applied(user)], [config_map({"a": "2"})]).item()
    assert when in cli.message(item, "config-changed")


@pytest.mark.parametrize("data", [{}, {"c.yaml": "a: ["}, {"c.yaml": ""}])
def test_a_file_that_is_gone_or_broken_has_lost_its_sections(preview, data):
    before = config_map({"c.yaml": "a: 1\n"})
    item = preview([applied(before), applied(mounting(before))], [config_map(data)]).item()
    assert cli.findings(item)["config-section-lost"] == "error"


def test_a_file_that_no_pod_uses_loses_nothing_that_matters(preview):
    before = config_map({"c.yaml": "a: 1\nb: 2\n", "used": "1"})
    user = mounting(before)
    user["spec"]["template"]["spec"]["volumes"][0]["configMap"]["items"] = [
        {"key": "used", "path": "u"}
    ]
    answer = preview(
        [applied(before), applied(user)], [config_map({"c.yaml": "a: 1\n", "used": "1"})]
    )
    assert (answer.code, answer.item()["findings"]) == (0, [])


def test_a_cron_job_between_runs_still_uses_its_config(preview):
    before = config_map({"c.yaml": "a: 1\nb: 2\n"})
    template = mounting(before, restartPolicy="Never")["spec"]["template"]
    spec = {"schedule": "@daily", "jobTemplate": {"spec": {"template": template}}}
    job = {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "nightly"}}
    live = map(applied, [before, workload(), {**job, "spec": spec}])
    item = preview(live, [config_map({"c.yaml": "a: 1\n"})]).item()
    assert "cronjob/nightly" in cli.message(item, "config-section-lost")


def test_config_whose_users_were_not_seen_is_not_called_safe(preview):
    answer = preview([applied(config_map({"a": "1"}))], [config_map({"a": "2"})])
    assert (answer.code, answer.item()["outcome"]) == (3, "in-place")


@pytest.mark.parametrize(
    ("marks", "restarts"),
    [
        ({}, False),
        ({"reloader.stakater.com/auto": "true"}, True),
        ({"reloader.stakater.com/auto": "false"}, False),
        ({"configmap.reloader.stakater.com/auto": "true"}, True),
        ({"secret.reloader.stakater.com/auto": "true"}, False),
        ({"configmap.reloader.stakater.com/reload": "other, conf.*"}, True),
        ({"reloader.stakater.com/search": "true"}, False),
        (
            {
                "reloader.stakater.com/auto": "true",
                "configmaps.exclude.reloader.stakater.com/reload": "config",
            },
            False,
        ),
        ({"wave.pusher.com/update-on-config-change": "true"}, True),
    ],
)
def test_a_watcher_restarts_a_workload_that_is_not_in_the_manifests(preview, marks, restarts):
    before = config_map({"level": "info"})
    live = [applied(before), applied(annotated(mounting(before), marks))]
    answer = preview(live, [config_map({"level": "debug"})])
    assert answer.outcomes.get("deployment/web") == ("restart" if restarts else None)
    assert ("config-changed" in cli.findings(answer.item("configmap"))) != restarts
    assert answer.code == int(restarts)


def test_a_pause_holds_a_watchers_restart(preview):
    before = config_map({"level": "info"})
    user = annotated(mounting(before), {"reloader.stakater.com/auto": "true"})
    user = objects.with_value(user, ("spec", "paused"), True)
    answer = preview([applied(before), applied(user)], [config_map({"level": "debug"}), user])
    assert answer.item("deployment")["outcome"] == "deferred"


def test_a_variable_from_another_key_is_untouched(preview):
    source = {"configMapKeyRef": {"name": "config", "key": "a"}}
    user = workload(container={"env": [{"name": "A", "valueFrom": source}]})
    live = [applied(config_map({"a": "1", "b": "1"})), applied(user)]
    assert preview(live, [config_map({"a": "1", "b": "2"})]).item()["findings"] == []
    changed = preview(live, [config_map({"a": "2", "b": "1"})]).item()
    assert cli.findings(changed) == {"config-changed": "warning"}


OLD = {"password": "old-hunter2", "c.yaml": "db: {old-token: x}\nauth: old-key\n"}
NEW = {"password": "new-hunter3", "c.yaml": "db: {new-token: x}\n"}
LEAKS = ["hunter", "-token", "old-key"]
LEAKS += [base64.b64encode(value.encode()).decode() for value in (*OLD.values(), *NEW.values())]


@pytest.mark.parametrize("form", ["table", "wide", "json", "yaml", "markdown", "diff", "patch"])
@pytest.mark.parametrize("write", ["client-apply", "replace", "merge", "recreate"])
@pytest.mark.parametrize("variant", ["data", "stringData", "immutable", "three-way", "new"])
def test_no_secret_value_is_printed(files, form, write, variant):
    before, after, flags = secret(OLD), secret(NEW), ()
    if variant == "stringData":
        after = {**objects.without(after, "data"), "stringData": NEW}
    if variant == "immutable":
        before, after = before | {"immutable": True}, after | {"immutable": True}
    if variant == "three-way":
        flags = ("--compare", "three-way")
    if variant == "new":
        after, flags = secret(NEW, "config-2"), ("--allow-new",)
    user = annotated(mounting(before), {"reloader.stakater.com/auto": "true"})
    live = [applied(before), applied(user)]
    done = cli.run("preview", *files(live, [after]), "--write", write, "-o", form, *flags)
    assert done.returncode in (0, 1)
    assert done.stdout == "{}\n" or any(
        each in done.stdout + done.stderr for each in ("config", "1 new")
    )
    assert [leak for leak in LEAKS if leak in done.stdout + done.stderr] == []


def test_a_secret_shows_that_it_changed_and_its_values_on_request(preview):
    live = [applied(secret(OLD)), applied(mounting(secret(OLD)))]
    item = preview(live, [secret(NEW)]).item()
    assert cli.causes(item) == {"data.password": "changed", 'data["c.yaml"]': "changed"}
    assert cli.message(item, "config-section-lost").startswith("c.yaml loses 1 key.")
    shown = preview(live, [secret(NEW)], "--show-secrets").item()
    assert cli.causes(shown)['data["c.yaml"].auth'] == "removed"
    assert shown["patch"]["body"]["data"] == secret(NEW)["data"]


def test_a_withheld_secret_is_compared_by_its_digest(preview):
    withheld = secrets.withhold(applied(secret(OLD)), "salt")
    assert [leak for leak in LEAKS if leak in str(withheld)] == []
    live = [withheld, applied(mounting(withheld))]
    assert preview(live, [secret(OLD)]).item()["outcome"] == "none"
    changed = preview(live, [secret(OLD | {"password": "x"})]).item()
    assert (changed["outcome"], cli.causes(changed)) == ("in-place", {"data.password": "changed"})
    assert preview(live, [secret(NEW)]).item()["outcome"] == "in-place"
    assert preview(live, [secret(NEW | {"c.yaml": "db: ["})]).item()["outcome"] == "unknown"
    generated = [owned(withheld, custom({})), live[1], applied(custom({}))]
    assert preview(generated, [owned(secret(NEW), custom({}))]).item()["outcome"] == "unknown"
    removed = preview(live, [secret({"c.yaml": OLD["c.yaml"]})]).item()
    assert cli.causes(removed) == {"data.password": "removed"}
