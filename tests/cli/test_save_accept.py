"""`--save-accept`, `until`, and what an entry's paths limit."""

import json
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from kubectl_rollsafe.errors import Gap
from kubectl_rollsafe.files import approvals
from kubectl_rollsafe.impact import gate
from kubectl_rollsafe.impact.results import Report
from kubectl_rollsafe.kube import objects
from kubectl_rollsafe.kube.objects import Key
from tests.support import builders, changes, cli, clusters
from tests.support.builders import workload

IMAGE = "spec.template.spec.containers[name=app].image"
WEB = {"object": "deployment/web", "namespace": "prod"}
RECREATED = {"type": "Recreate"}
CASES = sorted(cli.ROOT.glob("tests/data/*/*/expected.json"))


def write(file, entries):
    document = {"apiVersion": "rollsafe/v1", "kind": "Acceptance", "items": entries}
    file.write_text(json.dumps(document))
    return file


def with_reasons(file):
    entries = yaml.safe_load(file.read_text())["items"]
    return [entry | {"reason": "CHG-7"} if "reason" in entry else entry for entry in entries]


def narrower(entries):
    """The same file without one entry, outcome or finding, in every way."""
    for at, entry in enumerate(entries):
        others = [*entries[:at], *entries[at + 1 :]]
        yield others
        for key in "outcomes", "findings":
            for word in entry.get(key, ()):
                yield [*others, entry | {key: [w for w in entry[key] if w != word]}]


def assert_round_trip(command, folder):
    saved, filled = folder / "saved.yaml", folder / "filled.json"
    usual, saving = cli.run(*command), cli.run(*command, "--save-accept", saved)
    assert (saving.returncode, saving.stdout) == (usual.returncode, usual.stdout)
    entries = with_reasons(saved)
    code = cli.run(*command, "--accept", write(filled, entries)).returncode
    assert code == (3 if "no approval can stand in" in saving.stderr else 0)
    if "write the reason" in saving.stderr:
        refused = cli.run(*command, "--accept", saved)
        assert (refused.returncode, "reason is needed" in refused.stderr) == (2, True)
    for less in narrower(entries) if code == 0 and "--accept" not in command else ():
        assert cli.run(*command, "--accept", write(filled, less)).returncode != 0, less


@pytest.mark.parametrize("name", [n for n, c in changes.ALL.items() if c.code and not c.approvals])
def test_it_passes_for_each_rule_and_nothing_less_does(name, tmp_path):
    change = changes.ALL[name]
    live = clusters.snapshot(tmp_path / "live.json", change.cluster)
    assert_round_trip([*change.command(tmp_path), "--live", live], tmp_path)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.parent.name)
def test_and_so_for_each_real_case(case, tmp_path, monkeypatch):
    monkeypatch.chdir(case.parent)
    words = json.loads(case.read_text()).get("args", [])
    assert_round_trip(["preview", "--live", "live.yaml", "-f", "desired.yaml", *words], tmp_path)


@pytest.fixture
def upgrade(tmp_path):
    """Previews the step from `old` to `new`, under these entries."""

    def run(old, new, *flags, entries=None, beside=()):
        live = clusters.snapshot(tmp_path / "live.json", [*clusters.running(old), *beside])
        files = ("--live", live, "-n", "prod", "-f", cli.save(tmp_path / "new.json", new))
        given = () if entries is None else ("--accept", write(tmp_path / "ok.json", entries))
        saving = ("--save-accept", tmp_path / "saved.yaml")
        answer = cli.answer("preview", *files, *given, *flags, *saving)
        return answer, with_reasons(tmp_path / "saved.yaml")

    return run


def web(version, *, strategy=None, **fields):
    labels = {"helm.sh/chart": f"web-{version}"}
    found = workload(**{"image": f"app:{version}"} | fields)
    found = builders.labelled(found, labels, "spec", "template")
    return objects.with_value(found, ("spec", "strategy"), strategy) if strategy else found


@pytest.mark.parametrize(
    ("flags", "named"), [((), {}), (("--fail-on", "downtime"), {"findings": ["downtime"]})]
)
def test_a_further_change_still_blocks(upgrade, flags, named):
    old, new = (web(version, strategy=RECREATED) for version in "12")
    _, entries = upgrade(old, new, *flags)
    assert entries == [WEB | {"paths": [IMAGE]} | named]
    assert upgrade(old, new, *flags, entries=entries)[0].code == 0

    further = web("2", strategy=RECREATED, container={"args": ["--wipe"]})
    answer, more = upgrade(old, further, *flags, entries=entries)
    args = "spec.template.spec.containers[name=app].args"
    assert answer.code == 1
    assert f"Not accepted: no approval covers {args}." in answer.item()["notes"]
    assert more[0] == entries[0]
    assert upgrade(old, further, *flags, entries=more)[0].code == 0


def test_an_entry_without_paths_is_a_standing_one(upgrade):
    old, new = (web(version, strategy=RECREATED) for version in "12")
    entries = [WEB | {"findings": ["downtime"]}]
    assert upgrade(old, new, "--fail-on", "downtime", entries=entries)[0].code == 0


