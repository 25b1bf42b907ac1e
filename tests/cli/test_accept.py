"""`--accept`, on the incidents."""

import json
from dataclasses import replace

import pytest

from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.fields import Field
from kubectl_rollsafe.files.approvals import parse
from kubectl_rollsafe.impact import gate
from kubectl_rollsafe.impact.results import Item, Report
from kubectl_rollsafe.impact.verdicts import Outcome, Verdict
from kubectl_rollsafe.kube.causes import Cause, Reason
from kubectl_rollsafe.kube.objects import Key
from kubectl_rollsafe.kube.server import storage
from tests.support import builders, cli, incidents
from tests.support.incidents import KOPERATOR, KUBEBLOCKS, VECTOR, YDB

VOLUMES = "spec.template.spec.volumes"
AGGREGATOR = {"object": "deployment/main-aggregator", "namespace": "logging", "paths": [VOLUMES]}
HEAD = "apiVersion: rollsafe/v1\nkind: Acceptance\n"


@pytest.fixture
def preview(tmp_path):
    def run(folder, desired, *approvals, output="json"):
        (tmp_path / "ok.yaml").write_text(f"{HEAD}items: {json.dumps(approvals)}")
        files = ("--live", folder / "live.yaml", "-f", folder / desired)
        done = cli.run("preview", *files, "--accept", tmp_path / "ok.yaml", "-o", output)
        return cli.Answer(done) if output == "json" else done

    return run


def test_an_approved_restart_is_shown_and_passes(preview):
    answer = preview(VECTOR, "desired-broken.yaml", AGGREGATOR | {"reason": "CHG-7"})
    item = answer.item()
    assert (answer.code, answer.report["summary"]) == (0, {"restart": 1})
    assert (item["outcome"], item["disruptive"], item["accepted"]) == ("restart", True, True)
    assert cli.causes(item) == {VOLUMES: "reordered"}
    assert "Accepted: CHG-7." in item["notes"]


@pytest.mark.parametrize("output", ["table", "wide", "markdown", "diff", "patch", "yaml"])
def test_every_format_marks_it(preview, output):
    done = preview(VECTOR, "desired-broken.yaml", AGGREGATOR, output=output)
    mark = "accepted: true" if output == "yaml" else "restart (accepted)"
    assert done.returncode == 0
    assert mark in (done.stderr if output == "patch" else done.stdout)
    assert mark not in preview(VECTOR, "desired-broken.yaml", output=output).stdout


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        ({"object": "Deployment.apps/main-*"}, 0),
        ({"paths": ["spec.template"]}, 0),
        ({"paths": ["spec.template[*].volumes"]}, 0),
        ({"paths": ["spec.template.spec.vol"]}, 1),
        ({"paths": [f"{VOLUMES}[name=data]"]}, 1),
        ({"object": "deployment/main"}, 1),
        ({"object": "deployment/main.aggregator"}, 1),
        ({"object": "statefulset/main-aggregator"}, 1),
        ({"object": "deployment.example.com/main-aggregator"}, 1),
        ({"namespace": "other"}, 1),
        ({"namespace": ""}, 1),
    ],
)
def test_what_an_approval_covers(preview, edit, code):
    answer = preview(VECTOR, "desired-broken.yaml", AGGREGATOR | edit)
    assert (answer.code, answer.item()["accepted"]) == (code, code == 0)


def test_any_other_cause_fails_and_is_named(preview, tmp_path):
    (desired,) = incidents.read(VECTOR / "desired-broken.yaml")
    desired["spec"]["template"]["spec"]["containers"][0]["image"] = "vector:next"
    new = cli.save(tmp_path / "new.json", desired)
    answer = preview(VECTOR, new, AGGREGATOR)
    (image,) = cli.causes(answer.item()).keys() - {VOLUMES}
    assert answer.code == 1
    assert f"Not accepted: no approval covers {image}." in answer.item()["notes"]
    assert preview(VECTOR, new, AGGREGATOR, AGGREGATOR | {"paths": [image]}).code == 0


def test_any_other_object_fails_and_comes_first(preview):
    database = {"object": "statefulset/database", "namespace": "ydb", "paths": ["spec"]}
    answer = preview(YDB, "desired-broken.yaml", database)
    assert answer.code == 1
    assert [(i["kind"], i["accepted"]) for i in answer.items if i["disruptive"]] == [
        ("ConfigMap", False),
        ("ConfigMap", False),
        ("StatefulSet", True),
    ]
    table = preview(YDB, "desired-broken.yaml", database, output="table").stdout
    assert table.splitlines()[0].endswith("1 accepted, 2 not accepted.")


