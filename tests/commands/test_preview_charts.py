"""What real charts are full of: hooks, version labels and generated passwords."""

import json

import pytest

from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.operators import helm
from tests.support import cli
from tests.support.builders import annotated, applied, config_map, placed, secret, workload
from tests.support.plane import definition

WEB = workload()
TASK = {"containers": [{"name": "migrate", "image": "app:1"}], "restartPolicy": "Never"}


def installed(obj):
    release = helm.ReleaseName("prod", "web")
    method = helm.method(release, helm.Options(), server_side=False, was_server_side=False)
    return method.prepared(placed(obj))


def hook(api_version, kind, **fields):
    obj = {"apiVersion": api_version, "kind": kind, "metadata": {"name": "hook"}, **fields}
    return annotated(obj, {"helm.sh/hook": "pre-upgrade"})


JOB, POD = hook("batch/v1", "Job", spec={"template": {"spec": TASK}}), hook("v1", "Pod", spec=TASK)


@pytest.fixture
def upgrade(files, tmp_path):
    """Flags for an upgrade from `old` to `new`, with the hooks that are `left` in the cluster."""

    def flags(old, new, left=()):
        previous = cli.save(tmp_path / "previous.json", *old)
        live = [*map(installed, old), *map(placed, left)]
        return ["preview", *files(live, new), "--previous", previous]

    return flags


def row(flags, name):
    return next(n for n in cli.run(*flags, "-o", "wide").stdout.splitlines() if f" {name} " in n)


@pytest.mark.parametrize(
    ("task", "status", "outcome"),
    [
        (JOB, None, "create"),
        (JOB, {"succeeded": 1}, "create"),
        (JOB, {"active": 1}, "restart"),
        (POD, {"phase": "Succeeded"}, "create"),
        (POD, {"phase": "Running"}, "restart"),
    ],
)
def test_a_hook_restarts_only_what_still_runs(upgrade, task, status, outcome):
    flags = upgrade([WEB], [WEB, task], [task | {"status": status}] if status else [])
    answer = cli.answer(*flags)
    assert answer.item(task["kind"])["outcome"] == outcome
    assert answer.code == (outcome == "restart")


def test_a_hook_is_called_one_and_shows_only_real_changes(upgrade):
    old, new = (hook("v1", "ConfigMap", data={"level": level}) for level in "12")
    assert "hook, made anew" in row(upgrade([WEB], [WEB, old], [old]), "configmap/hook")
    assert "level changed" in row(upgrade([WEB], [WEB, new], [old]), "configmap/hook")


def test_the_row_names_the_image_before_a_checksum(upgrade):
    new = annotated(workload(image="app:2"), {"checksum/config": "1"}, "spec", "template")
    assert row(upgrade([WEB], [new]), "deployment/web").endswith("image changed in app, +1 more")


def test_one_gap_is_explained_once(files):
    desired = [WEB, config_map({"a": "1"}), config_map({"a": "1"}, "other")]
    text = cli.run("preview", *files(map(installed, desired), desired)).stdout
    assert text.count("warning not-seen") == 1
    assert "\nconfigmap/config, configmap/other, deployment/web" in text


def test_a_changed_password_suggests_a_render_with_lookup(upgrade):
    old = secret({"password": "drawn"})
    redrawn = cli.answer(*upgrade([WEB, old], [WEB, secret({"password": "again"})]))
    assert cli.findings(redrawn.item("secret")) == {"helm-lookup": "info"}
    relabelled = objects.with_value(old, ("metadata", "labels"), {"chart": "2"})
    assert not cli.findings(cli.answer(*upgrade([WEB, old], [WEB, relabelled])).item("secret"))


def test_verify_passes_over_helms_own_record(tmp_path):
    def cluster(status):
        record = secret({"release": status}, "sh.helm.release.v1.web.v1")
        record["metadata"]["labels"] = {"owner": "helm", "status": status}
        found = map(placed, [record, secret({"a": status}), workload(replicas=0)])
        return cli.save(tmp_path / f"{status}.json", *found)

    cli.run("snapshot", "--live", cluster("deployed"), "--to", tmp_path / "before.json")
    answer = cli.answer("verify", tmp_path / "before.json", "--live", cluster("superseded"))
    assert answer.outcomes == {"deployment/web": "none", "secret/config": "in-place"}


@pytest.fixture
def approved(preview, tmp_path):
    def run(live, desired, approval, *flags):
        file = tmp_path / "ok.json"
        document = {"apiVersion": "rollsafe/v1", "kind": "Acceptance", "items": [approval]}
        file.write_text(json.dumps(document))
        return preview(list(live), desired, "--accept", file, *flags)

    return run


@pytest.mark.parametrize(
    ("other", "code"),
    [
        ({}, 0),
        ({"outcomes": ["restart"]}, 3),
        ({"object": "deployment/a-operator"}, 1),
        ({"namespace": "staging"}, 1),
        ({"context": "prod"}, 1),
        ({"paths": []}, 1),
    ],
)
def test_an_approval_of_unknown_lets_an_operators_new_image_pass(approved, other, code):
    old, new = ([workload(name=f"{n}-operator", image=f"app:{v}") for n in "ab"] for v in "12")
    approval = {"object": "deployment/*", "namespace": "prod", "paths": ["spec"]}
    approval |= {"outcomes": ["unknown"], "reason": "CHG-7"}
    answer = approved(map(applied, old), new, approval | other)
    assert answer.code == code
    left = [gap["what"] for gap in answer.report["unseen"]]
    assert ("what deployment/b-operator manages" in left) == (other not in ({}, {"paths": []}))
    if code == 0:
        note = "Accepted without seeing what deployment/a-operator manages: CHG-7."
        assert answer.report["notes"][0] == note


def test_a_schema_whose_resources_were_not_seen_can_be_approved(preview, approved):
    old, new = (definition("example.com", "Widget", each) for each in (None, {"type": "object"}))
    assert preview([old], [new], "--write", "replace").code == 3
    approval = {"object": "customresourcedefinition/*", "outcomes": ["unknown"], "reason": "CHG-7"}
    answer = approved([old], [new], approval, "--write", "replace")
    assert answer.code == 0
    assert "matches nothing" not in answer.stdout