def test_an_operator_is_approved_only_for_the_paths_of_its_entry(upgrade):
    def operator(version, **fields):
        return web(version, name="db-operator", **fields)

    managed = builders.labelled(
        workload(name="db"), {"app.kubernetes.io/managed-by": "db-operator"}
    )
    given = {"beside": clusters.running(managed)}
    gated = ("--fail-on", "downtime")
    answer, entries = upgrade(operator("1"), operator("2"), *gated, **given)
    assert (answer.code, [entry["paths"] for entry in entries]) == (3, [[IMAGE]])
    assert upgrade(operator("1"), operator("2"), *gated, entries=entries, **given)[0].code == 0

    further = operator("2", container={"args": ["--wipe"]})
    answer, _ = upgrade(operator("1"), further, *gated, entries=entries, **given)
    assert answer.code == 3
    assert answer.report["unseen"][0]["reason"].endswith("covers " + IMAGE[:-5] + "args")


def test_a_version_label_alone_needs_its_approval(upgrade):
    old, new = web("1"), web("2", image="app:1")
    assert upgrade(old, new, entries=[WEB | {"paths": [IMAGE]}])[0].code == 1
    _, entries = upgrade(old, new)
    assert entries == [WEB | {"paths": ['spec.template.metadata.labels["helm.sh/chart"]']}]


def test_a_run_that_passes_saves_a_file_that_approves_nothing(upgrade):
    assert upgrade(web("1"), web("1"))[1] == []
    assert upgrade(web("1"), web("2"), "--fail-on", "downtime")[1] == []


@pytest.mark.parametrize(("days", "code"), [(1, 0), (0, 0), (-1, 1)])
def test_an_entry_holds_until_its_last_day(upgrade, days, code):
    day = str(datetime.now(UTC).date() + timedelta(days))
    answer, saved = upgrade(web("1"), web("2"), entries=[WEB | {"paths": [IMAGE], "until": day}])
    expired = f"The approval of deployment/web in prod expired after {day}."
    assert (answer.code, expired in answer.report["notes"]) == (code, code == 1)
    assert [entry.get("until") for entry in saved] == [None if code else day]


@pytest.mark.parametrize("day", ["2030-02-30", "20300131", "31.1.2030", "2030-01-31T00:00:00Z"])
def test_a_day_that_is_none_is_refused(tmp_path, day):
    file = tmp_path / "ok.yaml"
    head = "apiVersion: rollsafe/v1\nkind: Acceptance\n"
    file.write_text(f"{head}items: [{{object: a/b, paths: [spec], until: {day}}}]")
    done = cli.run("preview", "-f", file, "--accept", file)
    assert (done.returncode, "items[0].until must be a day" in done.stderr) == (2, True)


def test_the_file_of_accept_is_not_written_over(tmp_path):
    file = write(tmp_path / "ok.json", [])
    done = cli.run("preview", "-f", file, "--accept", file, "--save-accept", file)
    assert (done.returncode, "name another file" in done.stderr) == (2, True)


@pytest.mark.parametrize("context", [None, "prod"])
@pytest.mark.parametrize(
    "subject",
    [
        Key("", "Kubernetes", "", "1.33-on-1.34"),
        Key("", "Secret", "prod", "*"),
        Key("rbac.authorization.k8s.io", "ClusterRole", "", "db: read only"),
        Key("example.com", "Service", "prod", "db"),
    ],
)
def test_a_gap_whose_subject_is_no_item(tmp_path, subject, context):
    report = Report("Rehearsal", "test", (), (Gap("it", "not seen", "", subject, context),))
    found = gate.applied(report, (), gate.parse("restart"))
    (saved := tmp_path / "saved.yaml").write_text(approvals.dump(found.unapproved))
    given = approvals.read(str(write(tmp_path / "ok.json", with_reasons(saved))))
    assert (found.exit_code, gate.applied(report, given, gate.parse("restart")).exit_code) == (3, 0)
    assert given[0].context == context
    assert not given[0].is_for(subject._replace(kind="Other"), context)


def test_no_secret_value_is_saved(tmp_path):
    """It is a step of a path here: the name of a variable, and a key inside a Secret's file."""
    value = "tr0ub4dor-Xk29-horse"
    user = {"env": [{"name": value, "value": "1"}], "envFrom": [{"secretRef": {"name": "config"}}]}
    old = [workload(container=user), builders.secret({"a": value, "b.yaml": "inner-key: {a: 1}"})]
    edited = user | {"env": [{"name": value, "value": "2"}]}
    new = [workload(container=edited), builders.secret({"a": value, "b.yaml": "broken: ["})]
    live = cli.save(tmp_path / "live.json", *clusters.running(old[0]), builders.applied(old[1]))
    command = ["preview", "--live", live, "-f", cli.save(tmp_path / "new.json", *new)]

    cli.run(*command, "--show-secrets", "--save-accept", tmp_path / "shown.yaml")

    text = (tmp_path / "shown.yaml").read_text()
    assert "env[*].value" in text and 'data["b.yaml"]' in text
    assert value not in text and "inner-key" not in text
    assert_round_trip(command, tmp_path)