def test_a_loop_must_be_named_beside_its_paths(preview):
    brokers = {"object": "pod/kafka-*", "namespace": "kafka", "paths": ["spec"]}
    elsewhere = brokers | {"paths": ["metadata"], "outcomes": ["loop"]}
    assert preview(KOPERATOR, "desired.yaml", brokers).code == 1
    assert preview(KOPERATOR, "desired.yaml", brokers, elsewhere).code == 1
    assert preview(KOPERATOR, "desired.yaml", brokers | {"outcomes": ["loop"]}).code == 0


def test_a_refusal_must_be_named(preview, tmp_path):
    (desired,) = incidents.read(VECTOR / "desired-fixed.yaml")
    desired["spec"]["selector"]["matchLabels"].popitem()
    new, approval = cli.save(tmp_path / "new.json", desired), AGGREGATOR | {"paths": ["spec"]}
    answer = preview(VECTOR, new, approval)
    assert (answer.code, answer.item()["outcome"]) == (1, "rejected")
    assert preview(VECTOR, new, approval | {"outcomes": ["rejected"]}).code == 0


def test_an_error_finding_must_be_named(preview):
    mysql = {"object": "instanceset/orders-mysql", "namespace": "demo", "paths": ["spec"]}
    for findings, code in ([], 1), (["pods-deleted"], 1), (["container-restart"], 0):
        assert (
            preview(KUBEBLOCKS, "desired-in-place.yaml", mysql | {"findings": findings}).code
            == code
        )


def test_the_example_in_the_manual(tmp_path):
    manual = (cli.ROOT / "docs" / "approvals.md").read_text()
    (tmp_path / "ok.yaml").write_text(manual.partition("```yaml\n")[2].partition("```")[0])
    for folder, desired in (VECTOR, "desired-broken.yaml"), (KUBEBLOCKS, "desired-in-place.yaml"):
        files = ("--live", folder / "live.yaml", "-f", folder / desired)
        answer = cli.answer("preview", *files, "--accept", tmp_path / "ok.yaml")
        assert (answer.code, answer.item()["accepted"]) == (0, True)


def test_an_idle_approval_is_mentioned(preview):
    answer = preview(VECTOR, "desired-fixed.yaml", AGGREGATOR)
    assert (answer.code, answer.item()["accepted"]) == (0, False)
    assert "deployment/main-aggregator in logging matches nothing" in answer.report["notes"][0]


CAUSE = Cause(("spec", "template", "spec", "volumes"), Reason.CHANGED)
RESTART = Verdict(Outcome.RESTART, causes=(CAUSE,))
UNKNOWN = Verdict().undecided(Gap("pods", "not allowed to list pods"))
DELETE = Verdict(Outcome.DELETE, destructive=True)
NAMED = {"object": AGGREGATOR["object"], "namespace": "logging", "reason": "CHG-7"}
USUAL = AGGREGATOR | {"outcomes": ["loop", "rejected"], "findings": ["not-seen"]}


def exit_code(verdict, approval, unseen=(), **fields):
    key = Key("apps", "Deployment", "logging", "main-aggregator")
    report = Report("Preview", "test", (Item("apps/v1", key, verdict=verdict, **fields),), unseen)
    document = {"apiVersion": "rollsafe/v1", "kind": "Acceptance", "items": [approval]}
    return gate.applied(report, parse(Field(document, "file")), gate.parse("restart")).exit_code


@pytest.mark.parametrize(
    ("verdict", "code"),
    [
        (RESTART, 0),
        (replace(RESTART, outcome=Outcome.DEFERRED), 0),
        (UNKNOWN, 3),
        (RESTART.lacking(Gap("pods", "not allowed")), 1),
        (replace(RESTART, causes=()), 1),
        (replace(RESTART, causes=(Cause((), Reason.INVALID),)), 1),
        (DELETE, 1),
    ],
)
def test_approved_paths_cover_nothing_unexplained(verdict, code):
    assert exit_code(verdict, USUAL) == code


def test_no_approval_covers_what_was_not_seen():
    assert exit_code(RESTART, USUAL, unseen=(Gap("pods", "not allowed"),)) == 3


