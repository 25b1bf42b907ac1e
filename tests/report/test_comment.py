"""The Markdown of a check: its first line, its blockers, and its one fold."""

import re
from collections import Counter

import pytest

from kubectl_rollsafe.kube import objects
from tests.support import builders, changes, cli, clusters
from tests.support.builders import built_in, config_map, labelled, workload
from tests.support.plane import definition

GATE = ("--fail-on", "downtime")


@pytest.fixture
def upgrade(tmp_path):
    def run(old, new, *flags):
        stored = [obj for each in old for obj in changes.change.installed(each)]
        live = clusters.snapshot(tmp_path / "live.json", stored)
        desired = cli.save(tmp_path / "new.json", *new)
        return cli.run("preview", "--live", live, "-n", "prod", "-f", desired, *flags)

    return run


def charted(obj, version):
    return labelled(obj, {"helm.sh/chart": f"shop-{version}", "app.kubernetes.io/instance": "eu"})


def recreated(obj):
    return objects.with_value(obj, ("spec", "strategy"), {"type": "Recreate"})


def repeated(text):
    """The sentences of a Markdown report that it has more than once."""
    prose = re.sub(r"(?ms)^(```+)\w+\n.*?^\1$", "", text)
    lines = (line for line in prose.splitlines() if not line.startswith(("|", "#")))
    return [line for line, times in Counter(filter(None, lines)).items() if times > 1]


@pytest.mark.parametrize("name", changes.ALL)
def test_the_first_line_agrees_with_the_exit_code_and_nothing_is_said_twice(name, tmp_path):
    change = changes.ALL[name]
    live = clusters.snapshot(tmp_path / "live.json", change.cluster)
    done = cli.run(*change.command(tmp_path), "--live", live, "-o", "markdown")
    assert re.match(r"\*\*(\w+)", done.stdout)[1] == ("BLOCKED" if change.code else "PASS")
    assert (done.returncode, done.stdout.count("<details>")) == (change.code, 1)
    assert repeated(done.stdout) == [] and "\\`" not in done.stdout
    assert ("#### To approve" in done.stdout) <= bool(change.code)


@pytest.mark.parametrize(
    ("old", "new", "first"),
    [
        (charted(workload(), "1.2.3"), charted(workload(), "2.0.0-rc.1"), "eu 1.2.3 to 2.0.0-rc.1"),
        (charted(workload(), "v1.0"), charted(workload(), "v1.0"), "eu v1.0, the same version"),
        (workload(), workload(image="example.com:5000/app:2@sha256:" + "0" * 64), "web 1 to 2"),
    ],
)
def test_it_names_the_release_and_its_two_versions(upgrade, old, new, first):
    assert upgrade([old], [new], *GATE, "-o", "markdown").stdout.startswith(f"**PASS: {first}**\n")


def test_blockers_come_with_their_fix_and_every_other_change_is_in_the_fold(upgrade, tmp_path):
    service = built_in("Service", "web", spec={"selector": {"app": "web"}, "ports": [{"port": 80}]})
    affine = objects.with_value(service, ("spec", "sessionAffinity"), "ClientIP")
    grown = objects.with_value(workload(image="app:2"), ("spec", "revisionHistoryLimit"), 3)
    accounts = [built_in("ServiceAccount", f"new-{number}") for number in range(7)]
    old = [recreated(workload(name="db")), workload(), service, config_map({"a": "1"})]
    new = [recreated(workload(name="db", image="app:2")), grown, affine, old[3], *accounts]
    old, new = [charted(each, "1.0") for each in old], [charted(each, "1.1") for each in new]

    text = upgrade(old, new, *GATE, "-o", "markdown").stdout

    top, fold = text.split("<details>")
    assert top.startswith("**BLOCKED: eu 1.0 to 1.1**")
    assert re.findall(r"(?m)^\| prod \| (\S+)", top) == ["deployment/db"]
    assert "drop the strategy Recreate" in top and "Assumed" not in top
    assert "spec.sessionAffinity" in fold and "spec.revisionHistoryLimit  (in place)" in fold
    assert all(f"serviceaccount/{objects.name(each)} " in fold for each in accounts)
    assert "1 with only new labels" in fold and "helm.sh/chart" not in fold
    assert repeated(text) == [] and "-o wide" not in text

    (file := tmp_path / "ok.yaml").write_text(top.partition("```yaml\n")[2].partition("```")[0])
    assert upgrade(old, new, *GATE, "--accept", file).returncode == 0


def test_the_causes_that_a_table_cuts_are_listed(upgrade):
    old, new = (config_map({f"key-{n}": value for n in range(30)}) for value in "12")
    text = upgrade([old], [new], "-o", "markdown").stdout
    assert all(re.search(rf"data.key-{n}\b", text) for n in range(30))


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        (["--a", "--b=1", "--c"], ["--a", "--c"], ["- --b=1"]),
        (["--a", "1", "--b", "2"], ["--a", "1", "--b", "3"], ["- --b 2", "+ --b 3"]),
        (["--a 1"], ["--a", "1"], ["- --a 1", "+ --a, 1"]),
        (["--a", "--b", "--c"], ["--b", "--c", "--d", ""], ["- --a", '+ --d ""']),
    ],
)
def test_arguments_show_only_what_differs(upgrade, old, new, lines):
    text = upgrade(*([workload(container={"args": args})] for args in (old, new))).stdout
    assert re.findall(r"(?m)^    ([-+] .*)", text) == lines


@pytest.mark.parametrize("form", ["table", "wide", "markdown"])
def test_the_descriptions_of_a_crd_are_left_out(upgrade, form):
    def crd(text, **more):
        fields = {"size": {"type": "integer", "description": text}, **more}
        schema = {
            "type": "object",
            "properties": {"spec": {"type": "object", "properties": fields}},
        }
        found = definition("example.com", "Widget")
        found["spec"]["versions"][0]["schema"] = {"openAPIV3Schema": schema}
        return found

    named_so = {"type": "string", "description": "prose three"}
    text = upgrade([crd("prose one")], [crd("prose two", description=named_so)], "-o", form).stdout
    assert "prose" not in text
    assert ("properties.description" in text) == (form != "table")


def test_the_first_line_of_a_table_admits_what_is_open(upgrade):
    def waiting(image):
        found = workload("StatefulSet", image=image)
        return objects.with_value(found, ("spec", "updateStrategy"), {"type": "OnDelete"})

    later = upgrade([waiting("app:1")], [waiting("app:2")]).stdout
    assert later.startswith("Pods restart later in 1 of 1 object.\n")
    unknown = upgrade([builders.custom({"size": 1})], [builders.custom({"size": 2})]).stdout
    assert unknown.startswith("The outcome is unknown for 1 of 1 object.\n")