@pytest.mark.parametrize(
    ("verdict", "approval", "code"),
    [
        (UNKNOWN, {"outcomes": ["unknown"]}, 0),
        (UNKNOWN, {"outcomes": ["delete"]}, 3),
        (DELETE, {"outcomes": ["delete"]}, 0),
        (DELETE, {"outcomes": ["unknown"]}, 1),
        (RESTART, {"outcomes": ["unknown", "restart"]}, 1),
        (replace(RESTART, causes=()), {"outcomes": ["restart"]}, 0),
        (replace(UNKNOWN, causes=(CAUSE,)), {"outcomes": ["unknown"]}, 3),
        (replace(UNKNOWN, causes=(CAUSE,)), {"outcomes": ["unknown"], "paths": [VOLUMES]}, 0),
        (Verdict(Outcome.REJECTED), {"outcomes": ["rejected"]}, 0),
    ],
)
def test_every_verdict_has_a_way_out(verdict, approval, code):
    assert exit_code(verdict, NAMED | approval) == code


def test_another_plausible_writers_refusal_needs_its_own_approval(tmp_path):
    """An apply that is not forced would meet the hotfix's manager, and a forced one would roll."""

    def entry(manager, operation, fields):
        container = {'k:{"name":"app"}': fields}
        tree = {"f:spec": {"f:template": {"f:spec": {"f:containers": container}}}}
        head = {"manager": manager, "operation": operation, "apiVersion": "apps/v1"}
        return head | {"fieldsType": "FieldsV1", "fieldsV1": tree}

    live = storage.create(builders.placed(builders.workload(image="app:hotfix")))
    live["metadata"]["managedFields"] = [
        entry("deployer", "Apply", {".": {}, "f:name": {}, "f:args": {}, "f:env": {}}),
        entry("kubectl-set", "Update", {"f:image": {}}),
    ]
    files = ("--live", cli.save(tmp_path / "live.json", live))
    files += ("-f", cli.save(tmp_path / "new.json", builders.workload(image="app:2")))
    approval = {"object": "deployment/web", "namespace": "prod", "paths": ["spec"]}

    for outcomes, code in ([], 1), (["rejected"], 0):
        (tmp_path / "ok.yaml").write_text(f"{HEAD}items: {[approval | {'outcomes': outcomes}]}")
        answer = cli.answer("preview", *files, "--accept", tmp_path / "ok.yaml")
        item = answer.item()
        assert (item["outcome"], answer.code) == ("restart", code)
        assert "rejected" in [other["outcome"] for other in item["alternatives"]]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (None, "no such file"),
        ("", "expected one YAML document"),
        ("- a", "kind: Acceptance"),
        ("a: [", "ok.yaml"),
        (f"{HEAD}items: []\n---\n{HEAD}items: []", "expected one YAML document"),
        ("apiVersion: rollsafe/v2\nkind: Acceptance\nitems: []", "valid choices: rollsafe/v1"),
        (HEAD, "write `items: []`"),
        (f"{HEAD}item: []", "item is not a key"),
        (f"{HEAD}items: [deployment/a]", "items[0] must be a map"),
        (f"{HEAD}items: [{{paths: [spec]}}]", "items[0].object must be KIND/NAME"),
        (f"{HEAD}items: [{{object: a/b, path: [spec]}}]", "items[0].path is not a key"),
        (f"{HEAD}items: [{{object: a/b}}]", "items[0] approves nothing"),
        (f"{HEAD}items: [{{object: a/b, paths: spec}}]", "paths must be a list"),
        (f"{HEAD}items: [{{object: a/b, paths: ['']}}]", "malformed"),
        (f"{HEAD}items: [{{object: a/b, paths: ['a..b']}}]", "malformed at character 2"),
        (f"{HEAD}items: [{{object: a/b, paths: [a], outcomes: [none]}}]", "cannot be 'none'"),
        (f"{HEAD}items: [{{object: a/b, paths: [a], reason: 7}}]", "reason must be a string"),
    ],
)
def test_a_bad_file_gets_one_line(tmp_path, text, said):
    if text is not None:
        (tmp_path / "ok.yaml").write_text(text)
    files = ("--live", VECTOR / "live.yaml", "-f", VECTOR / "desired-fixed.yaml")
    done = cli.run("preview", *files, "--accept", tmp_path / "ok.yaml")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert said in done.stderr
    assert "ok.yaml" in done.stderr
